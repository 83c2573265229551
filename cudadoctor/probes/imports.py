"""Import packages one after another, try each, and note what its import asked for and how it failed.

Each package is one part of the answer. The loader writes its own log, so only the place in it is noted here.
"""

from __future__ import annotations

import contextlib
import importlib
import linecache
import os
import re
import sys
import types

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Iterable, Iterator

    from cudadoctor.probes.runner import Channel

STEP_FILE = "<step>"
_WRITE_FLAGS = os.O_WRONLY | os.O_RDWR
# By audit event: the places among its arguments of each path that it changes, and of that path's dir_fd.
_CHANGES: dict[str, list[tuple[int, int | None]]] = {
    "os.chmod": [(0, 2)],
    "os.chown": [(0, 3)],
    "os.link": [(1, 3)],
    "os.mkdir": [(0, 2)],
    "os.remove": [(0, 1)],
    "os.rename": [(0, 2), (1, 3)],
    "os.rmdir": [(0, 1)],
    "os.symlink": [(1, 2)],
    "os.truncate": [(0, None)],
    "os.utime": [(0, 3)],
}
_THIS_HOST = re.compile(r"|localhost|127\.[\d.]+|0\.0\.0\.0|::1?")
_MOST_LINKS = 6
_refusals: set[str] = set()  # what `forbid_changes` has said so far
_refused_paths: list[str] = []


class SkipTest(Exception):
    """Skips a step, as unittest's does. Importing that would take longer than many packages do."""


class MissingModules:
    """The last finder, which is asked only for modules that no other has. Packages swallow those errors."""

    def __init__(self) -> None:
        self.names: set[str] = set()

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        self.names.add(name)


def probe(request: dict[str, Any], channel: Channel) -> None:
    log = f"{os.environ.pop('LD_DEBUG_OUTPUT', '')}.{os.getpid()}"
    os.environ.pop("LD_DEBUG", None)  # the packages' own children need no log
    sys.argv[:] = [""]
    os.chdir(request["folder"])
    sys.path[:0] = request["first_on_path"]
    forbid_changes(request["protected"], request["scratch"], request["forbidden_commands"])
    missing = MissingModules()
    sys.meta_path.append(missing)
    raised: dict[str, object] = {}
    failures: list[str] = []

    def note_failure(step: str, error: BaseException) -> None:
        failures.append(repr(error))
        raised[step] = [described(link) for link in chain_of(error)]
        channel.say(raised=raised)

    channel.on_failure = note_failure
    used: set[str] = set()
    for package in request["packages"]:
        raised.clear()
        failures.clear()
        _refused_paths.clear()
        in_use = package["in_use"] or (package["in_use_if_loaded"] and package["module"] in used)
        not_loaded = [module for module in request["modules"] if module not in sys.modules]
        channel.say(log=log, log_start=size_of(log))
        with channel.side_branch():
            try_package(package, in_use, channel)
        if in_use and package["unreached"]:
            channel.run(request["unreached"], {**package["unreached"], "failure": "\n".join(failures)})
        if in_use:
            used.update(module for module in not_loaded if module in sys.modules)
        used_by_others = [module for module in used if module in not_loaded and module != package["module"]]
        channel.say(loaded=used_by_others, missing_modules=sorted(missing.names), log_end=size_of(log))
        channel.say(was_refused=bool(_refused_paths))
        channel.next_part(request["separator"])
        if package["leads"] and package["module"] not in sys.modules and raised:
            return  # every add-on would only repeat its framework's failure


def try_package(package: dict[str, Any], in_use: bool, channel: Channel) -> None:
    if package["script"] and in_use:
        channel.run(package["script"], package)
    else:
        with channel.step(f"import {package['module']}"):
            importlib.import_module(package["module"])
    for step in package["steps"]:
        on_gpu = package["gpu"] and step["needs"] != "load"
        if step["needs"] == "load" or (in_use and (on_gpu or step["needs"] == "any")):
            with channel.step(step["name"], on_gpu=on_gpu):
                run_step(step, "cuda" if package["gpu"] else "cpu")


def run_step(step: dict[str, Any], device: str) -> None:
    try:
        exec(compile(step["run"], STEP_FILE, "exec"), {"device": device})
    except (AttributeError, TypeError) as error:
        # Our lines do not fit this release, which is no fault of the package.
        if step["needs"] != "load" and frames_of(error)[-1][0].f_code.co_filename == STEP_FILE:
            raise SkipTest(f"this release has another interface: {error}") from None
        raise


