"""AMD's GPUs, and the ROCm that is installed."""

from __future__ import annotations

from cudadoctor.model.facts.driver import Gpu
from cudadoctor.model.values import Record, VersionText, Visible


class Rocm(Record, frozen=True):
    root: Visible[str | None] = None  # The folder of the ROCm that is installed
    version: Visible[VersionText | None] = None  # Its version
    hipcc: Visible[str | None] = None  # The path of its compiler
    libraries: Visible[tuple[str, ...]] = ()  # The paths of its libraries
    kernel_module: Visible[str | None] = None  # The version of amdgpu. The kernel's own copy has none
    gpus: Visible[tuple[Gpu, ...]] = ()  # The AMD GPUs
    override: Visible[str | None] = None  # The target that HSA_OVERRIDE_GFX_VERSION names
    hidden_by: Visible[str | None] = None  # The setting that hides every AMD GPU

    @property
    def targets(self) -> Visible[tuple[str, ...]]:
        """The GPUs' true targets."""
        return tuple(dict.fromkeys(gpu.gfx for gpu in self.gpus if gpu.gfx))

    @property
    def label(self) -> Visible[str | None]:
        """Its version and its folder, in words."""
        return self.root and f"ROCm {self.version or 'of an unknown version'} in {self.root}"

    @property
    def overridden(self) -> Visible[bool]:
        """Whether the override is no target that is here."""
        return bool(self.override and self.targets) and self.override not in self.targets


def gfx_name(major: int, minor: int, stepping: int) -> str:
    return f"gfx{major}{minor:x}{stepping:x}"
