"""cudadoctor info"""

from __future__ import annotations

from cudadoctor.cli.options import with_options
from cudadoctor.model.options import Options
from cudadoctor.report import terminal
from cudadoctor.report.diagnosis import heading_lines
from cudadoctor.report.info import info_lines
from cudadoctor.report.json_survey import info_document
from cudadoctor.report.paths import shortened
from cudadoctor.workflows import info as workflow


@with_options()
def info(options: Options, format: str) -> None:
    """List the host, GPUs, toolkits, libraries and packages, each with its version, path and origin."""
    with terminal.progress() as progress:
        facts, inventory = workflow.info(options, progress)
    if format == "json":
        terminal.write_json(info_document(inventory))
    else:
        terminal.show([*heading_lines(facts), *shortened(info_lines(inventory), facts)])
