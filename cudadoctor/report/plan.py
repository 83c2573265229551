"""A plan, as text."""

from __future__ import annotations

import shlex
import sys
from collections.abc import Iterator, Sequence

from cudadoctor.model.findings import Diagnosis
from cudadoctor.model.plans import Plan, Step
from cudadoctor.report.diagnosis import finding_lines, heading_lines
from cudadoctor.report.quoting import command_line
from cudadoctor.report.summary import remarks
from cudadoctor.report.terminal import Line, Verbatim, paragraph, wrapped
from cudadoctor.report.undo import move_lines, size_text

_SAFETY = {"safe": "green", "unsafe": "bold yellow", "manual": "cyan"}
_INDENT = 14


def plan_lines(diagnosis: Diagnosis, plan: Plan) -> Iterator[Line]:
    yield from heading_lines(diagnosis.facts)
    yield []
    for finding in (*diagnosis.errors, *diagnosis.warnings):
        yield from finding_lines(finding)
    for remark in remarks(diagnosis):
        yield from paragraph(remark)
    yield from tried_lines(plan.tried)
    if not plan.steps:
        yield ["No repair is known." if diagnosis.errors else "Nothing to repair."]
        return
    yield []
    for number, step in enumerate(plan.steps, 1):
        yield from step_lines(number, step, diagnosis.facts.environment.platform)
    if any(step.safety == "unsafe" for step in plan.steps):
        yield []
        yield [("An unsafe step removes a package, or moves its version or build.", "dim")]


def tried_lines(tried: Sequence[str]) -> Iterator[Line]:
    if tried:
        yield from ([], ["What was tried:"])
    for sentence in tried:
        first, *rest = [line for part in sentence.split("\n") for line in wrapped(part, 4)]
        yield ["  - " + first]
        yield from (["    " + line] for line in rest)


def proof_lines(plan: Plan, *, online: bool) -> Iterator[Line]:
    """How far the plan of a dry run can be trusted."""
    if plan.proven:
        yield [("Proven: it was applied to a copy of the environment, and checked there.", "green")]
    elif online and plan.automatic:
        yield [("This plan is unproven.", "yellow")]
    elif plan.package_changes:
        yield [("Unproven: the index was not asked. `fix` asks it, and so does --dry-run --online.", "dim")]


def step_lines(number: int, step: Step, platform: str = sys.platform) -> Iterator[Line]:
    """Give `platform` wherever the step can come from a snapshot."""
    first, *rest = wrapped(step.description, _INDENT)
    yield [f"{number:>3}. ", (f"[{step.safety}]".ljust(_INDENT - 5), _SAFETY[step.safety]), first]
    yield from ([" " * _INDENT + line] for line in rest)
    if step.command:
        override = step.packages and step.packages.cuda_override
        setting = f"CONDA_OVERRIDE_CUDA={shlex.quote(override)} " if override else ""
        yield ["     ", (Verbatim(setting + command_line(step.command, platform)), "bold")]
    if step.packages and step.packages.resolved:
        yield from (["   ", *line] for line in move_lines(step.packages.resolved))
        if step.packages.download:
            yield [(f"     Downloads at most {size_text(step.packages.download)}", "dim")]
