"""Bring the offline plans that replace a framework in line with what the makers' hosts answer."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache

from msgspec.structs import replace

from cudadoctor.distributions.requirements import Dependency
from cudadoctor.model.actions import PackageChange, Search
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.frameworks import Framework
from cudadoctor.model.facts.packages import Package
from cudadoctor.model.options import Options
from cudadoctor.model.plans import Attempt, Plan, Step, Stopped
from cudadoctor.repair import web
from cudadoctor.repair.makers import cuda_of_release, makers_wheels
from cudadoctor.repair.planner.requested import among_wheels

_Wheels = Callable[[Package, Framework], Sequence[str]]


def with_makers_asked(plans: Sequence[Plan], facts: Facts, options: Options) -> list[Plan]:
    """The plans with those of an unreachable index last, and with the makers' wheels of add-ons that follow.

    Their indexes must be mirrored already.
    """
    notes: list[str] = []

    @cache
    def wheels(addon: Package, framework: Framework) -> Sequence[str]:
        after = replace(facts, frameworks=(framework,), lock=True)  # its files are not there yet
        offers = makers_wheels(Dependency(addon.name), after, options, prefer=addon.version)
        notes.extend(offers.failures)
        return offers.requirements

    # An installer waits minutes for a silent host. It still gets its turn, since it may know a proxy.
    has_fallback = not all(map(_indexes, plans))
    for index in _indexes(plans[0]) if has_fallback else ():
        if reason := web.why_unreachable(index):
            notes.append(f"The makers' index is left for last: {reason}.")
            plans = sorted(plans, key=lambda plan: index in _indexes(plan))
    followed = [
        replace(plan, steps=tuple(_with_following(step, facts, wheels) for step in plan.steps))
        for plan in plans
    ]
    return with_notes(followed, dict.fromkeys(notes))


def with_notes(plans: Sequence[Plan], notes: Iterable[str]) -> list[Plan]:
    """The plans, with the first one telling what the makers' hosts answered."""
    first, *rest = plans
    tried = (Attempt(Stopped("error", note)) for note in notes)
    return [replace(first, tried=(*first.tried, *tried)), *rest]


def _indexes(plan: Plan) -> set[str]:
    indexes = (change.index or "" for change in plan.package_changes if change.manager == "pip")
    return {index for index in indexes if re.match("https?://", index)}


def _with_following(step: Step, facts: Facts, wheels: _Wheels) -> Step:
    """An add-on that neither an index nor its makers have for the new framework is left to a later round."""
    change = step.packages
    if not (change and change.manager == "pip") or step.safety == "manual":
        return step
    searches = []
    for search in change.searches:
        addon, framework = facts.package(search.package), _new_framework(search, change, facts)
        if addon and framework and (found := wheels(addon, framework)):
            searches.append(among_wheels(search, found))
        elif not (addon and framework and addon.off_index):
            searches.append(search)
    return replace(step, action=replace(change, searches=tuple(searches)))


def _new_framework(search: Search, change: PackageChange, facts: Facts) -> Framework | None:
    """The build of the add-on's framework that the change names, if it names one."""
    old = facts.framework(search.beside)
    named = (each for each in map(Dependency, change.named) if each.name == search.beside)
    pins = [version for each in named for sign, version in each.bounds if sign in ("==", "===")]
    if not (old and pins):
        return None
    package = replace(old.package, version=pins[0])
    return Framework(old.name, package, old.module, "cuda", cuda=cuda_of_release(old.name, pins[0], facts))
