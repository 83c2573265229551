"""cudadoctor mcp"""

from __future__ import annotations

from typing import Annotated

import typer

from cudadoctor.errors import DoctorError


def mcp(
    env: Annotated[
        str | None, typer.Option(metavar="X", help="The environment for the calls that name none.")
    ] = None,
) -> None:
    """Serve the commands that change nothing to a coding agent.

    The agent starts this command, and speaks the Model Context Protocol over its standard input and output.
    Its tools are check, explain, why, resolve and plan. It needs the extra `mcp`.
    """
    try:
        from cudadoctor.cli.mcp_server import serve
    except ImportError as error:
        raise DoctorError(
            "mcp needs an optional extra. In a clone of cudadoctor, run: "
            'pipx install --force ".[mcp]"  (or, beside this copy: pip install ".[mcp]")'
        ) from error
    serve(env)
