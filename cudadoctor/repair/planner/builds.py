"""Choose the build of a framework that suits the driver, the GPUs, the platform and the Python.

The builds come from `builds` in the framework's YAML, and an add-on's versions from its `pairs`. A swap also
removes what would get in the new build's way, and moves the add-ons along. Where the tables are silent,
searches.py takes over.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from cudadoctor.distributions.requirements import Dependency
from cudadoctor.model.actions import Action, Install, NoKnownBuild, Remove
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.driver import Gpu
from cudadoctor.model.facts.frameworks import Framework
from cudadoctor.model.facts.gpu_code import Image, architecture_number
from cudadoctor.model.facts.packages import ANY_VERSION, CONDA_CUDA_PIN, Package
from cudadoctor.model.findings import Goal
from cudadoctor.model.repairs import MakersBuild
from cudadoctor.model.tables.cuda import CudaTables
from cudadoctor.model.tables.frameworks import Build, FrameworkSpec
from cudadoctor.model.values import major_of, minor_series, release, satisfies
from cudadoctor.repair.planner.cuda_major import cuda_major_for, neighbours_majors, suits_machine
from cudadoctor.repair.planner.pins import conda_cuda_at, pins_that_follow, release_beside
from cudadoctor.repair.planner.searches import (
    conda_cuda_build,
    other_major,
    other_release,
    paired_series,
    search_beside,
)
from cudadoctor.repair.planner.sources import index_of


def swap_build(
    framework: Framework, goals: Sequence[Goal], facts: Facts, tables: CudaTables
) -> Iterator[Action]:
    spec, parent = tables.framework(framework.name), facts.framework(framework.extends)
    if parent:
        index = None if framework.package.off_index else index_of(parent.package, tables)
        yield from _addon(framework, parent, None, index, facts, tables)
        return
    choice = _choose(framework, spec, goals, facts, tables) if spec else None
    if spec is None or choice is None:
        yield from _without_a_table(framework, spec, goals, facts, tables)
        return
    build, version = choice
    major = major_of(build.cuda)
    requirements = [template.format(version=version) for template in build.install]
    # A lock's own index would give the same kind of build again.
    leaves_index = (
        facts.lock
        and build.manager == "pip"
        and not build.index
        and ("+" in framework.version or (framework.package.from_makers and version != framework.version))
    )
    if "+" not in framework.version and not leaves_index:  # `===` is only there to keep a local build out
        requirements = [requirement.replace("===", "==") for requirement in requirements]
    wanted = [Dependency(requirement).name for requirement in requirements]
    installed = _present([*framework.variants, *wanted], build, facts)

    yield from map(Remove, _present(build.removes, build, facts))
    if facts.lock and build.manager == "conda" and major:
        yield from conda_cuda_at(major, facts, tables)
        for_the_cpu = [name for name, backend in spec.conda_metapackages.items() if backend == "cpu"]
        yield from map(Remove, _present(for_the_cpu, build, facts))
    if build.manager == "pip":
        for package in installed:
            if package.name not in wanted and _is_other_variant(package, spec, major):
                yield Remove(package)
    yield from map(Remove, _leftovers(framework, major, facts, tables))
    # Another build pins other versions of CUDA's packages.
    cuda_packages = [
        p for p in facts.packages if p.manager == build.manager and tables.is_infrastructure(p.name)
    ]
    has_channel = any(channel.rpartition("/")[2] == build.channel for channel in facts.environment.channels)
    index = build.index or (None if has_channel else build.channel)
    if leaves_index and framework.package.from_makers:
        index = tables.packages.usual_index
    for requirement in requirements:
        yield Install(requirement, build.manager, index, (*installed, *cuda_packages))
    if facts.lock and build.manager == "pip":
        yield from pins_that_follow(framework.package, version, index, facts, tables)
    # A project's own bounds on CUDA's metapackage would hold the old major.
    project, metapackage = facts.environment.project, tables.packages.metapackage
    if project and major != major_of(framework.cuda) and build.manager == "pip":
        for package in cuda_packages:
            if package.name == metapackage and any(entry.name == metapackage for entry in project.declared):
                yield Install(f"{metapackage}=={major}.*", "pip", moves=(package,))

    for addon in facts.frameworks:
        is_pip_addon = addon.extends == framework.name and addon.package.manager == build.manager == "pip"
        # One that does not use CUDA itself can stay, as long as its framework keeps its version.
        must_move = addon.backend not in ("unknown", "any") or version != framework.version
        must_move |= bool(addon.package.off_index) and major != major_of(framework.cuda)
        # The makers build a set together, so none of it stays behind as a CPU build.
        must_move |= bool(build.index) and is_released_with(addon.name, addon.version, version, tables)
        is_compiled = addon.build_evidence or not addon.inferred
        # One with a binary for each CUDA release picks another by itself.
        if is_pip_addon and is_compiled and must_move and not addon.choice:
            yield from _addon(addon, framework, version, index, facts, tables)


def _present(names: Sequence[str], build: Build, facts: Facts) -> list[Package]:
    return list(filter(None, (facts.package(name, build.manager) for name in dict.fromkeys(names))))


def _without_a_table(
    framework: Framework, spec: FrameworkSpec | None, goals: Sequence[Goal], facts: Facts, tables: CudaTables
) -> Iterator[Action]:
    """A search for another CUDA major, if that is the fault. Only conda tells a CPU build from another."""
    majors = [
        major for major in tables.majors if _meets(major, goals) and suits_machine(major, facts, tables)
    ]
    builds, is_conda = spec.builds if spec else (), framework.package.manager == "conda"
    is_without_cuda = framework.other_build or framework.backend == "cpu"
    if framework.cuda and majors and major_of(framework.cuda) not in majors and not builds:
        pins = list(conda_cuda_at(max(majors), facts, tables)) if facts.lock and is_conda else []
        yield from pins or other_major(framework, max(majors), facts, tables)
    elif is_conda and is_without_cuda and not any(build.manager == "conda" for build in builds):
        yield conda_cuda_build(framework, facts)
        major = cuda_major_for(framework, facts, tables)
        if major and not facts.package(CONDA_CUDA_PIN, "conda"):
            yield Install(f"{CONDA_CUDA_PIN}={major}", "conda")
    else:
        yield NoKnownBuild(framework.name)


def makers_builds(facts: Facts, tables: CudaTables) -> Iterator[MakersBuild]:
    for framework in facts.frameworks:
        spec = tables.framework(framework.name)
        if spec and framework.package.manager == "pip":
            builds = [
                MakersBuild(framework.name, version, row.index)
                for row in spec.builds
                if row.index and _build_fits(row, (), facts, tables)
                for version in row.versions
                if spec.runs_on(version, facts.environment.python_version)
            ]
            if builds:
                yield max(builds, key=lambda build: release(build.version))


def makers_row(spec: FrameworkSpec, version: str, facts: Facts, tables: CudaTables) -> Build | None:
    """The makers' best build of this release. Where none fits, the newest, whose fault then says why."""
    rows = [row for row in spec.builds if row.index and satisfies(version, row.available)]
    return min(
        (row for row in rows if _is_for_platform(row, facts)),
        key=lambda row: (not _build_fits(row, (), facts, tables), _newest_line_first(row, facts)),
        default=None,
    )


