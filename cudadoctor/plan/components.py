"""The package that supplies a CUDA component to a framework, at a version that fits what is there."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.frameworks import Framework
from cudadoctor.model.facts.packages import canonical
from cudadoctor.model.facts.variables import VariableChange, path_entries
from cudadoctor.model.tables.cuda import Component, ComponentRelease, CudaTables
from cudadoctor.model.values import major_of, minor_series, satisfies
from cudadoctor.plan.changes import Advice, Change, Install
from cudadoctor.plan.cuda_major import cuda_major_for

METAPACKAGE = "cuda-toolkit"
_SERIES_SETTERS = ("nvrtc", "nvvm", "cudart")


def provide(component: Component, framework: Framework, facts: Facts, tables: CudaTables) -> Iterator[Change]:
    major, profile = cuda_major_for(framework, facts, tables), tables.profile(framework.name)
    need, line = framework.need(component.name), component.lines.get(major or 0)
    if (
        facts.environment.conda
        and component.conda
        and (framework.package.manager == "conda" or not component.lines)
    ):
        yield from _from_conda(component, major, facts)
    elif profile and profile.libraries_from and major:
        yield Install(profile.libraries_from.format(major=major, version=framework.version), "pip")
    elif major and line and line.wheel and need and (need.sees_wheels or need.path_variable):
        requirement = _pinned(line.wheel, framework) or _requirement(line, need.name, major, facts, tables)
        # The wheel may be there at a version with other file names, as cuDNN 9 is where 8 is needed.
        present = facts.package(line.wheel, "pip") if requirement.startswith(line.wheel) else None
        yield Install(requirement, "pip", moves=(present,) if present else ())
        if line.folder and need.path_variable and not need.sees_wheels:
            folder = os.path.join(facts.environment.site_packages[0], os.path.normpath(line.folder))
            # A Dockerfile's ENV may name the folder before the repair fills it.
            if folder not in path_entries(need.path_variable, facts.variables.get(need.path_variable)):
                yield VariableChange("prepend", need.path_variable, folder)


def upgrade(
    component: Component, specifier: str | None, framework: Framework, facts: Facts, tables: CudaTables
) -> Iterator[Change]:
    """A newer release within its major, unless another framework pins the installed one."""
    need = framework.need(component.name)
    owner = need and need.found and need.found.owner
    if not owner:
        yield from provide(component, framework, facts, tables)
        return
    pins = {other: pin for other in facts.frameworks if (pin := _pinned(owner.name, other)) and "==" in pin}
    holder = next(
        (f for f, pin in pins.items() if satisfies(owner.version, pin.removeprefix(owner.name))), None
    )
    if holder and holder is not framework:
        yield Advice(
            f"{holder.label} pins {owner.label}, and {framework.label} needs a newer one, so they "
            f"cannot share an environment. Give each its own, or upgrade {holder.name}."
        )
        return
    newer = f"{owner.name}{specifier or '>' + owner.version},<{(major_of(owner.version) or 0) + 1}"
    yield Install(newer if holder else next(iter(pins.values()), newer), owner.manager, moves=(owner,))


def _from_conda(component: Component, major: int | None, facts: Facts) -> Iterator[Change]:
    """Unpinned, conda moves the whole environment to the newest CUDA."""
    pin = facts.package("cuda-version", "conda")
    if major == 11 and component.lines and component.lines[11].extra:
        yield Install("cudatoolkit=11", "conda")
    elif component.conda:
        yield Install(component.conda, "conda")
        if component.lines and major:
            yield Install(
                f"cuda-version={pin.version if pin and major_of(pin.version) == major else major}", "conda"
            )


def _pinned(wheel: str, framework: Framework) -> str | None:
    """The framework's own requirement, where it states one."""
    for text in framework.package.requires:
        requirement = re.sub(r"[\s()]", "", text.partition(";")[0])
        if canonical(re.split(r"[^\w.-]", requirement)[0]) == wheel and len(requirement) > len(wheel):
            return wheel + requirement[len(wheel) :]
    return None


def _requirement(line: ComponentRelease, file_name: str, major: int, facts: Facts, tables: CudaTables) -> str:
    """The metapackage knows which versions of the components belong to one toolkit release."""
    installed = facts.package(METAPACKAGE, "pip")
    # It can be installed at one version only, and another framework may hold it at another major.
    if not line.extra or (installed and major_of(installed.version) != major):
        interface = re.search(r"(?:\.so\.|64_)([1-9]\d*)(?:\.dll)?$", file_name)
        return f"{line.wheel}=={interface[1]}.*" if interface and not line.extra else line.wheel or ""
    if installed:
        return f"{METAPACKAGE}[{line.extra}]=={installed.version}"
    siblings = (tables.components[name].lines[major].wheel for name in _SERIES_SETTERS)
    series = next(
        (minor_series(package.version) for name in siblings if (package := facts.package(name))), None
    )
    return f"{METAPACKAGE}[{line.extra}]=={series if series and major > 11 else major}.*"
