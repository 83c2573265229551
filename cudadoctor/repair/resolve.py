"""`resolve`: say what to install on a machine. It asks the index, and changes nothing."""

from __future__ import annotations

import dataclasses
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache, partial

from msgspec.structs import replace

from cudadoctor.apply.system.failures import RepairError
from cudadoctor.apply.system.workspace import lock_environment
from cudadoctor.catalog import load_cuda_tables
from cudadoctor.distributions.installers import command_for
from cudadoctor.distributions.locks.records import Target
from cudadoctor.distributions.requested import Requested
from cudadoctor.distributions.requirements import Dependency, written_name
from cudadoctor.errors import DoctorError
from cudadoctor.model.actions import Compile, InstallSet, PackageChange
from cudadoctor.model.credentials import without_credentials
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.environment import Environment, Installer
from cudadoctor.model.facts.packages import Package
from cudadoctor.model.findings import Diagnosis
from cudadoctor.model.options import Options
from cudadoctor.model.plans import Step, Stopped, UnknownCuda
from cudadoctor.model.repairs import PassedOver, Progress, Resolution
from cudadoctor.model.tables.cuda import CudaTables
from cudadoctor.model.values import major_of, minor_series, own_series, release, satisfies
from cudadoctor.repair.index import NoIndexError, Resolver
from cudadoctor.repair.kept import Kept, kept_in
from cudadoctor.repair.makers import for_platform, framework_for, has_source, makers_wheels
from cudadoctor.repair.planner.builds import makers_builds
from cudadoctor.repair.planner.cuda_major import namesake, suits_machine
from cudadoctor.repair.planner.projects import project_commands
from cudadoctor.repair.planner.sources import with_gpu_builds
from cudadoctor.repair.search import Budget, Candidates, Trial, best_of, run_search
from cudadoctor.repair.set_search import PackageSet, SetRequest

MOST_SETS = 60
_MOST_FRAMEWORKS = 8  # releases that are tried for a wheel of an add-on's makers
_TITLE = "what to install"


def resolve(
    requested: Requested,
    target: Target,
    examined: Diagnosis,
    judge: Callable[[Facts], Diagnosis],
    progress: Callable[[Progress], None],
    options: Options,
    *,
    is_for_here: bool = False,
) -> Resolution:
    """The newest set that fits. `examined` gives the Python, the installer, the driver and what stays.

    A package whose wheels only its makers have is looked up once its framework has settled. A framework that
    is free goes back a few releases for it, since makers follow a new one late.
    """
    if target.platform == examined.facts.environment.platform:
        ported = (for_platform(Dependency(text), examined.facts).text for text in requested.wheels)
        requested = dataclasses.replace(requested, wheels=list(ported))
    asked = [each for each in map(Dependency, requested.wheels) if has_source(each.name) and not each.address]
    from_index = partial(
        _from_index,
        target=target,
        examined=examined,
        judge=judge,
        progress=progress,
        options=options,
        is_for_here=is_for_here,
    )
    if not asked or requested.conda:
        return from_index(requested)
    parents = sorted(set(filter(None, (framework_for(each.name) for each in asked))))
    wheels = [text for text in requested.wheels if text not in [each.text for each in asked]]
    wheels += [name for name in parents if name not in map(written_name, wheels)]
    first, earlier, newest = None, list[str](), cache(partial(_newest_release, here=examined.facts))
    for _ in range(_MOST_FRAMEWORKS):
        resolution = from_index(dataclasses.replace(requested, wheels=[*wheels, *earlier]))
        if not resolution.fits:
            break
        stays = {package.name for package in resolution.kept}.issuperset(parents)
        facts = examined.facts if stays and (resolution.kept or is_for_here) else resolution.diagnosis.facts
        resolution = _with_makers_wheels(resolution, asked, facts, options, newest, progress)
        if not resolution.without_wheel:
            return resolution
        first = first or resolution
        if stays or resolution.source_failed:
            break
        earlier = [f"{each.name}<{own_series(each.version)}" for each in map(facts.package, parents) if each]
    return first or resolution


