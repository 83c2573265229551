"""Name the line of a launcher that sets the variable that a finding is about."""

from __future__ import annotations

import re

from msgspec.structs import replace

from cudadoctor.model.facts.environment import Launcher
from cudadoctor.model.findings import Finding


def with_launcher_lines(finding: Finding, launcher: Launcher) -> Finding:
    """Of a path, only the entries that the launcher adds are its doing."""
    goals = (f"{goal.variable} {goal.value}" for goal in finding.goals if goal.variable)
    text = "\n".join([finding.message, *finding.evidence, *goals])
    names = [
        change.name
        for change in launcher.changes
        if re.search(rf"\b{re.escape(change.name)}\b", text)
        and change.action != "unset"
        and change.value in text
    ]
    lines = [f"{name} is set by: {launcher.place_of(name)}" for name in dict.fromkeys(names)]
    return replace(finding, evidence=(*finding.evidence, *lines))
