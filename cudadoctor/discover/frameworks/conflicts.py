"""Packages in each other's way: those that overwrite the same files, and those that Python passes over.

Of two that record different content for a file, one is wanted and the other is the intruder. The wanted one
is the one that a framework uses. Where that does not decide, `_claim` does, and last whose files are on disk.
"""

from __future__ import annotations

import itertools
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from cudadoctor.discover.context import DiscoveryContext
from cudadoctor.discover.frameworks.known import InstalledFramework
from cudadoctor.distributions.metadata import Distribution
from cudadoctor.distributions.requirements import declared_on
from cudadoctor.files import names_in, size_of
from cudadoctor.model.facts.frameworks import Framework, Hidden
from cudadoctor.model.facts.packages import EDITABLE, Overlap, Package
from cudadoctor.model.values import major_of

_MOST_FILES = 2
Pair = tuple[Distribution, Distribution]


def disputed_files(frameworks: Sequence[Framework], context: DiscoveryContext) -> dict[Pair, list[str]]:
    return _disputed_modules(frameworks, context) | _disputed(context) if frameworks else {}


def find_overlaps(
    disputed: dict[Pair, list[str]],
    installed: Sequence[InstalledFramework],
    frameworks: Sequence[Framework],
    context: DiscoveryContext,
) -> Iterator[Overlap]:
    framework_of: dict[Distribution, str] = {}
    for entry in installed:
        framework_of |= dict.fromkeys(entry.all_packages, entry.framework.name)
    for pair, paths in disputed.items():
        if any(
            distribution in framework_of or context.tables.is_infrastructure(distribution.name)
            for distribution in pair
        ):
            yield _overlap(pair, paths, framework_of, frameworks, context)


def _overlap(
    pair: Pair,
    paths: list[str],
    framework_of: dict[Distribution, str],
    frameworks: Sequence[Framework],
    context: DiscoveryContext,
) -> Overlap:
    users, on_disk, rank = {}, {}, {}
    for distribution in pair:
        users[distribution] = _users(distribution, paths, frameworks, context)
        files = distribution.files if paths[0] in distribution.files else distribution.all_files()
        on_disk[distribution] = sum(size_of(path) == files[path].size for path in paths)
        rank[distribution] = (
            bool(users[distribution]),
            _claim(distribution, distribution in framework_of, context),
            on_disk[distribution],
        )
    wanted, intruder = sorted(pair, key=lambda distribution: rank[distribution], reverse=True)
    if users[intruder] and on_disk[wanted] > on_disk[intruder]:
        wanted, intruder = intruder, wanted  # both are needed, so the fault is the loser's
    if wanted in framework_of:
        # What requires it suffers too, unless the rival is one that the packages themselves bring.
        is_replaced = on_disk[intruder] > on_disk[wanted] and not intruder.package.required_by
        dependents = [
            f.name for f in frameworks if is_replaced and f.package.name in wanted.package.required_by
        ]
        users = {wanted: tuple(dict.fromkeys([framework_of[wanted], *dependents])), intruder: ()}

    largest = sorted(paths, key=lambda path: -(size_of(path) or 0))[:_MOST_FILES]
    return Overlap(
        wanted=wanted.package,
        intruder=intruder.package,
        files=tuple(os.path.relpath(path, wanted.package.location) for path in largest),
        count=len(paths),
        overwritten=on_disk[intruder] > on_disk[wanted],
        needed_by=users[wanted],
        intruder_needed_by=users[intruder],
    )


def _disputed(context: DiscoveryContext) -> dict[Pair, list[str]]:
    """The libraries that two packages record with different sizes, by pair. Two builds never agree on all."""
    disputed = defaultdict(list)
    for path, owners in context.packages.owners.items():
        for first, second in itertools.combinations(owners, 2):
            if first.manager == second.manager == "conda":
                continue
            sizes = {first.files[path].size, second.files[path].size}
            if len(sizes) == 2 or (None in sizes and first.manager != second.manager):
                disputed[first, second].append(path)
    return disputed


def _disputed_modules(frameworks: Sequence[Framework], context: DiscoveryContext) -> dict[Pair, list[str]]:
    """The Python files that two packages dispute, by pair, since builds may name their binaries apart."""
    disputed = {}
    for module in {framework.module for framework in frameworks}:
        holders = [holder for holder in context.packages.all if module in holder.top_modules]
        for first, second in itertools.combinations(holders, 2):
            if first.manager == second.manager == "conda":
                continue
            theirs, folder = second.all_files(), os.path.join(context.packages.site_of(first), module, "")
            shared = {
                path: recorded
                for path, recorded in first.all_files().items()
                if path.startswith(folder) and path in theirs
            }
            paths = [
                path
                for path, recorded in shared.items()
                if path.endswith(".py") and recorded.size != theirs[path].size
            ]
            if paths:
                disputed[first, second] = paths
    return disputed