def _with_makers_wheels(
    resolution: Resolution,
    asked: Sequence[Dependency],
    facts: Facts,
    options: Options,
    newest: Callable[[Dependency], list[str]],
    progress: Callable[[Progress], None],
) -> Resolution:
    offers = {}
    for wanted in asked:
        progress(Progress("asking-makers", wanted.name))
        offers[wanted.name] = makers_wheels(wanted, facts, options, versions=partial(newest, wanted))
    best = tuple(each.requirements[0] for each in offers.values() if each.requirements)
    lacking = {name: each for name, each in offers.items() if not each.requirements}
    failures = [line for each in offers.values() for line in each.failures]
    change = PackageChange("pip", "install", best)
    command = command_for(change, facts.environment) or ("python", "-m", "pip", "install", *best)
    texts = [wanted.text for wanted in asked if wanted.name in lacking]
    compiles = [Compile(text, command=("cudadoctor", "install", "--compile", text)) for text in texts]
    steps = [Step(InstallSet("makers"), command=command)] if best else []
    steps += [Step(action, command=action.command) for action in compiles]
    return replace(
        resolution,
        steps=(*resolution.steps, *steps),
        requirements=(
            *resolution.requirements,
            *map(without_credentials, best),
            *texts,
        ),
        from_makers=tuple(each.requirements for each in offers.values() if each.requirements),
        without_wheel=tuple(lacking),
        about_sources=(*failures, *(line for each in lacking.values() for line in each.third_parties)),
        source_failed=bool(failures),
    )


def _from_index(
    requested: Requested,
    *,
    target: Target,
    examined: Diagnosis,
    judge: Callable[[Facts], Diagnosis],
    progress: Callable[[Progress], None],
    options: Options,
    is_for_here: bool,
) -> Resolution:
    here = examined.facts
    own_python = here.environment.python_version
    python = target.python or (own_python if satisfies(own_python, requested.requires_python) else None)
    environment = Target(target.subdir, python).environment(_TITLE, requested.requires_python)
    tables = load_cuda_tables(environment.platform)
    majors = [major for major in reversed(tables.majors) if suits_machine(major, here, tables)]
    is_for_here = is_for_here or (not requested.conda and _is_the_target(here.environment, environment))
    kept = kept_in(examined, requested.wheels, tables) if is_for_here else Kept()
    staying = [framework for framework in here.frameworks if framework.package in kept.by_name.values()]
    in_use = {major_of(framework.cuda) for framework in staying if framework.role != "incidental"}

    progress(Progress("asking"))
    with _resolver_for(here) as resolver:
        results: list[PackageSet | Stopped] = []
        asked: list[list[str]] = []
        for major in sorted(majors, key=lambda major: major not in in_use) or tables.majors[:1]:
            wheels = with_gpu_builds(requested.wheels, major, tables)
            if requested.conda or wheels not in asked:
                asked.append(wheels)
                request = SetRequest(
                    requested, wheels, major, target, environment, resolver, tables, judge, kept
                )
                results.append(_best_set(request, progress))
            if _cost(results[-1]) == (False, False, False):
                break
        best = min(results, key=_cost)
        if resolver.unanswered and (isinstance(best, Stopped) or best.diagnosis.errors):
            raise DoctorError(f"the index could not be asked. {resolver.unanswered}")
        if isinstance(best, Stopped):
            nothing = Diagnosis(replace(here, environment=environment, frameworks=(), lock=True), (), ())
            resolution = Resolution(nothing, False, refusal=_in_plain_words(best.detail, kept))
        else:
            resolution = _without_a_fit(best, majors) if best.diagnosis.errors else _fit(best, here, options)
            resolution = replace(resolution, passed_over=tuple(_passed_over(best)))
    return replace(
        resolution,
        kept=tuple(framework.package for framework in staying if framework.role != "incidental"),
        skipped_lines=tuple(requested.skipped_lines),
        skipped_extras=tuple(requested.skipped_extras),
    )


@contextmanager
def _resolver_for(here: Facts) -> Iterator[Resolver]:
    with_installer = replace(here.environment, pip=here.environment.pip or Installer("uv", ("uv",)))
    with (
        tempfile.TemporaryDirectory(prefix="cudadoctor-") as folder,
        lock_environment(folder, lambda: None) as workspace,
    ):
        yield Resolver(replace(here, environment=with_installer), workspace)


def _newest_release(wanted: Dependency, here: Facts) -> list[str]:
    """It may be later than the releases that our tables know."""
    with _resolver_for(here) as resolver, suppress(RepairError, NoIndexError):
        return [resolver.newest_source(wanted)]
    return []


