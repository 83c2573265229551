"""cudadoctor run"""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator
from typing import Annotated, NoReturn

import typer

from cudadoctor.cli.options import with_options
from cudadoctor.errors import DoctorError
from cudadoctor.model.options import Options
from cudadoctor.report import terminal
from cudadoctor.workflows import run as workflow

# Everything after the command's name is the command's own.
CONTEXT = {"allow_interspersed_args": False}
_NOT_FOUND, _NOT_RUNNABLE = 127, 126  # as in a shell
_OPTIONS = ("env", "kernel", "build", "driver", "gpu", "quick", "rules", "ignore", "check_for")


@with_options(_OPTIONS, formats=())
def run(
    options: Options,
    command: Annotated[
        list[str], typer.Argument(metavar="-- CMD...", help="The command, with its own arguments.")
    ],
    diagnose: Annotated[
        bool,
        typer.Option("--diagnose", help="Watch the command, and if it fails, say why on standard error."),
    ] = False,
) -> None:
    """Run a command with the environment's repaired variables, without activation.

    The options of a check count only with --diagnose.
    """
    if not command[0]:
        raise DoctorError("the command's name is empty")
    if diagnose:
        _run_and_diagnose(options, command)
    with _as_a_shell(command[0]):
        workflow.run(options, command, terminal.complain)


def _run_and_diagnose(options: Options, command: list[str]) -> NoReturn:
    """Watch the command, and exit with its status whatever goes wrong in the diagnosis."""
    from cudadoctor.report.program import program_lines
    from cudadoctor.workflows import program

    with _as_a_shell(command[0]):
        watched = program.watch(options, command, terminal.complain)
    try:
        if watched.has_failed:
            with terminal.progress() as progress:
                report = program.diagnose_run(watched, options, progress)
            terminal.show(program_lines(report, options), sys.stderr)
    except Exception:
        terminal.report_bug()
    finally:
        program.end_as(watched.ending.status)


@contextlib.contextmanager
def _as_a_shell(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        terminal.complain(f"cannot run {name}: {error.strerror}")
        raise typer.Exit(_NOT_FOUND if isinstance(error, FileNotFoundError) else _NOT_RUNNABLE) from error
