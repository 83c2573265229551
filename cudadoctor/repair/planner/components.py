"""CUDA's own packages: which one supplies a component, at what version, and which are left over."""

from __future__ import annotations

import re
from collections.abc import Iterator

from msgspec.structs import replace

from cudadoctor.distributions.requirements import Dependency, declared_on, written_name
from cudadoctor.model.actions import Action, Install, OldToolkit, Search, SeparateEnvironments, SetVariable
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.environment import VariableChange, path_entries
from cudadoctor.model.facts.frameworks import Framework
from cudadoctor.model.facts.libraries import NeededFile
from cudadoctor.model.facts.packages import CONDA_CUDA_PIN, Package, canonical
from cudadoctor.model.paths import path_under
from cudadoctor.model.tables.cuda import Component, ComponentRelease, CudaTables
from cudadoctor.model.values import major_of, minor_series, release, satisfies
from cudadoctor.repair.planner.cuda_major import cuda_major_for
from cudadoctor.repair.planner.searches import other_release
from cudadoctor.repair.planner.startup import can_load_by_path, load_by_path


def provide(component: Component, framework: Framework, facts: Facts, tables: CudaTables) -> Iterator[Action]:
    major, need = cuda_major_for(framework, facts, tables), framework.need(component.name)
    if need and need.cuda_major and framework.inferred:
        major = need.cuda_major  # its binaries can be for several majors
    in_no_wheel = _in_no_wheel(framework, tables)
    only_conda_has_it = not component.releases or in_no_wheel or _is_unversioned(need)
    belongs_to_conda = framework.package.manager == "conda" or only_conda_has_it
    if facts.environment.conda and component.conda and belongs_to_conda:
        yield from _from_conda(component, component.conda, major, framework, facts, tables)
    elif in_no_wheel and component.releases:
        # The other wheels would be gigabytes that mend nothing.
        yield OldToolkit(framework.name, framework.cuda, in_no_wheel[0].name)
    elif major and (extra := _own_extra(component, major, framework, facts, tables)):
        yield Install(extra, "pip")
    elif major in component.releases:
        yield from _from_wheel(component, major, framework, facts, tables)


def _in_no_wheel(framework: Framework, tables: CudaTables) -> list[NeededFile]:
    """The toolkit's libraries that it cannot do without, and whose names are older than NVIDIA's wheels."""
    lacking = []
    for need in framework.needs:
        component = tables.components.get(need.component or "")
        if need.found or need.severity != "error" or not component or component.compiles:
            continue
        rows, own = component.releases.values(), _interface(need.name)
        oldest = min((_interface(row.file) for row in rows if row.extra), default=())
        if own and own < oldest:
            lacking.append(need)
    return lacking


def _is_unversioned(need: NeededFile | None) -> bool:
    return bool(need and need.name.endswith(".so") and not need.compiles)


def _interface(file_name: str) -> tuple[int, ...]:
    """The version in a library's name."""
    return release(file_name.partition(".so.")[2])


def _own_extra(
    component: Component, major: int, framework: Framework, facts: Facts, tables: CudaTables
) -> str | None:
    """The requirement by which the framework brings its libraries, where the installed release has it."""
    spec, wheel = tables.framework(framework.name), component.releases.get(major)
    if not (spec and spec.libraries_from):
        return None
    need = framework.need(component.name)
    if need and wheel and not wheel.extra and not need.found and facts.package(wheel.wheel, "pip"):
        return None  # the installer may call the release that lacks the file good enough
    wanted = Dependency(spec.libraries_from.format(major=major, version=framework.version))
    supplier = tables.framework(wanted.name) or spec
    rows = [row for row in supplier.builds if _asks_for(row.install[0].format(version="0"), wanted)]
    if supplier is not spec:
        # An installer takes a release without the extra as readily as one with it.
        return wanted.text + rows[0].available if rows else None
    if wanted.name != framework.package.name:
        return None
    if rows:
        return wanted.text if any(satisfies(framework.version, row.available) for row in rows) else None
    declared = {extra for text in framework.package.requires for extra in Dependency(text).only_with}
    return wanted.text if declared.issuperset(wanted.extras) else None


