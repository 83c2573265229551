"""The report of `check` for GitHub Actions: annotations in the log, and the step's summary."""

from __future__ import annotations

import os
from collections.abc import Iterable

from cudadoctor.model.findings import Diagnosis, Finding
from cudadoctor.model.plans import Remedies
from cudadoctor.report import terminal
from cudadoctor.report.steps import description
from cudadoctor.report.summary import explanation, heading_parts, remarks, tally, unknowns
from cudadoctor.report.verdict import verdict

_LEVELS = {"error": "error", "warning": "warning", "info": "notice"}


def log(diagnosis: Diagnosis, remedies: Remedies) -> str:
    """An annotation for each root cause. Its title, the rule's id, needs no escapes."""
    lines = [_plain(" · ".join(heading_parts(diagnosis.facts)))]
    for finding in diagnosis.roots:
        fixes = (f"fix: {description(step)}" for step in remedies.get(finding, ()))
        text = [finding.message, *explanation(finding, diagnosis), *fixes]
        lines.append(_annotation(_LEVELS[finding.severity], finding.rule, text, _place(finding)))
    # An incomplete examination fails the step, so it needs an annotation that says why.
    said = list(remarks(diagnosis))
    if said:
        lines.append(_annotation("error" if diagnosis.gaps else "notice", diagnosis.status, said))
    unknown = unknowns(diagnosis)
    if unknown:
        lines.append(_annotation("notice", "unknown", unknown))
    return "\n".join([*lines, _plain(verdict(diagnosis)), tally(diagnosis), ""])


def append_summary(path: str, markdown: str) -> None:
    """The verdict stands even where the file cannot be written, as in a container that lacks the mount."""
    try:
        with open(path, "a", encoding="utf-8") as summary:
            summary.write(f"\n{markdown}")
    except OSError as error:
        terminal.complain(f"no summary was written to GITHUB_STEP_SUMMARY: {error.strerror}")


def _place(finding: Finding) -> str:
    """The file and line as GitHub wants them: from the repository's root, with no comma or colon."""
    if not finding.file:
        return ""
    path = os.path.relpath(finding.file, os.environ.get("GITHUB_WORKSPACE")).replace(os.sep, "/")
    escaped = terminal.printable(path).replace("%", "%25").replace(",", "%2C").replace(":", "%3A")
    return f"file={escaped},line={finding.line},"


def _annotation(level: str, title: str, lines: Iterable[str], place: str = "") -> str:
    escaped = (terminal.printable(line).replace("%", "%25") for line in lines)
    return f"::{level} {place}title=cudadoctor {title}::{'%0A'.join(escaped)}"


def _plain(text: str) -> str:
    """The runner obeys `::` at the start of a line, and the older `##[` anywhere in it."""
    return "cudadoctor  " + terminal.printable(text).replace("##[", r"##\x5b")
