"""cudadoctor resolve"""

from __future__ import annotations

import sys
from typing import Annotated

import typer
from msgspec.structs import replace

from cudadoctor.cli.options import COMMON_FORMATS, with_options
from cudadoctor.distributions.requested import read_requested
from cudadoctor.model.options import Options
from cudadoctor.repair import resolve as repair
from cudadoctor.report import terminal
from cudadoctor.report.resolution import pinned_requirements, resolution_document, resolution_lines
from cudadoctor.report.steps import progress_text
from cudadoctor.workflows import check as workflow
from cudadoctor.workflows.lock import target_of

_OPTIONS = ("env", "build", "driver", "gpu", "python", "platform", "rules", "ignore", "mirror")


@with_options(_OPTIONS, formats=(*COMMON_FORMATS, "requirements"))
def resolve(
    options: Options,
    format: str,
    specs: Annotated[
        list[str] | None, typer.Argument(metavar="[SPEC]...", help="Such as torch or 'jax>=0.5'.")
    ] = None,
    files: Annotated[
        list[str] | None,
        typer.Option(
            "--requirement", "-r", metavar="FILE", help="Requirements, pyproject.toml or environment.yml."
        ),
    ] = None,
) -> None:
    """Find the newest versions that fit the driver and GPU. Asks the index, and changes nothing."""
    target = target_of(options)
    requested = read_requested(specs or (), files or (), target.platform)
    with terminal.progress() as progress:
        here = workflow.check(
            replace(options, quick=True, python=None, platform=None, check_for=()), progress
        )
        judge = workflow.judge_of(options)
        resolution = repair.resolve(requested, target, here, judge, lambda it: progress(progress_text(it)))
    if format == "json":
        terminal.write_json(resolution_document(resolution))
    elif format == "text":
        terminal.show(resolution_lines(resolution))
    elif resolution.fits:
        terminal.write(pinned_requirements(resolution))
    else:
        terminal.show(resolution_lines(resolution), sys.stderr)
    raise typer.Exit(0 if resolution.fits else 1)