def forbid_changes(protected: list[str], scratch: str, commands: str) -> None:
    """Keep Python code from writing in these folders, starting these commands and reaching another host.

    Only the kernel holds compiled code and child processes. But this also knows what it has refused.
    """
    inside, own = tuple(os.path.join(folder, "") for folder in protected), os.path.join(scratch, "")

    def refuse_path(path: object, folder: int | None = None) -> None:
        if not (inside and isinstance(path, (str, bytes, os.PathLike))):
            return
        start = f"/proc/self/fd/{folder}" if folder is not None and folder >= 0 else ""
        whole = os.path.realpath(os.path.join(start, os.fsdecode(path)))
        # On Windows the scratch folder lies in the home folder, and Triton names the folder itself.
        if os.path.join(whole, "").startswith(inside) and not os.path.join(whole, "").startswith(own):
            _refused_paths.append(whole)
            raise PermissionError(refusal(f"change {whole}"))

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            if arguments[2] & _WRITE_FLAGS:
                refuse_path(arguments[0])
        elif event in _CHANGES:
            if event != "os.mkdir" or not os.path.exists(arguments[0]):
                for path, folder in _CHANGES[event]:
                    refuse_path(arguments[path], None if folder is None else arguments[folder])
        elif event == "os.system":
            refuse_command(arguments[:1], commands)
        elif event == "subprocess.Popen":
            refuse_command([arguments[1]] if isinstance(arguments[1], str) else arguments[1], commands)
        elif event == "socket.getaddrinfo":
            refuse_host(arguments[0])
        elif event == "socket.connect" and isinstance(arguments[1], tuple):
            refuse_host(arguments[1][0])

    sys.addaudithook(audit)


def refusal(act: str) -> str:
    """The text of our error. It is kept, since a package may pass on the text and drop the error."""
    text = f"cudadoctor lets no import {act}"
    _refusals.add(text)
    return text


def refuse_command(words: Iterable[Any], forbidden: str) -> None:
    if found := re.search(forbidden, " ".join(map(os.fsdecode, words))):
        raise PermissionError(refusal(f"run {found[0]}"))


def refuse_host(host: object) -> None:
    if isinstance(host, str) and not _THIS_HOST.fullmatch(host):
        raise ConnectionRefusedError(refusal("use the network"))


def size_of(path: str) -> int:
    return os.path.getsize(path) if os.path.exists(path) else 0


def chain_of(error: BaseException | None) -> Iterator[BaseException]:
    """The error, then what led to it."""
    for _ in range(_MOST_LINKS):
        if error is None:
            return
        yield error
        error = error.__cause__ or error.__context__


def frames_of(error: BaseException) -> list[tuple[types.FrameType, int]]:
    frames, entry = [], error.__traceback__
    while entry:
        frames.append((entry.tb_frame, entry.tb_lineno))
        entry = entry.tb_next
    return frames


def described(error: BaseException) -> dict[str, object]:
    frames = [(f, line) for f, line in frames_of(error) if os.path.isabs(f.f_code.co_filename)]
    missing = error.name if isinstance(error, ModuleNotFoundError) else None
    return {
        "kind": type(error).__name__,
        "text": str(error)[:2000],
        "from_system": isinstance(error, (OSError, MemoryError, EOFError, SystemExit)),
        "refused": any(text in str(error) for text in list(_refusals)),
        "missing_module": missing,
        "lacking": None if missing else place_of(module_that_lacks(error)),
        "frames": [described_frame(frame, line) for frame, line in frames[-60:]],
    }


def module_that_lacks(error: BaseException) -> object:
    """The module without the name that was asked of it, or of one of its classes."""
    if isinstance(error, ImportError) and "cannot import name" in str(error):
        return sys.modules.get(error.name or "")
    if not isinstance(error, AttributeError):
        return None
    if named := re.search(r"module '([\w.]+)' has no attribute", str(error)):
        return sys.modules.get(named[1])
    holder = getattr(error, "obj", None)
    return sys.modules.get((holder if isinstance(holder, type) else type(holder)).__module__)


def described_frame(frame: types.FrameType, line: int) -> dict[str, object]:
    code = frame.f_code
    source = linecache.getline(code.co_filename, line)[:300]
    modules = []
    for name in re.findall(r"(?<![\w.])\w+", source):
        modules.append(place_of(frame.f_locals.get(name, frame.f_globals.get(name))))
    return {
        "file": code.co_filename,
        "line": line,
        "source": source,
        "is_import": code.co_name == "<module>",
        "modules": list(filter(None, modules)),
    }


def place_of(module: object) -> str | None:
    """A module's file, or a namespace package's folder."""
    with contextlib.suppress(Exception):
        if isinstance(module, types.ModuleType):
            return str(vars(module).get("__file__") or next(iter(vars(module)["__path__"])))
    return None
