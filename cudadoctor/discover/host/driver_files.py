"""Which of the driver's libraries the loader picks, what it is, and which other copy should win."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from msgspec.structs import replace

from cudadoctor.discover import sysroot
from cudadoctor.discover.host.machine import WSL_FOLDER
from cudadoctor.discover.loader.glibc import GlibcLoader
from cudadoctor.files import names_in, size_of
from cudadoctor.model.facts.driver import Driver, DriverLibrary, LibraryKind
from cudadoctor.model.facts.libraries import LocatedFile

LIBRARY, UNVERSIONED = "libcuda.so.1", "libcuda.so"
# Where a host's driver is put: distributions, Jetson, Kubernetes on GKE, Colab, NixOS and Apptainer.
_HOST_FOLDERS = (
    "/usr/lib/x86_64-linux-gnu",
    "/usr/lib/aarch64-linux-gnu",
    "/usr/lib64",
    "/usr/lib",
    "/usr/lib/aarch64-linux-gnu/nvidia",
    "/usr/lib/aarch64-linux-gnu/tegra",
    "/usr/local/nvidia/lib64",
    "/usr/lib64-nvidia",
    "/run/opengl-driver/lib",
    "/.singularity.d/libs",
)
_NOT_THE_DRIVERS = re.compile(r"lib(?!cuda\.|cudadebugger|nvidia-|nvcuvid|nvoptix).*\.so")


def with_libraries(driver: Driver, loader: GlibcLoader) -> Driver:
    library, unversioned = (_winner(name, loader) for name in (loader.driver_library, UNVERSIONED))
    host_library = next((c for c in _losers(library, loader) if c.kind in ("real", "wsl")), None)
    return replace(
        driver, library=library, unversioned=unversioned, host_library=host_library, doubt=loader.doubt
    )


def _winner(name: str, loader: GlibcLoader) -> DriverLibrary | None:
    preloaded = (p for p in loader.at_start().loaded.values() if (e := loader.elf(p)) and e.soname == name)
    path = next(preloaded, None) or loader.find(name)
    if path is None:
        return None
    place, library = loader.place_of(path, None), _describe(name, path, loader)
    shared = place.variable != "LD_PRELOAD" and _supplies_more(os.path.dirname(path))
    copy = replace(
        library.copy, via=place.via, variable=place.variable, entry=place.entry, entry_shared=shared
    )
    return replace(library, copy=copy)


def _losers(winner: DriverLibrary | None, loader: GlibcLoader) -> Iterator[DriverLibrary]:
    won = winner and os.path.realpath(winner.copy.path)
    searched = [place.folder for place in loader.places(None)]
    for folder in (sysroot.located(WSL_FOLDER), *searched, *map(sysroot.located, _HOST_FOLDERS)):
        path = os.path.join(folder, LIBRARY)
        if os.path.isfile(path) and os.path.realpath(path) != won:
            yield _describe(LIBRARY, path, loader)


def _describe(name: str, path: str, loader: GlibcLoader) -> DriverLibrary:
    real = os.path.realpath(path)
    version = re.search(r"\.so\.(\d{3,}\.[\d.]+)$", real)
    copy = LocatedFile(path, size_of(path) or 0, version=version[1] if version else None)
    from_windows = any(file.startswith(sysroot.located("/usr/lib/wsl/")) for file in (path, real))
    return DriverLibrary(name, copy, "wsl" if from_windows else _kind(real, loader))


def _kind(path: str, loader: GlibcLoader) -> LibraryKind:
    elf, folder = loader.elf(path), os.path.dirname(path)
    if not (elf and elf.complete):
        return "broken"
    if path.lower().endswith(".dll"):
        return "real"  # Windows has neither stubs nor compat libraries
    # The link-time stub calls nothing, so it links nothing, not even libc.
    if os.path.basename(folder) == "stubs" or not elf.needed:
        return "stub"
    return "compat" if re.search(r"compat(/lib(\.real)?)?$", folder) else "real"


def _supplies_more(folder: str) -> bool:
    """Then the folder must stay on the path. A stubs folder's other files are stubs too."""
    return os.path.basename(folder) != "stubs" and any(map(_NOT_THE_DRIVERS.match, names_in(folder)))