def _best_set(request: SetRequest, progress: Callable[[Progress], None]) -> PackageSet | Stopped:
    """The newest set that fits, else the last that was tried, else why not even the newest set exists."""

    def judged(candidate: PackageSet) -> Trial[PackageSet]:
        if bounds := tuple(name + hold.bound for name, hold in candidate.holds.items()):
            progress(Progress("trying", requirements=bounds))
        return request.trial(candidate)

    candidates = Candidates(request)
    candidates.begin()
    trials = run_search(candidates, judged, Budget(MOST_SETS, MOST_SETS))
    if not trials:
        refusal = candidates.refusals[0]
        assert isinstance(refusal, Stopped)
        return refusal
    return (best_of(trials) or trials[-1]).candidate


def _in_plain_words(refusal: str, kept: Kept) -> str:
    """The solver is shown only the installed release of what stays, and so denies that there is another."""
    for name, package in kept.by_name.items():
        denial = (
            r"there\s+(?:is\s+no\s+version|are\s+no\s+versions)\s+of\s+" + re.escape(name) + r"(?![\w-])\S*"
        )
        refusal = re.sub(denial, f"{package.label} stays", refusal)
    return refusal


def _cost(result: PackageSet | Stopped) -> tuple[bool, bool, bool]:
    """Whether there is no set, whether it has errors, and whether a second CUDA doubles its download."""
    if isinstance(result, Stopped):
        return True, True, True
    frameworks = [
        framework for framework in result.diagnosis.facts.frameworks if framework.role != "incidental"
    ]
    majors = {major_of(framework.cuda) for framework in frameworks if framework.cuda}
    return False, bool(result.diagnosis.errors), len(majors) > 1


def _passed_over(chosen: PackageSet) -> Iterator[PassedOver]:
    """The releases that were passed over. Of those that do not fit, the oldest speaks for all."""
    for name, hold in chosen.holds.items():
        package = chosen.diagnosis.facts.package(name)
        taken = package and package.version.partition("+")[0]
        # Another build of the same release is nothing newer.
        passed = [(version, why) for version, why in hold.passed_over if version.partition("+")[0] != taken]
        yield from (PassedOver(name, why) for _, why in passed if isinstance(why, UnknownCuda))
        if unfit := [(version, why) for version, why in passed if not isinstance(why, UnknownCuda)]:
            yield PassedOver(name, unfit[-1][1], unfit[0][0] if unfit[0][0] != unfit[-1][0] else None)


def _fit(chosen: PackageSet, here: Facts, options: Options) -> Resolution:
    request, facts = chosen.request, chosen.diagnosis.facts
    requested = request.requested
    names = [*map(written_name, requested.conda), *(Dependency(text).name for text in request.wheels)]
    # A new package that requires one that stays is pinned too, or its newest release might move that.
    kept = request.kept.by_name
    staying = filter(None, (facts.package(package.name) for package in kept.values()))
    dependents = [name for package in staying for name in package.required_by if not here.package(name)]
    also = (*request.kept.followers, *chosen.holds, *chosen.from_makers, *dependents)
    more = [name for name in also if name not in kept]
    wanted = tuple(filter(None, map(facts.package, dict.fromkeys([*names, *more]))))
    wheels = [package for package in facts.packages if package.manager == "pip"]
    pins = [chosen.pin(package) for package in wheels]
    new = [chosen.pin(package) for package in wheels if package.name not in kept]
    wheel_bytes = request.wheel_bytes(new, facts.environment) if new else 0
    versions = {framework.name: release(framework.version)[:2] for framework in facts.frameworks}
    builds = makers_builds(facts, request.tables) if any(_passed_over(chosen)) else ()
    # As `conda list --export` writes it.
    exported = [f"{package.name}={package.version}={package.build or 'pypi_0'}" for package in facts.packages]
    indexes = [f"--extra-index-url {options.mirrored(each)}" for each in set(chosen.from_makers.values())]
    sources = list(map(without_credentials, [*requested.options, *indexes]))
    lines = exported if requested.conda else [*sources, *pins]
    return Resolution(
        chosen.diagnosis,
        True,
        wanted,
        download=None if wheel_bytes is None else wheel_bytes + chosen.conda_bytes,
        steps=tuple(_steps(chosen, wanted, here, sources)),
        requirements=tuple(lines),
        indexes=tuple(chosen.from_makers.items()),
        replaced=tuple(
            pair for pair in zip(requested.wheels, request.wheels, strict=True) if pair[0] != pair[1]
        ),
        makers_builds=tuple(
            build for build in builds if release(build.version)[:2] > versions[build.framework]
        ),
    )


