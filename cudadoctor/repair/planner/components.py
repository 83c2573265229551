"""CUDA's own packages: which one supplies a component, at what version, and which are left over."""

from __future__ import annotations

import re
from collections.abc import Iterator

from cudadoctor.distributions.requirements import declared_on, written_name
from cudadoctor.model.actions import Action, Install, SeparateEnvironments, SetVariable
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.environment import VariableChange, path_entries
from cudadoctor.model.facts.frameworks import Framework
from cudadoctor.model.facts.packages import CONDA_CUDA_PIN, Package, canonical
from cudadoctor.model.paths import path_under
from cudadoctor.model.tables.cuda import Component, ComponentRelease, CudaTables
from cudadoctor.model.values import major_of, minor_series, satisfies
from cudadoctor.repair.planner.cuda_major import cuda_major_for


def provide(component: Component, framework: Framework, facts: Facts, tables: CudaTables) -> Iterator[Action]:
    major, spec = cuda_major_for(framework, facts, tables), tables.framework(framework.name)
    belongs_to_conda = framework.package.manager == "conda" or not component.releases
    if facts.environment.conda and component.conda and belongs_to_conda:
        yield from _from_conda(component, component.conda, major, facts, tables)
    elif spec and spec.libraries_from and major:
        yield Install(spec.libraries_from.format(major=major, version=framework.version), "pip")
    elif major in component.releases:
        yield from _from_wheel(component, major, framework, facts, tables)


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
    if holders and holders[0] is not framework:
        yield SeparateEnvironments(holders[0].package, owner, framework.package)
        return
    # A pin that the installed version breaks is the version to go back to.
    bounds = pins[0][1] if pins and not holders else newer
    yield Install(owner.name + bounds, owner.manager, moves=(owner,))


def _from_conda(
    component: Component, package: str, major: int | None, facts: Facts, tables: CudaTables
) -> Iterator[Action]:
    if (
        major in tables.packages.conda_toolkits
        and major in component.releases
        and component.releases[major].extra
    ):
        yield Install(f"{tables.packages.conda_toolkits[major]}={major}", "conda")
        return
    yield Install(package, "conda")
    if component.releases and major:
        # Unpinned, conda moves the whole environment to the newest CUDA.
        pin = facts.package(CONDA_CUDA_PIN, "conda")
        version = pin.version if pin and major_of(pin.version) == major else major
        yield Install(f"{CONDA_CUDA_PIN}={version}", "conda")


def _from_wheel(
    component: Component, major: int, framework: Framework, facts: Facts, tables: CudaTables
) -> Iterator[Action]:
    need, wanted = framework.need(component.name), component.releases[major]
    if not (wanted.wheel and need and (need.sees_wheels or need.path_variable)):
        return
    declared = _declared_bounds(wanted.wheel, framework, facts)
    requirement = (
        wanted.wheel + declared if declared else wheel_requirement(wanted, need.name, major, facts, tables)
    )
    # The wheel may be there at a version with other file names, as cuDNN 9 is where 8 is needed.
    present = facts.package(wanted.wheel, "pip") if written_name(requirement) == wanted.wheel else None
    moves, crowded = (present,) if present else (), shares_a_folder(component, major, facts)
    yield Install(requirement, "pip", moves=moves, shares_a_folder=crowded)

    if wanted.folder and need.path_variable and not need.sees_wheels:
        environment, variable = facts.environment, need.path_variable
        folder = path_under(environment.site_packages[0], wanted.folder)
        # A Dockerfile's ENV may name the folder before the repair fills it.
        if folder not in path_entries(variable, facts.variables.get(variable), environment.platform):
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
