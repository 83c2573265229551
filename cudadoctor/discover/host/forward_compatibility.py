"""An image's cuda-compat library, and whether it will stand in for a declared driver's own libcuda.

The choice is that of the NVIDIA Container Toolkit: cmd/nvidia-cdi-hook/cudacompat.
"""

from __future__ import annotations

import os
import re

import msgspec
from msgspec.structs import replace

from cudadoctor.discover import sysroot
from cudadoctor.discover.host.driver_files import version_in_name
from cudadoctor.discover.host.target import numbered_driver
from cudadoctor.discover.loader.base import Loader
from cudadoctor.files import read_bytes
from cudadoctor.model.facts.driver import CompatLibrary, Driver
from cudadoctor.model.tables.cuda import CudaTables
from cudadoctor.model.tables.hosts import DriverTable
from cudadoctor.model.values import release

_NOTE, _MOST_NOTE = ".note.cuda.fwd_compatibility", 4096


class _Note(msgspec.Struct, rename={"cuda": "CUDA version", "branches": "driver"}):
    cuda: str | None = None
    branches: tuple[int, ...] | None = None


def with_compat_libraries(driver: Driver, table: DriverTable, loader: Loader) -> Driver:
    """The driver with its compat libraries: the winner, or those that a container runtime can put first."""
    if driver.library and driver.library.kind == "compat":
        paths = [driver.library.copy.path]
    else:
        paths = [sysroot.located(f"{folder}/{table.library}") for folder in table.compat.folders]
    libraries = (_read(path, loader) for path in paths if os.path.isfile(path))
    return replace(driver, compat_libraries=tuple(filter(None, libraries)))


def with_forward_compatibility(driver: Driver, tables: CudaTables) -> Driver:
    """A declared driver as a compat library would raise it. On a real host the library answers for itself."""
    for library in driver.compat_libraries:
        cuda = library.cuda or (numbered_driver(library.version, tables).cuda if library.version else None)
        is_newer = driver.cuda and release(cuda) > release(driver.cuda)
        if is_newer and _takes_branch(library, driver, tables) and _takes_gpus(library, driver, tables):
            return replace(driver, cuda=cuda, compat=library, own_cuda=driver.cuda)
    return driver


def _read(path: str, loader: Loader) -> CompatLibrary | None:
    binary = loader.read(path)
    if not (binary and binary.complete):
        return None
    offset, size = binary.sections.get(_NOTE, (0, 0))
    text = re.search(rb"\{.*\}", read_bytes(path, offset, min(size, _MOST_NOTE)))
    try:
        note = msgspec.json.decode(text[0], type=_Note) if text else _Note()
    except (msgspec.DecodeError, UnicodeDecodeError):
        note = _Note()
    return CompatLibrary(path, version_in_name(path), note.cuda, note.branches)


def _takes_branch(library: CompatLibrary, driver: Driver, tables: CudaTables) -> bool:
    first = tables.cuda_release(driver.cuda)
    version = driver.version or (first.driver if first else None)
    return library.branches is None or (version is not None and release(version)[0] in library.branches)


def _takes_gpus(library: CompatLibrary, driver: Driver, tables: CudaTables) -> bool:
    compat = tables.host.driver.compat
    if os.path.basename(os.path.dirname(library.path)) == compat.orin_folder:
        return bool(driver.gpus) and all(gpu.capability == compat.orin for gpu in driver.gpus)
    return tables.host.are_data_centre(driver.gpus)
