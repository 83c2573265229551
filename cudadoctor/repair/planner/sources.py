"""Where a package's builds can be had: on the user's own index, or on its makers'."""

from __future__ import annotations

import re
from collections.abc import Sequence

from msgspec.structs import replace

from cudadoctor.distributions.requirements import Dependency
from cudadoctor.model.facts.packages import Package
from cudadoctor.model.plans import Plan
from cudadoctor.model.tables.cuda import CudaTables
from cudadoctor.model.values import major_of, satisfies


def index_of(package: Package, tables: CudaTables) -> str | None:
    """The folder of its makers' index that has this build, as a label such as +cu126 names it."""
    label = package.version.partition("+")[2]
    maker = tables.framework(package.name)
    if maker and maker.extends:
        maker = tables.framework(maker.extends)
    if not (label and maker):
        return None
    for build in maker.builds:
        if build.index:
            return f"{build.index.rpartition('/')[0]}/{label}"
    return None


def with_makers_builds(tables: CudaTables) -> CudaTables:
    """The tables with only the wheels of the makers' own index, for each framework that has one."""
    specs = []
    for spec in tables.frameworks:
        builds = tuple(build for build in spec.builds if build.index or build.manager != "pip")
        specs.append(replace(spec, builds=builds) if any(build.index for build in builds) else spec)
    return replace(tables, frameworks=tuple(specs))


def without_makers_builds(tables: CudaTables) -> CudaTables:
    """The tables with only the builds that the user's own index has."""
    specs = (
        replace(spec, builds=tuple(row for row in spec.builds if not row.index)) for spec in tables.frameworks
    )
    return replace(tables, frameworks=tuple(specs))


def from_own_index(plan: Plan) -> Plan:
    """The plan with its searches on the user's own index."""
    steps = []
    for step in plan.steps:
        if step.packages and step.safety != "manual" and not step.packages.named:
            step = replace(step, action=replace(step.packages, index=None))
        steps.append(step)
    return Plan(tuple(steps))


def with_gpu_builds(requirements: Sequence[str], major: int, tables: CudaTables) -> list[str]:
    """The requirements with each framework's bare name as its GPU build: jax becomes jax[cuda12]."""
    rewritten = []
    for asked in map(Dependency, requirements):
        spec = None if asked.extras or "@" in asked.text else tables.framework(asked.name)
        rows = [row for row in (spec.builds if spec else ()) if row.manager == "pip" and not row.index]
        pins = [version.removesuffix(".*") for sign, version in asked.bounds if sign in ("==", "===")]
        rows = [row for row in rows if all(satisfies(pin, row.available) for pin in pins)]
        row = next((row for row in rows if major_of(row.cuda) == major), None)
        package = re.split("[<>=]", row.install[0])[0] if row else asked.name
        marker = f"; {asked.marker}" if asked.marker else ""
        rewritten.append(asked.text if package == asked.name else package + asked.specifier + marker)
    return rewritten
