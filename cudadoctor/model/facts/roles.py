"""Which installed packages the user means to run on a GPU. Faults of the others are only notes."""

from __future__ import annotations

from collections.abc import Sequence

from cudadoctor.errors import DoctorError
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.frameworks import Framework
from cudadoctor.model.facts.packages import canonical
from cudadoctor.model.facts.toolchains import Purpose

_PACKAGES_OF: dict[Purpose, tuple[str, ...]] = {"extensions": (), "torch.compile": ("torch", "triton")}


def gpu_frameworks(facts: Facts) -> set[str]:
    """Return the names of the frameworks that the user means to run on a GPU."""
    candidates = [framework for framework in facts.frameworks if not is_unused_dependency(framework, facts)]
    chosen = {framework.name for framework in _main_frameworks(candidates, facts)}
    # A package that carries its whole CUDA inside, such as XGBoost, says nothing about the others.
    for framework in candidates:
        is_gpu_build = not facts.framework(framework.extends) and framework.backend != "cpu"
        asked_for = not dependents_of(framework, facts)
        if facts.gpu_expected and is_gpu_build and not _is_mostly_a_dependency(framework) and asked_for:
            chosen.add(framework.name)
    for framework in facts.frameworks:
        if framework.name in facts.check_for or (framework.used_by and facts.gpu_expected):
            chosen |= {framework.name, framework.extends or framework.name}
    return chosen | {f.name for f in candidates if f.extends in chosen and not _is_mostly_a_dependency(f)}


def purposes_named(names: Sequence[str]) -> tuple[Purpose, ...]:
    """Return what --for names besides packages."""
    return tuple(purpose for purpose in _PACKAGES_OF if canonical(purpose) in map(canonical, names))


def packages_for(purposes: Sequence[Purpose]) -> list[str]:
    return [name for purpose in purposes for name in _PACKAGES_OF[purpose]]


def frameworks_named(names: Sequence[str], frameworks: Sequence[Framework]) -> tuple[str, ...]:
    """Return the frameworks that --for names: by package or module, in any spelling, or by a purpose."""
    spellings: dict[str, str] = {}
    for framework in frameworks:
        known_as = (framework.module, *framework.variants, framework.name)
        spellings |= dict.fromkeys(map(canonical, known_as), framework.name)
    packages = [name for name in names if not purposes_named([name])]
    if "torch.compile" in purposes_named(names) and "torch" not in spellings:
        raise DoctorError("--for names torch.compile, but torch is not installed")
    packages += [name for name in packages_for(purposes_named(names)) if name in spellings]
    for name in packages:
        if canonical(name) not in spellings:
            import difflib

            close = difflib.get_close_matches(name, [*spellings, *_PACKAGES_OF], 1)
            nearest = "".join(f"; did you mean {near}?" for near in close)
            raise DoctorError(f"--for names {name!r}, but no such package is installed{nearest}")
    return tuple(spellings[canonical(name)] for name in packages)


def dependents_of(framework: Framework, facts: Facts) -> list[Framework | None]:
    """Return what requires it, also through a part of its own. None is a package that is no framework."""
    holders: dict[str, Framework] = {}
    for other in facts.frameworks:
        holders |= dict.fromkeys(other.variants, other)
    return [holders.get(name) for name in sorted(_dependents_names(framework, facts))]


def _dependents_names(framework: Framework, facts: Facts) -> set[str]:
    names = set(framework.package.required_by)
    for part in map(facts.package, names & set(framework.variants)):
        names.update(part.required_by if part else ())
    return names - set(framework.variants)


def fellows_of(framework: Framework, facts: Facts) -> list[Framework]:
    """Return the packages that require it, and their other add-ons, which can do its work on other GPUs."""
    names = _dependents_names(framework, facts)
    return [
        other
        for other in facts.frameworks
        if other is not framework
        and not names.isdisjoint([*other.variants, *(other.package.required_by if other.inferred else ())])
    ]


def is_unused_dependency(framework: Framework, facts: Facts) -> bool:
    """Return whether it only came with other GPU packages, none of which is seen or known to load it."""
    if framework.loaded_by_others or any(other.extends == framework.name for other in facts.frameworks):
        return False
    dependents = dependents_of(framework, facts)
    if not dependents:
        return False
    if not framework.module:
        return True  # it only has libraries, and a package that loads one has its faults as its own
    for dependent in filter(None, dependents):
        if any(
            requirement.severity and requirement.name in framework.variants
            for requirement in dependent.requirements
        ):
            return False
    # Of any other package we cannot tell what it loads later.
    return all(dependent and dependent.role != "client" for dependent in dependents) or _lacks_only_side_uses(
        framework
    )


def came_as_dependency(framework: Framework, facts: Facts) -> bool:
    """Return whether something requires it. Its add-ons do not count: they are installed beside it."""
    dependents = dependents_of(framework, facts)
    return any(dependent is None or dependent.extends != framework.name for dependent in dependents)


def _lacks_only_side_uses(framework: Framework) -> bool:
    """Return whether its import failed for want of side uses, and of nothing else."""
    lacking = [need for need in framework.needs if need.severity == "error" and need.resolved is False]
    return framework.examined == "import failed" and bool(lacking) and all(need.side_use for need in lacking)


def _is_mostly_a_dependency(framework: Framework) -> bool:
    """Return whether its own file says so. Without one, that role only means an optional GPU binary."""
    return framework.role == "incidental" and framework.known


def _main_frameworks(candidates: Sequence[Framework], facts: Facts) -> list[Framework]:
    """Return the GPU builds; else the CPU builds that should have been; else what is mostly a dependency."""
    frameworks = [framework for framework in candidates if not framework.extends]
    gpu_builds = []
    for framework in frameworks:
        serves_both = framework.role == "either" and framework.known and not framework.carries_cuda
        if framework.backend != "cpu" and (framework.role == "gpu" or (serves_both and facts.gpu_expected)):
            gpu_builds.append(framework)
    if gpu_builds or not facts.gpu_expected:
        return gpu_builds
    others = [framework for framework in frameworks if framework.role != "incidental"]
    return others or [f for f in frameworks if f.known and not dependents_of(f, facts)]


def base_packages(facts: Facts) -> set[str]:
    """Return the packages of the frameworks that others are built on. None moves unless a plan names it."""
    bases = [f for f in facts.frameworks if not f.extends and f.known and f.role in ("gpu", "either")]
    return {name for framework in bases for name in (framework.package.name, *framework.variants)}
