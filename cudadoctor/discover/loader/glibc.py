"""Ask the real dynamic loader what it would load. In trace mode it runs no code of the libraries."""

from __future__ import annotations

import contextlib
import os
import re
import stat
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, partial

from cudadoctor.binaries.elf import dynamic_symbols, read_elf
from cudadoctor.discover.environment.locate import Patient
from cudadoctor.discover.probing import Prober
from cudadoctor.files import RealPaths
from cudadoctor.model.facts.libraries import SearchDir
from cudadoctor.model.facts.variables import path_entries

PATH_VARIABLE = "LD_LIBRARY_PATH"
SYSTEM = SearchDir("system", "ld.so.cache and the default folders")
_SECONDS = 30
_OBJECT = re.compile(r"\t(?:(\S.*?) => )?(.*/.*|\S+\.so\S*) \(0x[0-9a-f]+\)")
_SYMBOL = re.compile(r"(?:.*?: )?undefined symbol: ([^,\t]+)(?:, version (\S+))?\t\((.*)\)")
_VERSION = re.compile(r".*?: (/.*): version `(.+)' not found \(required by (.*)\)")
_REFUSAL = re.compile(r".*?: error while loading shared libraries: (.+?): (.+)")


@dataclass
class Trace:
    loaded: dict[str, str] = field(default_factory=dict)  # by the name that was asked for
    symbols: list[tuple[str, str]] = field(default_factory=list)  # the requester and what it lacks
    versions: list[tuple[str, str, str]] = field(default_factory=list)  # requester, version and provider
    refusal: tuple[str, str] | None = None  # a file that stopped the loader, and why


def parse_trace(output: str) -> Trace:
    trace = Trace()
    for line in output.split("\n"):
        if len(line) > 20_000:
            continue
        if line.startswith("\t"):
            if match := _OBJECT.fullmatch(line):
                trace.loaded[match[1] or match[2]] = match[2]
        elif "undefined symbol" in line and (match := _SYMBOL.fullmatch(line)):
            trace.symbols.append((match[3], match[1]))
        elif "required by" in line and (match := _VERSION.fullmatch(line)):
            trace.versions.append((match[3], match[2], match[1]))
        elif "error while loading" in line and (match := _REFUSAL.fullmatch(line)):
            trace.refusal = (match[1], match[2])
    return trace


