"""Whether the GPU code in a binary runs on a GPU."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from cudadoctor.model.facts.driver import Gpu
from cudadoctor.model.facts.frameworks import Framework
from cudadoctor.model.facts.gpu_code import GpuCode, Image, architecture_number
from cudadoctor.model.facts.libraries import LocatedFile
from cudadoctor.model.paths import file_name
from cudadoctor.model.subjects.joined import Fit, GfxFit
from cudadoctor.model.tables.cuda import CudaTables
from cudadoctor.model.tables.hosts import AmdTable
from cudadoctor.model.values import Unknown, major_of, release, satisfies

# torch has sm_89 code in 1 of 477 containers, so their union misleads; cuBLASLt has one container an
# architecture, so their intersection does. A GPU counts as served by this share of the best-served one's.
_SHARE = 0.25


def fit(code: GpuCode, framework: Framework, gpu: Gpu, tables: CudaTables) -> Fit | None:
    if not gpu.capability:
        return None
    component = tables.components.get(code.component or "")
    title = component.title if component else file_name(code.path)
    if code.doubt:
        return Fit(code.path, title, code.component, "", Unknown(code.doubt))

    number, isolated = architecture_number(gpu.capability), tables.isolated_architectures(framework.cuda)
    served = served_by_cubins = 0  # in containers
    ptx_versions = []
    for group in code.containers:
        usable = [image for image in group.images if image.runs_on(number, isolated=isolated)]
        if usable:
            served += group.count
        if any(not image.ptx for image in usable):
            served_by_cubins += group.count
        ptx_versions += [image.ptx for image in usable if image.ptx]

    enough = _SHARE * max(_counts([code]).values(), default=0)
    needs_ptx = served >= enough > served_by_cubins
    ptx = min(ptx_versions, key=release) if needs_ptx else None
    return Fit(code.path, title, code.component, targets([code]) or "", served >= enough, ptx)


def serves(framework: Framework, gpu: Gpu, tables: CudaTables) -> bool:
    """Return whether one of its own binaries has code for the GPU."""
    fits = (fit(code, framework, gpu, tables) for code in framework.code if not code.component)
    return any(result and result.runs is True for result in fits)


def is_only_for_newer_gpus(framework: Framework, gpu: Gpu) -> bool:
    images = _counts(code for code in framework.code if not code.component)
    oldest = min((image.architecture for image in images), default=0)
    return bool(gpu.capability) and oldest > architecture_number(gpu.capability or "")


def unserved_gpus(framework: Framework, gpus: Sequence[Gpu], tables: CudaTables) -> tuple[str, ...]:
    """Return the GPUs that none of its own binaries has code for, or that its CUDA major has dropped."""
    titles = []
    for gpu in gpus:
        architecture = tables.architecture(gpu.capability)
        last_major = major_of(architecture.last) if architecture else None
        is_dropped = last_major is not None and last_major < (major_of(framework.cuda) or 0)
        fits = [fit(code, framework, gpu, tables) for code in framework.code if not code.component]
        if is_dropped or (fits and all(result and result.runs is False for result in fits)):
            titles.append(gpu.name or gpu.title)
    return tuple(dict.fromkeys(titles))


def later_gpus(
    framework: Framework, gpus: Sequence[Gpu], tables: CudaTables, *, is_locked: bool
) -> tuple[str, ...]:
    """Return the GPUs that came after a makers' wheel, where no PTX makes up for that."""
    spec = tables.framework(framework.name)
    if not (spec and spec.builds) or framework.backend not in ("cuda", "unknown"):
        return ()
    if framework.package.manager == "conda":
        return ()  # conda-forge's builds carry PTX
    if not (is_locked or re.search(r"\+cu\d+$", framework.version)):
        return ()  # it may have been compiled here
    listed = [build for build in spec.builds if build.architectures and build.versions]
    # A release that the table lacks may be older than all of them.
    oldest = min(listed, key=lambda build: release(build.versions[0]), default=None)
    of_release = [build for build in listed if satisfies(framework.version, build.available)] or [
        build
        for build in listed
        if build is oldest and release(framework.version) <= release(build.versions[0])
    ]
    # Cubins serve a whole generation. What compiles as it runs needs only a CUDA major that knows the GPU.
    own = release(framework.cuda)[: 2 if listed else 1] if listed or spec.compiler else ()
    titles = []
    for gpu in gpus:
        generation = major_of(gpu.capability) or 0
        first = tables.architecture(f"{generation}.0")
        is_after_its_cuda = first and own and own < release(first.first)[: len(own)]
        is_after_its_release = (
            of_release
            and re.fullmatch(
                r"[\d.]+(post\d+)?", framework.version
            )  # else its label tells, or it was compiled
            and all(generation > max(build.architectures) // 10 for build in of_release)
        )
        if is_after_its_cuda or is_after_its_release:
            titles.append(gpu.name or gpu.title)
    return tuple(dict.fromkeys(titles))


def gfx_fit(
    code_targets: Sequence[str], gpus: Sequence[Gpu], override: str | None, amd: AmdTable
) -> GfxFit | None:
    true_targets = list(dict.fromkeys(gpu.gfx for gpu in gpus if gpu.gfx))
    if not (code_targets and true_targets):
        return None
    seen = [override] if override else true_targets
    unserved = tuple(target for target in seen if not amd.serves(code_targets, target))
    # The first GPU of a family can often stand in for the rest: gfx1030 for gfx1031.
    first_of_family = f"{unserved[0][:-1]}0" if unserved else ""
    return GfxFit(
        served=tuple(target for target in seen if target not in unserved),
        unserved=unserved,
        native=all(amd.serves(code_targets, target) for target in true_targets),
        stand_in=amd.overrides.get(first_of_family) if first_of_family in code_targets else None,
    )


def targets(codes: Iterable[GpuCode]) -> str | None:
    counts = _counts(codes)
    enough = _SHARE * max(counts.values(), default=0)
    common = [image for image, count in counts.items() if count >= enough]
    common.sort(key=lambda image: (bool(image.ptx), image))
    return " ".join(dict.fromkeys(image.label for image in common)) or None


def compiler_range(compiler: LocatedFile | None, tables: CudaTables) -> str | None:
    if not (compiler and compiler.version):
        return None
    rows = [row for row in tables.architectures if row.is_known_to(compiler.version)]
    numbers = [architecture_number(row.capability) for row in rows]
    return f"sm_{numbers[0]} to sm_{numbers[-1]}" if numbers else None


def _counts(codes: Iterable[GpuCode]) -> Counter[Image]:
    counts: Counter[Image] = Counter()
    for code in codes:
        for group in code.containers:
            counts.update(dict.fromkeys(group.images, group.count))
    return counts
