"""Which of the driver's libraries the loader picks, what it is, and which other copy should win."""

from __future__ import annotations

import os
import re

from msgspec.structs import replace

from cudadoctor.discover import sysroot
from cudadoctor.discover.loader.base import Loader, is_in_stubs
from cudadoctor.discover.sysroot import is_under
from cudadoctor.files import names_in, size_of
from cudadoctor.model.facts.driver import Driver, DriverLibrary, LibraryKind
from cudadoctor.model.facts.libraries import LocatedFile
from cudadoctor.model.tables.hosts import DriverTable


def with_libraries(driver: Driver, table: DriverTable, loader: Loader) -> Driver:
    library = _winner(table.library, table, loader)
    return replace(
        driver,
        library=library,
        unversioned=_winner(table.unversioned, table, loader),
        host_library=_hosts_own(library, table, loader),
        doubt=loader.doubt,
    )


def version_in_name(path: str) -> str | None:
    """The driver's version, from a name such as libcuda.so.570.86.15, which the path may be a link to."""
    version = re.search(r"\.so\.(\d{3,}(\.\d+)+)$", os.path.realpath(path))
    return version[1] if version else None


def _winner(name: str, table: DriverTable, loader: Loader) -> DriverLibrary | None:
    path = _preloaded(name, loader) or loader.find(name)
    if path is None:
        return None
    place, library = loader.place_of(path, None), _describe(name, path, table, loader)
    copy = library.copy.found_in(place)
    shared = not copy.preloaded and not is_in_stubs(path) and _supplies_more(os.path.dirname(path), table)
    return replace(library, copy=replace(copy, entry_shared=shared))


def _preloaded(name: str, loader: Loader) -> str | None:
    for path in loader.at_start().loaded.values():
        binary = loader.read(path)
        if binary and binary.soname == name:
            return path
    return None


def _hosts_own(winner: DriverLibrary | None, table: DriverTable, loader: Loader) -> DriverLibrary | None:
    """A real copy that loses or is never reached, WSL's first."""
    won = os.path.realpath(winner.copy.path) if winner else None
    searched = [place.folder for place in loader.places(None)]
    for folder in (sysroot.located(table.wsl_folder), *searched, *map(sysroot.located, table.folders)):
        path = os.path.join(folder, table.library)
        if os.path.isfile(path) and os.path.realpath(path) != won:
            library = _describe(table.library, path, table, loader)
            if library.kind in ("real", "wsl"):
                return library
    return None


def _describe(name: str, path: str, table: DriverTable, loader: Loader) -> DriverLibrary:
    real = os.path.realpath(path)
    copy = LocatedFile(path, size_of(path) or 0, version=version_in_name(path))
    wsl_root = sysroot.located(os.path.dirname(table.wsl_folder))
    from_windows = is_under(path, wsl_root) or is_under(real, wsl_root)
    return DriverLibrary(name, copy, "wsl" if from_windows else _kind(real, table, loader))


def _kind(path: str, table: DriverTable, loader: Loader) -> LibraryKind:
    binary, folder = loader.read(path), os.path.dirname(path)
    if not (binary and binary.complete):
        return "broken"
    if path.lower().endswith(".dll"):
        return "real"  # Windows has neither stubs nor compat libraries
    # The link-time stub calls nothing, so it links nothing, not even libc.
    if is_in_stubs(path) or not binary.needed:
        return "stub"
    return "compat" if re.search(table.compat.pattern, folder) else "real"


def _supplies_more(folder: str, table: DriverTable) -> bool:
    """Whether it holds more than the driver's libraries, and so must stay on the path."""
    libraries = [name for name in names_in(folder) if re.match(r"lib.*\.so", name)]
    return not all(re.match(table.neighbours, name) for name in libraries)
