"""What Windows would load. It has no trace mode, so its two search orders are followed by hand.

1. What a binary imports, once Python or cuda-pathfinder has opened it by its path: its own folder, the
   interpreter's, the folders given to os.add_dll_directory, then System32. PATH plays no part.
2. A bare name given to LoadLibrary: the interpreter's folder, System32, the Windows folder, then PATH.

Sources: CPython's dynload_win.c and ctypes; cuda-pathfinder 1.10.2, load_dl_windows.py.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from functools import cache

from cudadoctor.binaries.elf import SharedObject
from cudadoctor.binaries.pe import exported_names, imported_names, read_pe
from cudadoctor.discover.environment.locate import Patient
from cudadoctor.discover.loader.glibc import GlibcLoader, Trace
from cudadoctor.discover.probing import Prober
from cudadoctor.files import matching, names_in, read_text
from cudadoctor.model.facts.libraries import SearchDir
from cudadoctor.model.facts.variables import path_entries

ADDED = "os.add_dll_directory"
# Under site-packages, where packages keep the DLLs whose folders they add. The last is delvewheel's.
_PACKAGE_FOLDERS = ("{package}", "{package}/lib", "{package}*.libs")
_CUDA_NAME = re.compile("cu|nv", re.IGNORECASE)


class WindowsLoader(GlibcLoader):
    path_variable = "PATH"
    link_variable = None
    driver_library, management_library = "nvcuda.dll", "nvml.dll"

    def __init__(self, patient: Patient, prober: Prober) -> None:
        super().__init__(patient, prober)
        environment = patient.environment
        windows = self.real.folder(patient.variables.get("SYSTEMROOT", r"C:\Windows"))
        home = self.real.folder(_home(environment.prefix) or os.path.dirname(environment.python))
        self.system = SearchDir("system", self.real.folder(os.path.join(windows, "System32")))
        self._windows, self._home = SearchDir("system", windows), SearchDir("the interpreter's folder", home)
        # conda's Python adds its own Library\bin, and torch that of a venv too.
        self._added = [os.path.join(root, "Library", "bin") for root in (environment.prefix, home)]
        self._sites = environment.sys_path
        self._path = [
            SearchDir("PATH", self.real.folder(entry.strip('"')), "PATH", entry)
            for entry in path_entries("PATH", patient.variables.get("PATH"))
            if entry
        ]
        self.preloads = []
        self.elf = cache(self._read)
        self.exports = cache(exported_names)
        self._files_in = cache(lambda folder: {name.lower(): name for name in names_in(folder)})
        self._link_orders = cache(self._link_order)

    @staticmethod
    def is_binary(path: str) -> bool:
        return path.lower().endswith((".dll", ".pyd"))

    @property
    def doubt(self) -> str | None:
        return None

    def trace(self, files: Sequence[str], *, bind: bool = False) -> Trace:
        trace = Trace()
        by_name: dict[str, str] = {}
        for file in files:
            if path := file if os.path.isabs(file) else self.find(file):
                trace.loaded[file] = path
                by_name.setdefault(os.path.basename(path).lower(), path)
                self._load_imports(path, by_name, trace)
        if bind:
            paths = dict.fromkeys(trace.loaded.values())
            trace.symbols = [(path, name) for path in paths for name in self._unbound(path, by_name)]
        return trace

    def places(self, requester: str | None) -> list[SearchDir]:
        return [self._home, self.system, self._windows, *self._path]

    def order(self, requester: str | None) -> tuple[SearchDir, ...]:
        return tuple(self.places(requester))

    def link_order(self, requester: str) -> tuple[SearchDir, ...]:
        return self._link_orders(os.path.dirname(requester))

    def find(self, name: str, requester: str | None = None) -> str | None:
        return self._first(name, self.order(requester))

    def place_of(self, path: str, requester: str | None) -> SearchDir:
        folder = os.path.dirname(path)
        order = (*(self.link_order(requester) if requester else ()), *self.order(requester))
        return next((place for place in order if place.folder == folder), SearchDir("loaded already", folder))

    def _read(self, path: str) -> SharedObject | None:
        """What Windows' own DLLs import is Windows' affair."""
        pe = read_pe(path)
        is_system = os.path.dirname(path) == self.system.folder
        return SharedObject(pe.machine, pe.complete, pe.soname) if pe and is_system else pe

    def _load_imports(self, root: str, by_name: dict[str, str], trace: Trace) -> None:
        """A name that is loaded already is never looked for again, whatever its letter case."""
        queue = [root]
        for requester in queue:
            for name in pe.needed if (pe := self.elf(requester)) else ():
                order = (*self.link_order(root), *self.link_order(requester))
                if not (path := by_name.get(name.lower()) or self._first(name, order)):
                    continue
                if not ((found := self.elf(path)) and found.complete):
                    trace.refusal = (path, "cut short" if found else "not a library")
                    continue
                if name.lower() not in by_name:
                    queue.append(path)
                trace.loaded[name] = by_name[name.lower()] = path

    def _unbound(self, requester: str, by_name: dict[str, str]) -> Iterator[str]:
        pe = self.elf(requester)
        providers = {n: by_name[n.lower()] for n in (pe.needed if pe else ()) if n.lower() in by_name}
        judged = {name: path for name, path in providers.items() if self._may_disagree(requester, path)}
        for name, symbols in imported_names(requester).items() if judged else ():
            if name in judged and (exported := self.exports(judged[name])):
                yield from (symbol for symbol in symbols if symbol not in exported)

    def _may_disagree(self, requester: str, provider: str) -> bool:
        """A package's own DLLs were built together, but NVIDIA's wheels share folders."""
        folder, name = os.path.split(provider)
        if folder in (self.system.folder, self._home.folder):
            return False
        return folder != os.path.dirname(requester) or bool(_CUDA_NAME.match(name))

    def _link_order(self, folder: str) -> tuple[SearchDir, ...]:
        added = map(self.real.folder, filter(os.path.isdir, (*self._package_folders(folder), *self._added)))
        order = (
            SearchDir("its own folder", folder),
            self._home,
            *(SearchDir(ADDED, other) for other in dict.fromkeys(added) if other != folder),
            self.system,
        )
        # A DLL that LoadLibrary took from PATH gets its imports from there too.
        return (*order, *self._path) if any(place.folder == folder for place in self._path) else order

    def _package_folders(self, folder: str) -> Iterator[str]:
        sites = (site for site in self._sites if folder.startswith(os.path.join(site, "")))
        if site := max(sites, key=len, default=None):
            package = os.path.relpath(folder, site).partition(os.sep)[0]
            yield from (f for form in _PACKAGE_FOLDERS for f in matching(site, form.format(package=package)))

    def _first(self, name: str, order: Sequence[SearchDir]) -> str | None:
        for place in order:
            if spelt := self._files_in(place.folder).get(name.lower()):
                path = os.path.join(place.folder, spelt)
                if os.path.isfile(path) and not self._is_foreign(path):
                    return path
        return None


def _home(prefix: str) -> str | None:
    """A venv's python.exe only starts the interpreter that it was made from."""
    match = re.search(r"(?m)^home *= *(.*\S)", read_text(os.path.join(prefix, "pyvenv.cfg")) or "")
    return match[1] if match else None
