"""AMD's GPUs, and the ROCm that is installed."""

from __future__ import annotations

from cudadoctor.model.facts.driver import Gpu
from cudadoctor.model.values import Record, VersionText


class Rocm(Record, frozen=True):
    root: str | None = None
    version: VersionText | None = None
    hipcc: str | None = None
    libraries: tuple[str, ...] = ()  # paths
    kernel_module: str | None = None  # amdgpu's version; the kernel's own copy has none
    gpus: tuple[Gpu, ...] = ()  # with their true targets
    override: str | None = None  # the target that HSA_OVERRIDE_GFX_VERSION names
    hidden_by: str | None = None  # the setting that hides every GPU

    @property
    def targets(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(gpu.gfx for gpu in self.gpus if gpu.gfx))

    @property
    def label(self) -> str | None:
        return self.root and f"ROCm {self.version or 'of an unknown version'} in {self.root}"

    @property
    def overridden(self) -> bool:
        return bool(self.override and self.targets) and self.override not in self.targets


def gfx_name(major: int, minor: int, stepping: int) -> str:
    return f"gfx{major}{minor:x}{stepping:x}"