class GlibcLoader:
    """glibc's. windows_loader.py gives the same answers for Windows."""

    system = SYSTEM
    path_variable = PATH_VARIABLE  # adds a folder to the search for a bare name
    link_variable: str | None = PATH_VARIABLE  # and to the search for what a binary links
    driver_library, management_library = "libcuda.so.1", "libnvidia-ml.so.1"
    hazard: str | None = None  # why it cannot be asked any more

    def __init__(self, patient: Patient, prober: Prober) -> None:
        self._python, self._variables, self._prober = patient.environment.python, patient.variables, prober
        self.real = RealPaths()
        self.elf = cache(read_elf)
        self.exports: Callable[[str], frozenset[str]] = partial(dynamic_symbols, defined=True)
        self.ask_for = cache(self._ask_for)
        self.at_start = cache(lambda: self.trace([]))
        self._alias = cache(self._make_alias)
        self.preloads = path_entries("LD_PRELOAD", self._variables.get("LD_PRELOAD"))
        self._path = [
            SearchDir(PATH_VARIABLE, self.real.folder(entry or "."), PATH_VARIABLE, entry)
            for entry in path_entries(PATH_VARIABLE, self._variables.get(PATH_VARIABLE))
        ]
        self.hazard = next((f"{path} is a FIFO, and would stop the loader" for path in self._fifos()), None)

    @staticmethod
    def is_binary(path: str) -> bool:
        return ".so" in os.path.basename(path)

    def trace(self, files: Sequence[str], *, bind: bool = False) -> Trace:
        """The interpreter with the user's own preloads, then `files`. `bind` also looks up every symbol."""
        if self.hazard:
            return Trace()
        settings = {
            "LD_TRACE_LOADED_OBJECTS": "1",
            "LD_PRELOAD": ":".join([*self.preloads, *map(self._safe, files)]),
        }
        settings |= {"LD_BIND_NOW": "1", "LD_WARN": "1"} if bind else {}
        finished = self._prober.children.run([self._python, "-V"], self._variables | settings, _SECONDS)
        if finished.status is None:
            self.hazard = f"the loader did not answer within {_SECONDS} s"
        trace, real = parse_trace(finished.output), self.real.file
        return Trace(
            {name: real(path) for name, path in trace.loaded.items() if os.path.isfile(path)},
            [(real(requester), symbol) for requester, symbol in trace.symbols],
            [(real(requester), version, real(provider)) for requester, version, provider in trace.versions],
            trace.refusal and (real(trace.refusal[0]), trace.refusal[1]),
        )

    @property
    def doubt(self) -> str | None:
        """Why traces tell nothing here."""
        silent = (
            None if self.at_start().loaded else "the interpreter's loader gave no trace, as only glibc's does"
        )
        return self.hazard or silent

    def places(self, requester: str | None) -> list[SearchDir]:
        """Where a bare name is looked for before the system's folders, in the order of ld.so(8)."""
        python = os.path.realpath(self._python)
        runpath = list(self._tagged(requester or python, "RUNPATH"))
        chain = [] if runpath else [file for file in (requester, python) if file]
        return [*(place for file in chain for place in self._tagged(file, "RPATH")), *self._path, *runpath]

    def order(self, requester: str | None) -> tuple[SearchDir, ...]:
        """The whole search for a bare name."""
        return (*self.places(requester), self.system)

    def link_order(self, requester: str) -> tuple[SearchDir, ...]:
        """The whole search for what a binary links."""
        return self.order(requester)

    def find(self, name: str, requester: str | None = None) -> str | None:
        """What dlopen(name) gives `requester` in a process that has not loaded it."""
        for place in self.places(requester):
            path = os.path.join(place.folder, name)
            if os.path.isfile(path) and not self._is_foreign(path):
                return path
        return self.ask_for(name)

    def place_of(self, path: str, requester: str | None) -> SearchDir:
        """The step of the search that leads to this file."""
        for entry in self.preloads:
            if self.at_start().loaded.get(entry) == path:
                return SearchDir("LD_PRELOAD", os.path.dirname(path), "LD_PRELOAD", entry)
        folder = os.path.dirname(path)
        return next((place for place in self.places(requester) if place.folder == folder), SYSTEM)

    def _ask_for(self, name: str) -> str | None:
        return self.trace([name]).loaded.get(name)

    def _fifos(self) -> Iterator[str]:
        for place in self._path:
            with contextlib.suppress(OSError), os.scandir(place.folder) as entries:
                odd = [
                    entry
                    for entry in entries
                    if ".so" in entry.name and not entry.is_file(follow_symlinks=False)
                ]
                yield from sorted(
                    entry.path for entry in odd if stat.S_ISFIFO(entry.stat(follow_symlinks=False).st_mode)
                )

    def _is_foreign(self, path: str) -> bool:
        """The loader passes over a library for another machine."""
        elf, python = self.elf(path), self.elf(os.path.realpath(self._python))
        return bool(elf and python and elf.machine != python.machine)

    def _tagged(self, file: str, tag: str) -> Iterator[SearchDir]:
        elf = self.elf(file)
        entries = () if not elf else elf.runpath if tag == "RUNPATH" else () if elf.runpath else elf.rpath
        origin = os.path.dirname(file)
        folders = (self.real.folder(re.sub(r"\$ORIGIN|\$\{ORIGIN\}", lambda _: origin, e)) for e in entries)
        return (SearchDir(tag, folder) for folder in dict.fromkeys(folders) if os.path.isdir(folder))

    def _safe(self, path: str) -> str:
        """LD_PRELOAD splits at spaces and colons. A link to the folder keeps $ORIGIN right."""
        folder, name = os.path.split(path)
        return os.path.join(self._alias(folder), name) if re.search(r"[\s:$]", folder) else path

    def _make_alias(self, folder: str) -> str:
        alias = os.path.join(tempfile.mkdtemp(dir=self._prober.scratch), "folder")
        os.symlink(folder, alias)
        return alias
