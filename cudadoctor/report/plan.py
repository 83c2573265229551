"""A plan, as text."""

from __future__ import annotations

import difflib
import sys
from collections.abc import Iterable, Iterator, Sequence

from cudadoctor.distributions.installers import makers_hosts
from cudadoctor.model.actions import EditProject, ToolCommand, VersionChange
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.environment import with_changes
from cudadoctor.model.findings import Diagnosis
from cudadoctor.model.options import Options
from cudadoctor.model.plans import Attempt, Plan, Step, Stopped
from cudadoctor.report.commands import own_command, to_paste
from cudadoctor.report.diagnosis import (
    after_manual_steps,
    finding_lines,
    heading_lines,
    needs_project_tool,
    verdict_lines,
)
from cudadoctor.report.script import kernel_entry
from cudadoctor.report.steps import attempt_text, description
from cudadoctor.report.summary import remarks
from cudadoctor.report.terminal import Line, Verbatim, command_line, paragraph, wrapped

_SAFETY = {"safe": "green", "unsafe": "bold yellow", "manual": "cyan"}
_INDENT = 14


def plan_lines(diagnosis: Diagnosis, plan: Plan) -> Iterator[Line]:
    yield from heading_lines(diagnosis.facts)
    yield from ([], *verdict_lines(diagnosis))
    for remark in remarks(diagnosis):
        yield from paragraph(remark)
    if diagnosis.faults:
        yield []
    for finding in diagnosis.faults:
        yield from finding_lines(finding)
    yield from tried_lines(plan.tried)
    if not plan.steps:
        yield ["No repair is known." if diagnosis.errors else "Nothing to repair."]
        return
    yield []
    for number, step in enumerate(plan.steps, 1):
        yield from step_lines(number, step, diagnosis.facts.environment.platform)
    yield from _kernel_lines(plan, diagnosis.facts)
    if (project := diagnosis.facts.environment.project) and needs_project_tool(plan.steps):
        yield []
        yield from paragraph(
            f"{project.tool} manages this environment. `fix --project` runs its commands for you."
        )
    if any(step.safety == "unsafe" for step in plan.steps):
        yield []
        yield [("An unsafe step removes or replaces a package, or may overwrite its files.", "dim")]


def install_plan_lines(diagnosis: Diagnosis, plan: Plan, *, fits: bool = True) -> Iterator[Line]:
    yield from heading_lines(diagnosis.facts)
    yield from tried_lines(plan.tried)
    yield []
    for number, step in enumerate(plan.steps, 1):
        yield from step_lines(number, step, diagnosis.facts.environment.platform)
    if not (fits or plan.steps):
        has_failed = any(isinstance(each.reason, Stopped) and each.reason.step for each in plan.tried)
        yield [("The installer failed." if has_failed else "Nothing fits.", "bold red")]
    elif not plan.steps:
        yield ["There is nothing to install."]
    elif any(isinstance(step.action, ToolCommand) for step in plan.steps):
        yield from ([], ["A project's tool manages this environment. --project runs its commands."])


def _kernel_lines(plan: Plan, facts: Facts) -> Iterator[Line]:
    environment = facts.environment
    changes = [step.variable for step in plan.automatic if step.variable]
    if not (changes and environment.kernel and environment.kernel.file):
        return
    yield []
    if environment.writable:
        yield [f"The changes of variables go into {environment.kernel.file}."]
        return
    # The journal lies in the environment, so `fix` could not take the edit back.
    yield [f"The environment is read-only for this user, so put this in {environment.kernel.file} yourself:"]
    repaired = with_changes(facts.variables, changes, environment.platform)
    yield ["  ", (Verbatim(kernel_entry(changes, repaired, environment.python)), "bold")]


def tried_lines(tried: Sequence[Attempt]) -> Iterator[Line]:
    if tried:
        yield from ([], ["What was tried:"])
    for sentence in map(attempt_text, tried):
        first, *rest = [line for part in sentence.split("\n") for line in wrapped(part, 4)]
        yield ["  - " + first]
        yield from (["    " + line] for line in rest)


def dry_run_lines(
    plan: Plan, name: str, options: Options, words: Sequence[str], *, online: bool
) -> Iterator[Line]:
    """How far the plan of a dry run can be trusted, and the command that applies it."""
    if plan.proven:
        yield [("Proven: it was applied to a copy of the environment, and checked there.", "green")]
    elif online and plan.automatic:
        yield [("This plan is unproven: it was not tried on a copy of the environment.", "yellow")]
    elif plan.package_changes or any(isinstance(step.action, EditProject) for step in plan.steps):
        yield [("Unproven: the package index was not asked. --online asks it, and so does `fix`.", "dim")]
    if options.snapshot or not plan.steps:
        return
    if not (plan.automatic or needs_project_tool(plan.steps)):
        yield from ([], *after_manual_steps(plan.steps, options)) if name == "fix" else ()
        return
    by_project = ["--project"] if needs_project_tool(plan.steps) and "--project" not in words else []
    yield []
    yield from to_paste(
        "Nothing was changed. To apply this plan, run:", own_command(name, options, *words, *by_project)
    )


def step_lines(number: int, step: Step, platform: str = sys.platform) -> Iterator[Line]:
    """The step with its command and its moves. Give `platform` wherever the step can come from a snapshot."""
    first, *rest = wrapped(description(step), _INDENT)
    yield [f"{number:>3}. ", (f"[{step.safety}]".ljust(_INDENT - 5), _SAFETY[step.safety]), first]
    yield from ([" " * _INDENT + line] for line in rest)
    yield from command_lines(step, platform)
    if isinstance(step.action, EditProject) and not step.hindrance:
        yield from _project_lines(step.action, platform)
    if step.packages and (hosts := makers_hosts(step.packages)):
        yield [(f"     Downloads from {', '.join(hosts)}, beside your own index", "dim")]
    if step.packages and step.packages.resolved:
        yield from (["   ", *line] for line in move_lines(step.packages.resolved))
        if step.packages.download:
            yield [(f"     Downloads at most {size_text(step.packages.download)}", "dim")]


def command_lines(step: Step, platform: str) -> Iterator[Line]:
    if step.command:
        yield ["     ", (Verbatim(command_line(step.command, platform, step.settings)), "bold")]


def _project_lines(change: EditProject, platform: str) -> Iterator[Line]:
    """The manifests as a diff, and the lock file by its versions."""
    for command in (*change.commands, change.sync):
        yield ["     ", (Verbatim(command_line(command, platform)), "bold")]
    for file in change.files:
        yield from ([], [("     " + file.path, "bold")])
        if file.path.endswith(".lock"):
            yield from (["   ", *line] for line in move_lines(change.locked))
            continue
        old, new = (content.decode(errors="replace").splitlines() for content in (file.old, file.new))
        for line in list(difflib.unified_diff(old, new, lineterm="", n=1))[2:]:
            yield ["     ", (line, {"+": "green", "-": "red"}.get(line[0], "dim"))]


def move_lines(moves: Iterable[VersionChange]) -> Iterator[Line]:
    for move in moves:
        if move.old and move.new:
            change = f"{move.old} → {move.new}" if move.displaces else f"{move.new} reinstalled"
            yield [("  ~ ", "yellow"), f"{move.name} {change}"]
        else:
            yield [("  + ", "green") if move.new else ("  - ", "red"), f"{move.name} {move.new or move.old}"]


def size_text(size: int) -> str:
    if size >= 10**9:
        return f"{size / 10**9:.1f} GB"
    if size >= 10**6:
        return f"{size / 10**6:.1f} MB"
    return f"{size / 10**3:.1f} kB"
