"""The plans that `fix` falls back on, where the first cannot be had from its index."""

from __future__ import annotations

from msgspec.structs import replace

from cudadoctor.model.findings import Diagnosis
from cudadoctor.model.plans import Plan, Step
from cudadoctor.model.tables.cuda import CudaTables
from cudadoctor.plan import make_plan


def plans_in_order(diagnosis: Diagnosis, tables: CudaTables) -> tuple[Plan, ...]:
    """The plan; the same with builds from their makers' index; and with add-ons from the user's own."""
    first = make_plan(diagnosis, tables)
    plans = [first]
    if any(change.moves for change in first.package_changes):
        plans.append(make_plan(diagnosis, _with_makers_builds(tables)))
        plans.append(Plan(tuple(map(_from_own_index, first.steps))))
    return tuple(dict.fromkeys(plans))


def _with_makers_builds(tables: CudaTables) -> CudaTables:
    specs = []
    for spec in tables.frameworks:
        builds = tuple(build for build in spec.builds if build.index or build.manager != "pip")
        specs.append(replace(spec, builds=builds) if any(build.index for build in builds) else spec)
    return replace(tables, frameworks=tuple(specs))


def _from_own_index(step: Step) -> Step:
    change = step.packages
    if change and len(change.searches) == len(change.requirements):
        return replace(step, packages=replace(change, index=None))
    return step
