"""Ask glibc's dynamic loader what it would load.

The patient's interpreter is started with LD_TRACE_LOADED_OBJECTS=1, and with the files in question in
LD_PRELOAD. The loader then resolves them, prints the result and exits, and no code of theirs runs.
A trace tells which file wins but not why, so `places` also lists the folders, in the order of ld.so(8).
"""

from __future__ import annotations

import contextlib
import errno
import os
import re
import stat
import tempfile
from collections.abc import Iterable, Sequence
from functools import cache

from msgspec.structs import replace

from cudadoctor.binaries.reader import BinaryReader
from cudadoctor.binaries.shared_object import SharedObject
from cudadoctor.discover import sysroot
from cudadoctor.discover.environment.patient import Patient
from cudadoctor.discover.loader.base import Trace, is_for_another_machine, with_origin
from cudadoctor.discover.probing import Prober
from cudadoctor.files import RealPaths
from cudadoctor.model.facts import via
from cudadoctor.model.facts.libraries import SearchDir

_SECONDS = 30
_BIND = {"LD_BIND_NOW": "1", "LD_WARN": "1"}
_LONGEST_LINE = 20_000
_OBJECT = re.compile(r"\t(?:(\S.*?) => )?(.*/.*|\S+\.so\S*) \(0x[0-9a-f]+\)")
_SYMBOL = re.compile(r"(?:.*?: )?undefined symbol: ([^,\t]+)(?:, version (\S+))?\t\((.*)\)")
_VERSION = re.compile(r".*?: (/.*): version `(.+)' not found \(required by (.*)\)")
_REFUSAL = re.compile(r".*?: error while loading shared libraries: (.+?): (.+)")


