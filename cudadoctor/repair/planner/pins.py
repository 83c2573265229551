"""Keep the advice for a lock installable. No solver follows it up, so it names every pin that must move."""

from __future__ import annotations

from collections.abc import Iterator

from cudadoctor.distributions.requirements import declared_on, written_name
from cudadoctor.model.actions import Action, Install, Remove
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.packages import Package
from cudadoctor.model.tables.cuda import CudaTables
from cudadoctor.model.values import major_of, parse_version, satisfies


def pins_that_follow(
    package: Package,
    version: str,
    index: str | None,
    facts: Facts,
    tables: CudaTables,
    apart_from: Package | None = None,
) -> Iterator[Action]:
    """The changes to the lock's other pins, when the package moves to that version."""
    before = set(map(written_name, package.requires))
    bounds = _bounds(package.name, version, facts, tables)
    spec = tables.framework(package.name)
    for fault in spec.known_faults if spec else ():
        if satisfies(version, fault.versions) and not fault.source:
            bounds[fault.package] = ",".join(filter(None, [bounds.get(fault.package), fault.needs]))
    moves_along = {addon.package.name for addon in facts.frameworks if addon.extends == package.name}
    for other in facts.packages:
        if other.manager != "pip" or other == apart_from or other.name in moves_along:
            continue
        if tables.is_infrastructure(other.name):
            # The new build brings its own, through CUDA's metapackage too.
            is_part = tables.packages.metapackage in (*before, *bounds) and tables.wheel_major(other.name)
            if other.name in before or other.name in bounds or is_part:
                yield Remove(other)
        elif not satisfies(other.version, bounds.get(other.name, "")):
            yield Install(other.name + bounds[other.name], "pip", index, (other,))


def conda_cuda_at(major: int, facts: Facts, tables: CudaTables) -> Iterator[Action]:
    """The changes to the conda packages that hold the file to another CUDA major."""
    table = tables.packages
    for package in filter(None, (facts.package(name, "conda") for name in table.conda_releases)):
        if major_of(package.version) == major:
            continue
        if package.name in table.conda_toolkits.values() and major not in table.conda_toolkits:
            yield Remove(package)
        else:
            yield Install(f"{package.name}={major}", "conda", moves=(package,))


def release_beside(
    addon: Package, parent: Package, version: str, facts: Facts, tables: CudaTables
) -> str | None:
    """The add-on's release for that version of its framework, or the one that another add-on then pins."""
    for other in facts.frameworks:
        if addon.name in map(written_name, tables.pins.get(other.package.name, ())):
            others = _newest_for(other.package, parent, version, facts, tables)
            pin = _bounds(other.package.name, others, facts, tables).get(addon.name, "") if others else ""
            if pin.startswith("=="):
                return pin.removeprefix("==")
    return _newest_for(addon, parent, version, facts, tables)


def _newest_for(
    addon: Package, parent: Package, version: str, facts: Facts, tables: CudaTables
) -> str | None:
    """The locked release if it will do, else the newest. One that pins the version was built against it."""
    fitting = []
    for text, releases in tables.pins.get(addon.name, {}).items():
        for pin in declared_on([text], [parent.name], facts.environment):
            if satisfies(version, pin.specifier):
                is_exact, locked = pin.specifier.startswith("=="), addon.version.partition("+")[0]
                fitting += [(is_exact, own == locked, parse_version(own), own) for own in releases]
    return max(fitting)[-1] if fitting else None


def _bounds(name: str, version: str, facts: Facts, tables: CudaTables) -> dict[str, str]:
    texts = tables.pins_of(name, version)
    pins = declared_on(texts, list(map(written_name, texts)), facts.environment)
    return {pin.name: pin.specifier for pin in pins}
