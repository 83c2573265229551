"""The doctor's own commands, as the user can paste them: started the same way, and with the same options."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Iterator

from cudadoctor.model.facts.environment import RUNNING_KERNEL
from cudadoctor.model.options import Options
from cudadoctor.report.terminal import Line, Verbatim, command_line, paragraph

_WITHOUT_A_CHECK = ("undo",)
_THAT_DOWNLOAD = ("fix", "install")


def own_command(name: str, options: Options, *words: str) -> Verbatim:
    """Return the command with `words`, and with those of the options that it takes."""
    shared = [
        *(["--env", options.env] if options.env else []),
        *(["--kernel", options.kernel] if options.kernel and options.kernel != RUNNING_KERNEL else []),
    ]
    if name not in _WITHOUT_A_CHECK:
        shared += _check_options(options)
    if name in _THAT_DOWNLOAD:
        # The variable is there for mirrors with a password, which would be shown hidden.
        stored = os.environ.get("CUDADOCTOR_MIRROR", "")
        shared += [word for entry in options.mirror if entry not in stored for word in ("--mirror", entry)]
    return Verbatim(command_line([*own_program(), name, *words, *shared]))


def to_paste(lead: str, command: str) -> Iterator[Line]:
    """Yield a sentence, and the command on a line that holds nothing else."""
    yield from paragraph(lead)
    yield ["  ", (Verbatim(command), "bold")]


def _check_options(options: Options) -> Iterator[str]:
    for switch in ("build", "quick", "strict"):
        if getattr(options, switch):
            yield f"--{switch}"
        elif f"--no-{switch}" in sys.argv:  # it outranks a stored setting
            yield f"--no-{switch}"
    values = {
        "--driver": [options.driver],
        "--gpu": options.gpu,
        "--for": dict.fromkeys(options.check_for),
        "--rules": options.rules,
        "--ignore": options.ignore,
        "--timeout": [options.timeout],
    }
    for option, given in values.items():
        yield from (word for value in given if value for word in (option, str(value)))


def own_program() -> list[str]:
    started = sys.argv[0] if sys.argv else ""
    if started.endswith(".pyz"):
        return [_as_typed(sys.executable), _nearby(started)]
    if started.endswith(os.path.join("cudadoctor", "__main__.py")):
        return [_as_typed(sys.executable), "-m", "cudadoctor"]
    is_ours = os.path.basename(started).lower().removesuffix(".exe") == "cudadoctor"
    return [_as_typed(started) if is_ours else "cudadoctor"]  # else the Python API is in use


def _as_typed(program: str) -> str:
    """Return its name where the user's shell finds it by that. uvx and `uv run` extend PATH only for us."""
    name = os.path.basename(program).removesuffix(".exe")
    found = None if "UV" in os.environ else shutil.which(name)
    folders = [os.path.normcase(os.path.dirname(os.path.abspath(path))) for path in (program, found or "")]
    if found and os.path.isabs(found) and folders[0] == folders[1]:
        return name
    path = _nearby(program)
    return path if os.path.dirname(path) else os.path.join(os.curdir, path)


def _nearby(path: str) -> str:
    """Return the path from the current folder, if it lies below that."""
    whole, here = os.path.abspath(path), os.path.join(os.getcwd(), "")
    return whole if here == os.sep else whole.removeprefix(here)
