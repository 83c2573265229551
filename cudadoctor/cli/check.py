"""cudadoctor check"""

from __future__ import annotations

import typer

from cudadoctor.cli.formats import CHECK_FORMATS, run_check
from cudadoctor.cli.options import ALL, OF_LOCKS, with_options
from cudadoctor.model.options import Options


@with_options((*ALL, *OF_LOCKS), formats=CHECK_FORMATS)
def check(options: Options, format: str) -> None:
    """Say whether the environment will use the GPU, or what stops it."""
    raise typer.Exit(run_check(options, format))
