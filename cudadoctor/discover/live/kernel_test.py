"""Set up the compile-and-run test with the patient's compilers."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from cudadoctor.discover.context import DiscoveryContext
from cudadoctor.discover.probing import Answer
from cudadoctor.model.facts.driver import Driver, Gpu
from cudadoctor.model.facts.frameworks import Framework
from cudadoctor.model.facts.gpu_code import architecture_number
from cudadoctor.model.facts.libraries import NeededFile
from cudadoctor.model.values import major_of

Toolchain = tuple[tuple[str, str], ...]  # each component and its file

USUAL_ARCHITECTURE = 80  # every toolkit from CUDA 11 on compiles for it
NO_GPU = "no GPU is in use"
_SECONDS, _SECONDS_A_GPU = 10, 10
_COMPILERS = ("nvrtc", "nvrtc-builtins", "nvvm", "libdevice", "nvjitlink")
_OLDEST_BINDINGS_DRIVER = 12


def toolchains(frameworks: Sequence[Framework]) -> dict[Toolchain, list[str]]:
    """Each set of compilers, with the frameworks that use it. With none, the kernel runs from PTX."""
    users = defaultdict(list)
    for framework in frameworks:
        files = {n.component or "": n.found.path for n in framework.needs if n.found and _is_compiler(n)}
        if files.keys() - {"libdevice"}:
            users[tuple(sorted(files.items()))].append(framework.name)
    return dict(users) or {(): []}


def run_kernel_test(toolchain: Toolchain, driver: Driver, context: DiscoveryContext) -> Answer:
    versions = [version for _, path in toolchain if (version := context.copies.describe(path).version)]
    numbers = {g.index: architecture_number(g.capability or "0") for g in driver.usable}
    in_range = {numbers[gpu.index] for gpu in driver.usable if _can_compile(gpu, versions, context)}
    why_not = _why_no_launch(driver)
    # A cubin from a newer major would only show what a rule says already; PTX still tests the GPU.
    too_new = any((major_of(version) or 0) > (major_of(driver.cuda) or 0) for version in versions)
    return context.prober.ask(
        "kernel",
        None,
        context.patient.variables,
        _SECONDS * (1 + len(toolchain)) + _SECONDS_A_GPU * len(numbers),
        paths=dict(toolchain),
        architectures=sorted(in_range) or [USUAL_ARCHITECTURE],
        gpus=[] if why_not else [(index, None if too_new else number) for index, number in numbers.items()],
        why_no_launch=why_not,
    )


def _is_compiler(need: NeededFile) -> bool:
    # nvJitLink as a dependency of cuSPARSE is no compiler of the framework's.
    is_dependency = need.component == "nvjitlink" and need.needed_by is not None
    return need.component in _COMPILERS and need.fits and not need.load_error and not is_dependency


def _can_compile(gpu: Gpu, versions: list[str], context: DiscoveryContext) -> bool:
    """A GPU outside a compiler's range is a rule's finding, and no reason to fail the rung."""
    known = context.tables.architecture(gpu.capability)
    return known is not None and all(map(known.is_known_to, versions))


def _why_no_launch(driver: Driver) -> str | None:
    if not driver.started:
        return NO_GPU
    if (major_of(driver.cuda) or 0) < _OLDEST_BINDINGS_DRIVER:
        return "cuda-bindings needs a CUDA 12 driver; the frameworks' own tests launch instead"
    return None