def _asks_for(requirement: str, wanted: Dependency) -> bool:
    return (Dependency(requirement).name, Dependency(requirement).extras) == (wanted.name, wanted.extras)


def upgrade(
    component: Component, specifier: str | None, framework: Framework, facts: Facts, tables: CudaTables
) -> Iterator[Action]:
    """A newer release within its major, unless another framework pins the installed one."""
    need = framework.need(component.name)
    owner = need.found.owner if need and need.found else None
    if owner is None:
        yield from provide(component, framework, facts, tables)
        return
    newer = f"{specifier or '>' + owner.version},<{(major_of(owner.version) or 0) + 1}"
    pins = [(other, _declared_bounds(owner.name, other, facts)) for other in facts.frameworks]
    pins = [(other, bounds) for other, bounds in pins if "==" in bounds]
    holders = [other for other, bounds in pins if satisfies(owner.version, bounds)]
    if holders and holders[0].name == framework.extends:
        # An add-on that is old enough for the pinned library would no longer fit its own parts.
        holder = holders[0].package
        search = Search(holder.name, holder.manager, holder.version, f">{holder.version.partition('+')[0]}")
        search = replace(search, beside=framework.package.name, beside_version=framework.version)
        yield other_release(holder, replace(search, serves_beside=True), facts)
        return
    if holders and holders[0] is not framework:
        yield SeparateEnvironments(holders[0].package, owner, framework.package)
        return
    # A pin that the installed version breaks is the version to go back to.
    bounds = pins[0][1] if pins and not holders else newer
    yield Install(owner.name + bounds, owner.manager, moves=(owner,))


def _from_conda(
    component: Component,
    package: str,
    major: int | None,
    framework: Framework,
    facts: Facts,
    tables: CudaTables,
) -> Iterator[Action]:
    toolkits = tables.packages.conda_toolkits
    in_toolkit = any(row.extra for row in component.releases.values())
    # A later release of the same major can have other file names.
    series = minor_series(framework.cuda) if _in_no_wheel(framework, tables) else None
    if in_toolkit and major and (series or (major in toolkits and major in component.releases)):
        yield Install(f"{toolkits[min(toolkits)]}={series or major}", "conda")
        return
    need = framework.need(component.name)
    if in_toolkit and _is_unversioned(need):
        package += "-dev"
    own = _interface(need.name)[:1] if need and not in_toolkit else ()
    is_usual = any(_interface(row.file)[:1] == own for row in component.releases.values())
    yield Install(f"{package}={own[0]}" if own and not is_usual else package, "conda")
    if component.releases and major and not series:
        # Unpinned, conda moves the whole environment to the newest CUDA.
        pin = facts.package(CONDA_CUDA_PIN, "conda")
        version = pin.version if pin and major_of(pin.version) == major else major
        yield Install(f"{CONDA_CUDA_PIN}={version}", "conda")


