"""Choose the build of a framework that suits the driver, the GPUs, the platform and the Python."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.frameworks import Framework
from cudadoctor.model.facts.gpu_code import Image, architecture_number
from cudadoctor.model.facts.packages import Package, canonical
from cudadoctor.model.plans import Goal
from cudadoctor.model.tables.cuda import CudaTables
from cudadoctor.model.tables.frameworks import Build, FrameworkSpec
from cudadoctor.model.values import major_of, minor_series, release, satisfies
from cudadoctor.plan.changes import Advice, Change, Install, Remove
from cudadoctor.plan.cuda_major import neighbours_majors, suits_machine


def swap_build(
    framework: Framework, goals: Sequence[Goal], facts: Facts, tables: CudaTables
) -> Iterator[Change]:
    profile, parent = tables.profile(framework.name), facts.framework(framework.extends)
    if parent:
        yield from _addon(framework, parent.version, index_of(parent.package, tables), tables)
        return
    choice = profile and _choose(framework, profile, goals, facts, tables)
    if not choice:
        yield Advice(f"No build of {framework.name} is known that fits this driver, GPU and platform.")
        return
    build, version = choice
    requirements = [template.format(version=version) for template in build.install]
    names = {canonical(re.split(r"[^\w.-]", requirement)[0]) for requirement in requirements}
    ours = [p for name in framework.variants if (p := facts.package(name, build.manager))]
    major = major_of(build.cuda)
    stale = [p for p in ours if build.manager == "pip" and _is_other_variant(p, names, profile, major)]
    yield from map(Remove, (*stale, *_leftovers(framework, major, facts, tables)))
    moves = (*ours, *_cuda_packages(build, facts, tables))
    yield from (Install(requirement, build.manager, build.index, moves) for requirement in requirements)
    for addon in (other for other in facts.frameworks if other.extends == framework.name):
        if addon.package.manager == "pip" == build.manager and (
            addon.backend != "unknown" or version != framework.version
        ):
            yield from _addon(addon, version, build.index, tables)


def index_of(package: Package, tables: CudaTables) -> str | None:
    """A label such as +cu126 names the folder of its maker's index that has the build."""
    label = package.version.partition("+")[2]
    profile = tables.profile(package.name)
    maker = tables.profile(profile.extends) if profile and profile.extends else profile
    index = next((build.index for build in maker.builds if build.index), None) if maker else None
    return f"{index.rpartition('/')[0]}/{label}" if index and label else None


def _choose(
    framework: Framework, profile: FrameworkSpec, goals: Sequence[Goal], facts: Facts, tables: CudaTables
) -> tuple[Build, str] | None:
    """The installed version, else the nearest; then the neighbours' CUDA major; then the file's order."""
    installed = framework.version.partition("+")[0]
    neighbours = neighbours_majors(framework, facts)
    choices = [
        (build, version)
        for build in profile.builds
        if build.manager == framework.package.manager and _fits(build, goals, facts, tables)
        for version in ([installed] if satisfies(installed, build.available) else build.versions)
        if _runs_on_python(version, profile, facts)
        and not (version == installed and _is_installed(build, framework))
    ]
    return min(
        choices,
        key=lambda choice: (_distance(choice[1], installed), major_of(choice[0].cuda) not in neighbours),
        default=None,
    )


def _fits(build: Build, goals: Sequence[Goal], facts: Facts, tables: CudaTables) -> bool:
    major, environment = major_of(build.cuda) or 0, facts.environment
    gpus = [architecture_number(gpu.capability) for gpu in facts.driver.gpus if gpu.capability]
    jetsons = [architecture_number(a.capability) for a in tables.architectures if a.jetson]
    has_code = all(any(Image(a).runs_on(gpu, isolated=jetsons) for a in build.architectures) for gpu in gpus)
    return (
        suits_machine(major, facts, tables)
        and all(
            goal.cuda_major in (None, major) and major <= (goal.max_cuda_major or major) for goal in goals
        )
        and (has_code or not build.architectures)
        and environment.machine in (build.machines or (environment.machine,))
        and environment.platform in (build.platforms or (environment.platform,))
    )


def _runs_on_python(version: str, profile: FrameworkSpec, facts: Facts) -> bool:
    bounds = (pythons for versions, pythons in profile.pythons.items() if satisfies(version, versions))
    return all(satisfies(facts.environment.python_version, pythons) for pythons in bounds)


def _is_installed(build: Build, framework: Framework) -> bool:
    shared = min(len(release(build.cuda)), len(release(framework.cuda)))
    return (
        framework.backend == "cuda"
        and shared > 0
        and release(build.cuda)[:shared] == release(framework.cuda)[:shared]
    )


def _distance(version: str, installed: str) -> tuple[int, ...]:
    return tuple(abs(a - b) for a, b in zip(release(version), release(installed), strict=False))


def _is_other_variant(
    package: Package, wanted: set[str], profile: FrameworkSpec | None, major: int | None
) -> bool:
    """Variants write the same files, and a plug-in for another major would be picked first."""
    is_variant = bool(profile and re.fullmatch("|".join(profile.packages), package.name))
    backend = re.search(r"cuda(\d\d)|rocm", package.name)
    return package.name not in wanted and (is_variant or bool(backend and backend[1] != str(major)))


def _leftovers(
    framework: Framework, major: int | None, facts: Facts, tables: CudaTables
) -> Iterator[Package]:
    """The old major's wheels would be loaded first, or share folders with the new ones."""
    old = major_of(framework.cuda)
    if old in (None, major) or framework.package.manager != "pip":
        return
    others_stay = old in neighbours_majors(framework, facts)
    for package in facts.packages:
        is_ours = not others_stay or set(package.required_by) <= {framework.package.name}
        if tables.wheel_major(package.name) == old and is_ours and (package.required_by or not others_stay):
            yield package


def _cuda_packages(build: Build, facts: Facts, tables: CudaTables) -> Iterator[Package]:
    """Another build pins other versions of CUDA's packages."""
    for package in facts.packages:
        if package.manager == build.manager and re.match(tables.infrastructure, package.name):
            yield package


def _addon(addon: Framework, parent_version: str, index: str | None, tables: CudaTables) -> Iterator[Change]:
    profile, package = tables.profile(addon.name), addon.package
    series = profile.pairs.get(minor_series(parent_version) or "") if profile else None
    if series is None:
        yield Advice(
            f"No build of {package.name} is known for {addon.extends} {parent_version}. "
            f"Get one from its makers, or rebuild it against that {addon.extends}."
        )
    elif package.manager == "conda":
        yield Install(f"{package.name}={series}=cuda*", "conda", moves=(package,))
    else:
        if satisfies(package.version, f"=={series}"):
            yield Remove(package)  # or the installer would call the requirement satisfied
        yield Install(f"{package.name}=={series}", "pip", index, (package,))
