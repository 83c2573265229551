"""Name the lines of an application's files that are behind a finding, and would bring it back."""

from __future__ import annotations

import re
from collections.abc import Iterator

from msgspec.structs import replace

from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.environment import Launcher
from cudadoctor.model.findings import Finding


def with_application_lines(finding: Finding, facts: Facts) -> Finding:
    launcher = facts.environment.launcher
    lines = [*(_of_the_launcher(finding, launcher) if launcher else ()), *_of_requirements(finding, facts)]
    return replace(finding, evidence=(*finding.evidence, *dict.fromkeys(lines)))


def _of_the_launcher(finding: Finding, launcher: Launcher) -> Iterator[str]:
    """Of a path, only the entries that the launcher adds are its doing."""
    goals = (f"{goal.variable} {goal.value}" for goal in finding.goals if goal.variable)
    text = "\n".join([finding.message, *finding.evidence, *goals])
    for change in launcher.changes:
        if (
            change.action != "unset"
            and change.value in text
            and re.search(rf"\b{re.escape(change.name)}\b", text)
        ):
            yield f"{change.name} is set by: {launcher.place_of(change.name)}"


def _of_requirements(finding: Finding, facts: Facts) -> Iterator[str]:
    """The lines that ask for a package that has to go, or pin one that has to move."""
    leaving = {goal.package for goal in finding.goals if goal.goal == "remove"}
    swapped = (facts.framework(goal.of) for goal in finding.goals if goal.goal == "use_build")
    moving = {framework.package.name for framework in swapped if framework}
    moving |= {goal.package for goal in finding.goals if goal.goal == "constrain" and goal.package}
    for line in facts.listed:
        is_pinned = line.fights or re.search("==|~=", line.specifier)
        if line.met and (line.name in leaving or (line.name in moving and is_pinned)):
            yield f"{line.requirement} is asked for by: {line.place}"