def is_released_with(addon: str, version: str, parent_version: str, tables: CudaTables) -> bool:
    """Whether the framework's makers built that release of the add-on along with it.

    One that pins no release of it may have been built for another CUDA alone, unless it needs GPU code.
    """
    spec = tables.framework(addon)
    series = spec.pairs.get(minor_series(parent_version) or "") if spec else None
    if not (spec and series and satisfies(version, f"=={series}")):
        return False
    return bool(spec.code) or any(
        pin.startswith(f"{spec.extends}==") for pin in tables.pins_of(addon, version)
    )


def _choose(
    framework: Framework, spec: FrameworkSpec, goals: Sequence[Goal], facts: Facts, tables: CudaTables
) -> tuple[Build, str] | None:
    """The same version on the user's index, then from its makers, and then the nearest other one likewise."""
    installed = _package_to_keep(framework, spec, facts).version.partition("+")[0]
    choices = []
    for build in _rows_for(framework.package, spec, facts):
        if not _build_fits(build, goals, facts, tables):
            continue
        versions = (
            (installed,)
            if installed == ANY_VERSION or satisfies(installed, build.available)
            else build.versions
        )
        for version in versions:
            if version == installed:
                choices += [] if _is_installed(build, framework) else [(build, version)]
            elif spec.runs_on(version, facts.environment.python_version):
                choices.append((build, version))
    neighbours = neighbours_majors(framework, facts)

    def cost(choice: tuple[Build, str]) -> tuple[bool, bool, tuple[int, ...], bool, tuple[int, ...]]:
        build, version = choice
        is_apart = major_of(build.cuda) not in neighbours
        line = _newest_line_first(build, facts) if build.index else ()
        # Advice for a lock is pasted into it, and should work without a further index.
        moves = version != installed and not facts.lock
        return moves, bool(build.index), _distance(version, installed), is_apart, line

    return min(choices, key=cost, default=None)


def _newest_line_first(build: Build, facts: Facts) -> tuple[int, ...]:
    """Within a major, a CUDA that is later than the driver's comes last: the driver refuses its PTX."""
    major, minor = (*release(build.cuda), 0)[:2]
    return -major, bool(facts.driver.cuda) and (major, minor) > release(facts.driver.cuda), -minor


def _rows_for(package: Package, spec: FrameworkSpec, facts: Facts) -> list[Build]:
    rows = [row for row in spec.builds if row.manager == package.manager]
    # An environment.yml has no build string, but the switches belong to the same channel.
    has_switch = facts.lock and not package.build and any(map(facts.package, spec.conda_switches))
    own = [
        row for row in rows if row.in_place_of and (has_switch or re.search(row.in_place_of, package.build))
    ]
    return own or [row for row in rows if not row.in_place_of]


