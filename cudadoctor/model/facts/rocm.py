"""AMD's GPUs, the ROCm that is installed, and whether a binary's code fits them."""

from __future__ import annotations

import re
from collections.abc import Sequence

from cudadoctor.model.facts.driver import Gpu
from cudadoctor.model.values import Record, VersionText

# Targets that stand for several GPUs. Source: LLVM's AMDGPU user guide, "Generic processors".
_GENERIC = {
    "gfx9-generic": "gfx90[02469c]",
    "gfx9-4-generic": "gfx9[45].",
    "gfx10-1-generic": "gfx101.",
    "gfx10-3-generic": "gfx103.",
    "gfx11-generic": "gfx11..",
    "gfx12-generic": "gfx12..",
    "amdgcnspirv": "gfx.*",
}


class GfxFit(Record, frozen=True):
    served: tuple[str, ...]
    unserved: tuple[str, ...]
    native: bool  # with no override, every GPU would be served
    stand_in: str | None  # an override that would serve the first GPU that is not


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

    @property
    def override_fits(self) -> bool:
        """It names a GPU of the same generation as one that is here."""
        return _generation(self.override or "") in map(_generation, self.targets)

    def fit(self, targets: Sequence[str]) -> GfxFit | None:
        return gfx_fit(targets, self.gpus, self.override)


def gfx_name(major: int, minor: int, stepping: int) -> str:
    return f"gfx{major}{minor:x}{stepping:x}"


def gfx_fit(targets: Sequence[str], gpus: Sequence[Gpu], override: str | None = None) -> GfxFit | None:
    true = list(dict.fromkeys(gpu.gfx for gpu in gpus if gpu.gfx))
    if not (targets and true):
        return None
    patterns = re.compile("|".join(_GENERIC.get(target) or re.escape(target) for target in targets))
    seen = [override] if override else true
    unserved = tuple(gfx for gfx in seen if not patterns.fullmatch(gfx))
    return GfxFit(
        served=tuple(gfx for gfx in seen if gfx not in unserved),
        unserved=unserved,
        native=all(map(patterns.fullmatch, true)),
        stand_in=_stand_in(unserved[0], targets) if unserved else None,
    )


def _stand_in(gfx: str, targets: Sequence[str]) -> str | None:
    """The usual two: gfx1030 for the rest of RDNA 2, and gfx1100 for the rest of RDNA 3."""
    first = f"{gfx[:-1]}0"
    return {"gfx1030": "10.3.0", "gfx1100": "11.0.0"}.get(first) if first in targets else None


def _generation(gfx: str) -> str:
    """The gfx9 lines (Vega, MI200, MI300) differ among themselves; from RDNA on, the major decides."""
    return gfx[:-1] if gfx.startswith("gfx9") else gfx[:-2]
