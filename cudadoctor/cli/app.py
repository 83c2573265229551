"""The commands. Each is a module with a function of its name, or an `app` of subcommands."""

from __future__ import annotations

import importlib
import io
import os
from typing import Annotated, Any

import typer

from cudadoctor import __version__
from cudadoctor.cli import COMPLETION_VARIABLE, COULD_NOT_RUN
from cudadoctor.report import terminal

COMMANDS = (
    "check",
    "fix",
    "undo",
    "run",
    "info",
    "why",
    "snapshot",
    "diff",
    "explain",
    "resolve",
    "edit-project",
    "rules",
)
# click's UsageError. Newer releases of typer carry a click of their own, and none exports the class.
_USAGE_ERROR: Any = typer.BadParameter.__base__


def run_command(arguments: list[str]) -> int:
    """A complaint about the arguments repeats them, so typer must not print it itself."""
    try:
        return application(arguments[0])(arguments, prog_name="cudadoctor", standalone_mode=False) or 0
    except _USAGE_ERROR as error:
        complaint = io.StringIO()
        error.show(complaint)
        terminal.quote_error(complaint.getvalue())
        return COULD_NOT_RUN


def application(first_word: str) -> typer.Typer:
    """Only the command that is asked for is imported, since start-up is most of a quick check."""
    app = typer.Typer(
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_root)
    completing = COMPLETION_VARIABLE in os.environ
    names = (first_word,) if first_word in COMMANDS and not completing else COMMANDS
    for name in names:
        function = name.replace("-", "_")
        module = importlib.import_module(f"cudadoctor.cli.{function}")
        if hasattr(module, "app"):
            app.add_typer(module.app, name=name)
        else:
            app.command(name, context_settings=getattr(module, "CONTEXT", None))(getattr(module, function))
    return app


def _show_version(asked: bool) -> None:
    if asked:
        terminal.write(f"cudadoctor {__version__}\n")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Find why CUDA does not work in a Python environment, and repair it. With no command: check."""
