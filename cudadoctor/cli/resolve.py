"""cudadoctor resolve"""

from __future__ import annotations

import sys
from typing import Annotated

import typer
from msgspec.structs import replace

from cudadoctor.cli.options import COMMON_FORMATS, RequirementFiles, with_options
from cudadoctor.distributions.requested import Requested, read_requested
from cudadoctor.model.options import Options
from cudadoctor.model.repairs import Progress, Resolution
from cudadoctor.repair import resolve as repair
from cudadoctor.repair.loosen import loosen as loosen_pins
from cudadoctor.report import terminal
from cudadoctor.report.resolution import (
    move_lines,
    pinned_requirements,
    resolution_document,
    resolution_lines,
)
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
    files: RequirementFiles = None,
    loosen: Annotated[
        bool, typer.Option("--loosen", help="Where the pins do not fit, move the fewest by the least.")
    ] = False,
) -> None:
    """Find the newest versions that fit the driver and GPU. Asks the index, and changes nothing."""
    target = target_of(options)
    requested = read_requested(specs or (), files or (), target.platform)
    with terminal.progress() as progress:
        here = workflow.check(
            replace(options, quick=True, python=None, platform=None, check_for=()), progress
        )
        judge = workflow.judge_of(options)

        def tell(stage: Progress) -> None:
            progress(progress_text(stage))

        def answer(asked: Requested) -> Resolution:
            return repair.resolve(asked, target, here, judge, tell, options)

        loosened = loosen_pins(requested, answer, tell) if loosen else None
        resolution = loosened.resolution if loosened else answer(requested)
    could_loosen = not loosen and any(pin.version for pin in requested.pins)
    if format == "json":
        terminal.write_json(resolution_document(resolution, loosened, could_loosen=could_loosen))
    elif format == "text" or not resolution.fits:
        lines = resolution_lines(resolution, loosened, could_loosen=could_loosen)
        terminal.show(lines, None if format == "text" else sys.stderr)
    else:
        terminal.write(pinned_requirements(resolution))
        for name in resolution.without_wheel:
            terminal.complain(f"no wheel of {name} fits, so a plain install of it may not use the GPU")
        if loosened and loosened.moves:
            terminal.show(move_lines(loosened), sys.stderr)
    raise typer.Exit(0 if resolution.fits else 1)
