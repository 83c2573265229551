"""Packages with no file in rules/frameworks, found by what their binaries link.

A binary is for the GPU if it links a CUDA library or a known framework, or holds GPU code. Only a package's
largest such binary is judged, because smaller ones are often plug-ins that it never loads. A spec that loads
just that binary is made up for it, so the rest of discovery treats the package like a listed one.
"""

from __future__ import annotations

import glob
import itertools
import os
import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from cudadoctor.binaries import fatbin
from cudadoctor.binaries.shared_object import SharedObject
from cudadoctor.discover.context import DiscoveryContext
from cudadoctor.discover.frameworks.known import InstalledFramework
from cudadoctor.distributions.metadata import Distribution
from cudadoctor.files import read_text, size_of
from cudadoctor.model.facts.frameworks import Framework, Role
from cudadoctor.model.tables.frameworks import FrameworkSpec, Load


def unlisted_frameworks(
    known: Sequence[InstalledFramework], context: DiscoveryContext
) -> Iterator[InstalledFramework]:
    taken: set[str] = set()
    for installed in known:
        taken.update(installed.framework.variants)
    for distribution in context.packages.all:
        if distribution.name in taken or context.tables.is_infrastructure(distribution.name):
            continue
        binaries = _binaries_of(distribution, context)
        on_gpu = [path for path, binary in binaries.items() if _is_for_gpu(binary, known, context)]
        on_gpu = [path for path in on_gpu if not _is_bundled(path, context)]
        if on_gpu:
            yield _installed_framework(distribution, binaries, on_gpu, known, context)


def _binaries_of(distribution: Distribution, context: DiscoveryContext) -> dict[str, SharedObject]:
    site = context.packages.site_of(distribution)
    binaries = {}
    for path in distribution.files:
        if path.startswith(site) and context.binaries.is_binary(path):
            binary = context.binaries.read(path)
            if binary:
                binaries[path] = binary
    return binaries


def _installed_framework(
    distribution: Distribution,
    binaries: dict[str, SharedObject],
    on_gpu: list[str],
    known: Sequence[InstalledFramework],
    context: DiscoveryContext,
) -> InstalledFramework:
    main = max(on_gpu, key=lambda path: size_of(path) or 0)
    site, binary = context.packages.site_of(distribution), binaries[main]
    parent = _parent([binary, *(binaries[path] for path in on_gpu)], known)
    relative = os.path.relpath(main, site)
    spec = FrameworkSpec(
        name=distribution.name,
        source="its binaries",
        module=re.split(r"[./\\]", relative)[0],
        packages=(),
        extends=parent.name if parent else None,
        loads=(*_preloads(distribution, binary, context), Load(files=(glob.escape(relative),))),
        code=(glob.escape(relative),),
        tight={parent.package.name: "warning"} if parent else {},
    )
    framework = Framework(
        name=spec.name,
        package=replace(distribution.package, requires=distribution.requires),
        module=spec.module,
        backend="cuda" if _links_cuda(binary, context) or _has_kernels(binary) else "unknown",
        role=_role(main, binaries, bool(parent), context),
        known=False,
        cuda=_cuda_major(binary, context),
        build_evidence=relative,
        extends=spec.extends,
        variants=(distribution.name,),
    )
    return InstalledFramework(
        framework, spec, (distribution,), site, os.path.realpath(context.patient.environment.prefix)
    )


def _role(main: str, binaries: dict[str, SharedObject], is_addon: bool, context: DiscoveryContext) -> Role:
    # libx.so and libx.so.1 are names of one library, so only what comes before counts.
    own = {path.partition(".so")[0]: path for path in binaries if not _is_bundled(path, context)}
    stem = main.partition(".so")[0]
    is_linked = any(binaries[main].soname in binary.needed for binary in binaries.values())

    # Names that differ only in digits are builds for several CUDA or framework versions.
    has_siblings = any(other != stem and re.sub(r"\d", "", other) == re.sub(r"\d", "", stem) for other in own)
    largest = max(size_of(path) or 0 for path in own.values())
    is_plug_in = not is_linked and (size_of(main) or 0) < largest
    if has_siblings or is_plug_in:
        return "incidental"
    has_cpu_twin = not is_linked and "cuda" in stem and stem.replace("cuda", "cpu") in own
    if is_addon or (_links_cuda(binaries[main], context) and not has_cpu_twin):
        return "gpu"
    return "either"


def _is_for_gpu(binary: SharedObject, known: Sequence[InstalledFramework], context: DiscoveryContext) -> bool:
    return bool(_parent([binary], known)) or _links_cuda(binary, context) or _has_kernels(binary)


def _parent(binaries: Sequence[SharedObject], known: Sequence[InstalledFramework]) -> Framework | None:
    """The first framework that one of them links."""
    for binary, installed in itertools.product(binaries, known):
        pattern = installed.spec.extended_through
        if pattern and any(re.match(pattern, name) for name in binary.needed):
            return installed.framework
    return None


def _links_cuda(binary: SharedObject, context: DiscoveryContext) -> bool:
    driver = context.tables.host.driver.library
    return any(name == driver or context.copies.component_of(name) for name in binary.needed)


def _has_kernels(binary: SharedObject) -> bool:
    return fatbin.SECTION in binary.sections


def _is_bundled(path: str, context: DiscoveryContext) -> bool:
    """One of CUDA's own libraries, perhaps under the name that auditwheel gave it."""
    return context.copies.component_of(re.sub(r"-[0-9a-f]{8,}", "", os.path.basename(path))) is not None


def _cuda_major(binary: SharedObject, context: DiscoveryContext) -> str | None:
    for name in binary.needed:
        plain_name = re.sub(r"-[0-9a-f]{8}(\.so\.\d+).*", r"\1", name)
        if major := context.copies.major_by_name(plain_name):
            return str(major)
    return None


def _preloads(distribution: Distribution, binary: SharedObject, context: DiscoveryContext) -> list[Load]:
    """NVIDIA's wheels count as found where the package's Python code shows signs of loading them."""
    linked = [context.copies.component_of(name) for name in binary.needed]
    components = tuple(component.name for component in linked if component and component.releases)
    if not components or distribution.manager != "pip":
        return []
    signs = re.compile(context.tables.preload_signs)
    for path in distribution.all_files():
        if path.endswith(".py") and signs.search(read_text(path) or ""):
            return [Load(components=components, search="wheels", preload="always")]
    return []
