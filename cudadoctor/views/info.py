"""The answer of `info`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal

from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.libraries import LocatedFile
from cudadoctor.model.paths import stem_of
from cudadoctor.model.snapshot import Snapshot
from cudadoctor.model.survey.answers import ComponentInfo, FrameworkInfo, InfoResult, Winner
from cudadoctor.model.survey.records import ComponentCopies, Survey
from cudadoctor.model.tables.cuda import CudaTables
from cudadoctor.model.tables.survey import SurveyTables


def info_result(snapshot: Snapshot, tables: CudaTables, survey_tables: SurveyTables) -> InfoResult:
    facts, survey, driver = snapshot.facts, snapshot.survey, snapshot.facts.driver
    order = {name: number for number, name in enumerate(survey_tables.components)}
    stocks = sorted(
        survey.components, key=lambda component_copies: order.get(component_copies.name, len(order))
    )
    parts = {component_copies.name: _part(component_copies, facts) for component_copies in stocks}
    in_use = {name: [winner.copy for winner in part.winners] for name, part in parts.items()}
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
        driver_error=_driver_error(facts),
        gpus=(*(driver.gpus or (driver.nvml.gpus if driver.nvml else ())), *facts.host.rocm.gpus),
        cuda_root=next(_roots([*in_use.get("nvrtc", ()), *in_use.get("nvvm", ())], facts), None),
        nvcc=facts.variables.get("NVCC") or next((copy.path for copy in in_use.get("nvcc", ())), None),
        include_folders=tuple(copy.folder for copy in in_use.get("headers", ())),
        toolkits=facts.toolkits,
        rocm_root=facts.host.rocm.root,
        rocm_version=facts.host.rocm.version,
        hipcc=facts.host.rocm.hipcc,
        rocm_libraries=survey.hip_libraries,
        frameworks=tuple(
            FrameworkInfo(f.name, f.package, f.backend, f.cuda or f.rocm) for f in facts.frameworks
        ),
        libraries=tuple(parts.values()),
        nvrtc=survey.nvrtcs,
        cupy=survey.cupy,
        packages=tuple(p for p in facts.packages if tables.is_infrastructure(p.name)),
        variables=dict(sorted(facts.variables.items())),
        incomplete=facts.gaps,
    )


def _part(component_copies: ComponentCopies, facts: Facts) -> ComponentInfo:
    users, needs = (
        component_copies.in_use(facts),
        [lookup for lookup in component_copies.main_lookups(facts) if lookup.needed],
    )
    copies = [copy for copy in component_copies.copies if component_copies.stem in (None, stem_of(copy.path))]
    errors = component_copies.errors | {
        component_copies.identity(need.found.path): need.load_error
        for need in (lookup.need for lookup in component_copies.main_lookups(facts))
        if need.found and need.load_error
    }
    winners = [
        Winner(
            copy,
            tuple(dict.fromkeys(users[copy.path])),
            component_copies.reported.get(copy.path),
            errors.get(copy.path),
        )
        for copy in copies
        if copy.path in users
    ]
    missed_by = dict.fromkeys(
        lookup.who for lookup in needs if not lookup.need.found and not lookup.need.doubt
    )
    losers = tuple(copy for copy in copies if copy.path not in users)
    return ComponentInfo(
        component_copies.name, component_copies.title, tuple(winners), losers, tuple(missed_by)
    )


def _version_of(name: str, facts: Facts) -> str | None:
    package = facts.package(name)
    return package.version if package else None


def _platform(facts: Facts, survey: Survey) -> Literal["CUDA", "ROCm"] | None:
    """What the frameworks are built for; without any, what is installed."""
    backends = {f.backend for f in facts.frameworks if f.role != "incidental"}
    if "rocm" in backends or (facts.host.amd_only and facts.host.rocm.root and "cuda" not in backends):
        return "ROCm"
    if "cuda" in backends or facts.driver.library or facts.toolkits:
        return "CUDA"
    if facts.host.rocm.root or survey.hip_libraries:
        return "ROCm"
    return "CUDA" if any(component_copies.copies for component_copies in survey.components) else None


def _roots(compilers: list[LocatedFile], facts: Facts) -> Iterator[str]:
    """The toolkit of the compiler in use. CUDA 12's wheels make none, as each has a folder of its own."""
    roots = {toolkit.root for toolkit in facts.toolkits if toolkit.origin == "wheels"}
    for copy in compilers:
        if copy.root and (not copy.owner or copy.owner.manager == "conda" or copy.root in roots):
            yield copy.root
    yield from (toolkit.root for toolkit in facts.toolkits if not compilers)


def _driver_error(facts: Facts) -> str | None:
    driver = facts.driver
    if facts.build or facts.host.amd_only:
        return None
    if not driver.library:
        return driver.doubt or "libcuda.so.1 is not found"
    return driver.failure or (driver.refusal and f"cuInit gave {driver.refusal}")
