"""What a wheel is compiled for: the framework, the GPUs, and the CUDA releases that suit them."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass

from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.frameworks import Framework
from cudadoctor.model.facts.packages import CONDA_CUDA_PIN
from cudadoctor.model.tables.cuda import CudaTables
from cudadoctor.model.values import major_of, minor_series, release
from cudadoctor.repair.compiling.failures import BuildFailedError
from cudadoctor.repair.planner.cuda_major import suits_machine


@dataclass(frozen=True)
class Target:
    framework: Framework | None
    capabilities: tuple[str, ...]
    cuda: str  # the release to fetch
    releases: tuple[str, ...]  # all that would do, the oldest first


def target_for(package: str, framework_name: str | None, facts: Facts, tables: CudaTables) -> Target:
    framework = facts.framework(framework_name)
    if framework_name and not (framework and framework.backend == "cuda"):
        state = f"{framework.label} here is not built for CUDA" if framework else "it is not installed"
        raise BuildFailedError(
            f"{package} is compiled against {framework_name}, and {state}. "
            f"Run `cudadoctor {'fix' if framework else f'install {framework_name}'}` first."
        )
    capabilities = _capabilities(package, facts)
    in_use = framework.cuda if framework else _cuda_in_use(facts, tables)
    known = {
        *(row.cuda for row in tables.releases),
        *([minor_series(in_use) or ""] * ("." in (in_use or ""))),
    }
    releases = [
        cuda
        for cuda in sorted(known, key=release)
        if all(_compiles_for(cuda, capability, tables) for capability in capabilities)
        and (major_of(cuda) == major_of(in_use) if in_use else _driver_runs(cuda, facts))
    ]
    if not releases:
        limit = f"of CUDA {major_of(in_use)}" if in_use else f"that driver {facts.driver.label} runs"
        raise BuildFailedError(
            f"no toolkit {limit} compiles for compute capability {', '.join(capabilities)}."
        )
    if minor_series(in_use) in releases:
        cuda = minor_series(in_use) or ""
    elif in_use and "." in in_use:
        cuda = releases[0]  # the nearest that knows the GPUs
    else:
        cuda = ([cuda for cuda in releases if _is_safe(cuda, facts, tables)] or releases[:1])[-1]
    return Target(framework, capabilities, cuda, tuple(releases))


def _capabilities(package: str, facts: Facts) -> tuple[str, ...]:
    """Those of the GPUs. Where none is known, those that the user has listed for torch or for CMake."""
    listed = f"{os.environ.get('TORCH_CUDA_ARCH_LIST', '')} {os.environ.get('CUDAARCHS', '')}"
    capabilities = {gpu.capability for gpu in facts.driver.gpus if gpu.capability}
    if not facts.driver.gpus:
        capabilities = set(map(".".join, re.findall(r"(\d+?)\.?(\d)(?![\d.])", listed)))
    if not capabilities:
        raise BuildFailedError(
            f"{package} can only be compiled for a known NVIDIA GPU, and there is none. "
            "Name one with --gpu, as in --gpu A100."
        )
    return tuple(sorted(capabilities, key=release))


def _cuda_in_use(facts: Facts, tables: CudaTables) -> str | None:
    """The CUDA whose libraries the environment has, since one process loads only one copy of each."""
    runtimes = [entry.wheel for entry in tables.components["cudart"].releases.values()]
    packages = [facts.package(name) for name in (*runtimes[::-1], CONDA_CUDA_PIN)]
    in_use = [
        *(entry.cuda for entry in facts.frameworks if not entry.extends and "." in (entry.cuda or "")),
        *(package.version for package in packages if package),
    ]
    majors = range(tables.toolchains.conda_from, 100)
    return next(
        (v for v in in_use if (n := major_of(v) or 0) in majors and suits_machine(n, facts, tables)), None
    )


def _compiles_for(cuda: str, capability: str, tables: CudaTables) -> bool:
    row = tables.architecture(capability)
    return row.is_known_to(cuda) if row else release(cuda) >= release(tables.releases[-1].cuda)


def _driver_runs(cuda: str, facts: Facts) -> bool:
    """Within its major, a driver runs the machine code of a newer toolkit too."""
    return not facts.driver.cuda_below and release(cuda)[:1] <= release(facts.driver.cuda or cuda)[:1]


def _is_safe(cuda: str, facts: Facts, tables: CudaTables) -> bool:
    if facts.driver.cuda:
        return release(cuda) <= release(facts.driver.cuda)
    return release(cuda)[0] <= tables.packages.preferred_major
