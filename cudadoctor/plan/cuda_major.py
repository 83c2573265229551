"""Which CUDA majors suit the driver, the GPUs and the rest of the environment."""

from __future__ import annotations

from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.frameworks import Framework
from cudadoctor.model.tables.cuda import CudaTables
from cudadoctor.model.values import major_of

_WIDEST = 12  # runs on more drivers than 13, and on more GPUs than 11


def suits_machine(major: int, facts: Facts, tables: CudaTables) -> bool:
    known = filter(None, (tables.architecture(gpu.capability) for gpu in facts.driver.gpus))
    in_range = all((major_of(a.first) or 0) <= major <= (major_of(a.last) or major) for a in known)
    return in_range and not facts.amd_only and major <= (major_of(facts.driver.cuda) or major)


def neighbours_majors(framework: Framework, facts: Facts) -> set[int]:
    """Those that the other frameworks are built for, add-ons apart."""
    others = (f for f in facts.frameworks if f is not framework and not f.extends and f.role != "incidental")
    return {major for other in others if other.backend == "cuda" and (major := major_of(other.cuda))}


def cuda_major_for(framework: Framework, facts: Facts, tables: CudaTables) -> int | None:
    """Its own major; or, for a package that takes any, the one that disturbs least."""
    if major := major_of(framework.cuda):
        return major
    bindings = facts.package("cuda-bindings")
    preferences = [
        *sorted(neighbours_majors(framework, facts), reverse=True),
        *(tables.wheel_major(package.name) for package in facts.packages),
        *(major_of(pin.version) for name in ("cuda-version", "cudatoolkit") if (pin := facts.package(name))),
        major_of(bindings.version) if bindings and facts.driver.cuda else None,
        _WIDEST,
        *tables.majors[::-1],
    ]
    return next((major for major in preferences if major and suits_machine(major, facts, tables)), None)
