"""The report of `check`, as text."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from cudadoctor.model.actions import FixAgain, GetBuild, GetToolkit, Rebuild, ToolCommand
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.roles import gpu_frameworks
from cudadoctor.model.findings import Diagnosis, Finding
from cudadoctor.model.options import Options
from cudadoctor.model.plans import Remedies, Step
from cudadoctor.report.commands import own_command, to_paste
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
from cudadoctor.report.verdict import verdict

Row = tuple[str, str]  # a label, and its text
_LABEL_WIDTH = 22
_MOST_NOTES, _MOST_NOTES_IN_FULL = 6, 2
_FIX, _COMMAND = "fix", "$"
_VERDICT_STYLES = {
    "ok": "bold green",
    "warning": "bold yellow",
    "incomplete": "bold yellow",
    "error": "bold red",
}
_PLAIN_FIX = "cudadoctor fix"
_ABOUT_EXTENSIONS = ("nvcc-other-major", "gcc-too-new", "msvc-unsupported")
_GPU_MAY_BE_ELSEWHERE = ("driver-missing", "container-without-gpu", "cluster-login-node")


def diagnosis_lines(
    diagnosis: Diagnosis, remedies: Remedies, seconds: float, options: Options
) -> Iterator[Line]:
    yield from heading_lines(diagnosis.facts)
    yield from ([], *verdict_lines(diagnosis))
    for remark in remarks(diagnosis):
        yield from paragraph(remark)
    yield from _causes(diagnosis, remedies, options)
    yield from _unknown_lines(diagnosis)
    yield []
    yield from _badge_lines(diagnosis)
    yield [(f"{tally(diagnosis)} · {seconds:.1f} s", "dim")]
    if not (options.snapshot or diagnosis.facts.lock):  # those describe an environment that is not here
        last = list(_next_step(diagnosis, remedies, options))
        yield from ([], *last) if last else ()


def verdict_lines(diagnosis: Diagnosis) -> Iterator[Line]:
    yield from ([(line, _VERDICT_STYLES[diagnosis.status])] for line in wrapped(verdict(diagnosis)))


def _next_step(diagnosis: Diagnosis, remedies: Remedies, options: Options) -> Iterator[Line]:
    facts, kernel = diagnosis.facts, diagnosis.facts.environment.kernel
    steps = [step for fault in diagnosis.faults for step in remedies.get(fault, ())]
    by_project = ["--project"] if needs_project_tool(steps) else []
    if any(fault.rule == "repair-unfinished" for fault in diagnosis.faults):
        yield from to_paste("To restore the environment, run:", own_command("undo", options))
    elif by_project or any(step.safety != "manual" for step in steps):
        lead, words = "To repair it, run this. It shows its plan, and asks first:", by_project
        if kernel and not kernel.name:
            lead = (
                "To repair it, run this in a terminal. NAME is the kernel's name, as the notebook shows it:"
            )
            words = [*words, "--kernel", "NAME"]
        elif facts.host.build_step and not kernel:
            lead, words = "To repair it in the Dockerfile, run:", [*words, "--yes", "--image"]
        yield from to_paste(lead, own_command("fix", options, *words))
    elif kernel and not kernel.name:
        return
    elif any(fault.rule in _GPU_MAY_BE_ELSEWHERE for fault in diagnosis.errors):
        lead = "If the GPU is on another machine, check everything but the driver with:"
        yield from to_paste(lead, own_command("check", replace(options, build=True)))
    elif "extensions" not in facts.purposes and _only_extensions_would_fail(diagnosis):
        with_builds = replace(options, quick=False, check_for=(*options.check_for, "extensions"))
        lead = "nvcc matters only if you build CUDA extensions. To try such a build:"
        yield from to_paste(lead, own_command("check", with_builds))
    else:
        yield from after_manual_steps(steps, options)


def needs_project_tool(steps: Sequence[Step]) -> bool:
    commands = [step.command for step in steps if isinstance(step.action, ToolCommand)]
    return bool(commands) and all(commands)


def _only_extensions_would_fail(diagnosis: Diagnosis) -> bool:
    of_nvcc = [root for root in diagnosis.roots if root.rule in _ABOUT_EXTENSIONS and root.subject == "torch"]
    return bool(of_nvcc) and all(fault in of_nvcc for fault in diagnosis.faults)


def after_manual_steps(steps: Sequence[Step], options: Options) -> Iterator[Line]:
    actions = [step.action for step in steps]
    if needs_project_tool(steps):
        yield from to_paste("To have those commands run for you:", own_command("fix", options, "--project"))
    elif any(isinstance(action, GetToolkit | FixAgain) for action in actions):
        yield from to_paste("Once you have done that, finish the repair with:", own_command("fix", options))
    elif any(isinstance(action, GetBuild | Rebuild) and action.command for action in actions):
        yield from to_paste("To have a build compiled here, run:", own_command("fix", options, "--compile"))
    elif steps:
        lead = "cudadoctor leaves that fix to you. Afterwards, check again:"
        yield from to_paste(lead, own_command("check", options))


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


def cause_in_full(
    finding: Finding, diagnosis: Diagnosis, steps: Sequence[Step], options: Options
) -> Iterator[Line]:
    yield from finding_lines(finding)
    yield from _table(_details(finding, diagnosis, steps, options))


def _causes(diagnosis: Diagnosis, remedies: Remedies, options: Options) -> Iterator[Line]:
    for fault in diagnosis.faults:
        yield from ([], *cause_in_full(fault, diagnosis, remedies.get(fault, ()), options))
    notes = [finding for finding in diagnosis.roots if finding.severity == "info"]
    if diagnosis.errors:  # what it would need of a GPU can wait until it works
        notes = [note for note in notes if not note.rule.startswith(("image-driver", "image-gpus"))]
    if notes:
        yield from ([], [("Also worth knowing:", "dim")])
    not_for_the_gpu = {framework.name for framework in diagnosis.facts.frameworks} - gpu_frameworks(
        diagnosis.facts
    )
    shown = notes[:_MOST_NOTES] if len(notes) > _MOST_NOTES + 1 else notes
    for note in shown:
        if (
            len(notes) > _MOST_NOTES_IN_FULL
            or note.subject in not_for_the_gpu
            or note.rule in _ABOUT_EXTENSIONS
        ):
            yield from finding_lines(note)
        else:
            yield from cause_in_full(note, diagnosis, remedies.get(note, ()), options)
    if shown is not notes:
        yield [MARKS["info"], f" {len(notes) - len(shown)} more notes: see --format json"]


def _badge_lines(diagnosis: Diagnosis) -> Iterator[Line]:
    tests, rows = list(badges(diagnosis)), package_badges(diagnosis)
    if tests:
        yield from _flowed(list(map(_badge, tests)), "  ")
    column = max(map(len, rows), default=0) + 2
    for label, row in rows.items():
        for number, line in enumerate(_flowed(list(map(_badge, row)), "  ", column)):
            yield [(("" if number else label).ljust(column), "dim"), *line]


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


def _details(finding: Finding, diagnosis: Diagnosis, steps: Sequence[Step], options: Options) -> list[Row]:
    """The steps keep their whole paths, since the reader may have to type them."""
    facts = diagnosis.facts
    rows = []
    for line in finding.evidence:
        label, colon, text = without_site(public(line), facts).partition(": ")
        if text.startswith(_PLAIN_FIX):
            text = Verbatim(own_command("fix", options) + text.removeprefix(_PLAIN_FIX))
        rows.append((label, text) if colon else ("", label))
    for effect in diagnosis.consequences(finding):
        rows.append(("also explains", without_site(effect.message, facts)))
    for step in steps:
        rows.append((_FIX, description(step)))
        if step.command and step.safety == "manual":
            rows.append((_COMMAND, command_line(step.command, facts.environment.platform, step.settings)))
    return rows


def _table(rows: Sequence[Row]) -> Iterator[Line]:
    column = max((len(label) for label, _ in rows if len(label) <= _LABEL_WIDTH), default=0) + 2
    for label, text in rows:
        if len(label) > _LABEL_WIDTH:
            yield ["    ", (label, "dim")]
            label = ""
        lines = (
            [Verbatim(text)] if label == _COMMAND or isinstance(text, Verbatim) else wrapped(text, 4 + column)
        )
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
