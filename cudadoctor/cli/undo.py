"""cudadoctor undo"""

from __future__ import annotations

from typing import Annotated

import typer

from cudadoctor.cli.options import with_options
from cudadoctor.model.options import Options
from cudadoctor.repair import undo as repair
from cudadoctor.repair.protect import with_hold_refreshed
from cudadoctor.report import terminal
from cudadoctor.report.prompts import Prompts
from cudadoctor.report.undo import saved_repairs_document, saved_repairs_lines, undo_document, undo_lines
from cudadoctor.workflows import check as workflow


@with_options(("env", "kernel"))
def undo(
    options: Options,
    format: str,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    listing: Annotated[bool, typer.Option("--list", help="Show the repairs that can be taken back.")] = False,
) -> None:
    """Take back the last fix or install that changed something."""
    prompts = Prompts(yes, format)
    if listing:
        repairs = repair.saved_repairs(options)
        document, lines, status = saved_repairs_document(repairs), saved_repairs_lines(repairs), 0
    else:
        outcome = with_hold_refreshed(repair.undo(options, prompts), options, workflow.check, prompts)
        document, lines, status = undo_document(outcome), undo_lines(outcome, options), outcome.exit_status()
    if format == "json":
        terminal.write_json(document)
    else:
        terminal.show(lines)
    if not listing:
        prompts.mention_lost_output()
    raise typer.Exit(status)
