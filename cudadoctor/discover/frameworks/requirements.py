"""What a framework asks of other Python packages, against what is installed."""

from __future__ import annotations

import re
from collections.abc import Iterator

from cudadoctor.discover.context import DiscoveryContext
from cudadoctor.discover.frameworks.known import InstalledFramework
from cudadoctor.distributions.metadata import Distribution
from cudadoctor.distributions.requirements import declared_on, known_bounds
from cudadoctor.model.facts.libraries import NeededFile
from cudadoctor.model.facts.packages import Package, Requirement
from cudadoctor.model.paths import stem_of
from cudadoctor.model.tables.frameworks import FrameworkSpec
from cudadoctor.model.values import satisfies


def find_requirements(installed: InstalledFramework, context: DiscoveryContext) -> tuple[Requirement, ...]:
    def named(name: str) -> Package | None:
        distribution = context.packages.named(name)
        return distribution.package if distribution else None

    companions = [companion.package for companion in installed.companions]
    requirements = list(known_bounds(installed.spec, installed.framework.version, companions, named))
    for asker in installed.own_packages:
        requirements += _declared(asker, installed.spec, context)
    return tuple(requirements)


def minimum_of(need: NeededFile, installed: InstalledFramework, context: DiscoveryContext) -> str | None:
    """The oldest release of a library that will do. A library in parts is judged by its main file."""
    if need.component is None or need.component not in installed.spec.minimums:
        return None
    releases = context.tables.components[need.component].releases.values()
    if not any(stem_of(release.file) == stem_of(need.name) for release in releases):
        return None
    minimum = installed.spec.minimums[need.component]
    if minimum != "declared":
        return minimum

    wheels = [release.wheel for release in releases]
    for asker in installed.own_packages:
        for dependency in declared_on(asker.requires, wheels, context.patient.environment):
            for operator, version in dependency.bounds:
                series = re.match(r"\d+\.\d+", version)
                if series and operator in (">=", "==", "===", "~="):
                    return series[0]
    return None


def _declared(asker: Distribution, spec: FrameworkSpec, context: DiscoveryContext) -> Iterator[Requirement]:
    """The tight dependencies, and any other that is not met. CUDA's own wheels are judged as needs."""
    metadata = asker if asker.manager == "pip" else asker.twin
    if metadata is None:
        return
    for dependency in metadata.dependencies:
        severity = spec.tight.get(dependency.name)
        if not severity and context.tables.is_infrastructure(dependency.name):
            continue
        other = context.packages.named(dependency.name)
        # conda's solver keeps its own packages consistent, under names and bounds of its own.
        if asker.manager == "conda" and (other is None or other.manager == "conda"):
            continue
        if not dependency.applies(context.patient.environment):
            continue
        if other is None:
            yield Requirement(dependency.name, dependency.specifier, None, False, severity)
            continue
        met = satisfies((other.twin or other).package.version, dependency.specifier)
        # A vendor's own build has a version that no pin foresees.
        if not severity and not met and not (other.package.irreplaceable or other.package.off_index):
            severity = "warning" if re.fullmatch(context.tables.gpu_packages.pins, other.name) else None
        if severity or not met:
            yield Requirement(other.name, dependency.specifier, other.package, met, severity)
