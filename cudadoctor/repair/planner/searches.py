"""Actions whose right release only the index can tell, and the searches that a faulty candidate calls for."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from cudadoctor.distributions.installers import source_build_command
from cudadoctor.distributions.requirements import Dependency, declared_on
from cudadoctor.model.actions import Action, Install, Rebuild, Remove, Search
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.frameworks import Framework
from cudadoctor.model.facts.packages import FROM_A_FILE, FROM_AN_INDEXES_SOURCE, Package
from cudadoctor.model.facts.roles import base_packages
from cudadoctor.model.findings import Finding
from cudadoctor.model.tables.cuda import CudaTables
from cudadoctor.model.values import minor_series, own_series, satisfies
from cudadoctor.repair.planner.cuda_major import namesake


def search_beside(package: Package, beside: Package | None, facts: Facts) -> Search:
    """The search for a release of the package that works with the other one."""
    search = Search(package.name, package.manager, package.version)
    if beside is None:
        return search
    bounds = _bounds(package, beside, facts)
    pin = "" if satisfies(beside.version, bounds) else bounds
    return replace(search, beside=beside.name, beside_version=beside.version, pin=pin)


def other_release(package: Package, search: Search, facts: Facts, index: str | None = None) -> Action:
    """The install of what the search finds, or advice where the package could not be had again."""
    if not package.irreplaceable:
        return Install(search, package.manager, index, (package,))
    # The index may give a private package's name to another, so only a known one is fetched from there.
    is_known = any(framework.package == package and framework.known for framework in facts.frameworks)
    has_source = package.irreplaceable == FROM_AN_INDEXES_SOURCE or (
        package.irreplaceable == FROM_A_FILE and is_known
    )
    command = source_build_command(package, facts.environment) if has_source else None
    return Rebuild(package, search.beside, search.beside_version, command=command)


def paired_series(addon: Framework, parent_version: str, tables: CudaTables) -> str | None:
    """The add-on's releases for that version of its framework, as its file in rules/frameworks gives them."""
    spec = tables.framework(addon.name)
    return spec.pairs.get(minor_series(parent_version) or "") if spec else None


def within_bounds(package: Package, bounds: str, beside: Framework | None, facts: Facts) -> Install:
    """The install of a release within the bounds. The newest may not work either, so it is a search."""
    search = Search(package.name, package.manager, package.version, bounds, (bounds,))
    if beside and beside.package != package:
        search = replace(search, beside=beside.package.name, beside_version=beside.version)
    return Install(search, package.manager, moves=(package, *_parts_that_follow(package, beside, facts)))


def reconcile(package: Package, other: Package, likely: str | None, facts: Facts) -> Action:
    """The move of one of two packages that disagree: never the framework, else the one called upon.

    `likely` are bounds on the other package to try first.
    """
    bases = base_packages(facts)
    if other.name in bases and package.name not in bases:
        return other_release(package, search_beside(package, other, facts), facts)
    search = replace(search_beside(other, package, facts), guesses=(likely,) if likely else ())
    return other_release(other, replace(search, serves_beside=True), facts)


def without_conflict(actions: Sequence[Action], framework: Framework, facts: Facts) -> list[Action]:
    """The actions, or the framework's own move where another package holds the library that it asks for."""
    for install in actions:
        if not (isinstance(install, Install) and isinstance(install.wanted, str)):
            continue
        wanted = Dependency(install.wanted).specifier
        for library in (library for library in install.moves if not satisfies(library.version, wanted)):
            for other in facts.frameworks:
                bounds = _bounds(other.package, library, facts) if other is not framework else ""
                if "==" in bounds and satisfies(library.version, bounds):
                    search = search_beside(framework.package, other.package, facts)
                    return [other_release(framework.package, search, facts)]
    return list(actions)


def other_major(framework: Framework, major: int, facts: Facts, tables: CudaTables) -> Iterator[Action]:
    """For a package with no table of builds: its namesake for that CUDA major, or else another release."""
    package = framework.package
    other = namesake(package, major, tables)
    if other and other != package.name and package.manager == "pip":
        bounds = f"<={package.version}"
        yield Remove(package)
        yield Install(Search(other, bounds=bounds, guesses=(bounds,)), "pip")
        return
    action = other_release(package, search_beside(package, None, facts), facts)
    if isinstance(action, Install) and package.manager == "pip":
        action = replace(action, constraints=without_later_majors(major, tables))
    yield action