def _steps(
    chosen: PackageSet, wanted: Sequence[Package], here: Facts, sources: Sequence[str]
) -> Iterator[Step]:
    request, environment = chosen.request, here.environment
    extras = {asked.name: asked.extras for asked in map(Dependency, request.wheels)}
    pins = [
        chosen.pin(package, extras.get(package.name, ()))
        for package in wanted
        if package.manager == "pip" and (package.name not in request.kept.by_name or extras.get(package.name))
    ]
    if not (pins or request.requested.conda):
        return
    options = [word for line in sources for word in line.split(maxsplit=1)]
    uses_uv = environment.pip and environment.pip.name == "uv" and not request.requested.conda
    if uses_uv and chosen.from_makers:
        # The makers' index also has old copies of common packages, and uv would stop at those.
        options += ["--index-strategy", "unsafe-best-match"]
    change = PackageChange("pip", "install", (*options, *pins))
    if request.requested.conda:
        override = request.cuda if here.build else None
        yield Step(InstallSet("new-conda", cuda_override=override), command=_conda_command(chosen, wanted))
        if pins:
            yield Step(InstallSet("that-conda"), command=("python", "-m", "pip", "install", *change.named))
    elif environment.project and environment.project.folder:
        by_index = {pin: chosen.from_makers.get(written_name(pin)) for pin in pins}
        changes = [
            replace(change, named=tuple(pin for pin in pins if by_index[pin] == index), index=index)
            for index in dict.fromkeys(by_index.values())
        ]
        for action in project_commands(changes, environment.project, here, request.tables):
            yield Step(action, command=action.command)
    elif _is_the_target(environment, request.environment) and (command := command_for(change, environment)):
        yield Step(InstallSet("this"), command=command)
    else:
        installer = ("uv", "pip") if uses_uv else ("python", "-m", "pip")
        action_elsewhere = InstallSet("another", minor_series(request.environment.python_version))
        yield Step(action_elsewhere, command=(*installer, "install", *change.named))


def _conda_command(chosen: PackageSet, wanted: Sequence[Package]) -> tuple[str, ...]:
    request = chosen.request
    channels = [
        word for name in request.requested.channels for word in ("--channel", without_credentials(name))
    ]
    # The build strings keep a machine with no driver from getting CPU builds.
    specs = {
        locked.name: f"{locked.name}={locked.version}={locked.build}"
        for locked in chosen.packages
        if locked.manager == "conda"
        and "cuda" in locked.build
        and not request.tables.is_infrastructure(locked.name)
    }
    for package in wanted:
        if package.manager == "conda":
            specs.setdefault(package.name, f"{package.name}={package.version}")
    return (*request.conda, "create", "--name", "gpu", *channels, *specs.values(), request.conda_specs[-1])


def _is_the_target(here: Environment, target: Environment) -> bool:
    def traits(environment: Environment) -> tuple[str | None, ...]:
        return minor_series(environment.python_version), environment.platform, environment.machine

    return traits(here) == traits(target) and here.kind != "system"


def _without_a_fit(last: PackageSet, majors: Sequence[int]) -> Resolution:
    request, diagnosis = last.request, last.diagnosis
    facts, finding, tables = diagnosis.facts, diagnosis.errors[0], request.tables
    framework = facts.framework(finding.subject)
    names = list(framework.variants) if framework else [goal.package or "" for goal in finding.goals]
    for name in names:
        package = facts.package(name)
        names += [other for other in (package.required_by if package else ()) if other not in names]
    asked = [*request.requested.conda, *request.wheels]
    faulty = facts.package(names[0]) if names else None
    other = namesake(faulty, majors[0], tables) if faulty and majors else None
    return Resolution(
        diagnosis,
        False,
        culprits=tuple(text for name in names for text in asked if Dependency(text).name == name),
        lowest_driver=_lowest_driver(diagnosis, tables),
        namesake=(other, majors[0]) if other and other not in names else None,
        makers_builds=tuple(
            build for build in makers_builds(facts, tables) if build.framework == finding.subject
        ),
    )


def _lowest_driver(diagnosis: Diagnosis, tables: CudaTables) -> str | None:
    """The oldest driver with which the set would fit, where nothing but the driver is at fault."""
    lacks_code = any(
        each.family == "gpu-unsupported" and each.severity != "info" for each in diagnosis.findings
    )
    if lacks_code or any(error.family != "driver-too-old" for error in diagnosis.errors):
        return None
    frameworks = filter(None, (diagnosis.facts.framework(error.subject) for error in diagnosis.errors))
    needed = max((major_of(framework.cuda) or 0 for framework in frameworks), default=0)
    first = tables.cuda_release(f"{needed}.0")
    return first.driver if first else None
