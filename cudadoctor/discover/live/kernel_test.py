"""Set up the compile-and-run test with the patient's compilers. probes/kernel.py carries it out."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from cudadoctor.discover.context import DiscoveryContext
from cudadoctor.discover.probing import Answer, Prober, Reply
from cudadoctor.model.facts.driver import Driver, Gpu
from cudadoctor.model.facts.frameworks import Framework
from cudadoctor.model.facts.gpu_code import architecture_number
from cudadoctor.model.facts.libraries import NeededFile
from cudadoctor.model.tables.cuda import Component, CudaTables
from cudadoctor.model.values import major_of

Toolchain = tuple[tuple[str, str], ...]  # each component and its file

USUAL_ARCHITECTURE = 80  # every toolkit from CUDA 11 on compiles for it
NO_GPU = "no GPU is in use"
_SECONDS = 30
_OLDEST_BINDINGS_DRIVER = 12


def toolchains(frameworks: Sequence[Framework], tables: CudaTables) -> dict[Toolchain, list[str]]:
    """Each set of compilers, with the frameworks that use it. With none, the kernel runs from PTX."""
    users = defaultdict(list)
    for framework in frameworks:
        files = {}
        for need in framework.needs:
            if need.found and need.component and _is_compiler(need, tables.components[need.component]):
                files[need.component] = need.found.path
        if any(tables.components[name].kind == "library" for name in files):
            users[tuple(sorted(files.items()))].append(framework.name)
    return dict(users) or {(): []}


def run_kernel_test(
    toolchain: Toolchain, driver: Driver, context: DiscoveryContext, prober: Prober
) -> Answer[Reply]:
    copies = [context.copies.describe(path) for _, path in toolchain]
    versions = [copy.version for copy in copies if copy.version]
    numbers = {gpu.index: architecture_number(gpu.capability or "0") for gpu in driver.usable}
    in_range = {numbers[gpu.index] for gpu in driver.usable if _can_compile(gpu, versions, context.tables)}

    why_no_launch = _why_no_launch(driver)
    # A cubin from a newer major would only show what a rule says already; PTX still tests the GPU.
    too_new = any((major_of(version) or 0) > (major_of(driver.cuda) or 0) for version in versions)
    launches = [(index, None if too_new else number) for index, number in numbers.items()]
    return prober.ask(
        "kernel",
        Reply,
        None,
        context.patient.variables,
        _SECONDS,
        paths=dict(toolchain),
        architectures=sorted(in_range) or [USUAL_ARCHITECTURE],
        gpus=[] if why_no_launch else launches,
        why_no_launch=why_no_launch,
    )


def _is_compiler(need: NeededFile, component: Component) -> bool:
    # The linker is no compiler of the framework's where only another library asks for it, as cuSPARSE does.
    is_dependency = not component.compiles and need.needed_by is not None
    return component.in_kernel_test and not (need.other_major or need.load_error or is_dependency)


def _can_compile(gpu: Gpu, versions: list[str], tables: CudaTables) -> bool:
    """Whether every compiler knows the GPU. One out of range is a rule's finding, and fails no step."""
    known = tables.architecture(gpu.capability)
    return known is not None and all(map(known.is_known_to, versions))


def _why_no_launch(driver: Driver) -> str | None:
    if not driver.started:
        return NO_GPU
    if (major_of(driver.cuda) or 0) < _OLDEST_BINDINGS_DRIVER:
        return "cuda-bindings needs a CUDA 12 driver; the frameworks' own tests launch instead"
    return None
