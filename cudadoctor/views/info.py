"""The answer of `info`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.driver import Gpu
from cudadoctor.model.facts.frameworks import Framework
from cudadoctor.model.facts.libraries import LocatedFile
from cudadoctor.model.survey import (
    ComponentCopies,
    ComponentInfo,
    FrameworkInfo,
    InfoResult,
    Snapshot,
    Survey,
    Winner,
)
from cudadoctor.model.tables.cuda import CudaTables
from cudadoctor.model.tables.survey import SurveyTables


def info_result(snapshot: Snapshot, tables: CudaTables, survey_tables: SurveyTables) -> InfoResult:
    facts, survey, driver = snapshot.facts, snapshot.survey, snapshot.facts.driver
    order = {name: number for number, name in enumerate(survey_tables.components)}
    components = sorted(survey.components, key=lambda component: order.get(component.name, len(order)))
    libraries = tuple(_component_info(component, facts) for component in components)
    nvcc_copies = _in_use(libraries, "nvcc")
    libc = facts.host.libc and f"glibc {facts.host.libc}"
    return InfoResult(
        environment=facts.environment.prefix,
        os=", ".join(filter(None, (survey.distribution, facts.host.description or facts.host.system, libc))),
        python=facts.environment.python_version,
        python_packages={title: _version_of(name, facts) for name, title in survey_tables.packages.items()},
        platform=_platform(facts, survey),
        driver_version=driver.version,
        driver_cuda=driver.cuda,
        driver_path=driver.library.copy.path if driver.library else None,
        driver_error=_driver_error(facts, tables),
        gpus=_gpus(facts),
        cuda_root=_cuda_root(_in_use(libraries, "nvrtc") + _in_use(libraries, "nvvm"), facts),
        nvcc=facts.variables.get("NVCC") or (nvcc_copies[0].path if nvcc_copies else None),
        include_folders=tuple(copy.folder for copy in _in_use(libraries, "headers")),
        toolkits=facts.toolkits,
        rocm_root=facts.host.rocm.root,
        rocm_version=facts.host.rocm.version,
        hipcc=facts.host.rocm.hipcc,
        rocm_libraries=survey.hip_libraries,
        frameworks=tuple(_framework_info(framework) for framework in facts.frameworks),
        libraries=libraries,
        nvrtc=survey.nvrtcs,
        cupy=survey.cupy,
        packages=tuple(package for package in facts.packages if tables.is_infrastructure(package.name)),
        variables=dict(sorted(facts.variables.items())),
        incomplete=tuple(gap.message for gap in facts.gaps),
    )


def _component_info(component: ComponentCopies, facts: Facts) -> ComponentInfo:
    errors = dict(component.errors)
    missed_by: list[str] = []
    for lookup in component.main_lookups(facts):
        need = lookup.need
        if need.found and need.load_error:
            errors[component.identity(need.found.path)] = need.load_error
        if lookup.needed and not need.found and not need.doubt and lookup.who not in missed_by:
            missed_by.append(lookup.who)

    users_of = component.in_use(facts)
    winners, losers = [], []
    for copy in component.copies:
        if not component.is_main_file(copy.path):
            continue
        if copy.path in users_of:
            users = tuple(dict.fromkeys(users_of[copy.path]))
            winners.append(Winner(copy, users, component.reported.get(copy.path), errors.get(copy.path)))
        else:
            losers.append(copy)
    return ComponentInfo(component.name, component.title, tuple(winners), tuple(losers), tuple(missed_by))


def _in_use(components: Sequence[ComponentInfo], name: str) -> list[LocatedFile]:
    for component in components:
        if component.name == name:
            return [winner.copy for winner in component.winners]
    return []


def _framework_info(framework: Framework) -> FrameworkInfo:
    built_for = framework.cuda or framework.rocm
    return FrameworkInfo(framework.name, framework.package, framework.backend, built_for)


def _gpus(facts: Facts) -> tuple[Gpu, ...]:
    driver = facts.driver
    from_nvml = driver.nvml.gpus if driver.nvml else ()
    return (driver.gpus or from_nvml) + facts.host.rocm.gpus


def _version_of(name: str, facts: Facts) -> str | None:
    package = facts.package(name)
    return package.version if package else None


def _platform(facts: Facts, survey: Survey) -> Literal["CUDA", "ROCm"] | None:
    """Return what the frameworks are built for; without any, what is installed."""
    backends = {framework.backend for framework in facts.frameworks if framework.role != "incidental"}
    if "rocm" in backends or (facts.host.amd_only and facts.host.rocm.root and "cuda" not in backends):
        return "ROCm"
    if "cuda" in backends or facts.driver.library or facts.toolkits:
        return "CUDA"
    if facts.host.rocm.root or survey.hip_libraries:
        return "ROCm"
    return "CUDA" if any(component.copies for component in survey.components) else None


def _cuda_root(compilers: Sequence[LocatedFile], facts: Facts) -> str | None:
    """Return the toolkit of the compiler in use. CUDA 12's wheels make none: each has its own folder."""
    if not compilers:
        return facts.toolkits[0].root if facts.toolkits else None
    wheel_roots = {toolkit.root for toolkit in facts.toolkits if toolkit.origin == "wheels"}
    for copy in compilers:
        if copy.root and (not copy.owner or copy.owner.manager == "conda" or copy.root in wheel_roots):
            return copy.root
    return None


def _driver_error(facts: Facts, tables: CudaTables) -> str | None:
    driver = facts.driver
    if facts.build or facts.host.amd_only:
        return None
    if not driver.library:
        return driver.doubt or f"{tables.host.driver.library} is not found"
    return driver.failure or (driver.refusal and f"cuInit gave {driver.refusal}")
