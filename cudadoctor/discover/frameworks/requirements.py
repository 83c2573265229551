"""What a framework asks of other Python packages, against what is installed."""

from __future__ import annotations

import re
from collections.abc import Iterator

from cudadoctor.discover.context import DiscoveryContext
from cudadoctor.discover.environment.installed import Dependency, dependencies
from cudadoctor.discover.frameworks.known import InstalledFramework
from cudadoctor.model.facts.environment import Environment
from cudadoctor.model.facts.libraries import NeededFile
from cudadoctor.model.facts.packages import Requirement
from cudadoctor.model.tables.cuda import CudaTables
from cudadoctor.model.values import minor_series, satisfies

_SPECIFIERS = re.compile(r"(?:[<>~!=]=|===|[<>])\s*[\w.*+!-]+")


def find_requirements(candidate: InstalledFramework, context: DiscoveryContext) -> tuple[Requirement, ...]:
    return (*_known_faults(candidate, context), *_in_step(candidate, context), *_declared(candidate, context))


def minimum_of(need: NeededFile, candidate: InstalledFramework, tables: CudaTables) -> str | None:
    """The oldest release of a library that will do. A library in parts is judged by its main file."""
    minimum = candidate.profile.minimums.get(need.component or "")
    lines = tables.components[need.component or ""].lines.values() if minimum else ()
    if not any(line.file.partition(".")[0] == need.name.partition(".")[0] for line in lines):
        return None
    if minimum != "declared":
        return minimum
    for asker in (candidate.installed[0], *candidate.companions):
        for dependency in dependencies(asker.requires):
            bound = re.search(r"[>=~]=\s*(\d+\.\d+)", dependency.text.partition(";")[0])
            if bound and dependency.name in (line.wheel for line in lines):
                return bound[1]
    return None


def _in_step(candidate: InstalledFramework, context: DiscoveryContext) -> Iterator[Requirement]:
    for pattern, leader_name in candidate.profile.in_step.items():
        leader = context.inventory.named(leader_name)
        for package in (companion.package for companion in candidate.companions):
            if leader and re.fullmatch(pattern, package.name):
                same = f"=={leader.package.version.partition('+')[0]}"
                reason = f"it must have the version of {leader.package.name}"
                yield Requirement(
                    package.name, same, package, satisfies(package.version, same), "error", reason
                )


def _known_faults(candidate: InstalledFramework, context: DiscoveryContext) -> Iterator[Requirement]:
    for fault in candidate.profile.known_faults:
        installed = context.inventory.named(fault.package)
        if installed and satisfies(candidate.framework.version, fault.versions):
            package = installed.package
            met = satisfies(package.version, fault.needs)
            yield Requirement(package.name, fault.needs, package, met, fault.stakes, fault.reason)


def _declared(candidate: InstalledFramework, context: DiscoveryContext) -> Iterator[Requirement]:
    """The tight dependencies, and any other that is not met. CUDA's own wheels are judged as needs."""
    for asker in (candidate.installed[0], *candidate.companions):
        metadata = asker if asker.package.manager == "pip" else asker.twin
        for dependency in dependencies(metadata.requires if metadata else ()):
            stakes = candidate.profile.tight.get(dependency.name)
            if dependency.only_with or (
                not stakes and re.match(context.tables.infrastructure, dependency.name)
            ):
                continue
            specifier = ",".join(_SPECIFIERS.findall(dependency.text.partition(";")[0])).replace(" ", "")
            installed = context.inventory.named(dependency.name)
            met = installed is not None and satisfies(
                (installed.twin or installed).package.version, specifier
            )
            # conda's solver keeps its own packages consistent, under names and bounds of its own.
            if asker.package.manager == "conda" and (not installed or installed.package.manager == "conda"):
                continue
            if (stakes and met) or (not met and _applies(dependency, context.patient.environment)):
                package = installed.package if installed else None
                yield Requirement(
                    package.name if package else dependency.name, specifier, package, met, stakes
                )


def _applies(dependency: Dependency, environment: Environment) -> bool:
    marker = dependency.text.partition(";")[2]
    if not marker.strip():
        return True
    from packaging.markers import Marker

    patient = {
        "python_version": minor_series(environment.python_version) or "",
        "python_full_version": environment.python_version,
    }
    try:
        return Marker(marker.strip()).evaluate(patient)
    except ValueError:
        return False
