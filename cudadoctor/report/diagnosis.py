"""The report of `check`, as text."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.roles import gpu_frameworks
from cudadoctor.model.findings import Diagnosis, Finding
from cudadoctor.model.plans import Step
from cudadoctor.model.values import minor_series
from cudadoctor.report import live_tests
from cudadoctor.report.quoting import command_line
from cudadoctor.report.terminal import Line, Span, width, wrapped

_LABEL_WIDTH = 22


def diagnosis_lines(
    diagnosis: Diagnosis,
    remedies: Mapping[Finding, Sequence[Step]],
    seconds: float,
    *,
    replayed: bool = False,
) -> Iterator[Line]:
    yield from heading_lines(diagnosis.facts)
    bystanders = {framework.name for framework in diagnosis.facts.frameworks} - gpu_frameworks(
        diagnosis.facts
    )
    for earlier, finding in zip((None, *diagnosis.roots), diagnosis.roots, strict=False):
        if not (earlier and earlier.severity == "info"):
            yield []
        yield from finding_lines(finding)
        # A note about a package that is not meant for the GPU is worth its one sentence.
        if finding.subject not in bystanders:
            yield from _rows(_details(finding, diagnosis, remedies.get(finding, ())), diagnosis.facts)
    for remark in remarks(diagnosis):
        yield []
        yield from ([line] for line in wrapped(remark))
    if badges := list(live_tests.badges(diagnosis)):
        yield []
        yield from _flowed([[live_tests.MARKS[mark], f" {text}"] for mark, text in badges], "  ")
    yield []
    yield [f"{tally(diagnosis)} · {seconds:.1f} s"]
    automatic = any(
        step.safety != "manual" for finding in diagnosis.errors for step in remedies.get(finding, ())
    )
    if automatic and not replayed:
        command = "cudadoctor fix --yes --image" if diagnosis.facts.host.build_step else "cudadoctor fix"
        yield ["Repair it with: ", (command, "bold"), ", given the same options"]


def heading_lines(facts: Facts) -> Iterator[Line]:
    name, *others = heading_parts(facts)
    items: list[Line] = [[("cudadoctor", "bold"), f"  {name}"]]
    yield from _flowed(items + [[part] for part in others], " · ")


def heading_parts(facts: Facts) -> list[str]:
    environment, driver = facts.environment, facts.driver
    inside = environment.prefix.startswith(os.getcwd().rstrip(os.sep) + os.sep) and os.getcwd() != os.sep
    name = os.path.join(".", os.path.relpath(environment.prefix)) if inside else environment.prefix
    parts = [name if environment.chosen_by in ("--env", name) else f"{name} ({environment.chosen_by})"]
    parts.append(f"Python {minor_series(environment.python_version)}")
    if driver.cuda or driver.version:
        parts.append(f"{'target ' * facts.build}driver {driver.label}")
    elif facts.build and not driver.gpus:
        parts.append("GPU elsewhere")
    return parts + [
        f"{count} × {label}" for label, count in Counter(gpu.label for gpu in driver.gpus).items()
    ]


def finding_lines(finding: Finding) -> Iterator[Line]:
    tag = f"[{finding.rule}]"
    lines = wrapped(f"{finding.message} {tag}", 2)
    for number, line in enumerate(lines):
        start: Line = [live_tests.MARKS[finding.severity], " "] if number == 0 else ["  "]
        style = "" if finding.severity == "info" else "bold"
        yield [*start, (line.removesuffix(tag), style), (tag if line.endswith(tag) else "", "dim")]


def remarks(diagnosis: Diagnosis) -> Iterator[str]:
    facts = diagnosis.facts
    yield from (f"Incomplete: {gap}" for gap in diagnosis.gaps)
    if not facts.build and not gpu_frameworks(facts):
        here = "A GPU is here, but no" if facts.gpu_meant else "There is no GPU here, and no"
        yield f"{here} installed package needs one."
        found = [f"{len(facts.packages)} packages", *(framework.label for framework in facts.frameworks)]
        yield (
            "Found: "
            + ", ".join([*found, *(f"CUDA {t.version} in {t.root}" for t in facts.toolkits if t.version)])
            + "."
        )


def tally(diagnosis: Diagnosis) -> str:
    outcomes = Counter(check.outcome for check in diagnosis.checks)
    errors, warnings = len(diagnosis.errors), len(diagnosis.warnings)
    parts = [
        f"{errors} error{'s' * (errors > 1)}" if errors else "no error",
        warnings and f"{warnings} warning{'s' * (warnings > 1)}",
        f"{outcomes['pass']} checks passed",
        outcomes["unknown"] and f"{outcomes['unknown']} unknown",
        "live tests skipped"
        if diagnosis.facts.quick
        else (n := len(live_tests.skipped(diagnosis.facts))) and f"{n} skipped",
    ]
    return " · ".join(str(part) for part in parts if part)


def _details(finding: Finding, diagnosis: Diagnosis, steps: Sequence[Step]) -> Iterator[tuple[str, str]]:
    for line in finding.evidence:
        label, colon, text = line.partition(": ")
        yield (label, text) if colon else ("", line)
    yield from (("also explains", effect.message) for effect in diagnosis.consequences(finding))
    for step in steps:
        yield "fix", step.description
        if step.command and step.safety == "manual":
            yield "$", command_line(step.command)


def _rows(rows: Iterator[tuple[str, str]], facts: Facts) -> Iterator[Line]:
    site = next(iter(facts.environment.site_packages), "\0") + os.sep
    table = [
        row if row[0] in ("fix", "$") else (row[0].replace(site, ""), row[1].replace(site, ""))
        for row in rows
    ]
    column = max((len(label) for label, _ in table if len(label) <= _LABEL_WIDTH), default=0) + 2
    for label, text in table:
        if len(label) > _LABEL_WIDTH:
            yield ["    ", (label, "dim")]
            label = ""
        for line in [text] if label == "$" else wrapped(text, 4 + column):
            yield ["    ", (label.ljust(column), "green" if label == "fix" else "dim"), line]
            label = ""


def _flowed(items: Sequence[Line], separator: str) -> Iterator[Line]:
    """As many whole items on a line as fit."""
    line: list[Span] = []
    for item in items:
        length = sum(len(span if isinstance(span, str) else span[0]) for span in (*line, separator, *item))
        if line and length > width():
            yield line
            line = []
        line += [separator, *item] if line else item
    yield line
