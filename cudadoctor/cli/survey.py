"""cudadoctor info, why, snapshot and diff"""

from __future__ import annotations

from typing import Annotated

import typer

from cudadoctor.cli import COULD_NOT_RUN
from cudadoctor.cli.options import LIVE, with_options
from cudadoctor.model.options import Options
from cudadoctor.model.survey import Symbol
from cudadoctor.report import terminal
from cudadoctor.report.diagnosis import heading_lines
from cudadoctor.report.diff import comparison_lines
from cudadoctor.report.info import info_lines
from cudadoctor.report.json_answers import answer_document, why_document
from cudadoctor.report.summary import shortened
from cudadoctor.report.why import symbol_lines, why_lines
from cudadoctor.snapshots import snapshot_text
from cudadoctor.workflows import survey as workflow


@with_options()
def info(options: Options, format: str) -> None:
    """List the host, GPUs, toolkits, libraries and packages, each with its version, path and origin."""
    with terminal.progress() as progress:
        facts, inventory = workflow.info(options, progress)
    if format == "json":
        terminal.write_json(answer_document(inventory))
    else:
        terminal.show([*heading_lines(facts), *shortened(info_lines(inventory), facts)])


@with_options()
def why(
    options: Options,
    format: str,
    name: Annotated[
        str, typer.Argument(help="Such as cublas, libcudnn.so.9, libdevice, nvcc or nvrtcGetCUBIN.")
    ],
) -> None:
    """For a library, tool or symbol: who needs it, where each looks, which copy wins, who put it there."""
    with terminal.progress() as progress:
        facts, answer = workflow.why(name, options, progress)
    if format == "json":
        terminal.write_json(why_document(answer))
    else:
        lines = symbol_lines(answer, facts) if isinstance(answer, Symbol) else why_lines(answer)
        terminal.show([*heading_lines(facts), *shortened(lines, facts)])


@with_options(LIVE)
def snapshot(options: Options, format: str) -> None:
    """Print the facts as JSON, for --from and diff. Names and credentials are hidden."""
    with terminal.progress() as progress:
        taken = workflow.snapshot(options, progress)
    terminal.write(snapshot_text(taken))


@with_options(("strict", "rules", "ignore"))
def diff(
    options: Options,
    format: str,
    snapshots: Annotated[list[str], typer.Argument(help="Snapshot files, or folders of them.")],
) -> None:
    """Show what differs between snapshots; with many, which machines are the odd ones out."""
    comparison = workflow.diff(snapshots, options)
    failure = "\n".join(comparison.unreadable)
    if format == "json":
        terminal.write_json(answer_document(comparison) | ({"error": failure} if failure else {}))
    else:
        terminal.show(comparison_lines(comparison))
    if failure:
        terminal.complain(failure)
        raise typer.Exit(COULD_NOT_RUN)  # a DoctorError would add a second document
    raise typer.Exit(1 if options.strict and comparison.matters else 0)
