"""What rules see beyond the facts: records that join several, and values that also need the tables."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from cudadoctor.model.facts.driver import Driver, Nvml
from cudadoctor.model.facts.frameworks import Framework
from cudadoctor.model.facts.host import Host, Rocm
from cudadoctor.model.facts.libraries import LocatedFile, NeededFile
from cudadoctor.model.tables.cuda import Architecture, CudaTables
from cudadoctor.model.values import Record, Unknown, VersionText, Visible, release


class Run(Record, frozen=True):
    build: Visible[bool]  # The GPU is elsewhere: `--build`, `--driver` or `--gpu`
    quick: Visible[bool]  # There are no live tests
    lock: Visible[bool]  # A lock file is judged, and nothing is installed
    gpu_expected: Visible[bool]  # A GPU is here, or `--build` says that there will be one
    driver_needed: Visible[bool]  # NVIDIA's driver should work on this machine
    gpu_users: Visible[tuple[str, ...]]  # The frameworks that were installed for a GPU
    cuda_users: Visible[tuple[str, ...]]  # Those of them that need NVIDIA's driver, add-ons apart
    unversioned_driver_users: Visible[tuple[str, ...]]  # Those that try `libcuda.so` first
    cuda_majors: Visible[tuple[int, ...]]  # The CUDA majors that they are built for
    driver_ptx: Visible[VersionText | None]  # The newest PTX that the driver can compile


class Rival(Record, frozen=True):
    """Another framework that loads a different file under the same name. The first import wins."""

    framework: Visible[Framework]  # The other framework
    copy: Visible[LocatedFile]  # The copy that it loads


class Split(Record, frozen=True):
    """Two files of one library family."""

    title: Visible[str]  # The library that comes in parts, such as `cuDNN`
    own: Visible[NeededFile]  # The part that is nearest to the environment's own
    other: Visible[NeededFile]  # Another part

    @property
    def own_release(self) -> Visible[VersionText | Unknown]:
        """The first three numbers of `own`'s version, or unknown."""
        return _release_of(self.own)

    @property
    def other_release(self) -> Visible[VersionText | Unknown]:
        """The first three numbers of `other`'s version, or unknown."""
        return _release_of(self.other)

    @property
    def versions_known(self) -> Visible[bool]:
        """Whether both versions could be read."""
        return isinstance(self.own_release, str) and isinstance(self.other_release, str)


class Fit(Record, frozen=True):
    """Whether a binary holds code for a GPU."""

    path: Visible[str]  # The binary
    title: Visible[str]  # Its file name, or the CUDA library that it is
    component: Visible[str | None]  # Set where it is a CUDA library, and not the framework's own
    targets: Visible[str]  # The architectures that it has code for
    # It has code that the GPU can run. Unknown where the file could not be read
    runs: Visible[bool | Unknown]
    ptx: Visible[VersionText | None] = None  # Where only PTX serves the GPU, the version of that PTX


class GfxFit(Record, frozen=True):
    """Whether a ROCm build holds code for the AMD GPUs."""

    served: Visible[tuple[str, ...]]  # The GPUs' targets that it has code for, after any override
    unserved: Visible[tuple[str, ...]]  # The others
    native: Visible[bool]  # With no override, every GPU would be served
    # A value of HSA_OVERRIDE_GFX_VERSION that would serve the first GPU that is not
    stand_in: Visible[str | None]


class Compiler(Record, frozen=True):
    """What compiles a framework's kernels for a GPU at run time."""

    need: Visible[NeededFile]  # The compiler's library or program
    architecture: Visible[Architecture | None]  # The GPU's. Absent where it is beyond the tables
    # The one that it compiles for: the GPU's, or an older one whose cubins serve
    target: Visible[Architecture | None]


def _release_of(need: NeededFile) -> VersionText | Unknown:
    """Return three numbers only, since a wheel's version has a build number that a file's name lacks."""
    numbers = release(need.found.version if need.found else None)[:3]
    return ".".join(map(str, numbers)) or Unknown(f"the version of {need.name} could not be read")


def _nvml_label(nvml: Nvml, tables: CudaTables) -> Visible[str]:
    """Its error, or how many GPUs it sees."""
    if not nvml.works:
        return nvml.failure or tables.host.nvml.describe(nvml.error)
    return f"sees {nvml.count or 'no'} GPU{'s' * (nvml.count > 1)}"


def _lost_gpus(nvml: Nvml, tables: CudaTables) -> Visible[tuple[str, ...]]:
    """The GPUs that fell off the bus or need a reset."""
    codes = tables.host.nvml
    if nvml.error in codes.lost:
        return (codes.describe(nvml.error),)
    return tuple(
        f"{gpu.title}, {codes.describe(gpu.error)}" for gpu in nvml.gpus if gpu.error in codes.lost_device
    )


def _is_data_centre(driver: Driver, tables: CudaTables) -> Visible[bool]:
    """Whether every GPU takes a forward-compatibility library."""
    return tables.host.are_data_centre(driver.gpus)


def _needs_subnet_manager(nvml: Nvml, tables: CudaTables) -> Visible[bool]:
    """Whether the GPUs' NVSwitches also need NVLSM."""
    return any(re.search(tables.host.subnet_manager_gpus, gpu.name) for gpu in nvml.gpus)


def _gpu_option(host: Host, tables: CudaTables) -> Visible[str | None]:
    """How the container's runtime is told to pass GPUs."""
    for runtime in tables.host.containers:
        if runtime.name == host.container:
            return (
                runtime.jetson_gpu_option if host.jetson and runtime.jetson_gpu_option else runtime.gpu_option
            )
    return None


def _override_generation(rocm: Rocm, tables: CudaTables) -> Visible[str | None]:
    """The generation of the target in `override`."""
    return tables.host.amd.generation_of(rocm.override)


def _generations(rocm: Rocm, tables: CudaTables) -> Visible[tuple[str, ...]]:
    """The generations of the GPUs' true targets."""
    return tuple(filter(None, map(tables.host.amd.generation_of, rocm.targets)))


# These are read like a record's properties, which cannot reach the tables.
FROM_TABLES: dict[type | None, dict[str, Callable[[Any, CudaTables], object]]] = {
    Driver: {"data_centre": _is_data_centre},
    Host: {"gpu_option": _gpu_option},
    Nvml: {"label": _nvml_label, "lost": _lost_gpus, "needs_subnet_manager": _needs_subnet_manager},
    Rocm: {"generations": _generations, "override_generation": _override_generation},
}
