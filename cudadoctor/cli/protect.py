"""cudadoctor protect"""

from __future__ import annotations

from typing import Annotated

import typer

from cudadoctor.cli.formats import check_with_progress
from cudadoctor.cli.options import LIVE, with_options
from cudadoctor.model.options import Options
from cudadoctor.repair import protect as repair
from cudadoctor.report import terminal
from cudadoctor.report.prompts import Prompts
from cudadoctor.report.protect import protect_document, protect_lines


@with_options(LIVE)
def protect(
    options: Options,
    format: str,
    off: Annotated[bool, typer.Option("--off", help="Let installers change them again.")] = False,
) -> None:
    """Keep pip, uv and conda from changing the working GPU packages."""
    prompts = Prompts(False, format)
    outcome = repair.lift(options, prompts) if off else repair.protect(options, check_with_progress, prompts)
    if format == "json":
        terminal.write_json(protect_document(outcome))
    else:
        terminal.show(protect_lines(outcome, options))
    prompts.mention_lost_output()
    raise typer.Exit(outcome.exit_status())
