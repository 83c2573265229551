"""Packages that record different content for the same files."""

from __future__ import annotations

import itertools
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from cudadoctor.discover.context import DiscoveryContext
from cudadoctor.discover.environment.installed import dependencies
from cudadoctor.discover.frameworks.known import InstalledFramework
from cudadoctor.distributions.metadata import Distribution
from cudadoctor.files import size_of
from cudadoctor.model.facts.frameworks import Framework
from cudadoctor.model.facts.packages import Overlap
from cudadoctor.model.values import major_of

_MOST_FILES = 2


def find_overlaps(
    candidates: Sequence[InstalledFramework], frameworks: Sequence[Framework], context: DiscoveryContext
) -> Iterator[Overlap]:
    variants = {i: c for c in candidates for i in (*c.installed, *c.companions)}
    for pair, paths in _disputed(context).items():
        if not any(i in variants or (frameworks and context.inventory.is_infrastructure(i)) for i in pair):
            continue
        users = {i: _users(i, paths, frameworks, context) for i in pair}
        on_disk = {i: sum(size_of(path) == i.files[path].size for path in paths) for i in pair}
        wanted, intruder = sorted(
            pair,
            key=lambda i: (bool(users[i]), *_claim(i, variants.get(i), context), on_disk[i]),
            reverse=True,
        )
        if users[intruder] and on_disk[wanted] > on_disk[intruder]:
            wanted, intruder = intruder, wanted  # both are needed, so the fault is the loser's
        if wanted in variants:
            users = {wanted: (variants[wanted].framework.name,), intruder: ()}
        paths.sort(key=lambda path: -(size_of(path) or 0))
        files = tuple(os.path.relpath(path, wanted.package.location) for path in paths[:_MOST_FILES])
        overwritten = on_disk[intruder] > on_disk[wanted]
        yield Overlap(
            wanted.package, intruder.package, files, len(paths), overwritten, users[wanted], users[intruder]
        )


def _disputed(context: DiscoveryContext) -> dict[tuple[Distribution, Distribution], list[str]]:
    """Sizes tell two builds apart, since they never agree for all of a package's libraries."""
    disputed = defaultdict(list)
    for path, owners in context.inventory.owners.items():
        for first, second in itertools.combinations(owners, 2):
            sizes = {first.files[path].size, second.files[path].size}
            managers = {first.package.manager, second.package.manager}
            if (len(sizes) == 2 or (None in sizes and len(managers) == 2)) and managers != {"conda"}:
                disputed[first, second].append(path)
    return disputed


def _users(
    installed: Distribution, paths: list[str], frameworks: Sequence[Framework], context: DiscoveryContext
) -> tuple[str, ...]:
    major = context.tables.wheel_major(installed.package.name)
    components = {c.name: c for path in paths if (c := context.copies.component_of(os.path.basename(path)))}
    has_library = any(component.kind == "library" for component in components.values())

    def uses(framework: Framework) -> bool:
        declared = (dependency.name for dependency in dependencies(framework.package.requires))
        is_declared = framework.known and has_library and installed.package.name in declared
        return is_declared or any(need.component in components for need in framework.needs)

    return tuple(f.name for f in frameworks if major == major_of(f.cuda) and uses(f))


def _claim(
    installed: Distribution, candidate: InstalledFramework | None, context: DiscoveryContext
) -> tuple[bool, int, bool]:
    """A GPU build beats a CPU one; then the CUDA major with more libraries; then what others require."""
    package = installed.package
    is_gpu_build = (
        "cpu" not in package.build if package.manager == "conda" else re.search("gpu|cuda|rocm", package.name)
    )
    major = _major(installed, context)
    peers = [
        i
        for i in context.inventory.installed
        if context.inventory.is_infrastructure(i) and _major(i, context) == major
    ]
    return bool(candidate and is_gpu_build), len(peers) if major else 0, bool(package.required_by)


def _major(installed: Distribution, context: DiscoveryContext) -> int | None:
    if installed.package.manager == "conda":
        pin = context.inventory.named("cuda-version")
        return major_of(pin.package.version) if pin else None
    digits = re.search(r"cu(?:da)?(\d\d)", installed.package.name)
    return int(digits[1]) if digits else context.tables.wheel_major(installed.package.name)
