"""The driver and the GPUs: this host's, or those of the declared target."""

from __future__ import annotations

from typing import Literal

from cudadoctor.model.facts.libraries import LocatedFile
from cudadoctor.model.facts.visible_devices import VisibleDevices
from cudadoctor.model.values import Record, VersionText, Visible, release

LibraryKind = Literal["real", "stub", "compat", "wsl", "broken"]

OUT_OF_MEMORY, STUB, UNAVAILABLE, NO_DEVICE, INVALID_DEVICE = 2, 34, 46, 100, 101
TEST_MIB = 1024  # the GPU memory that is counted for one test: a context, and cuBLAS's or cuDNN's kernels


class Gpu(Record, frozen=True):
    index: Visible[int]  # Its number
    name: Visible[str]  # Such as `NVIDIA L4`
    capability: Visible[VersionText | None] = None  # Such as 8.9
    gfx: Visible[str | None] = None  # An AMD GPU's target, such as `gfx90a`
    memory_mib: Visible[int | None] = None  # Its memory
    pci_id: Visible[str | None] = None  # Its address on the PCI bus
    fault: Visible[str | None] = None  # Why it could not be described or opened
    error: Visible[int | None] = None  # The code of that failure: CUDA's, or in NVML's list NVML's
    uuid: Visible[str | None] = None  # Such as `GPU-8932f937-…`
    compute_mode: Visible[Literal["exclusive", "prohibited"] | None] = None  # `exclusive` or `prohibited`
    free_mib: Visible[int | None] = None  # The memory that was free before the check
    context_mib: Visible[int | None] = None  # What opening a context took of that
    # Where MIG is on, the UUIDs of its instances. Only in NVML's list
    mig: Visible[tuple[str, ...] | None] = None
    persistent: bool | None = None  # the driver stays started on it between processes
    timed_out: bool = False  # `fault` is that it ran out of time

    @property
    def crowded(self) -> bool:
        """Whether others hold so much of its memory that a test could make their next allocation fail."""
        return self.free_mib is not None and self.free_mib < min(TEST_MIB, (self.memory_mib or 0) // 2)

    @property
    def refuses(self) -> bool:
        """Whether its compute mode kept it shut. cuda.h gives both 46 and 999 for the prohibited mode."""
        return self.error == UNAVAILABLE or (bool(self.error) and self.compute_mode == "prohibited")

    @property
    def architecture(self) -> Visible[str | None]:
        """Its architecture, such as `sm_89` or `gfx90a`."""
        if self.gfx or not self.capability:
            return self.gfx
        return "sm_" + "".join(map(str, release(self.capability)))

    @property
    def label(self) -> Visible[str]:
        """Its name and architecture."""
        known = self.architecture and self.architecture != self.name
        return f"{self.name} ({self.architecture})" if known else self.name

    @property
    def title(self) -> Visible[str]:
        """Its number in words, such as `GPU 0`."""
        return f"GPU {self.index}"


class DriverLibrary(Record, frozen=True):
    """A file with one of the driver's names."""

    name: Visible[str]  # The name that it is asked for by
    copy: Visible[LocatedFile]  # The file
    kind: Visible[LibraryKind]  # `real`, `stub`, `compat`, `wsl` or `broken`


class CompatLibrary(Record, frozen=True):
    """A libcuda that runs a newer CUDA on an older kernel driver."""

    path: Visible[str]  # The file
    version: VersionText | None = None  # of the driver that it was taken from
    cuda: Visible[VersionText | None] = None  # The CUDA that it supplies, where it says so
    branches: tuple[int, ...] | None = None  # the kernel drivers that it accepts

    @property
    def label(self) -> Visible[str]:
        """Its path and its CUDA, in words."""
        return f"{self.path} (CUDA {self.cuda})" if self.cuda else self.path


class Nvml(Record, frozen=True):
    """The management library's view, which no mask narrows."""

    error: Visible[int | None] = None  # The code with which it refused to start
    failure: Visible[str | None] = None  # A hang or a crash
    version: Visible[VersionText | None] = None  # The driver's version
    gpus: Visible[tuple[Gpu, ...]] = ()  # Every GPU, whatever CUDA_VISIBLE_DEVICES says

    @property
    def count(self) -> Visible[int]:
        """How many GPUs it sees."""
        return len(self.gpus)

    @property
    def works(self) -> Visible[bool]:
        """Whether it reached the kernel module."""
        return not (self.error or self.failure)

    @property
    def without_instances(self) -> Visible[tuple[str, ...]]:
        """The GPUs with MIG on and no instance."""
        return tuple(gpu.title for gpu in self.gpus if gpu.mig == ())

    @property
    def restricted(self) -> Visible[tuple[str, ...]]:
        """The GPUs in exclusive or prohibited compute mode."""
        return tuple(f"{gpu.title} is {gpu.compute_mode}" for gpu in self.gpus if gpu.compute_mode)

    @property
    def prohibited(self) -> Visible[bool]:
        """Whether every GPU is in prohibited mode."""
        return _all_prohibited(self.gpus)

    @property
    def persistent(self) -> Visible[bool]:
        """Whether every GPU is in persistence mode."""
        return bool(self.gpus) and all(gpu.persistent for gpu in self.gpus)


class Driver(Record, frozen=True):
    """Under --build, `version`, `cuda` and `gpus` are the target's, and nothing is started."""

    library: Visible[DriverLibrary | None] = None  # The `libcuda.so.1` that loads
    unversioned: Visible[DriverLibrary | None] = None  # The `libcuda.so` that loads
    host_library: Visible[DriverLibrary | None] = None  # A real `libcuda.so.1` that loses or is never reached
    doubt: Visible[str | None] = None  # Why the loader could not be asked
    version: Visible[VersionText | None] = None  # Such as 550.54.14
    cuda: Visible[VersionText | None] = None  # The newest CUDA that it supports
    gpus: Visible[tuple[Gpu, ...]] = ()  # The GPUs that CUDA sees, or those of `--gpu`
    started: Visible[bool] = False  # cuInit succeeded
    init_error: Visible[int | None] = None  # The code with which cuInit failed
    init_error_name: Visible[str | None] = None  # That code's name
    failure: Visible[str | None] = None  # A hang, a crash or the loader's refusal
    nvml: Visible[Nvml | None] = None  # What the management library says, where there is one
    mask: Visible[VisibleDevices | None] = None  # CUDA_VISIBLE_DEVICES, where it is set
    # For a driver older than the tables, in place of `cuda`: their first release
    cuda_below: Visible[VersionText | None] = None
    load_failed: bool = False  # `failure` struck as the library was loaded
    start_timed_out: bool = False  # `failure` is that it ran out of time
    start_seconds: Visible[int | None] = None  # What cuInit took
    compat_libraries: tuple[CompatLibrary, ...] = ()
    # For a declared target, the forward-compatibility library that gives `cuda`
    compat: Visible[CompatLibrary | None] = None
    own_cuda: Visible[VersionText | None] = None  # That target's CUDA without the library

    @property
    def label(self) -> Visible[str]:
        """Its version and its CUDA."""
        if self.cuda:
            cuda = f"CUDA {self.cuda}{' through cuda-compat' * bool(self.compat)}"
        elif self.cuda_below:
            cuda = f"CUDA older than {self.cuda_below}"
        else:
            cuda = "unknown"
        return f"{self.version} ({cuda})" if self.version else cuda

    @property
    def unused_compat(self) -> Visible[tuple[str, ...]]:
        """The forward-compatibility libraries that are here, and play no part."""
        loaded = self.library.copy.path if self.library and self.started else None
        return tuple(
            f"{library.label}, for drivers {' '.join(map(str, library.branches))}"
            if library.branches
            else library.label
            for library in self.compat_libraries
            if library != self.compat and library.path != loaded
        )

    @property
    def cuda_limit(self) -> Visible[str | None]:
        """`cuda` or `cuda_below` in words, such as `at CUDA 12.2`."""
        if self.cuda:
            return f"at CUDA {self.cuda}"
        return f"before CUDA {self.cuda_below}" if self.cuda_below else None

    @property
    def missing(self) -> Visible[bool]:
        """Whether the loader was asked, and finds no library."""
        return not (self.library or self.doubt)

    @property
    def refusal(self) -> Visible[str | None]:
        """What cuInit answered, in words."""
        name = f" ({self.init_error_name})" if self.init_error_name else ""
        return f"error {self.init_error}{name}" if self.init_error else None

    @property
    def trouble(self) -> Visible[str | None]:
        """A sentence that says that it is missing, or that it refuses."""
        if self.missing:
            return "the loader finds no libcuda.so.1"
        return f"cuInit gives {self.refusal}" if self.refusal else None

    @property
    def masked(self) -> Visible[bool]:
        """Whether CUDA_VISIBLE_DEVICES is why there is no GPU."""
        if not self.mask or self.init_error not in (NO_DEVICE, INVALID_DEVICE):
            return False
        if not self.mask.visible:
            return True
        if self.init_error == INVALID_DEVICE and self.mask.fault:
            return True
        # A UUID that could not be checked is to blame where NVML sees GPUs that CUDA could use.
        return bool(self.mask.unverified and self.nvml and self.nvml.gpus and not self.nvml.without_instances)

    @property
    def finds_no_gpu(self) -> Visible[bool]:
        """Whether it loads and finds no GPU, through no fault of CUDA_VISIBLE_DEVICES."""
        return self.init_error == NO_DEVICE and not self.masked

    @property
    def count(self) -> Visible[int]:
        """How many GPUs there are."""
        return len(self.gpus)

    @property
    def usable(self) -> Visible[tuple[Gpu, ...]]:
        """The GPUs that could be opened."""
        return tuple(gpu for gpu in self.gpus if not gpu.fault)

    @property
    def unusable(self) -> Visible[tuple[str, ...]]:
        """The GPUs that fail, and are neither taken nor full."""
        return _faults([gpu for gpu in self.gpus if gpu.error != OUT_OF_MEMORY and not gpu.refuses])

    @property
    def taken(self) -> Visible[tuple[str, ...]]:
        """The GPUs that another process holds, or that are in prohibited mode."""
        return _faults([gpu for gpu in self.gpus if gpu.refuses])

    @property
    def prohibited(self) -> Visible[bool]:
        """Whether every GPU is in prohibited mode."""
        return _all_prohibited(self.gpus)

    @property
    def timed_out(self) -> Visible[bool]:
        """Whether one of its calls ran out of time."""
        return self.start_timed_out or any(gpu.timed_out for gpu in self.gpus)

    @property
    def full(self) -> Visible[tuple[str, ...]]:
        """The GPUs that have too little memory left for a test."""
        return _faults([gpu for gpu in self.gpus if gpu.error == OUT_OF_MEMORY])

    @property
    def has_working_library(self) -> bool:
        return bool(self.library and self.library.kind in ("real", "compat", "wsl"))

    @property
    def has_amd(self) -> Visible[bool]:
        """Whether one of the declared GPUs is AMD's."""
        return any(gpu.gfx for gpu in self.gpus)

    @property
    def amd_only(self) -> Visible[bool]:
        """Whether all of the declared GPUs are AMD's."""
        return bool(self.gpus) and all(gpu.gfx for gpu in self.gpus)


def _all_prohibited(gpus: tuple[Gpu, ...]) -> bool:
    return bool(gpus) and all(gpu.compute_mode == "prohibited" for gpu in gpus)


def _faults(gpus: list[Gpu]) -> tuple[str, ...]:
    return tuple(f"{gpu.title} ({gpu.fault})" for gpu in gpus if gpu.fault)