def searches_against(finding: Finding, facts: Facts, tables: CudaTables) -> Iterator[Search]:
    """The searches that could clear a finding of a candidate, the likeliest first."""
    for goal in finding.goals:
        package, framework = facts.package(goal.package, goal.manager), facts.framework(goal.of)
        if goal.goal == "constrain" and package and goal.specifier:
            yield from filter(None, [within_bounds(package, goal.specifier, framework, facts).search])
        elif goal.goal == "reconcile" and package and (other := facts.package(goal.value)):
            pairs = [(other, package), (package, other)]
            for moving, staying in sorted(pairs, key=lambda pair: pair[0].name in base_packages(facts)):
                yield replace(search_beside(moving, staying, facts), serves_beside=moving is other)
        elif goal.goal == "use_build" and framework:
            yield from _searches_for_a_build(framework, finding, facts, tables)
    # Whatever else is wrong with a release, another may do better.
    if not facts.lock and (subject := facts.framework(finding.subject)):
        parent = facts.framework(subject.extends)
        for part in filter(
            None, map(facts.package, dict.fromkeys([subject.package.name, *subject.variants]))
        ):
            yield search_beside(part, parent.package if parent else None, facts)


def _searches_for_a_build(
    framework: Framework, finding: Finding, facts: Facts, tables: CudaTables
) -> Iterator[Search]:
    parent = facts.framework(framework.extends)
    if parent and finding.family == "package-mismatch":
        series = paired_series(framework, parent.version, tables)
        search = search_beside(framework.package, parent.package, facts)
        yield replace(search, guesses=(f"=={series}",) if series else ())
    else:
        if framework.backend == "cpu":
            yield from _gpu_builds(framework, facts, tables)
        yield earlier_release(framework, facts, tables)
    if parent:
        yield earlier_release(parent, facts, tables)


def earlier_release(framework: Framework, facts: Facts, tables: CudaTables) -> Search:
    """The search for an earlier series. Where a name holds the CUDA major none will do, as `<0` says."""
    for package in filter(None, map(facts.package, framework.variants)):
        if namesake(package, 0, tables):
            return _narrowing(package, "<0")
    return _narrowing(framework.package, f"<{own_series(framework.version)}")


def _gpu_builds(framework: Framework, facts: Facts, tables: CudaTables) -> Iterator[Search]:
    """The searches for another build of the same release."""
    if "+" in framework.version:
        yield _narrowing(framework.package, f"!={framework.version}")
    spec = tables.framework(framework.name)
    for row in spec.builds if spec else ():
        name, *version_and_build = row.install[0].split("=")
        package = facts.package(name, "conda")
        if row.manager == "conda" and package and len(version_and_build) == 2:
            yield _narrowing(package, "=*=*cuda*")


def conda_cuda_build(framework: Framework, facts: Facts) -> Install:
    """The search for a build that is named for a GPU, of the package or else of the one with its library."""
    parts = [*filter(None, (facts.package(name, "conda") for name in framework.variants)), framework.package]
    package = next((part for part in parts if part.name.startswith("lib")), framework.package)
    search = replace(_narrowing(package, ""), guesses=("=*=*cuda*", "=*=*gpu*"))
    return Install(search, "conda", moves=tuple(dict.fromkeys(parts)))


def _narrowing(package: Package, bound: str) -> Search:
    return Search(package.name, package.manager, package.version, guesses=(bound,), only_guesses=True)


def _parts_that_follow(package: Package, framework: Framework | None, facts: Facts) -> list[Package]:
    """The parts of a framework that it requires and is released with, as JAX's plug-in is with its PJRT."""
    if framework is None or package.name not in framework.variants:
        return []
    names = [name for name in framework.variants if name != framework.package.name]
    parts = filter(None, (facts.package(name, package.manager) for name in names))
    return [part for part in parts if package.name in part.required_by and part.version == package.version]


def _bounds(package: Package, on: Package, facts: Facts) -> str:
    declared = declared_on(package.requires, [on.name], facts.environment)
    return next((bound.specifier for bound in declared if bound.specifier and not bound.only_with), "")


def without_later_majors(major: int, tables: CudaTables) -> tuple[str, ...]:
    """Constraints that keep later CUDA wheels out. Nothing meets `<0`, so what needs one is passed over."""
    constraints = [f"{tables.packages.metapackage}<{major + 1}"]
    for component in tables.components.values():
        own = component.releases.get(major)
        for other, release in component.releases.items():
            if other > major and release.wheel and release.wheel != (own and own.wheel):
                constraints.append(f"{release.wheel}<0")
    return tuple(dict.fromkeys(constraints))
