"""Installed packages that Python passes over for something that it finds first."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence

from cudadoctor.discover.context import DiscoveryContext
from cudadoctor.discover.frameworks.known import InstalledFramework
from cudadoctor.distributions.metadata import Distribution
from cudadoctor.files import names_in
from cudadoctor.model.facts.frameworks import Framework
from cudadoctor.model.facts.imports import Hidden
from cudadoctor.model.facts.packages import EDITABLE, Package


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
    names = [name for name, stakes in installed.spec.tight.items() if stakes == "error"]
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
        if not requirement.met and (requirement.stakes or framework.failed):
            yield requirement.installed
    for step in framework.steps:
        if step.failed and step.blame:
            yield from (step.blame.package, step.blame.other)
