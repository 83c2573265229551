"""The findings that a new build of a framework settles, so that they need no step of their own.

If one of them outlasts the swap, the next diagnosis finds it.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from cudadoctor.model.facts import Facts
from cudadoctor.model.findings import Finding
from cudadoctor.model.plans import Goal
from cudadoctor.plan.changes import Change, Install, Remove

_ABOUT_LIBRARIES = ("provide", "upgrade", "prefer_own")


def is_settled(finding: Finding, swaps: Mapping[str | None, Sequence[Change]], facts: Facts) -> bool:
    """A new build brings its own libraries, and the old one's leave with it."""
    swapped = {name for name, changes in swaps.items() if any(isinstance(one, Install) for one in changes)}
    if any(goal.goal == "use_build" and goal.of in swapped for goal in finding.goals):
        return False  # it is a reason for the swap
    if finding.subject in swapped and finding.severity != "error":
        return True
    leaving = {one.package.name for name in swapped for one in swaps[name] if isinstance(one, Remove)}
    goals = [goal for goal in finding.goals if goal.goal in _ABOUT_LIBRARIES]
    if any(goal.goal not in (*_ABOUT_LIBRARIES, "use_build", "manual", "remove") for goal in finding.goals):
        return False  # a variable would mislead the new build as well
    return bool(goals) and all(goal.of in swapped or _loaded_from(goal, facts) in leaving for goal in goals)


def _loaded_from(goal: Goal, facts: Facts) -> str | None:
    """The package whose copy of the library the framework gets now."""
    framework = facts.framework(goal.of)
    for need in framework.needs if framework else ():
        is_meant = need.name == goal.value or (goal.component and need.component == goal.component)
        if is_meant and need.found and need.found.owner:
            return need.found.owner.name
    return None
