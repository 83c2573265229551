"""Arguments and exit status."""

from __future__ import annotations

import atexit
import gc
import os
import signal
import sys
from typing import NoReturn

from cudadoctor.errors import DoctorError, UsageError
from cudadoctor.report import terminal

COULD_NOT_RUN = 2
COMPLETION_VARIABLE = "_CUDADOCTOR_COMPLETE"
_OWN_FLAGS = ("--help", "-h", "--version", "--install-completion", "--show-completion")


def main() -> NoReturn:
    # Most of a run's objects are modules and tables that live to its end, so collecting often gains nothing.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)  # nor does collecting them at the exit
    # A thread whose child has answered should not wait 5 ms at each file for one that only computes.
    sys.setswitchinterval(0.0005)
    arguments = sys.argv[1:]
    if not arguments or (arguments[0].startswith("-") and arguments[0] not in _OWN_FLAGS):
        arguments = ["check", *arguments]
    terminal.prepare_streams()
    # So that the probes, which have process groups of their own, end with us.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        status = _run(arguments)
        if failure := terminal.take_output_failure():
            raise DoctorError(failure)
        sys.exit(status)
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except UsageError as error:
        terminal.quote_error(error.with_usage)
        reason = str(error)
    except DoctorError as error:
        terminal.complain(str(error))
        reason = str(error)
    except Exception as error:
        # Python would exit 1, which means that a fault was found.
        terminal.report_bug()
        reason = f"this is a bug in cudadoctor; standard error has the traceback of {error!r}"
    _write_error_document(reason, arguments)
    sys.exit(COULD_NOT_RUN)


def _write_error_document(reason: str, arguments: list[str]) -> None:
    from cudadoctor.cli.settings import asked_format

    command = arguments[0]
    if "--" in arguments:
        own_words = arguments[: arguments.index("--")]
    else:
        own_words = [] if command == "run" else arguments  # its options may be the program's
    # The standard output of `mcp` is its protocol's.
    if command != "mcp" and asked_format(own_words) == "json":
        # Not through report/json_output.py, whose many imports may be what failed.
        terminal.write_json({"schema": 1, "error": reason})


def _run(arguments: list[str]) -> int:
    """Return the command's exit status.

    A plain `check` has a parser of its own, which stays because through typer a quick check runs 1.6 times
    the instructions (callgrind).
    """
    from cudadoctor.cli.settings import plain_options, resolve

    is_check = arguments[0] == "check" and COMPLETION_VARIABLE not in os.environ
    given = plain_options(arguments[1:]) if is_check else None
    if given:
        from cudadoctor.cli.formats import CHECK_FORMATS, run_check

        return run_check(*resolve(given, CHECK_FORMATS))
    from cudadoctor.cli.app import run_command

    return run_command(arguments)
