"""cudadoctor fix"""

from __future__ import annotations

import sys
from typing import Annotated

import typer
from msgspec.structs import replace

from cudadoctor.cli.formats import PLAN_SCRIPTS, check_with_progress
from cudadoctor.cli.options import ALL, COMMON_FORMATS, with_options
from cudadoctor.cli.pasted import print_answer
from cudadoctor.distributions.requested import Requested, read_requested
from cudadoctor.distributions.requirements import Dependency
from cudadoctor.errors import DoctorError
from cudadoctor.model.findings import Diagnosis
from cudadoctor.model.options import Options
from cudadoctor.model.repairs import FixOutcome, Resolution
from cudadoctor.repair import fix as repair
from cudadoctor.repair import install, protect
from cudadoctor.repair.dry_run import keeping_plan, overridden_profile_lines, project_plan, proven_plan
from cudadoctor.repair.job import open_job
from cudadoctor.repair.planner.requested import is_met
from cudadoctor.repair.resolve import resolve
from cudadoctor.report import json_output, terminal
from cudadoctor.report.plan import dry_run_lines, plan_lines
from cudadoctor.report.prompts import Prompts
from cudadoctor.report.repair import offer_to_protect, outcome_document, outcome_lines, profile_notes
from cudadoctor.workflows import check as workflow
from cudadoctor.workflows.lock import target_of

Online = Annotated[
    bool, typer.Option("--online", help="With --dry-run: ask the package index, and try the plan on a copy.")
]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")]
Compile = Annotated[bool, typer.Option("--compile", help="Agree to compile from source where no wheel fits.")]
Image = Annotated[
    bool,
    typer.Option("--image", help="In a Dockerfile: keep nothing for undo and no cache; print any ENV lines."),
]
Project = Annotated[
    bool, typer.Option("--project", help="Also change the project's manifest and lock file, with its tool.")
]


@with_options((*ALL, "mirror"), formats=(*COMMON_FORMATS, *PLAN_SCRIPTS))
def fix(
    options: Options,
    format: str,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the plan, and change nothing.")] = False,
    online: Online = False,
    yes: Yes = False,
    keep: Annotated[
        list[str] | None,
        typer.Option(
            metavar="SPEC", help="A requirement that must hold afterwards, such as torch==2.5.1. Repeatable."
        ),
    ] = None,
    compile: Compile = False,
    image: Image = False,
    project: Project = False,
) -> None:
    """Repair the environment: show a plan, ask, apply it and check again."""
    options = replace(options, build=options.build or image)
    kept = read_requested(keep, (), sys.platform) if keep else Requested()
    if dry_run:
        words = [word for spec in keep or () for word in ("--keep", spec)]
        words += switches(yes=yes, compile=compile, image=image, project=project)
        project = project and format not in PLAN_SCRIPTS  # a script holds the commands that a user would run
        raise typer.Exit(_show_plan(options, format, kept, words, online=online, project=project))
    if format in PLAN_SCRIPTS:
        raise DoctorError(f"--format {format} prints a plan without applying it; add --dry-run")
    if options.snapshot:
        raise DoctorError("a snapshot cannot be repaired; add --dry-run to see the plan")
    prompts = Prompts(yes, format)
    with open_job(
        options,
        check_with_progress,
        prompts,
        image=image,
        project=project,
        compile=compile,
        keep=tuple(kept.wheels),
    ) as job:
        outcome = (
            install.install(job, kept, chooser(options, prompts), repairs_all=True)
            if keep
            else repair.fix(job)
        )
    raise typer.Exit(finish(outcome, options, prompts))


def switches(**given: bool) -> list[str]:
    return [f"--{name}" for name, is_on in given.items() if is_on]


def chooser(options: Options, prompts: Prompts) -> install.Choose:
    def choose(requested: Requested, here: Diagnosis) -> Resolution:
        judge, target = workflow.judge_of(options), target_of(options)
        return resolve(requested, target, here, judge, prompts.progress, options, is_for_here=True)

    return choose


def finish(outcome: FixOutcome, options: Options, prompts: Prompts) -> int:
    """Bring the hold of `protect` up to date, show the outcome, and return the exit status."""
    is_protected = protect.is_protected(outcome.diagnosis.facts.environment.prefix)
    if outcome.moves:
        protect.refresh(outcome.diagnosis)
    if prompts.format == "json":
        terminal.write_json(outcome_document(outcome))
    else:
        terminal.show(
            [*outcome_lines(outcome, options), *(() if is_protected else offer_to_protect(outcome, options))]
        )
    prompts.mention_lost_output()
    return outcome.exit_status(strict=options.strict)


def _show_plan(
    options: Options, format: str, kept: Requested, words: list[str], *, online: bool, project: bool
) -> int:
    if online and options.snapshot:
        raise DoctorError("a snapshot's plan cannot be rehearsed; leave out --online")
    diagnosis = (
        workflow.check_given(options.snapshot, options) if options.snapshot else check_with_progress(options)
    )
    if not isinstance(diagnosis, Diagnosis):
        if format != "text" or kept.wheels or project:
            raise DoctorError("pasted text shows too little for such a plan; `check --from` gives its repair")
        print_answer(diagnosis, format)
        return 0 if diagnosis.status == "error" else diagnosis.exit_status(strict=False)
    unmet = [each for each in map(Dependency, kept.wheels) if not is_met(each, diagnosis.facts)]
    if online:
        prompts = Prompts(False, format)
        with open_job(
            options, check_with_progress, prompts, project=project, dry_run=True, keep=tuple(kept.wheels)
        ) as job:
            if unmet:
                plan, _ = install.planned(job, diagnosis, kept, chooser(options, prompts), online=True)
            else:
                plan = proven_plan(job, diagnosis)
    elif kept.wheels:
        plan = keeping_plan(diagnosis, kept.wheels)
    else:
        plan = project_plan(diagnosis) if project else workflow.plan(diagnosis)
    if format == "json":
        terminal.write_json(json_output.plan_document(plan) | json_output.verdict_keys(diagnosis))
    elif format in PLAN_SCRIPTS:
        terminal.encode_as_paths()
        terminal.write(PLAN_SCRIPTS[format](plan, diagnosis.facts))
    else:
        # The profiles of a snapshot are on another machine.
        overridden = () if options.snapshot else overridden_profile_lines(plan)
        terminal.show(
            [
                *plan_lines(diagnosis, plan),
                *profile_notes(overridden),
                *dry_run_lines(plan, "fix", options, words, online=online),
            ]
        )
    # Errors do not fail a dry run, which has done its job once it shows their plan.
    return 0 if diagnosis.errors else diagnosis.exit_status()
