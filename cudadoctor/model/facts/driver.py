"""The driver and the GPUs: this host's, or those of the declared target."""

from __future__ import annotations

from typing import Literal

from cudadoctor.model.facts.libraries import LocatedFile
from cudadoctor.model.facts.visible_devices import VisibleDevices
from cudadoctor.model.values import Record, VersionText, release

LibraryKind = Literal["real", "stub", "compat", "wsl", "broken"]

OUT_OF_MEMORY, STUB, UNAVAILABLE, NO_DEVICE, INVALID_DEVICE = 2, 34, 46, 100, 101
TIMED_OUT = "did not return"  # how the failure of a step that ran out of time is worded
TEST_MIB = 1024  # the GPU memory that is counted for one test: a context, and cuBLAS's or cuDNN's kernels


class Gpu(Record, frozen=True):
    index: int
    name: str
    capability: VersionText | None = None  # 8.9
    gfx: str | None = None  # an AMD GPU's target, such as gfx90a
    memory_mib: int | None = None
    pci_id: str | None = None
    fault: str | None = None  # why it could not be described or opened
    error: int | None = None  # that failure's code: CUDA's, or in NVML's list NVML's
    uuid: str | None = None
    compute_mode: Literal["exclusive", "prohibited"] | None = None
    free_mib: int | None = None  # before anything was opened on it
    context_mib: int | None = None  # what opening it took of that
    # Only NVML tells these.
    mig: tuple[str, ...] | None = None  # where MIG is on, the UUIDs of its instances
    persistent: bool | None = None  # the driver stays started on it between processes

    @property
    def crowded(self) -> bool:
        """Others hold so much of its memory that a test could make their next allocation fail."""
        return self.free_mib is not None and self.free_mib < min(TEST_MIB, (self.memory_mib or 0) // 2)

    @property
    def refuses(self) -> bool:
        """Its compute mode is why it did not open. cuda.h gives both 46 and 999 for the prohibited mode."""
        return self.error == UNAVAILABLE or (bool(self.error) and self.compute_mode == "prohibited")

    @property
    def architecture(self) -> str | None:
        if self.gfx or not self.capability:
            return self.gfx
        return "sm_" + "".join(map(str, release(self.capability)))

    @property
    def label(self) -> str:
        known = self.architecture and self.architecture != self.name
        return f"{self.name} ({self.architecture})" if known else self.name

    @property
    def title(self) -> str:
        return f"GPU {self.index}"


class DriverLibrary(Record, frozen=True):
    """A file with one of the driver's names."""

    name: str
    copy: LocatedFile
    kind: LibraryKind


class CompatLibrary(Record, frozen=True):
    """A libcuda that runs a newer CUDA on an older kernel driver."""

    path: str
    version: VersionText | None = None  # of the driver that it was taken from
    # From a note in the file, which old releases lack.
    cuda: VersionText | None = None
    branches: tuple[int, ...] | None = None  # the kernel drivers that it accepts

    @property
    def label(self) -> str:
        return f"{self.path} (CUDA {self.cuda})" if self.cuda else self.path


class Nvml(Record, frozen=True):
    """The management library's view, which no mask narrows."""

    error: int | None = None
    failure: str | None = None  # a hang or a crash
    version: VersionText | None = None
    gpus: tuple[Gpu, ...] = ()

    @property
    def count(self) -> int:
        return len(self.gpus)

    @property
    def works(self) -> bool:
        """It reached the kernel module."""
        return not (self.error or self.failure)

    @property
    def without_instances(self) -> tuple[str, ...]:
        return tuple(gpu.title for gpu in self.gpus if gpu.mig == ())

    @property
    def restricted(self) -> tuple[str, ...]:
        return tuple(f"{gpu.title} is {gpu.compute_mode}" for gpu in self.gpus if gpu.compute_mode)

    @property
    def prohibited(self) -> bool:
        return _all_prohibited(self.gpus)

    @property
    def persistent(self) -> bool:
        return bool(self.gpus) and all(gpu.persistent for gpu in self.gpus)


class Driver(Record, frozen=True):
    """Under --build, `version`, `cuda` and `gpus` are the target's, and nothing is started."""

    library: DriverLibrary | None = None  # libcuda.so.1
    unversioned: DriverLibrary | None = None  # libcuda.so, which some packages try first
    host_library: DriverLibrary | None = None  # a libcuda.so.1 that loses or is never reached, WSL's first
    doubt: str | None = None  # why the loader could not be asked
    version: VersionText | None = None  # 550.54.14
    cuda: VersionText | None = None  # 12.4
    gpus: tuple[Gpu, ...] = ()
    started: bool = False  # cuInit succeeded
    init_error: int | None = None
    init_error_name: str | None = None
    failure: str | None = None  # a hang, a crash or the loader's refusal
    nvml: Nvml | None = None
    mask: VisibleDevices | None = None  # where CUDA_VISIBLE_DEVICES is set
    cuda_below: VersionText | None = None  # for a driver older than the tables: their first CUDA release
    load_failed: bool = False  # `failure` struck as the library was loaded
    start_seconds: int | None = None  # what cuInit took
    compat_libraries: tuple[CompatLibrary, ...] = ()
    # For a declared target: the one of those that it takes, which gives `cuda`, and its CUDA without that.
    compat: CompatLibrary | None = None
    own_cuda: VersionText | None = None

    @property
    def label(self) -> str:
        if self.cuda:
            cuda = f"CUDA {self.cuda}{' through cuda-compat' * bool(self.compat)}"
        elif self.cuda_below:
            cuda = f"CUDA older than {self.cuda_below}"
        else:
            cuda = "unknown"
        return f"{self.version} ({cuda})" if self.version else cuda

    @property
    def unused_compat(self) -> tuple[str, ...]:
        """Each forward-compatibility library that plays no part, with the drivers that it accepts."""
        loaded = self.library.copy.path if self.library and self.started else None
        return tuple(
            f"{one.label}, for drivers {' '.join(map(str, one.branches))}" if one.branches else one.label
            for one in self.compat_libraries
            if one != self.compat and one.path != loaded
        )

    @property
    def cuda_limit(self) -> str | None:
        """Where it stops, in words."""
        if self.cuda:
            return f"at CUDA {self.cuda}"
        return f"before CUDA {self.cuda_below}" if self.cuda_below else None

    @property
    def missing(self) -> bool:
        return not (self.library or self.doubt)

    @property
    def refusal(self) -> str | None:
        """What cuInit answered."""
        name = f" ({self.init_error_name})" if self.init_error_name else ""
        return f"error {self.init_error}{name}" if self.init_error else None

    @property
    def trouble(self) -> str | None:
        if self.missing:
            return "the loader finds no libcuda.so.1"
        return f"cuInit gives {self.refusal}" if self.refusal else None

    @property
    def masked(self) -> bool:
        """CUDA_VISIBLE_DEVICES is why there is no GPU."""
        if not self.mask or self.init_error not in (NO_DEVICE, INVALID_DEVICE):
            return False
        if not self.mask.visible:
            return True
        if self.init_error == INVALID_DEVICE and self.mask.fault:
            return True
        # A UUID that could not be checked is to blame where NVML sees GPUs that CUDA could use.
        return bool(self.mask.unverified and self.nvml and self.nvml.gpus and not self.nvml.without_instances)

    @property
    def finds_no_gpu(self) -> bool:
        """It loads and finds none, through no fault of the mask."""
        return self.init_error == NO_DEVICE and not self.masked

    @property
    def count(self) -> int:
        return len(self.gpus)

    @property
    def usable(self) -> tuple[Gpu, ...]:
        return tuple(gpu for gpu in self.gpus if not gpu.fault)

    @property
    def unusable(self) -> tuple[str, ...]:
        return _faults([gpu for gpu in self.gpus if gpu.error != OUT_OF_MEMORY and not gpu.refuses])

    @property
    def taken(self) -> tuple[str, ...]:
        return _faults([gpu for gpu in self.gpus if gpu.refuses])

    @property
    def prohibited(self) -> bool:
        return _all_prohibited(self.gpus)

    @property
    def timed_out(self) -> bool:
        return any(TIMED_OUT in (text or "") for text in (self.failure, *(g.fault for g in self.gpus)))

    @property
    def full(self) -> tuple[str, ...]:
        return _faults([gpu for gpu in self.gpus if gpu.error == OUT_OF_MEMORY])

    @property
    def has_amd(self) -> bool:
        return any(gpu.gfx for gpu in self.gpus)

    @property
    def amd_only(self) -> bool:
        return bool(self.gpus) and all(gpu.gfx for gpu in self.gpus)


def _all_prohibited(gpus: tuple[Gpu, ...]) -> bool:
    return bool(gpus) and all(gpu.compute_mode == "prohibited" for gpu in gpus)


def _faults(gpus: list[Gpu]) -> tuple[str, ...]:
    return tuple(f"{gpu.title} ({gpu.fault})" for gpu in gpus if gpu.fault)