def _package_to_keep(framework: Framework, spec: FrameworkSpec, facts: Facts) -> Package:
    """The framework's package. Where a CPU build lies on top of a GPU build, it is the one underneath."""
    if framework.backend == "cpu" and framework.package.manager == "pip":
        for build in spec.builds:
            name = Dependency(build.install[0].format(version="0")).name
            if name in framework.variants and (package := facts.package(name, "pip")):
                return package
    return framework.package


def _build_fits(build: Build, goals: Sequence[Goal], facts: Facts, tables: CudaTables) -> bool:
    major = major_of(build.cuda) or 0
    if not (_is_for_platform(build, facts) and _meets(major, goals)):
        return False
    return suits_machine(major, facts, tables) and _has_code(build, facts.driver.gpus, tables)


def _is_for_platform(build: Build, facts: Facts) -> bool:
    machine, platform = facts.environment.machine, facts.environment.platform
    return machine in (build.machines or [machine]) and platform in (build.platforms or [platform])


def _meets(major: int, goals: Sequence[Goal]) -> bool:
    return all(goal.cuda_major in (None, major) and major <= (goal.max_cuda_major or major) for goal in goals)


def _has_code(build: Build, gpus: Sequence[Gpu], tables: CudaTables) -> bool:
    if not build.architectures:
        return True
    cubins, isolated = list(map(Image, build.architectures)), tables.isolated_architectures(build.cuda)
    for number in (architecture_number(gpu.capability) for gpu in gpus if gpu.capability):
        if not any(cubin.runs_on(number, isolated=isolated) for cubin in cubins):
            return False
    return True


def _is_installed(build: Build, framework: Framework) -> bool:
    shared = min(len(release(build.cuda)), len(release(framework.cuda)))
    if build.index and shared < 2:
        return False  # the makers have several builds for one major
    return (
        framework.backend == "cuda"
        and shared > 0
        and release(build.cuda)[:shared] == release(framework.cuda)[:shared]
    )


def _distance(version: str, installed: str) -> tuple[int, ...]:
    return tuple(abs(a - b) for a, b in zip(release(version), release(installed), strict=False))


def _is_other_variant(package: Package, spec: FrameworkSpec, major: int | None) -> bool:
    """Whether it writes the same files, or is a plug-in for another major, which would be picked first."""
    if re.fullmatch("|".join(spec.packages), package.name):
        return True
    backend = re.search(r"cuda(\d\d)|rocm", package.name)
    return bool(backend and backend[1] != str(major))


def _leftovers(
    framework: Framework, major: int | None, facts: Facts, tables: CudaTables
) -> Iterator[Package]:
    """The old major's wheels, which would be loaded first, or share folders with the new ones."""
    old = major_of(framework.cuda)
    if old in (None, major) or framework.package.manager != "pip":
        return
    others_stay = old in neighbours_majors(framework, facts)
    for package in facts.packages:
        is_only_ours = set(package.required_by) == {framework.package.name}
        if tables.wheel_major(package.name) == old and (is_only_ours or not others_stay):
            yield package


def _addon(
    addon: Framework,
    parent: Framework,
    version: str | None,
    index: str | None,
    facts: Facts,
    tables: CudaTables,
) -> Iterator[Action]:
    """The move of an add-on to its parent's `version`, or else to the installed one."""
    package, series = addon.package, paired_series(addon, version or parent.version, tables)
    if series and package.manager == "conda":
        # conda-forge writes cuda126py311…, and the pytorch channel py311_cu124.
        yield Install(f"{package.name}={series}=*cu*", "conda", moves=(package,))
        return
    if not series and facts.environment.chosen_by == "--from":  # no search follows up a reply
        series = release_beside(package, parent.package, version or parent.version, facts, tables)
    if facts.lock and (
        exact := release_beside(package, parent.package, version or parent.version, facts, tables)
    ):
        label = index.rpartition("/")[2] if index and index != tables.packages.usual_index else ""
        is_labelled = label and is_released_with(addon.name, exact, version or parent.version, tables)
        series = f"{exact}+{label}" if is_labelled else exact
        yield from pins_that_follow(package, exact, index, facts, tables, apart_from=parent.package)
    elif series and satisfies(package.version, f"=={series}") and not package.irreplaceable:
        # Only an index tells the installer that another build of the same release is meant.
        yield from () if index and version else [Remove(package)]
    search = replace(
        search_beside(package, parent.package, facts), guesses=(f"=={series}",) if series else ()
    )
    if facts.lock and series:
        search = replace(search, pin="")
    if version:
        search = replace(search, beside_version=version, pin="")
    move = other_release(package, search, facts, index if package.manager == "pip" else None)
    source = tables.source_of(parent.package.name)
    is_on_index = source and re.fullmatch(source.addons, package.name)
    if isinstance(move, Install) and move.index and not is_on_index:
        move = replace(move, index_lacks_it=True)
    yield move