def _users(
    distribution: Distribution, paths: list[str], frameworks: Sequence[Framework], context: DiscoveryContext
) -> tuple[str, ...]:
    """The frameworks of its CUDA major that load one of the files, or declare that they need the package."""
    disputed = [context.copies.component_of(os.path.basename(path)) for path in paths]
    components = {component.name for component in disputed if component}
    has_library = any(component and component.kind == "library" for component in disputed)
    major = context.tables.wheel_major(distribution.name)
    users = []
    for framework in frameworks:
        if major != major_of(framework.cuda):
            continue
        declared = declared_on(framework.package.requires, [distribution.name], context.patient.environment)
        loads_one = any(need.component in components for need in framework.needs)
        if loads_one or (framework.known and has_library and declared):
            users.append(framework.name)
    return tuple(users)


def _claim(
    distribution: Distribution, is_framework: bool, context: DiscoveryContext
) -> tuple[bool, int, bool]:
    """A rank: a GPU build beats a CPU one; then the CUDA major with more libraries; then what is required."""
    package = distribution.package
    if package.manager == "conda":
        is_gpu_build = "cpu" not in package.build
    else:
        is_gpu_build = bool(re.search("gpu|cuda|rocm", package.name))
    major = _major(distribution, context)
    libraries = [other for other in context.packages.all if context.tables.is_infrastructure(other.name)]
    peers = sum(_major(library, context) == major for library in libraries) if major else 0
    return is_framework and is_gpu_build, peers, bool(package.required_by)


def _major(distribution: Distribution, context: DiscoveryContext) -> int | None:
    if distribution.manager == "conda":
        pin = context.copies.conda_pin
        return major_of(pin.version) if pin else None
    digits = re.search(r"cu(?:da)?(\d\d)", distribution.name)
    return int(digits[1]) if digits else context.tables.wheel_major(distribution.name)


def find_hidden(
    installed: Sequence[InstalledFramework], frameworks: Sequence[Framework], context: DiscoveryContext
) -> tuple[Hidden, ...]:
    return (*_by_local_files(installed, context), *_by_outside_copies(frameworks, context))


def _by_local_files(installed: Sequence[InstalledFramework], context: DiscoveryContext) -> Iterator[Hidden]:
    """The packages that a module in the current folder hides. Scripts look there first, unlike us."""
    here = os.path.realpath(".")
    if context.patient.variables.get("PYTHONSAFEPATH") or here in context.patient.environment.site_packages:
        return
    local = {name.removesuffix(".py"): os.path.join(here, name) for name in names_in(here)}
    users: dict[tuple[str, Distribution], list[str]] = defaultdict(list)
    for entry in installed:
        for module, owner in _vital_modules(entry, context).items():
            if (
                module in local
                and _is_module(local[module])
                and not _is_its_source(owner, local[module], context)
            ):
                users[local[module], owner].append(entry.framework.name)
    for (path, owner), names in users.items():
        yield Hidden(owner.package, path, tuple(names))


def _vital_modules(installed: InstalledFramework, context: DiscoveryContext) -> dict[str, Distribution]:
    """The framework's own module, and those of the packages that it cannot start without."""
    names = [name for name, severity in installed.spec.tight.items() if severity == "error"]
    others = [*installed.companions, *filter(None, map(context.packages.named, [*names, "numpy"]))]
    modules = {other.name.partition("-")[0]: other for other in others}
    modules = {name: other for name, other in modules.items() if _is_installed_as(name, other, context)}
    return modules | {installed.spec.module.partition(".")[0]: installed.distributions[0]}


def _is_installed_as(module: str, distribution: Distribution, context: DiscoveryContext) -> bool:
    return os.path.isdir(os.path.join(context.packages.site_of(distribution), module))


def _is_module(path: str) -> bool:
    """Whether it is a module or a regular package. A folder with no __init__.py loses to an installed one."""
    return os.path.isfile(path if path.endswith(".py") else os.path.join(path, "__init__.py"))


def _is_its_source(owner: Distribution, path: str, context: DiscoveryContext) -> bool:
    on_sys_path = os.path.dirname(path) in context.patient.environment.sys_path
    return os.path.isdir(path) and (on_sys_path or owner.package.irreplaceable == EDITABLE)


def _by_outside_copies(frameworks: Sequence[Framework], context: DiscoveryContext) -> Iterator[Hidden]:
    """The packages that a copy outside the environment hides, if a fault leads there: most do no harm."""
    users: dict[Package, list[str]] = defaultdict(list)
    for framework in frameworks:
        for package in dict.fromkeys(_packages_at_fault(framework)):
            if package and package.name not in framework.variants:
                users[package].append(framework.name)
    for package, names in users.items():
        entry = context.patient.outside_entry(package.location)
        for own in context.packages.all:
            is_inside = context.packages.site_of(own) in context.patient.environment.site_packages
            if entry and is_inside and own.name == package.name and own.package.version != package.version:
                yield Hidden(own.package, package.location, tuple(names), package, entry)


def _packages_at_fault(framework: Framework) -> Iterator[Package | None]:
    for requirement in framework.requirements:
        if not requirement.met and (requirement.severity or framework.failed):
            yield requirement.installed
    for step in framework.steps:
        if step.failed and step.blame:
            yield from (step.blame.package, step.blame.other)
