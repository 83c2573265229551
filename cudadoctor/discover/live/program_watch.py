"""The folder in which a program's Python processes leave their notes and their loaders' logs.

It is emptied as the program runs, so that a job that lasts weeks or starts a million processes keeps no more
than a short one. probes/program.py writes the files.
"""

from __future__ import annotations

import ast
import contextlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from cudadoctor.discover.loader.glibc_log import FailedLoad, failed_loads
from cudadoctor.discover.probing import script_of
from cudadoctor.errors import NoScratchError
from cudadoctor.files import names_in, read_bytes, read_text, size_of
from cudadoctor.subprocesses.cleaner import start_cleaner

MOST_LOG = 2 << 20
MOST_PROCESSES = 64
_MOST_LOADS, _MOST_FILES = 200, 4000
_OF_A_PROCESS = re.compile(r"(?:note|loader)\.(\d+)")
_LOADED = re.compile(r"\tcalling init: (.+)")


class Note(msgspec.Struct, frozen=True):
    python: str = ""
    prefix: str = ""
    variables: dict[str, str] = {}
    modules: tuple[str, ...] = ()  # known only where it ended in order
    error: str = ""
    traceback: str = ""


@dataclass
class WatchedProcess:
    note: Note = field(default_factory=Note)
    noted_at: float = 0
    failed: list[FailedLoad] = field(default_factory=list)
    loaded: list[str] = field(default_factory=list)

    def add_log(self, log: str) -> None:
        self.loaded = list(dict.fromkeys([*self.loaded, *_LOADED.findall(log)]))[:_MOST_FILES]
        loaded = set(self.loaded)
        failed = dict.fromkeys([*self.failed, *failed_loads(log)])
        self.failed = [load for load in failed if (load.path or load.name) not in loaded][-_MOST_LOADS:]


class ProgramWatch:
    def __init__(self, folder: str, recorded_variables: str) -> None:
        # The entry reaches other nodes, where anyone who could guess its name could make it.
        self._folder, self._path_entry = folder, tempfile.mkdtemp(dir=folder)
        self._running: dict[str, WatchedProcess] = {}  # by process id
        self._ended: list[WatchedProcess] = []
        shutil.copyfile(script_of("program_site"), os.path.join(self._path_entry, "sitecustomize.py"))
        shutil.copyfile(script_of("program"), os.path.join(self._path_entry, "cudadoctor_program.py"))
        Path(folder, "variables").write_text(recorded_variables)

    def variables(self, variables: Mapping[str, str]) -> dict[str, str]:
        entries = filter(None, [self._path_entry, variables.get("PYTHONPATH")])
        return {**variables, "PYTHONPATH": os.pathsep.join(entries)}

    def collect(self, *, is_last: bool = False) -> None:
        """Take in the files of the processes that have ended, and the logs that have grown long."""
        for pid in {match[1] for match in map(_OF_A_PROCESS.fullmatch, names_in(self._folder)) if match}:
            has_ended = is_last or (os.path.isdir("/proc/self") and not os.path.exists(f"/proc/{pid}"))
            log, note = (os.path.join(self._folder, f"{kind}.{pid}") for kind in ("loader", "note"))
            size = size_of(log) or 0
            if not has_ended and size < MOST_LOG:
                continue
            process = self._running.setdefault(pid, WatchedProcess())
            process.add_log(os.fsdecode(_ends_of(log, size)))
            with contextlib.suppress(OSError):
                os.truncate(log, 0)  # the loader appends, so it goes on from the start
            if has_ended:
                self._read_note(process, note)
                self._keep(self._running.pop(pid))
                for path in (log, note):
                    with contextlib.suppress(OSError):
                        os.unlink(path)

    def processes(self) -> list[WatchedProcess]:
        """The watched processes, in the order in which they ended."""
        self.collect(is_last=True)
        return sorted(self._ended, key=lambda process: process.noted_at)

    def _read_note(self, process: WatchedProcess, path: str) -> None:
        with contextlib.suppress(OSError, ValueError, SyntaxError):
            note = msgspec.convert(ast.literal_eval(read_text(path) or ""), Note)
            entries = note.variables.pop("PYTHONPATH", self._path_entry).split(os.pathsep)
            if own := [entry for entry in entries if entry != self._path_entry]:
                note.variables["PYTHONPATH"] = os.pathsep.join(own)
            process.note, process.noted_at = note, os.path.getmtime(path)

    def _keep(self, process: WatchedProcess) -> None:
        """Keep an ended process. Past the limit, the oldest of those that show the least makes room."""
        self._ended.append(process)
        if len(self._ended) > MOST_PROCESSES:
            least = min(
                self._ended, key=lambda ended: (bool(ended.note.error), bool(ended.failed), ended.noted_at)
            )
            self._ended.remove(least)


@contextlib.contextmanager
def program_watch(recorded_variables: str) -> Iterator[ProgramWatch]:
    with contextlib.ExitStack() as stack:
        try:
            folder = os.path.realpath(tempfile.mkdtemp(prefix="cudadoctor-run-"))
            stack.enter_context(start_cleaner(Path(folder)))
            watch = ProgramWatch(folder, recorded_variables)
        except OSError as error:
            raise NoScratchError(error) from None
        yield watch


def _ends_of(path: str, size: int) -> bytes:
    """The log, or only its two ends, since a loop of loads can write faster than we parse."""
    if size <= 2 * MOST_LOG:
        return read_bytes(path, 0, size)
    return b"\n".join([read_bytes(path, 0, MOST_LOG), read_bytes(path, size - MOST_LOG, MOST_LOG)])
