"""Which CUDA majors suit the driver, the GPUs and the rest of the environment."""

from __future__ import annotations

import re

from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.frameworks import Framework
from cudadoctor.model.facts.packages import Package
from cudadoctor.model.tables.cuda import CudaTables
from cudadoctor.model.values import major_of


def suits_machine(major: int, facts: Facts, tables: CudaTables) -> bool:
    driver = facts.driver
    if facts.amd_only or major > (major_of(driver.cuda) or major):
        return False
    if driver.cuda_below:
        return False  # the driver is older than every release that we know
    for gpu in driver.gpus:
        known = tables.architecture(gpu.capability)
        if known and not known.is_in_major(major):
            return False
    return True


def neighbours_majors(framework: Framework, facts: Facts) -> set[int]:
    """The CUDA majors that the other frameworks are built for, add-ons apart."""
    majors = set()
    for other in facts.frameworks:
        is_neighbour = other is not framework and not other.extends and other.role != "incidental"
        major = major_of(other.cuda)
        if is_neighbour and other.backend == "cuda" and major:
            majors.add(major)
    return majors


def cuda_major_for(framework: Framework, facts: Facts, tables: CudaTables) -> int | None:
    """The framework's CUDA major, or for a package that takes any, the one that disturbs least."""
    if own := major_of(framework.cuda):
        return own
    telling = list(tables.packages.conda_pins)
    if facts.driver.cuda:
        telling.append(tables.packages.bindings)
    preferences = [
        *sorted(neighbours_majors(framework, facts), reverse=True),
        *(tables.wheel_major(package.name) for package in facts.packages),
        *(major_of(package.version) for package in map(facts.package, telling) if package),
        tables.packages.preferred_major,
        *tables.majors[::-1],
    ]
    return next((major for major in preferences if major and suits_machine(major, facts, tables)), None)


def namesake(package: Package, major: int, tables: CudaTables) -> str | None:
    """The package's name with another CUDA major in it."""
    match = re.search(tables.build_names.packages["cuda"], package.name)
    return match and package.name[: match.start(1)] + str(major) + package.name[match.end(1) :]
