"""cudadoctor why"""

from __future__ import annotations

from typing import Annotated

import typer

from cudadoctor.cli.options import with_options
from cudadoctor.model.options import Options
from cudadoctor.model.survey.symbols import Symbol
from cudadoctor.report import terminal
from cudadoctor.report.diagnosis import heading_lines
from cudadoctor.report.json_survey import symbol_document, why_document
from cudadoctor.report.paths import shortened
from cudadoctor.report.why import symbol_lines, why_lines
from cudadoctor.workflows import why as workflow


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
        terminal.write_json(symbol_document(answer) if isinstance(answer, Symbol) else why_document(answer))
    else:
        lines = symbol_lines(answer, facts) if isinstance(answer, Symbol) else why_lines(answer)
        terminal.show([*heading_lines(facts), *shortened(lines, facts)])
