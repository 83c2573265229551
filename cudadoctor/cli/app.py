"""The commands. Each is a function of its name, or a `Typer` of subcommands."""

from __future__ import annotations

import importlib
import io
import os
from typing import Annotated, Any

import typer

from cudadoctor import __version__
from cudadoctor.cli import COMPLETION_VARIABLE
from cudadoctor.cli.help import Command, Group
from cudadoctor.errors import UsageError
from cudadoctor.report import terminal

# Each command, and the module that has it.
COMMANDS = {
    "check": "check",
    "fix": "fix",
    "install": "install",
    "protect": "protect",
    "undo": "undo",
    "run": "run",
    "info": "survey",
    "why": "survey",
    "snapshot": "survey",
    "diff": "survey",
    "explain": "explain",
    "resolve": "resolve",
    "mcp": "mcp",
    "edit-project": "edit_project",
    "rules": "explain",
}
_HIDDEN = ("edit-project",)  # only the scripts that `fix --dry-run` prints call it
# click's UsageError. Newer releases of typer carry a click of their own, and none exports the class.
_USAGE_ERROR: Any = typer.BadParameter.__base__


def run_command(arguments: list[str]) -> int:
    """Return a command's exit status.

    We print usage errors, since they repeat arguments that may be secret.
    """
    try:
        return application(arguments[0])(arguments, prog_name="cudadoctor", standalone_mode=False) or 0
    except _USAGE_ERROR as error:
        complaint = io.StringIO()
        error.show(complaint)
        raise UsageError(error.format_message(), complaint.getvalue()) from None


def application(first_word: str) -> typer.Typer:
    """Return the app, with only the command that is asked for, since imports are most of a short run."""
    app = typer.Typer(
        cls=Group,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_root)
    completing = COMPLETION_VARIABLE in os.environ
    names = (first_word,) if first_word in COMMANDS and not completing else COMMANDS
    for name in names:
        module = importlib.import_module(f"cudadoctor.cli.{COMMANDS[name]}")
        command = getattr(module, name.replace("-", "_"))
        if isinstance(command, typer.Typer):
            for subcommand in command.registered_commands:
                subcommand.cls = Command
            app.add_typer(command, name=name, cls=Group)
        else:
            context = getattr(module, "CONTEXT", None)
            app.command(name, cls=Command, context_settings=context, hidden=name in _HIDDEN)(command)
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
    """Find why CUDA does not work in a Python environment, and repair it.

    With no command, it runs check.
    """
