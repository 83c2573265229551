"""Packages with no file in rules/frameworks, found by what their binaries link."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from cudadoctor.binaries import fatbin
from cudadoctor.binaries.elf import SharedObject
from cudadoctor.discover.context import DiscoveryContext
from cudadoctor.discover.frameworks.known import InstalledFramework, site_of
from cudadoctor.distributions.metadata import Distribution, all_recorded_files
from cudadoctor.files import read_text, size_of
from cudadoctor.model.facts.frameworks import Framework, Role
from cudadoctor.model.tables.frameworks import FrameworkSpec, Load

# Signs that a package's Python code loads CUDA's libraries itself, or has another package do so.
_PRELOADS = re.compile(
    r"""pathfinder|load_library|["'/ ]nvidia["'/.]|import (torch|cupy|tensorflow|jax)\b"""
    r"|add_dll_directory|winmode"
)


def linking_candidates(
    known: Sequence[InstalledFramework], context: DiscoveryContext
) -> Iterator[InstalledFramework]:
    taken = {installed for candidate in known for installed in (*candidate.installed, *candidate.companions)}
    taken |= {
        i for i in context.inventory.installed if any(i.package.name in c.framework.variants for c in known)
    }
    for installed in context.inventory.installed:
        if installed in taken or context.inventory.is_infrastructure(installed):
            continue
        site = site_of(installed, context)
        binaries = {
            path: elf
            for path in installed.files
            if path.startswith(site) and context.loader.is_binary(path) and (elf := context.loader.elf(path))
        }
        if candidate := _candidate(installed, binaries, known, context):
            yield candidate


def _candidate(
    installed: Distribution,
    binaries: dict[str, SharedObject],
    known: Sequence[InstalledFramework],
    context: DiscoveryContext,
) -> InstalledFramework | None:
    """Only its largest GPU binary is judged: smaller ones are often plug-ins that it never loads."""
    on_gpu = [
        p
        for p, elf in binaries.items()
        if _parent(elf, known) or _links_cuda(elf, context) or _has_kernels(elf)
    ]
    on_gpu = [path for path in on_gpu if not _is_bundled(path, context)]
    if not on_gpu:
        return None
    main = max(on_gpu, key=lambda path: size_of(path) or 0)
    site, elf = site_of(installed, context), binaries[main]
    parent = _parent(elf, known) or next(filter(None, (_parent(binaries[p], known) for p in on_gpu)), None)
    relative = os.path.relpath(main, site)
    components = [c.name for name in elf.needed if (c := context.copies.component_of(name)) and c.lines]
    preload = Load(components=tuple(components), search="wheels", preload="always")
    preloads = [preload] if components and _preloads(installed) else []
    profile = FrameworkSpec(
        name=installed.package.name,
        source="its binaries",
        module=re.split(r"[./\\]", relative)[0],
        packages=(),
        extends=parent.framework.name if parent else None,
        loads=(*preloads, Load(files=(glob.escape(relative),))),
        code=(glob.escape(relative),),
        tight={parent.framework.package.name: "warning"} if parent else {},
    )
    uses_cuda = _links_cuda(elf, context) or _has_kernels(elf)
    framework = Framework(
        name=profile.name,
        package=replace(installed.package, requires=installed.requires),
        module=profile.module,
        backend="cuda" if uses_cuda else "unknown",
        role=_role(main, binaries, bool(parent), context),
        known=False,
        cuda=_cuda_major(elf, context),
        build_evidence=relative,
        extends=profile.extends,
        variants=(installed.package.name,),
    )
    return InstalledFramework(framework, profile, (installed,), site)


def _role(main: str, binaries: dict[str, SharedObject], is_addon: bool, context: DiscoveryContext) -> Role:
    # libx.so and libx.so.1 are names of one library, so only what comes before counts.
    own = {path.partition(".so")[0]: path for path in binaries if not _is_bundled(path, context)}
    stem = main.partition(".so")[0]
    has_variants = any(other != stem and re.sub(r"\d", "", other) == re.sub(r"\d", "", stem) for other in own)
    is_linked = any(binaries[main].soname in elf.needed for elf in binaries.values())
    is_plug_in = not is_linked and (size_of(main) or 0) < max(size_of(path) or 0 for path in own.values())
    if has_variants or is_plug_in:
        return "incidental"
    has_cpu_twin = not is_linked and "cuda" in stem and stem.replace("cuda", "cpu") in own
    return "gpu" if is_addon or (_links_cuda(binaries[main], context) and not has_cpu_twin) else "either"


def _parent(elf: SharedObject, known: Sequence[InstalledFramework]) -> InstalledFramework | None:
    for candidate in known:
        pattern = candidate.profile.extended_through
        if pattern and any(re.match(pattern, name) for name in elf.needed):
            return candidate
    return None


def _links_cuda(elf: SharedObject, context: DiscoveryContext) -> bool:
    return any(
        name == context.loader.driver_library or context.copies.component_of(name) for name in elf.needed
    )


def _has_kernels(elf: SharedObject) -> bool:
    return fatbin.SECTION in elf.sections


def _is_bundled(path: str, context: DiscoveryContext) -> bool:
    """One of CUDA's own libraries, perhaps under the name that auditwheel gave it."""
    return context.copies.component_of(re.sub(r"-[0-9a-f]{8,}", "", os.path.basename(path))) is not None


def _cuda_major(elf: SharedObject, context: DiscoveryContext) -> str | None:
    for name in elf.needed:
        if major := context.copies.major_by_name(re.sub(r"-[0-9a-f]{8}(\.so\.\d+).*", r"\1", name)):
            return str(major)
    return None


def _preloads(installed: Distribution) -> bool:
    sources = (path for path in all_recorded_files(installed) if path.endswith(".py"))
    return any(_PRELOADS.search(read_text(path) or "") for path in sources)
