"""NVIDIA's wheels that an upgrade has left behind."""

from __future__ import annotations

from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.packages import Package
from cudadoctor.model.tables.cuda import CudaTables
from cudadoctor.model.values import major_of


def leftover_wheels(facts: Facts, tables: CudaTables) -> set[str]:
    """They are for a CUDA major that no package here is built for, and only their like requires them."""
    majors = {None, *(major_of(framework.cuda) for framework in facts.frameworks)}
    loaded = set()  # by a package that takes any major
    for framework in (one for one in facts.frameworks if not one.cuda):
        loaded |= {need.found.owner for need in framework.needs if need.found}
    wheels = [one for one in facts.packages if one.manager == "pip" and one not in loaded]
    wheels = [wheel for wheel in wheels if tables.wheel_major(wheel.name) not in majors]
    while True:
        names = {wheel.name for wheel in wheels}
        wheels = [wheel for wheel in wheels if names.issuperset(wheel.required_by)]
        if len(wheels) == len(names):
            return names


def with_leftover_dependents(package: Package, facts: Facts, tables: CudaTables) -> list[Package]:
    """A leftover that stayed would lack its requirement."""
    leftovers, packages = leftover_wheels(facts, tables), [package]
    for one in packages:
        dependents = (facts.package(name, "pip") for name in one.required_by if name in leftovers)
        packages += [dependent for dependent in dependents if dependent and dependent not in packages]
    return packages
