"""cudadoctor fix"""

from __future__ import annotations

from typing import Annotated

import typer
from msgspec.structs import replace

from cudadoctor.cli.formats import PLAN_SCRIPTS
from cudadoctor.cli.options import ALL, COMMON_FORMATS, with_options
from cudadoctor.errors import DoctorError
from cudadoctor.model.options import Options
from cudadoctor.repair import fix as repair
from cudadoctor.repair.dry_run import overridden_profile_lines, project_plan, proven_plan
from cudadoctor.repair.job import open_job
from cudadoctor.report import json_output, terminal
from cudadoctor.report.plan import plan_lines, proof_lines
from cudadoctor.report.prompts import Prompts
from cudadoctor.report.repair import outcome_document, outcome_lines, profile_notes
from cudadoctor.workflows import check as workflow


@with_options((*ALL, "mirror"), formats=(*COMMON_FORMATS, *PLAN_SCRIPTS))
def fix(
    options: Options,
    format: str,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Stop after the plan.")] = False,
    online: Annotated[
        bool,
        typer.Option("--online", help="With --dry-run: search the index and rehearse, to prove the plan."),
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    image: Annotated[
        bool, typer.Option("--image", help="In a Dockerfile: keep no journal or cache, and print ENV lines.")
    ] = False,
    project: Annotated[
        bool,
        typer.Option("--project", help="Also change the project's manifest and lock file, with its tool."),
    ] = False,
) -> None:
    """Diagnose, show one plan, ask, apply and verify."""
    options = replace(options, build=options.build or image)
    if dry_run:
        # A script holds the commands that a user would run.
        raise typer.Exit(
            _show_plan(options, format, online=online, project=project and format not in PLAN_SCRIPTS)
        )
    if format in PLAN_SCRIPTS:
        raise DoctorError(f"--format {format} prints a plan without applying it; add --dry-run")
    if options.snapshot:
        raise DoctorError("a snapshot cannot be repaired; add --dry-run to see the plan")
    prompts = Prompts(yes, format)
    with open_job(options, workflow.check, prompts, image=image, project=project) as job:
        outcome = repair.fix(job)
    if format == "json":
        terminal.write_json(outcome_document(outcome))
    else:
        terminal.show(outcome_lines(outcome))
    prompts.mention_lost_output()
    raise typer.Exit(outcome.exit_status(strict=options.strict))


def _show_plan(options: Options, format: str, *, online: bool, project: bool) -> int:
    if online and options.snapshot:
        raise DoctorError("a snapshot's plan cannot be rehearsed; leave out --online")
    with terminal.progress() as progress:
        diagnosis = workflow.check(options, progress)
    if online:
        with open_job(options, workflow.check, Prompts(False, format), project=project, dry_run=True) as job:
            plan = proven_plan(job, diagnosis)
    else:
        plan = project_plan(diagnosis) if project else workflow.plan(diagnosis)
    if format == "json":
        terminal.write_json(json_output.plan_document(plan))
    elif format in PLAN_SCRIPTS:
        terminal.encode_as_paths()
        terminal.write(PLAN_SCRIPTS[format](plan, diagnosis.facts))
    else:
        # The profiles of a snapshot are on another machine.
        overridden = () if options.snapshot else overridden_profile_lines(plan)
        terminal.show(
            [*plan_lines(diagnosis, plan), *proof_lines(plan, online=online), *profile_notes(overridden)]
        )
    # Errors do not fail a dry run, which has done its job once it shows their plan.
    return 0 if diagnosis.errors else diagnosis.exit_status()
