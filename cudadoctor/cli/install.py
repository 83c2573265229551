"""cudadoctor install"""

from __future__ import annotations

from typing import Annotated

import typer
from msgspec.structs import replace

from cudadoctor.cli.fix import Compile, Image, Online, Project, Yes, chooser, finish, switches
from cudadoctor.cli.formats import check_with_progress
from cudadoctor.cli.options import LIVE, RequirementFiles, with_options
from cudadoctor.distributions.requested import read_requested
from cudadoctor.model.credentials import without_credentials
from cudadoctor.model.options import Options
from cudadoctor.model.repairs import Progress
from cudadoctor.repair import install as repair
from cudadoctor.repair.file_options import in_force
from cudadoctor.repair.job import open_job
from cudadoctor.report import json_output, terminal
from cudadoctor.report.plan import dry_run_lines, install_plan_lines
from cudadoctor.report.prompts import Prompts
from cudadoctor.workflows.lock import target_of


@with_options((*LIVE, "mirror"))
def install(
    options: Options,
    format: str,
    specs: Annotated[
        list[str] | None, typer.Argument(metavar="[SPEC]...", help="Such as flash-attn or 'torch>=2.5'.")
    ] = None,
    files: RequirementFiles = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Ask the index, and stop after the plan.")
    ] = False,
    online: Online = False,
    yes: Yes = False,
    compile: Compile = False,
    image: Image = False,
    project: Project = False,
) -> None:
    """Add packages in builds that fit, and keep the working GPU packages as they are."""
    options = replace(options, build=options.build or image)
    requested = read_requested(specs or (), files or (), target_of(options).platform)
    prompts = Prompts(yes, format)
    for pin in requested.pins:
        if pin.kind == "index":
            prompts.progress(Progress("following", f"{pin.file}:{pin.line}: {without_credentials(pin.text)}"))
    with (
        open_job(
            options,
            check_with_progress,
            prompts,
            image=image,
            project=project,
            dry_run=dry_run,
            compile=compile,
        ) as job,
        in_force(requested.options, options),
    ):
        if not dry_run:
            outcome = repair.install(job, requested, chooser(options, prompts))
        else:
            before = check_with_progress(replace(options, quick=options.quick or not online))
            plan, fits = repair.planned(job, before, requested, chooser(options, prompts), online=online)
    if not dry_run:
        raise typer.Exit(finish(outcome, options, prompts))
    if format == "json":
        terminal.write_json(json_output.plan_document(plan))
    else:
        words = [*(specs or ()), *(word for file in files or () for word in ("-r", file))]
        words += switches(yes=yes, compile=compile, image=image, project=project)
        terminal.show(install_plan_lines(before, plan, fits=fits))
        terminal.show(dry_run_lines(plan, "install", options, words, online=True))
    raise typer.Exit(0 if fits else 1)
