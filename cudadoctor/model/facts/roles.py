"""Which installed packages the user means to run on a GPU. Faults of the others are only notes."""

from __future__ import annotations

from cudadoctor.model.facts import Facts


def gpu_frameworks(facts: Facts) -> set[str]:
    """Their names. Each tier counts only where no package of a tier before it does."""
    leading = [framework for framework in facts.frameworks if not framework.extends]
    gpu_builds = [f for f in leading if f.backend != "cpu"]
    tiers = (
        [f for f in gpu_builds if f.role == "gpu" or (f.role == "either" and facts.gpu_meant and f.known)],
        [f for f in leading if facts.gpu_meant and f.role != "incidental"],
        [f for f in leading if facts.gpu_meant and f.known and not f.package.required_by],
    )
    chosen = {framework.name for framework in next(filter(None, tiers), [])}
    # A package that carries its whole CUDA inside, such as XGBoost, says nothing about the others.
    chosen |= {
        f.name for f in gpu_builds if f.role == "either" and facts.gpu_meant and not f.package.required_by
    }
    return chosen | {f.name for f in facts.frameworks if f.extends in chosen and f.role != "incidental"}
