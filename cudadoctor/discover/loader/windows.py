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

from cudadoctor.binaries.pe import imported_names
from cudadoctor.binaries.reader import BinaryReader
from cudadoctor.binaries.shared_object import SharedObject
from cudadoctor.discover.environment.patient import Patient
from cudadoctor.discover.loader.base import Trace, is_for_another_machine
from cudadoctor.discover.sysroot import is_under
from cudadoctor.files import RealPaths, matching, names_in, read_text
from cudadoctor.model.facts import via
from cudadoctor.model.facts.libraries import SearchDir

ADDED = "os.add_dll_directory"
# Under site-packages, where packages keep the DLLs whose folders they add. The last is delvewheel's.
_PACKAGE_FOLDERS = ("{package}", "{package}/lib", "{package}*.libs")
_CUDA_NAME = re.compile("cu|nv", re.IGNORECASE)


class WindowsLoader:
    """A model of Windows' loader. base.Loader describes the methods."""

    path_variable = "PATH"
    link_variable: str | None = None
    hazard: str | None = None
    doubt: str | None = None

    def __init__(self, patient: Patient, binaries: BinaryReader) -> None:
        environment = patient.environment
        self._binaries, self._python, self._sites = binaries, environment.python, environment.sys_path
        self._real = RealPaths()
        windows = self._real.folder(patient.variables.get("SYSTEMROOT", r"C:\Windows"))
        home = self._real.folder(_home(environment.prefix) or os.path.dirname(environment.python))
        self.system = SearchDir(via.SYSTEM, self._real.folder(os.path.join(windows, "System32")))
        self._windows = SearchDir(via.SYSTEM, windows)
        self._home = SearchDir("the interpreter's folder", home)
        # conda's Python adds its own Library\bin, and torch that of a venv too.
        self._added = [os.path.join(root, "Library", "bin") for root in (environment.prefix, home)]
        self._path = [
            SearchDir("PATH", self._real.folder(entry.strip('"')), "PATH", entry)
            for entry in patient.path_entries("PATH")
            if entry
        ]
        self._files_in = cache(lambda folder: {name.lower(): name for name in names_in(folder)})
        self._link_orders = cache(self._link_order)

    def read(self, path: str) -> SharedObject | None:
        """The binary. For Windows' own DLLs the imports are left out, as no package can break them."""
        binary = self._binaries.read(path)
        if binary and os.path.dirname(path) == self.system.folder:
            return SharedObject(binary.machine, binary.complete, binary.soname)
        return binary

    def at_start(self) -> Trace:
        return Trace()

    def trace(self, files: Sequence[str], *, bind: bool = False) -> Trace:
        trace = Trace()
        by_name: dict[str, str] = {}
        for file in files:
            path = file if os.path.isabs(file) else self.find(file)
            if path:
                trace.loaded[file] = path
                by_name.setdefault(os.path.basename(path).lower(), path)
                self._load_imports(path, by_name, trace)
        if bind:
            for path in dict.fromkeys(trace.loaded.values()):
                trace.symbols += [(path, name) for name in self._undefined_symbols(path, by_name)]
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
        link_order = self.link_order(requester) if requester else ()
        for place in (*link_order, *self.order(requester)):
            if place.folder == folder:
                return place
        return SearchDir(via.LOADED_ALREADY, folder)

    def unlisted_files(self, names: Sequence[str]) -> list[str]:
        return []

    def _imports_of(self, path: str) -> tuple[str, ...]:
        binary = self.read(path)
        return binary.needed if binary else ()

    def _load_imports(self, root: str, by_name: dict[str, str], trace: Trace) -> None:
        """Add all that `root` imports to the trace. A loaded name, in any letter case, is not sought."""
        queue = [root]
        for requester in queue:
            order = (*self.link_order(root), *self.link_order(requester))
            for name in self._imports_of(requester):
                path = by_name.get(name.lower()) or self._first(name, order)
                if path is None:
                    continue
                binary = self.read(path)
                if not (binary and binary.complete):
                    trace.refusal = (path, "cut short" if binary else "not a library")
                    continue
                if name.lower() not in by_name:
                    queue.append(path)
                trace.loaded[name] = by_name[name.lower()] = path

    def _undefined_symbols(self, requester: str, by_name: dict[str, str]) -> Iterator[str]:
        providers = {}
        for name in self._imports_of(requester):
            provider = by_name.get(name.lower())
            if provider and self._may_disagree(requester, provider):
                providers[name] = provider
        if not providers:
            return
        for name, symbols in imported_names(requester).items():
            exported = self._binaries.exports(providers[name]) if name in providers else None
            if exported:
                yield from (symbol for symbol in symbols if symbol not in exported)

    def _may_disagree(self, requester: str, provider: str) -> bool:
        """Whether the two may be of different builds. In one folder only NVIDIA's wheels can be."""
        folder, name = os.path.split(provider)
        if folder in (self.system.folder, self._home.folder):
            return False
        return folder != os.path.dirname(requester) or bool(_CUDA_NAME.match(name))

    def _link_order(self, folder: str) -> tuple[SearchDir, ...]:
        existing = filter(os.path.isdir, (*self._package_folders(folder), *self._added))
        added = dict.fromkeys(map(self._real.folder, existing))
        order = [SearchDir("its own folder", folder), self._home]
        order += [SearchDir(ADDED, other) for other in added if other != folder]
        order.append(self.system)
        # A DLL that LoadLibrary took from PATH gets its imports from there too.
        if any(place.folder == folder for place in self._path):
            order += self._path
        return tuple(order)

    def _package_folders(self, folder: str) -> Iterator[str]:
        sites = [site for site in self._sites if is_under(os.path.dirname(folder), site)]
        if not sites:
            return
        site = max(sites, key=len)
        package = os.path.relpath(folder, site).partition(os.sep)[0]
        for form in _PACKAGE_FOLDERS:
            yield from matching(site, form.format(package=package))

    def _first(self, name: str, order: Sequence[SearchDir]) -> str | None:
        for place in order:
            spelt = self._files_in(place.folder).get(name.lower())
            if spelt is None:
                continue
            path = os.path.join(place.folder, spelt)
            if os.path.isfile(path) and not is_for_another_machine(path, self._python, self._binaries):
                return path
        return None


def _home(prefix: str) -> str | None:
    """The folder of a venv's base interpreter, which its own python.exe only starts."""
    match = re.search(r"(?m)^home *= *(.*\S)", read_text(os.path.join(prefix, "pyvenv.cfg")) or "")
    return match[1] if match else None
