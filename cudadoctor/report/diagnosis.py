"""The report of `check`, as text."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.roles import gpu_frameworks
from cudadoctor.model.findings import Diagnosis, Finding
from cudadoctor.model.plans import Remedies, Step
from cudadoctor.report.steps import description
from cudadoctor.report.summary import (
    MARKS,
    Badge,
    badges,
    heading_parts,
    package_badges,
    remarks,
    tally,
    unknowns,
    without_site,
)
from cudadoctor.report.terminal import (
    Line,
    Span,
    Verbatim,
    command_line,
    paragraph,
    public,
    text_of,
    width,
    wrapped,
)

Row = tuple[str, str]  # a label, and its text
_LABEL_WIDTH = 22
_MOST_NOTES, _MOST_NOTES_IN_FULL = 6, 2
_FIX, _COMMAND = "fix", "$"


def diagnosis_lines(
    diagnosis: Diagnosis,
    remedies: Remedies,
    seconds: float,
    *,
    replayed: bool = False,
) -> Iterator[Line]:
    yield from heading_lines(diagnosis.facts)
    yield from _causes(diagnosis, remedies)
    for remark in remarks(diagnosis):
        yield []
        yield from paragraph(remark)
    yield from _unknown_lines(diagnosis)
    yield from _badge_lines(diagnosis)
    yield []
    yield [f"{tally(diagnosis)} · {seconds:.1f} s"]
    if not replayed and _can_repair(diagnosis, remedies):
        yield from _repair_hint(diagnosis.facts)


def _repair_hint(facts: Facts) -> Iterator[Line]:
    kernel = facts.environment.kernel
    if kernel and not kernel.name:
        yield ["Repair it in a terminal with: ", ("cudadoctor fix --kernel NAME", "bold")]
        yield ["NAME is the kernel's name, as the notebook shows it."]
        return
    command = "cudadoctor fix --yes --image" if facts.host.build_step and not kernel else "cudadoctor fix"
    yield ["Repair it with: ", (command, "bold"), ", given the same options"]


def heading_lines(facts: Facts) -> Iterator[Line]:
    name, *others = heading_parts(facts)
    items: list[Line] = [[("cudadoctor", "bold"), f"  {name}"]]
    yield from _flowed(items + [[part] for part in others], " · ")


def finding_lines(finding: Finding) -> Iterator[Line]:
    tag = f"[{finding.rule}]"
    style = "" if finding.severity == "info" else "bold"
    start: Line = [MARKS[finding.severity], " "]
    for line in wrapped(f"{finding.message} {tag}", 2):
        yield [*start, (line.removesuffix(tag), style), (tag if line.endswith(tag) else "", "dim")]
        start = ["  "]


def cause_in_full(finding: Finding, diagnosis: Diagnosis, steps: Sequence[Step]) -> Iterator[Line]:
    yield from finding_lines(finding)
    yield from _table(_details(finding, diagnosis, steps))


def _causes(diagnosis: Diagnosis, remedies: Remedies) -> Iterator[Line]:
    facts = diagnosis.facts
    not_for_the_gpu = {framework.name for framework in facts.frameworks} - gpu_frameworks(facts)
    notes = [finding for finding in diagnosis.roots if finding.severity == "info"]
    left_out = notes[_MOST_NOTES:] if len(notes) > _MOST_NOTES + 1 else []
    follows_note = False
    for finding in diagnosis.roots:
        if finding in left_out:
            continue
        if not follows_note:
            yield []
        yield from finding_lines(finding)
        # A note about a package that is not meant for the GPU is worth its one sentence, as is one of many.
        follows_note = finding.severity == "info"
        if not follows_note or not (finding.subject in not_for_the_gpu or len(notes) > _MOST_NOTES_IN_FULL):
            yield from _table(_details(finding, diagnosis, remedies.get(finding, ())))
    if left_out:
        yield [MARKS["info"], f" {len(left_out)} more notes: see --format json"]


def _badge_lines(diagnosis: Diagnosis) -> Iterator[Line]:
    tests, rows = list(badges(diagnosis)), package_badges(diagnosis)
    if tests or rows:
        yield []
    if tests:
        yield from _flowed(list(map(_badge, tests)), "  ")
    column = max(map(len, rows), default=0) + 2
    for examined, row in rows.items():
        label: str = examined
        for line in _flowed(list(map(_badge, row)), "  ", column):
            yield [(label.ljust(column), "dim"), *line]
            label = ""


def _badge(badge: Badge) -> Line:
    return [MARKS[badge.mark], f" {badge.text}"]


def _unknown_lines(diagnosis: Diagnosis) -> Iterator[Line]:
    sentences = unknowns(diagnosis)
    if sentences:
        yield []
    for sentence in sentences:
        first, *rest = wrapped(without_site(sentence, diagnosis.facts), 2)
        yield [MARKS["unknown"], " ", first]
        yield from (["  ", line] for line in rest)


def _can_repair(diagnosis: Diagnosis, remedies: Remedies) -> bool:
    steps: list[Step] = []
    for error in diagnosis.errors:
        steps += remedies.get(error, ())
    return any(step.safety != "manual" for step in steps)


def _details(finding: Finding, diagnosis: Diagnosis, steps: Sequence[Step]) -> list[Row]:
    """The steps keep their whole paths, since the reader may have to type them."""
    facts = diagnosis.facts
    rows = []
    for line in finding.evidence:
        label, colon, text = without_site(public(line), facts).partition(": ")
        rows.append((label, text) if colon else ("", label))
    for effect in diagnosis.consequences(finding):
        rows.append(("also explains", without_site(effect.message, facts)))
    for step in steps:
        rows.append((_FIX, description(step)))
        if step.command and step.safety == "manual":
            rows.append((_COMMAND, command_line(step.command, facts.environment.platform)))
    return rows


def _table(rows: Sequence[Row]) -> Iterator[Line]:
    column = max((len(label) for label, _ in rows if len(label) <= _LABEL_WIDTH), default=0) + 2
    for label, text in rows:
        if len(label) > _LABEL_WIDTH:
            yield ["    ", (label, "dim")]
            label = ""
        lines = [Verbatim(text)] if label == _COMMAND else wrapped(text, 4 + column)
        for line in lines:
            yield ["    ", (label.ljust(column), "green" if label == _FIX else "dim"), line]
            label = ""


def _flowed(items: Sequence[Line], separator: str, indent: int = 0) -> Iterator[Line]:
    """As many whole items on a line as fit."""
    line: list[Span] = []
    for item in items:
        if line and len(text_of([*line, separator, *item])) > width() - indent:
            yield line
            line = []
        line += [separator, *item] if line else item
    yield line
