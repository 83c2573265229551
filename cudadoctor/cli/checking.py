"""The work of `check`, apart from typer, whose import would slow a quick check."""

from __future__ import annotations

import time

from cudadoctor.cli.formats import CHECK_PRINTERS, CheckRun
from cudadoctor.model.options import Options
from cudadoctor.report import terminal
from cudadoctor.workflows import check as workflow

CHECK_FORMATS = tuple(CHECK_PRINTERS)


def run_check(options: Options, format: str) -> int:
    with terminal.progress() as progress:
        started = time.monotonic()
        diagnosis = workflow.check(options, progress)
        seconds = time.monotonic() - started
    CHECK_PRINTERS[format](CheckRun(diagnosis, seconds, replayed=bool(options.snapshot)))
    return diagnosis.exit_status(strict=options.strict)
