"""How `fix` ended, and when its changes take effect."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from cudadoctor.model.facts.environment import Environment, VariableChange
from cudadoctor.model.findings import Finding
from cudadoctor.model.options import Options
from cudadoctor.model.plans import Plan
from cudadoctor.model.repairs import FixOutcome, ProfileLine
from cudadoctor.report.commands import own_command, to_paste
from cudadoctor.report.diagnosis import after_manual_steps, finding_lines
from cudadoctor.report.json_output import move_document, plan_document
from cudadoctor.report.plan import (
    install_plan_lines,
    move_lines,
    plan_lines,
    size_text,
    step_lines,
    tried_lines,
)
from cudadoctor.report.script import env_lines
from cudadoctor.report.steps import attempt_text, finding_text, reason_text
from cudadoctor.report.summary import remarks
from cudadoctor.report.terminal import Line, Verbatim, command_line, paragraph, users_shell, wrapped


def outcome_lines(outcome: FixOutcome, options: Options) -> Iterator[Line]:
    if outcome.state == "unchanged" and (outcome.installs or outcome.unmet):
        plan = Plan(outcome.remaining, tried=outcome.tried)
        yield from install_plan_lines(outcome.diagnosis, plan, fits=not outcome.unmet)
        yield from [["Nothing was changed."]] if outcome.unmet else ()
    elif outcome.state == "unchanged":
        yield from plan_lines(outcome.diagnosis, Plan(outcome.remaining, tried=outcome.tried))
        yield from _unchanged(outcome)
        yield from after_manual_steps(outcome.remaining, options)
    elif outcome.state == "declined":
        yield ["Nothing was changed."]
    elif outcome.state == "rolled-back":
        state = "the environment is as it was" if outcome.is_as_it_was else "was taken back but for the above"
        yield from (
            [],
            [(f"The {'install' if outcome.installs else 'repair'} failed, and {state}.", "bold red")],
        )
        yield from (["  " + line] for line in _failure(outcome).split("\n"))
    else:
        yield from _repaired(outcome)


def offer_to_protect(outcome: FixOutcome, options: Options) -> Iterator[Line]:
    facts = outcome.diagnosis.facts
    is_ours_to_hold = facts.frameworks and not (outcome.image or facts.environment.project)
    if outcome.moves and is_ours_to_hold and not outcome.exit_status():
        yield from to_paste("To keep later installs from breaking it, run:", own_command("protect", options))


def outcome_document(outcome: FixOutcome) -> dict[str, object]:
    plan = Plan(
        (*outcome.applied, *outcome.remaining),
        outcome.state == "repaired" and not outcome.unverified,
        outcome.tried,
    )
    return plan_document(plan) | {
        "state": outcome.state,
        "unmet": outcome.unmet,
        "reason": _failure(outcome) or None,
        "unverified": [reason_text(reason) for reason in outcome.unverified],
        "new_warnings": [finding_text(warning) for warning in outcome.new_warnings],
        "moves": [move_document(move) for move in outcome.moves],
        "remaining": [_remaining_document(finding) for finding in outcome.diagnosis.faults],
        "env_lines": _env_lines(outcome),
        "stale_lines": [
            {"file": line.path, "line": line.number, "text": line.text} for line in outcome.stale_lines
        ],
    }


def _failure(outcome: FixOutcome) -> str:
    return "\n".join(map(attempt_text, outcome.failures))


def _remaining_document(finding: Finding) -> dict[str, object]:
    return {
        "rule": finding.rule,
        "severity": finding.severity,
        "subject": finding.subject,
        "message": finding.message,
    }


def profile_notes(lines: Iterable[ProfileLine]) -> Iterator[Line]:
    for line in lines:
        yield []
        yield [f"{line.path}:{line.number} sets {line.variable}. Edit it yourself to mend every shell:"]
        yield [("  " + line.text, "dim")]


def _unchanged(outcome: FixOutcome) -> Iterator[Line]:
    environment = outcome.diagnosis.facts.environment
    if outcome.remaining:
        yield from ([], ["These steps are manual, so nothing was changed."])
    if environment.pending:
        yield from _awaiting_activation(environment.pending, environment)


def _repaired(outcome: FixOutcome) -> Iterator[Line]:
    diagnosis = outcome.diagnosis
    yield []
    yield from _verdict(outcome)
    yield from move_lines(outcome.moves)
    if outcome.new_warnings:
        yield ["The repair stands, since it clears an error, but it brings a warning of its own."]
    if any(step.variable or step.hook for step in outcome.applied):
        yield []
        yield from _when_variables_apply(outcome)
    yield from profile_notes(outcome.profile_lines)
    if outcome.stale_lines:
        yield from ([], ["An install from these lines would bring the fault back:"])
    for line in outcome.stale_lines:
        now = f"{line.installed} is installed now" if line.installed else "it was removed"
        yield [f"  {line.path}:{line.number}: {line.text}", (f"  ({now})", "dim")]
    if outcome.failures:
        yield from ([], ["A further repair failed, and was taken back:"])
        yield from (["  " + line] for line in _failure(outcome).split("\n"))
    if diagnosis.faults or outcome.remaining:
        yield from ([], ["What remains:"])
        for finding in diagnosis.faults:
            yield from finding_lines(finding)
        yield from tried_lines(outcome.tried if outcome.remaining else ())
        for number, step in enumerate(outcome.remaining, 1):
            yield from step_lines(number, step)
    for remark in remarks(replace(diagnosis, gaps=())):  # the verdict has named the gaps
        yield from ([line] for line in wrapped(remark))
    if outcome.journal:
        size, undo = size_text(outcome.journal.size), _own_command("undo", diagnosis.facts.environment)
        yield []
        kept = f" ({size} is kept for that)" if outcome.journal.size else ""
        yield from to_paste(f"To take it back{kept}, run:", undo)


def _verdict(outcome: FixOutcome) -> Iterator[Line]:
    if outcome.unverified:
        yield [("Applied, but it could not be fully verified:", "bold yellow")]
        yield from (["  " + reason_text(reason)] for reason in outcome.unverified)
    elif outcome.awaiting_activation and not outcome.diagnosis.facts.environment.kernel:
        yield [("Applied and verified, but not yet in effect.", "bold yellow")]
    elif outcome.exit_status():
        yield [("Applied and verified.", "green")]
    else:
        yield [(f"{'Installed' if outcome.installs else 'Repaired'} and verified.", "green")]


def _env_lines(outcome: FixOutcome) -> list[str]:
    return env_lines(outcome.awaiting_activation, outcome.diagnosis.facts.variables) if outcome.image else []


def _when_variables_apply(outcome: FixOutcome) -> Iterator[Line]:
    environment, waiting = outcome.diagnosis.facts.environment, outcome.awaiting_activation
    if hooked := [step for step in outcome.applied if step.hook and step.variable not in waiting]:
        part = "part of the" if waiting else "the"
        text = f"From its next start, this Python makes {part} repair itself, with no activation."
        if changes := [step.variable for step in hooked if step.variable and not environment.application]:
            means = "an ENV line" if outcome.image else "`cudadoctor run --`"
            means += " or a new activation" if environment.can_be_activated and not outcome.image else ""
            text += f" Other programs get the change to {_names(changes)} through {means}."
        yield from paragraph(text)
    if not waiting:
        return
    if environment.kernel:
        file = environment.kernel.file
        yield [f"The change to {_names(waiting)} is in {file}. Shut the kernel down, and start it again."]
    elif outcome.image:
        yield ["A RUN step cannot set variables for the image. Add this to the Dockerfile, above that step:"]
        yield from ([(Verbatim(line), "bold")] for line in _env_lines(outcome))
    else:
        yield from _awaiting_activation(waiting, environment)


def _awaiting_activation(changes: Sequence[VariableChange], environment: Environment) -> Iterator[Line]:
    why = "Python cannot make it as it starts" if environment.hook_folder else "this Python runs no .pth file"
    application, change = environment.application, f"The change to {_names(changes)}"
    if environment.can_be_activated and not (application and not application.activates):
        yield from to_paste(f"{change} awaits a new activation, since {why}:", _activation(environment))
        text = "A service, an IDE and `uv run` activate nothing. For Jupyter, use `fix --kernel NAME`."
    else:
        text = f"{change} is not in effect, since {why}."
        if not environment.runs_site:
            text += " Put the line `import site` into its ._pth file, and run `fix` again."
        elif application and application.launcher:
            text += f" Make it in {application.launcher}."
    command = f"{_own_command('run', environment)} -- COMMAND"
    yield from to_paste(f"{text} To start a program with the change, run:", command)


def _names(changes: Iterable[VariableChange]) -> str:
    return ", ".join(dict.fromkeys(change.name for change in changes))


def _activation(environment: Environment) -> str:
    if environment.kind == "conda":
        conda = environment.conda.name if environment.conda else "conda"
        return command_line([conda, "activate", environment.prefix])
    script = os.path.join(os.path.dirname(environment.python), "activate")
    return command_line(["source", script] if users_shell(environment.platform) == "sh" else [script])


def _own_command(name: str, environment: Environment) -> str:
    kernel = environment.kernel.name if environment.kernel else None
    prefix = environment.prefix if environment.chosen_by == "--env" else None
    return own_command(name, Options(env=prefix, kernel=kernel))
