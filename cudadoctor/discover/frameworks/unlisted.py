"""GPU packages with no file in rules/frameworks.

A package is one if it has a binary for the GPU or one that opens CUDA, requires something that only a GPU
needs, is named as a GPU build, binds CUDA, or is named by --for. A package that the user asked for, and that
only requires a framework, is that framework's client: it is imported too, to show whether the two agree.
"""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator, Sequence

from msgspec.structs import replace

from cudadoctor.discover.context import DiscoveryContext
from cudadoctor.discover.frameworks.inferred import OwnBinaries
from cudadoctor.discover.frameworks.known import (
    DOCTOR,
    InstalledFramework,
    came_with_the_doctor,
    imported_from,
    with_displaced_copy,
)
from cudadoctor.distributions.metadata import Distribution
from cudadoctor.distributions.modules import main_module
from cudadoctor.model.facts.frameworks import Framework, Role
from cudadoctor.model.facts.packages import EDITABLE, canonical
from cudadoctor.model.tables.frameworks import FrameworkSpec

_EXTENSION_MODULE = re.compile(r"\.(cpython-[\w-]+|abi3)\.so$|\.pyd$")


def unlisted_frameworks(
    known: Sequence[InstalledFramework], requested: Collection[str], context: DiscoveryContext
) -> Iterator[InstalledFramework]:
    taken = {DOCTOR}
    for installed in known:
        taken.update(installed.framework.variants)
        # conda packs a program's libraries apart from its modules. A framework's stay the framework's.
        taken.update(library.name for library in _libraries_of(installed.distributions[0], context))
    # A whole comes before its parts, whose names are longer.
    for distribution in sorted(context.packages.all, key=lambda distribution: distribution.name):
        if distribution.name in taken or (distribution.manager == "conda" and not distribution.top_modules):
            continue
        parts = [*_namesakes_of(distribution, context), *_libraries_of(distribution, context)]
        owners = (distribution, *(part for part in dict.fromkeys(parts) if part.name not in taken))
        taken.add(distribution.name)
        if context.tables.is_infrastructure(distribution.name) and not _binds_cuda(owners):
            continue
        binaries = OwnBinaries(owners, known, context)
        parent = binaries.parent or _required_framework(distribution, known, context)
        is_requested = any(canonical(owner.name) in requested for owner in owners)
        role = _role(distribution, binaries, parent, context) or ("either" if is_requested else None)
        if role:
            taken.update(owner.name for owner in owners if owner.manager == "pip")
            yield binaries.applied_to(_as_framework(owners, binaries, parent, role, context))


def _role(
    distribution: Distribution, binaries: OwnBinaries, parent: Framework | None, context: DiscoveryContext
) -> Role | None:
    package, table = distribution.package, context.tables.gpu_packages
    if context.tables.is_infrastructure(package.name):
        return "incidental"
    if binaries.for_gpu:
        return binaries.role()
    if package.irreplaceable == EDITABLE:
        return None  # the user's own project, whose import may do anything
    if re.fullmatch(table.named, package.name) or _needs_cuda(distribution, context):
        return "either"
    if package.required_by:
        return None
    if binaries.open_cuda():
        return "either"
    return "client" if parent else None


def _as_framework(
    owners: Sequence[Distribution],
    binaries: OwnBinaries,
    parent: Framework | None,
    role: Role,
    context: DiscoveryContext,
) -> InstalledFramework:
    environment, distribution = context.patient.environment, owners[0]
    modules = (
        main_module(owner, environment.sys_path, next(iter(binaries.for_gpu), None)) for owner in owners
    )
    module = next(filter(None, modules), "")
    spec = FrameworkSpec(
        name=distribution.name,
        source="its files",
        module=module,
        packages=(),
        extends=parent.name if parent else None,
        tight={parent.package.name: "warning"} if parent and role != "client" else {},
    )
    framework = Framework(
        name=spec.name,
        package=replace(distribution.package, requires=distribution.requires),
        module=module,
        backend="unknown",
        role=role,
        known=False,
        extends=spec.extends,
        variants=tuple(owner.name for owner in owners),
    )
    site = context.packages.site_of(distribution)
    copies = [other for other in context.packages.all if other.name == distribution.name]
    framework = with_displaced_copy(
        framework, copies, (module and imported_from(module, environment)) or site, context
    )
    prefix = os.path.realpath(environment.prefix)
    return InstalledFramework(framework, spec, (distribution,), site, prefix, tuple(owners[1:]))


def _binds_cuda(owners: Sequence[Distribution]) -> bool:
    has_module = any(_EXTENSION_MODULE.search(path) for owner in owners for path in owner.files)
    return has_module and not came_with_the_doctor(owners[0])


def _required(distribution: Distribution, pattern: str, context: DiscoveryContext) -> list[str]:
    named = [dependency for dependency in distribution.dependencies if re.fullmatch(pattern, dependency.name)]
    return [dependency.name for dependency in named if dependency.applies(context.patient.environment)]


def _needs_cuda(distribution: Distribution, context: DiscoveryContext) -> bool:
    table = context.tables.gpu_packages
    names = _required(distribution, f"{table.requires}|{context.tables.infrastructure}", context)
    return any(not re.fullmatch(table.not_for_computing, name) for name in names)


def _required_framework(
    distribution: Distribution, known: Sequence[InstalledFramework], context: DiscoveryContext
) -> Framework | None:
    for installed in known:
        names = "|".join((*installed.spec.packages, *installed.spec.conda))
        if installed.spec.extended_through and _required(distribution, names, context):
            return installed.framework
    return None


def _namesakes_of(distribution: Distribution, context: DiscoveryContext) -> list[Distribution]:
    """The wheels that it is split into, as nixl is into nixl-cu12: they bear its name, and it brings them."""
    parts = [distribution]
    for part in parts:
        for dependency in part.dependencies:
            is_namesake = dependency.name.startswith(f"{distribution.name}-")
            other = context.packages.named(dependency.name) if is_namesake else None
            if other and other not in parts and dependency.applies(context.patient.environment):
                parts.append(other)
    return parts[1:]


def _libraries_of(distribution: Distribution, context: DiscoveryContext) -> list[Distribution]:
    """The conda packages for CUDA that it requires, and that have no Python module of their own."""
    if distribution.manager != "conda":
        return []
    libraries = []
    for dependency in distribution.dependencies:
        other = context.packages.named(dependency.name)
        is_cudas_own = context.tables.is_infrastructure(dependency.name)
        if other and not is_cudas_own and _needs_cuda(other, context) and not other.top_modules:
            libraries.append(other)
    return libraries
