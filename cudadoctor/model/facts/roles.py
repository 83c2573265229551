"""Which installed packages the user means to run on a GPU. Faults of the others are only notes."""

from __future__ import annotations

from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.frameworks import Framework


def gpu_frameworks(facts: Facts) -> set[str]:
    """Their names."""
    chosen = {framework.name for framework in _main_frameworks(facts)}
    # A package that carries its whole CUDA inside, such as XGBoost, says nothing about the others.
    for framework in facts.frameworks:
        is_gpu_build = not framework.extends and framework.backend != "cpu"
        asked_for = not framework.package.required_by
        if facts.gpu_meant and is_gpu_build and framework.role == "either" and asked_for:
            chosen.add(framework.name)
    addons = {f.name for f in facts.frameworks if f.extends in chosen and f.role != "incidental"}
    return chosen | addons


def _main_frameworks(facts: Facts) -> list[Framework]:
    """GPU builds; without any, the CPU builds that should have been; last, what is mostly a dependency."""
    frameworks = [framework for framework in facts.frameworks if not framework.extends]
    gpu_builds = []
    for framework in frameworks:
        serves_both = framework.role == "either" and framework.known
        if framework.backend != "cpu" and (framework.role == "gpu" or (serves_both and facts.gpu_meant)):
            gpu_builds.append(framework)
    if gpu_builds or not facts.gpu_meant:
        return gpu_builds
    others = [framework for framework in frameworks if framework.role != "incidental"]
    return others or [f for f in frameworks if f.known and not f.package.required_by]
