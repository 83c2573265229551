"""cudadoctor fix"""

from __future__ import annotations

from typing import Annotated

import typer
from msgspec.structs import replace

from cudadoctor.cli.options import with_options
from cudadoctor.errors import DoctorError
from cudadoctor.model.options import Options
from cudadoctor.report import json_output, script, terminal
from cudadoctor.report.plan import plan_lines
from cudadoctor.report.prompts import Prompts
from cudadoctor.report.repair import outcome_document, outcome_lines, profile_notes
from cudadoctor.workflows import check as workflow
from cudadoctor.workflows import repair

_SCRIPTS = {"shell": script.shell_script, "dockerfile": script.dockerfile_steps}


@with_options(formats=("text", "json", *_SCRIPTS))
def fix(
    options: Options,
    format: str,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Stop after the plan.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    image: Annotated[
        bool, typer.Option("--image", help="In a Dockerfile: keep no journal or cache, and print ENV lines.")
    ] = False,
) -> None:
    """Diagnose, show one plan, ask, apply and verify."""
    if dry_run:
        raise typer.Exit(_show_plan(replace(options, build=options.build or image), format))
    if format in _SCRIPTS:
        raise DoctorError(f"--format {format} prints a plan without applying it; add --dry-run")
    repair.roll_back_on_termination()
    outcome = repair.fix(options, Prompts(yes, format), image=image)
    if format == "json":
        terminal.write_json(outcome_document(outcome))
    else:
        terminal.show(outcome_lines(outcome))
    raise typer.Exit(outcome.exit_status(strict=options.strict))


def _show_plan(options: Options, format: str) -> int:
    with terminal.progress() as progress:
        diagnosis = workflow.check(options, progress)
    plan = workflow.plan(diagnosis)
    if format == "json":
        terminal.write_json(json_output.plan_document(plan))
    elif format in _SCRIPTS:
        terminal.write(_SCRIPTS[format](plan, diagnosis.facts))
    else:
        overridden = repair.overridden_profile_lines(plan, options)
        terminal.show([*plan_lines(diagnosis, plan), *profile_notes(overridden)])
    return 0 if diagnosis.errors or not diagnosis.gaps else 3
