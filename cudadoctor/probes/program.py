"""Put one Python process of the user's program under the loader's log, and note how it ended.

LD_DEBUG cannot simply be inherited. The loader writes to standard output where the log's folder is missing,
as on another node, and to descriptor 3 whatever a shell script has made of that. So each Python starts itself
again with the variable, before it runs any of the program, and then takes the variable away.

Nothing here runs while the program does.
"""

from __future__ import annotations

import atexit
import contextlib
import os
import re
import sys

FOLDER = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
_LOG = os.path.join(FOLDER, "loader")
_HANDOVER = "_CUDADOCTOR_RESTARTED"
_HIGH_DESCRIPTOR = 900  # below the usual limit of 1024
READ_AT_START = ("LD_", "PYTHON")  # a later change of these has no effect on the process
_MOST_TEXT = 32 << 10


def watch() -> None:
    with open(os.path.join(FOLDER, "variables")) as file:
        recorded = re.compile(file.read())
    if sys.platform == "linux":
        if os.environ.get("LD_DEBUG_OUTPUT") == _LOG:
            finish_restart()
        elif "LD_DEBUG" not in os.environ and is_plain_python():
            with contextlib.suppress(OSError):
                restart()
    at_start = {name: value for name, value in os.environ.items() if recorded.fullmatch(name)}
    write_note(variables=at_start)
    atexit.register(note_end, recorded, at_start)


def is_plain_python() -> bool:
    """Whether this is Python's own program. One that embeds it has done work, and must not start twice."""
    program = os.path.realpath("/proc/self/exe")
    return os.path.basename(program).startswith("python") and program == os.path.realpath(sys.executable)


def restart() -> None:
    """Start again under the loader's log. It takes the lowest free descriptor, so we fill the low ones."""
    words, title = as_started("cmdline", "\0"), as_started("comm", "\n")[0]
    # Not os.environ, which the locale's coercion and .pth files have changed by now.
    variables = dict(entry.split("=", 1) for entry in as_started("environ", "\0") if "=" in entry[1:])
    fillers = [os.open(f"{_LOG}.{os.getpid()}", os.O_RDONLY | os.O_CREAT, 0o600)]
    try:
        try:
            while fillers[-1] < _HIGH_DESCRIPTOR:
                fillers.append(os.dup(fillers[0]))
        except OSError:  # a low limit; Python needs some to start
            for _ in range(min(16, len(fillers) - 1)):
                os.close(fillers.pop())
        for descriptor in fillers:
            os.set_inheritable(descriptor, True)
        handover = f"{','.join(map(str, fillers))} {title}"
        logging = {"LD_DEBUG": "files", "LD_DEBUG_OUTPUT": _LOG, _HANDOVER: handover}
        os.execve(sys.executable, words, {**variables, **logging})
    finally:
        for descriptor in fillers:
            os.close(descriptor)


def as_started(name: str, terminator: str) -> list[str]:
    with open(f"/proc/self/{name}", "rb") as file:
        return os.fsdecode(file.read()).split(terminator)[:-1]


def finish_restart() -> None:
    del os.environ["LD_DEBUG"], os.environ["LD_DEBUG_OUTPUT"]
    fillers, _, title = os.environ.pop(_HANDOVER).partition(" ")
    for descriptor in map(int, fillers.split(",")):
        os.close(descriptor)
    with contextlib.suppress(OSError), open("/proc/self/comm", "wb") as name:
        name.write(os.fsencode(title))  # for `ps` and `pkill`, which know a script by its own name
    for entry in os.listdir("/proc/self/fd"):
        with contextlib.suppress(OSError):
            if os.readlink(f"/proc/self/fd/{entry}").startswith(_LOG):
                os.set_inheritable(int(entry), False)


def note_end(recorded: re.Pattern[str], at_start: dict[str, str]) -> None:
    with contextlib.suppress(Exception):
        variables = {name: value for name, value in at_start.items() if name.startswith(READ_AT_START)}
        for name, value in os.environ.items():
            if recorded.fullmatch(name) and not name.startswith(READ_AT_START):
                variables[name] = value
        modules = [name for name in list(sys.modules) if "." not in name]
        write_note(variables=variables, modules=modules, **uncaught_error())


def uncaught_error() -> dict[str, object]:
    """The exception that ended the program, if any. Python keeps it, so no hook is needed."""
    error = getattr(sys, "last_value", None)
    if error is None:
        return {}
    import traceback

    whole = "".join(traceback.format_exception(type(error), error, error.__traceback__))
    raised = []
    with contextlib.suppress(Exception):  # the program may have hidden or broken what this imports
        import runpy

        imports = runpy.run_path(os.path.join(os.path.dirname(__file__), "cudadoctor_imports.py"))
        raised = [imports["described"](link) for link in imports["chain_of"](error)]
        # The main module may lie in a package, and running it is no import.
        frames = (frame for frame, _ in imports["frames_of"](error))
        main = {frame.f_code.co_filename for frame in frames if frame.f_globals.get("__name__") == "__main__"}
        raised[0]["frames"] = [frame for frame in raised[0]["frames"] if frame["file"] not in main]
    return {
        "error": f"{type(error).__name__}: {error}"[:2000],
        "traceback": whole[-_MOST_TEXT:],
        "raised": raised,
    }


def write_note(**facts: object) -> None:
    """Write the note as a Python literal, since importing json would load a binary."""
    path = os.path.join(FOLDER, f"note.{os.getpid()}")
    with open(f"{path}.new", "w") as file:
        file.write(ascii({"python": sys.executable, "prefix": sys.prefix, **facts}))
    os.replace(f"{path}.new", path)
