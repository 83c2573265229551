"""Examine each framework's files: what it loads, what it lacks, and the GPU code that it holds."""

from __future__ import annotations

import os
from collections.abc import Iterator

from msgspec.structs import replace

from cudadoctor.binaries.fatbin import read_gpu_code
from cudadoctor.binaries.hip_fatbin import gfx_targets
from cudadoctor.discover.context import DiscoveryContext
from cudadoctor.discover.frameworks.load_order import LoadSimulation
from cudadoctor.discover.frameworks.requirements import find_requirements
from cudadoctor.discover.frameworks.undefined_symbols import find_unbound
from cudadoctor.model.facts.frameworks import Framework
from cudadoctor.model.facts.gpu_code import GpuCode
from cudadoctor.model.values import minor_series, release


def examine(walk: LoadSimulation, context: DiscoveryContext) -> Framework:
    candidate = walk.candidate
    essential = [
        *candidate.profile.files,
        *([f"{candidate.profile.module}/__init__.py"] * candidate.framework.known),
    ]
    code = tuple(code for code in _gpu_code(walk, context) if code.containers)
    own_code = [path for pattern in candidate.profile.code for path in candidate.own_files(pattern)]
    return replace(
        candidate.framework,
        cuda=candidate.framework.cuda or _cuda_from_libraries(walk) or _cuda_from_ptx(code, context),
        gfx=gfx_targets(own_code) if candidate.framework.backend == "rocm" else (),
        needs=tuple(walk.needs.values()),
        unbound=find_unbound(walk, context),
        binaries=(*walk.binaries, *(os.path.normpath(os.path.join(candidate.folder, f)) for f in essential)),
        code=code,
        requirements=find_requirements(candidate, context),
    )


def _cuda_from_libraries(walk: LoadSimulation) -> str | None:
    """For a package that is built for no CUDA in particular: the newest major of what it will use."""
    found = {need.component: need.found for need in walk.needs.values() if need.found}
    copies = [found[name] for name in walk.candidate.profile.cuda_from if name in found]
    versions = [minor_series(copy.version) or str(copy.cuda_major) for copy in copies if copy.cuda_major]
    return max(versions, key=lambda version: release(version)[0], default=None)


def _cuda_from_ptx(code: tuple[GpuCode, ...], context: DiscoveryContext) -> str | None:
    """For a package that carries its runtime inside: the release that wrote its PTX."""
    groups = [group for binary in code if not binary.component for group in binary.containers]
    written = {image.ptx for group in groups for image in group.images}
    return next((row.cuda for row in reversed(context.tables.releases) if row.ptx in written), None)


def _gpu_code(walk: LoadSimulation, context: DiscoveryContext) -> Iterator[GpuCode]:
    if walk.candidate.framework.backend != "cuda":
        return
    for pattern in walk.candidate.profile.code:
        yield from (
            GpuCode(path, read_gpu_code(path, context.loader.elf))
            for path in walk.candidate.own_files(pattern)
        )
    for need in walk.needs.values():
        if need.found and need.component and need.name in context.tables.components[need.component].code:
            yield GpuCode(need.found.path, read_gpu_code(need.found.path, context.loader.elf), need.component)
