"""Whether an image's cuda-compat library will stand in for a declared driver's own libcuda.

The choice is that of the NVIDIA Container Toolkit: cmd/nvidia-cdi-hook/cudacompat.
"""

from __future__ import annotations

import os

from msgspec.structs import replace

from cudadoctor.discover.host.target import numbered_driver
from cudadoctor.model.facts.driver import CompatLibrary, Driver
from cudadoctor.model.tables.cuda import CudaTables
from cudadoctor.model.values import release


def with_forward_compatibility(driver: Driver, tables: CudaTables) -> Driver:
    """A declared driver as a compat library would raise it. On a real host the library answers for itself."""
    for library in driver.compat_libraries:
        cuda = library.cuda or (numbered_driver(library.version, tables).cuda if library.version else None)
        is_newer = driver.cuda and release(cuda) > release(driver.cuda)
        if is_newer and _takes_branch(library, driver, tables) and _takes_gpus(library, driver, tables):
            return replace(driver, cuda=cuda, compat=library, own_cuda=driver.cuda)
    return driver


def _takes_branch(library: CompatLibrary, driver: Driver, tables: CudaTables) -> bool:
    first = tables.cuda_release(driver.cuda)
    version = driver.version or (first.driver if first else None)
    return library.branches is None or (version is not None and release(version)[0] in library.branches)


def _takes_gpus(library: CompatLibrary, driver: Driver, tables: CudaTables) -> bool:
    compat = tables.host.driver.compat
    if os.path.basename(os.path.dirname(library.path)) == compat.orin_folder:
        return bool(driver.gpus) and all(gpu.capability == compat.orin for gpu in driver.gpus)
    return tables.host.are_data_centre(driver.gpus)
