"""cudadoctor diff"""

from __future__ import annotations

from typing import Annotated

import typer

from cudadoctor.cli.options import with_options
from cudadoctor.errors import DoctorError
from cudadoctor.model.options import Options
from cudadoctor.report import terminal
from cudadoctor.report.diff import comparison_lines
from cudadoctor.report.json_survey import comparison_document
from cudadoctor.workflows import diff as workflow


@with_options(("strict", "rules", "ignore"))
def diff(
    options: Options,
    format: str,
    snapshots: Annotated[list[str], typer.Argument(help="Snapshot files, or folders of them.")],
) -> None:
    """Show what differs between snapshots; with many, which machines are the odd ones out."""
    comparison = workflow.diff(snapshots, options)
    if format == "json":
        terminal.write_json(comparison_document(comparison))
    else:
        terminal.show(comparison_lines(comparison))
    if comparison.unreadable:
        raise DoctorError("\n".join(comparison.unreadable))
    raise typer.Exit(1 if options.strict and comparison.matters else 0)