class GlibcLoader:
    """The real loader of a Linux patient. base.Loader describes the methods."""

    system = SearchDir(via.SYSTEM, "ld.so.cache and the default folders")
    path_variable = "LD_LIBRARY_PATH"
    link_variable: str | None = "LD_LIBRARY_PATH"

    def __init__(self, patient: Patient, binaries: BinaryReader, prober: Prober) -> None:
        self._patient, self._binaries, self._prober = patient, binaries, prober
        # A trace of a wrapper would list its shell's libraries, and end before Python starts.
        self._program = patient.program or (patient.environment.python,)
        files = [word for word in self._program if os.path.isfile(word)]  # the first may be ld.so
        self._python = os.path.realpath(files[-1] if files else patient.environment.python)
        self._real = RealPaths()
        self._preloads = patient.path_entries("LD_PRELOAD")
        self._systems_preloads = re.sub(r"#.*|:", " ", sysroot.text(via.PRELOAD_FILE)).split()
        self._path = [
            SearchDir(via.LD_LIBRARY_PATH, self._real.folder(entry or "."), self.path_variable, entry)
            for entry in patient.path_entries(self.path_variable)
        ]
        self._trace_of = cache(lambda *files: self._run_trace(files, {}))
        self._alias_of = cache(self._make_alias)
        self._tagged = cache(self._tagged_folders)
        fifo = _first_fifo(place.folder for place in self._path)
        self.hazard = f"{fifo} is a FIFO, and would stop the loader" if fifo else None

    @property
    def doubt(self) -> str | None:
        if self.at_start().loaded:
            return self.hazard
        return self.hazard or "the interpreter's loader gave no trace, as only glibc's does"

    def read(self, path: str) -> SharedObject | None:
        return self._binaries.read(path)

    def at_start(self) -> Trace:
        return self._trace_of()

    def trace(self, files: Sequence[str], *, bind: bool = False) -> Trace:
        if not bind:
            return self._trace_of(*files)
        # A lookup tries each file in turn, so it ends sooner where those with most symbols come first.
        # The order decides who supplies a symbol, but not whether any of the same files does.
        trace = self._run_trace(sorted(files, key=self._symbol_table_size, reverse=True), _BIND)
        if trace.refusal or not {*files, *self.at_start().loaded.values()}.issuperset(trace.loaded.values()):
            return self._run_trace(files, _BIND)
        last_first = {path: -index for index, path in enumerate(files)}  # as the loader binds them
        trace.symbols.sort(key=lambda lack: last_first.get(lack[0], 0))
        trace.versions.sort(key=lambda lack: -last_first.get(lack[0], 0))
        return trace

    def _symbol_table_size(self, path: str) -> int:
        binary = self.read(path)
        return binary.sections.get(".dynsym", (0, 0))[1] if binary else 0

    def _run_trace(self, files: Sequence[str], options: dict[str, str]) -> Trace:
        # musl's loader has no trace: it would really load the files, and run their code.
        if self.hazard or self._patient.environment.linkage in ("musl", "static"):
            return Trace()
        preloads = [*self._preloads, *map(self._without_separators, files)]
        settings = {"LD_TRACE_LOADED_OBJECTS": "1", "LD_PRELOAD": ":".join(preloads), **options}
        result = self._prober.runner.run([*self._program, "-V"], self._patient.variables | settings, _SECONDS)
        if result.status is None:
            self.hazard = f"the loader did not answer within {_SECONDS} s"
        trace, real = parse_trace(result.output), self._real.file
        return Trace(
            {name: real(path) for name, path in trace.loaded.items() if os.path.isfile(path)},
            [(real(requester), symbol) for requester, symbol in trace.symbols],
            [(real(requester), version, real(provider)) for requester, version, provider in trace.versions],
            trace.refusal and (real(trace.refusal[0]), trace.refusal[1]),
        )

    def places(self, requester: str | None) -> list[SearchDir]:
        runpath = self._tagged(requester or self._python, via.RUNPATH)
        if runpath:
            return [*self._path, *runpath]
        own_rpath = self._tagged(requester, via.RPATH) if requester else []
        return [*own_rpath, *self._tagged(self._python, via.RPATH), *self._path]

    def order(self, requester: str | None) -> tuple[SearchDir, ...]:
        return (*self.places(requester), self.system)

    def link_order(self, requester: str) -> tuple[SearchDir, ...]:
        return self.order(requester)

    def find(self, name: str, requester: str | None = None) -> str | None:
        """The file for a bare name. A looping link ends its list of folders, and wins if no other does."""
        loops: dict[str, str] = {}  # by the list
        for place in self.places(requester):
            path = os.path.join(place.folder, name)
            if place.via in loops:
                continue
            if os.path.isfile(path) and not is_for_another_machine(path, self._python, self._binaries):
                return path
            if _loops(path):
                loops[place.via] = path
        return self._trace_of(name).loaded.get(name) or next(iter(loops.values()), None)

    def place_of(self, path: str, requester: str | None) -> SearchDir:
        folder = os.path.dirname(path)
        searched = (place for place in self.places(requester) if place.folder == folder)
        return self._preload_of(path) or next(searched, self.system)

    def _preload_of(self, path: str) -> SearchDir | None:
        """The entry that names the file, or whose library brings it along through its own tags."""
        sources = dict.fromkeys(self._systems_preloads, via.PRELOAD_FILE)
        sources |= dict.fromkeys(self._preloads, via.LD_PRELOAD)
        loaded, folder = self.at_start().loaded if sources else {}, os.path.dirname(path)
        if path not in loaded.values():
            return None
        entries = [entry for entry in sources if loaded.get(entry) == path]
        if all(place.folder != folder for place in self.places(None)):
            entries += [entry for entry in sources if folder in self._own_folders(loaded.get(entry))]
        return next((SearchDir(sources[entry], folder, sources[entry], entry) for entry in entries), None)

    def _own_folders(self, file: str | None) -> list[str]:
        places = [*self._tagged(file, via.RPATH), *self._tagged(file, via.RUNPATH)] if file else []
        return [place.folder for place in places]

    def unlisted_files(self, names: Sequence[str]) -> list[str]:
        if self.doubt:
            return []
        steering = (self.path_variable, "LD_PRELOAD")
        variables = {name: value for name, value in self._patient.variables.items() if name not in steering}
        plain = GlibcLoader(replace(self._patient, variables=variables), self._binaries, self._prober)
        loaded, listed = plain.trace(names).loaded, {place.folder for place in plain.places(None)}
        paths = [loaded[name] for name in names if name in loaded]
        return [path for path in paths if os.path.dirname(path) not in listed]

    def _tagged_folders(self, file: str, tag: str) -> list[SearchDir]:
        """The existing folders of a file's RPATH or RUNPATH. A RUNPATH turns the RPATH off."""
        binary = self.read(file)
        if binary is None or (tag == via.RPATH and binary.runpath):
            return []
        entries = binary.rpath if tag == via.RPATH else binary.runpath
        folders = [self._real.folder(with_origin(entry, file)) for entry in entries]
        return [SearchDir(tag, folder) for folder in dict.fromkeys(folders) if os.path.isdir(folder)]

    def _without_separators(self, path: str) -> str:
        """A path with no space or colon for LD_PRELOAD to split at. A folder's link keeps $ORIGIN right."""
        folder, name = os.path.split(path)
        return os.path.join(self._alias_of(folder), name) if re.search(r"[\s:$]", folder) else path

    def _make_alias(self, folder: str) -> str:
        alias = os.path.join(tempfile.mkdtemp(dir=self._prober.scratch), "folder")
        os.symlink(folder, alias)
        return alias


def _loops(path: str) -> bool:
    try:
        os.stat(path)
    except OSError as error:
        return error.errno == errno.ELOOP and os.path.islink(path)
    return False


def _first_fifo(folders: Iterable[str]) -> str | None:
    for folder in folders:
        with contextlib.suppress(OSError), os.scandir(folder) as entries:
            for entry in sorted(entries, key=lambda entry: entry.name):
                # is_file needs no system call, and settles nearly all.
                is_odd = ".so" in entry.name and not entry.is_file(follow_symlinks=False)
                if is_odd and stat.S_ISFIFO(entry.stat(follow_symlinks=False).st_mode):
                    return entry.path
    return None


def parse_trace(output: str) -> Trace:
    """Read what the loader prints under LD_TRACE_LOADED_OBJECTS."""
    trace = Trace()
    for line in output.split("\n"):
        if len(line) > _LONGEST_LINE:
            continue
        # Looking for the plain words first spares the patterns' backtracking.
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
