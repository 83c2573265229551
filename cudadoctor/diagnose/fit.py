"""Whether the GPU code in a binary runs on a GPU."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable

from cudadoctor.model.facts.driver import Gpu
from cudadoctor.model.facts.frameworks import Framework
from cudadoctor.model.facts.gpu_code import GpuCode, Image, architecture_number
from cudadoctor.model.facts.libraries import LocatedFile
from cudadoctor.model.subjects import Fit
from cudadoctor.model.tables.cuda import CudaTables
from cudadoctor.model.values import release

# torch has sm_89 code in 1 of 477 containers, so their union misleads; cuBLASLt has one container an
# architecture, so their intersection does. A GPU counts as served by this share of the best-served one's.
_SHARE = 0.25
_JETSON_TAKES_DESKTOP_CUBINS = (13, 2)


def fit(code: GpuCode, framework: Framework, gpu: Gpu, tables: CudaTables) -> Fit | None:
    if not gpu.capability:
        return None
    number = architecture_number(gpu.capability)
    isolated = [architecture_number(a.capability) for a in tables.architectures if a.jetson]
    if release(framework.cuda) >= _JETSON_TAKES_DESKTOP_CUBINS:
        isolated = []
    usable = [
        (group.count, [i for i in group.images if i.runs_on(number, isolated=isolated)])
        for group in code.containers
    ]
    enough = _SHARE * max(_counts([code]).values(), default=0)
    runs = sum(count for count, images in usable if images) >= enough
    native = sum(count for count, images in usable if any(not image.ptx for image in images)) >= enough
    isa = [image.ptx for _, images in usable for image in images if image.ptx]
    title = tables.components[code.component].title if code.component in tables.components else None
    return Fit(
        path=code.path,
        title=title or os.path.basename(code.path),
        component=code.component,
        targets=targets([code]) or "",
        runs=runs,
        ptx=min(isa, key=release) if runs and not native else None,
    )


def targets(codes: Iterable[GpuCode]) -> str | None:
    counts = _counts(codes)
    enough = _SHARE * max(counts.values(), default=0)
    common = sorted(
        (image for image, count in counts.items() if count >= enough), key=lambda i: (bool(i.ptx), i)
    )
    return " ".join(dict.fromkeys(image.label for image in common)) or None


def compiler_range(compiler: LocatedFile | None, tables: CudaTables) -> str | None:
    version = compiler.version if compiler else None
    known = [
        architecture_number(a.capability) for a in tables.architectures if version and a.is_known_to(version)
    ]
    return f"sm_{known[0]} to sm_{known[-1]}" if known else None


def _counts(codes: Iterable[GpuCode]) -> Counter[Image]:
    counts: Counter[Image] = Counter()
    for group in (group for code in codes for group in code.containers):
        counts.update(dict.fromkeys(group.images, group.count))
    return counts