def _from_wheel(
    component: Component, major: int, framework: Framework, facts: Facts, tables: CudaTables
) -> Iterator[Action]:
    need, wanted = framework.need(component.name), component.releases[major]
    if not (
        wanted.wheel and need and (need.sees_wheels or need.path_variable or can_load_by_path(need, facts))
    ):
        return
    declared = _declared_bounds(wanted.wheel, framework, facts)
    requirement = wheel_requirement(wanted, need.name, major, facts, tables)
    if declared:
        # Bounds with no upper end also let in the releases that have other file names.
        is_open = not wanted.extra and not re.search("[<~]|==", declared)
        series = Dependency(requirement).specifier if is_open else ""
        requirement = wanted.wheel + ",".join(filter(None, (declared, series)))
    # The wheel may be there at a version with other file names, as cuDNN 9 is where 8 is needed.
    present = facts.package(wanted.wheel, "pip") if written_name(requirement) == wanted.wheel else None
    moves, crowded = (present,) if present else (), shares_a_folder(component, major, facts)
    yield Install(requirement, "pip", moves=moves, shares_a_folder=crowded)

    if wanted.folder and not need.sees_wheels:
        environment, variable = facts.environment, need.path_variable
        folder = path_under(environment.site_packages[0], wanted.folder)
        if not variable:
            yield from load_by_path(need, folder, framework, facts, tables)
        # A Dockerfile's ENV may name the folder before the repair fills it.
        elif folder not in path_entries(variable, facts.variables.get(variable), environment.platform):
            yield SetVariable(VariableChange("prepend", variable, folder))


def shares_a_folder(component: Component, major: int, facts: Facts) -> bool:
    """Whether its wheel for this major would land in the folder of one that is installed for another."""
    own = component.releases.get(major)
    return own is not None and any(
        other.wheel != own.wheel and other.folder == own.folder and facts.package(other.wheel, "pip")
        for other in component.releases.values()
    )


def _declared_bounds(package: str, framework: Framework, facts: Facts) -> str:
    """What the framework itself asks of the package on this platform. Empty where it states no bounds."""
    for dependency in declared_on(framework.package.requires, [canonical(package)], facts.environment):
        if dependency.specifier:
            return dependency.specifier
    return ""


def wheel_requirement(
    wanted: ComponentRelease, file_name: str, major: int, facts: Facts, tables: CudaTables
) -> str:
    """A component's requirement: at best on the metapackage, which knows each toolkit release's parts."""
    if not wanted.extra:
        interface = re.search(r"(?:\.so\.|64_)([1-9]\d*)(?:\.dll)?$", file_name)
        return f"{wanted.wheel}=={interface[1]}.*" if interface else wanted.wheel or ""
    metapackage = tables.packages.metapackage
    installed = facts.package(metapackage, "pip")
    if installed is None:
        return f"{metapackage}[{wanted.extra}]=={installed_series(major, facts, tables) or major}.*"
    if major_of(installed.version) == major:
        return f"{metapackage}[{wanted.extra}]=={installed.version}"
    # It can be installed at one version only, and another framework may hold it at that other major.
    return wanted.wheel or ""


def installed_series(major: int, facts: Facts, tables: CudaTables) -> str | None:
    if major < tables.packages.release_known_from:
        return None
    for name in tables.packages.release_from:
        if package := facts.package(tables.components[name].releases[major].wheel):
            return minor_series(package.version)
    return None


def leftover_wheels(facts: Facts, tables: CudaTables) -> set[str]:
    """NVIDIA's wheels for a CUDA major that nothing here is built for, which only their like requires."""
    majors = {None, *(major_of(framework.cuda) for framework in facts.frameworks)}
    loaded = set()  # by a package that takes any major
    for framework in facts.frameworks:
        if not framework.cuda:
            loaded |= {need.found.owner for need in framework.needs if need.found}
    wheels = [package for package in facts.packages if package.manager == "pip" and package not in loaded]
    wheels = [wheel for wheel in wheels if tables.wheel_major(wheel.name) not in majors]
    while True:
        names = {wheel.name for wheel in wheels}
        wheels = [wheel for wheel in wheels if names.issuperset(wheel.required_by)]
        if len(wheels) == len(names):
            return names


def with_leftover_dependents(package: Package, facts: Facts, tables: CudaTables) -> list[Package]:
    """The package and the leftovers that require it, which would otherwise lack their requirement."""
    leftovers, packages = leftover_wheels(facts, tables), [package]
    for leaving in packages:
        dependents = (facts.package(name, "pip") for name in leaving.required_by if name in leftovers)
        packages += [dependent for dependent in dependents if dependent and dependent not in packages]
    return packages
