"""Add what an application's files require, around the GPU stack as it is."""

from __future__ import annotations

from collections.abc import Iterable

from cudadoctor.distributions.requirements import Dependency
from cudadoctor.model.actions import Action, Install, RuleAdvice
from cudadoctor.model.facts import Facts
from cudadoctor.model.findings import Goal
from cudadoctor.model.tables.cuda import CudaTables
from cudadoctor.model.values import major_of, minor_series, satisfies
from cudadoctor.repair.planner.searches import without_later_majors


def add_requirement(goal: Goal, facts: Facts, tables: CudaTables) -> Action:
    """A goal with a text cannot be met from the user's index, and the text says why."""
    if goal.text or not goal.value:
        return RuleAdvice(goal.text or "")
    return Install(goal.value, "pip", constraints=bounds_to_keep(facts, tables))


def bounds_to_keep(facts: Facts, tables: CudaTables) -> tuple[str, ...]:
    """What the frameworks and the application ask for and have, add-ons that fit, and no later CUDA."""
    needs = (need for framework in facts.frameworks for need in framework.requirements)
    bounds = [need.name + need.specifier for need in needs if need.severity and need.specifier]
    own = (line for line in facts.listed if line.met and not (line.of_plug_in or line.fights))
    bounds += [line.name + line.specifier for line in own if line.specifier]
    for addon in tables.frameworks:
        parent = facts.framework(addon.extends)
        if parent and (series := addon.pairs.get(minor_series(parent.version) or "")):
            bounds.append(f"{addon.name}=={series}")
    in_use = _majors(framework.cuda for framework in facts.frameworks if framework.known)
    if majors := in_use or _majors([facts.driver.cuda]):
        bounds += without_later_majors(max(majors), tables)
    return tuple(dict.fromkeys(bound for bound in bounds if _holds(Dependency(bound), facts)))


def _majors(versions: Iterable[str | None]) -> list[int]:
    return list(filter(None, map(major_of, versions)))


def _holds(bound: Dependency, facts: Facts) -> bool:
    installed = facts.package(bound.name)
    return installed is None or satisfies(installed.version, bound.specifier)
