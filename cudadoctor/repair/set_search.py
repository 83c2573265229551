"""The search of `resolve`: the solver gives the newest set, and the rules judge it as a lock file."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from cudadoctor.apply.installers.conda import conda_program, solve_new_environment
from cudadoctor.apply.installers.uv import Release
from cudadoctor.apply.system.failures import InstallerError
from cudadoctor.discover.locked import locked_facts
from cudadoctor.distributions.locks.conda import conda_environment
from cudadoctor.distributions.locks.records import Lock, Locked, Selection, Target
from cudadoctor.distributions.locks.requirements import Sources, pinned
from cudadoctor.distributions.requested import Requested
from cudadoctor.distributions.requirements import Dependency, written_name
from cudadoctor.distributions.user_files import lines_of
from cudadoctor.errors import DoctorError
from cudadoctor.model.actions import Search, Words
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.environment import Environment
from cudadoctor.model.facts.packages import CONDA_CUDA_PIN, Package
from cudadoctor.model.facts.roles import base_packages
from cudadoctor.model.findings import Diagnosis
from cudadoctor.model.plans import AfterSuccessor, Fault, Stopped, UnknownCuda
from cudadoctor.model.tables.cuda import CudaTables
from cudadoctor.model.values import minor_series, next_series, with_extras
from cudadoctor.repair.index import NoIndexError, Resolver
from cudadoctor.repair.kept import Kept
from cudadoctor.repair.planner.builds import is_released_with, makers_row
from cudadoctor.repair.planner.searches import earlier_release, searches_against
from cudadoctor.repair.planner.sources import index_of
from cudadoctor.repair.releases import AskIndex, successors_date, uploaded_before
from cudadoctor.repair.search import Hold, Objection, Trial, UnfitError

# For another machine, the glibc of Ubuntu 22.04. uv's plain `linux` is older than some GPU wheels.
_UV_PLATFORMS = {
    "linux-64": "x86_64-manylinux_2_35",
    "linux-aarch64": "aarch64-manylinux_2_35",
    "win-64": "x86_64-pc-windows-msvc",
}


@dataclass(frozen=True)
class PackageSet:
    request: SetRequest
    holds: Mapping[str, Hold]
    packages: Sequence[Locked]
    environment: Environment
    conda_bytes: int
    from_makers: Mapping[str, str]  # the index of each package whose CUDA build only its makers have
    download = 0  # judging it fetches no package

    @cached_property
    def diagnosis(self) -> Diagnosis:
        request, selection = self.request, Selection("", tuple(self.packages))
        lock = Lock(self.environment, (selection,))
        return request.judge(locked_facts(lock, selection, request.resolver.facts.driver, request.tables))

    def pin(self, package: Package, extras: Sequence[str] = ()) -> str:
        """The package's exact requirement: with `===`, where `==` would let in a build that does not fit."""
        hold = self.holds.get(package.name)
        has_rival = hold and any(bound.startswith(f"!={package.version}+") for bound in hold.bounds)
        name = with_extras(package.name, extras)
        return f"{name}{'===' if has_rival else '=='}{package.version}"


@dataclass
class SetRequest:
    """What `resolve` is asked for, with GPU builds of one CUDA major at most. No environment is touched."""

    requested: Requested
    wheels: Sequence[str]  # the requested ones, as GPU builds
    major: int
    target: Target
    environment: Environment  # the target's
    resolver: Resolver
    tables: CudaTables
    judge: Callable[[Facts], Diagnosis]
    kept: Kept
    searches = ()

    def resolve(self, holds: Mapping[str, Hold]) -> PackageSet:
        def held(manager: str) -> list[str]:
            own = {name: hold for name, hold in holds.items() if hold.search.manager == manager}
            return [name + bound for name, hold in own.items() for bound in hold.bounds]

        environment, packages, conda_bytes = self.environment, list[Locked](), 0
        if self.requested.conda:
            packages, conda_bytes = self._from_conda([*self.conda_specs, *held("conda")])
            environment = conda_environment(environment.prefix, packages, self.target)
        from_makers: dict[str, str] = {}
        if self.wheels:
            wheels = self._from_index([*self.wheels, *self._installed], held("pip"), environment)
            wheels = list(map(self._as_installed, wheels))
            from_makers = dict(self._makers_indexes(wheels, environment))
            for number, wheel in enumerate(wheels):
                if index := from_makers.get(wheel.name):
                    wheels[number] = wheel._replace(version=f"{wheel.version}+{index.rpartition('/')[2]}")
            packages += self._beside_conda(wheels, packages)
        return PackageSet(self, holds, packages, environment, conda_bytes, from_makers)

    def version_in(self, candidate: PackageSet, package: str) -> str:
        """The package's version and build. It is empty for one that the set does without."""
        own = [locked for locked in candidate.packages if locked.name == package]
        return f"{own[0].version} {own[0].build}".strip() if own else ""

    def index_for(self, search: Search) -> AskIndex:
        return self._ask if search.manager == "pip" else lambda requirement, *options: None

    def trial(self, candidate: PackageSet) -> Trial[PackageSet]:
        facts = candidate.diagnosis.facts
        addons = {framework.name for framework in facts.frameworks if framework.extends}
        # Which add-on fits is known only once its framework has settled.
        errors = sorted(candidate.diagnosis.errors, key=lambda error: error.subject in addons)
        failures = [
            Objection(Fault("new", error), tuple(searches_against(error, facts, self.tables)))
            for error in errors
        ]
        if failures:
            return Trial(candidate, failures)
        return Trial(candidate, flaws=[*self._unknown_builds(candidate), *self._late_addons(candidate)])

    def wheel_bytes(self, pins: Sequence[str], on: Environment) -> int | None:
        releases = self.resolver.releases([*self.requested.options, *pins], None, *self._options(on))
        sizes = [release.size for release in releases]
        return None if None in sizes or not sizes else sum(filter(None, sizes))

    @property
    def conda_specs(self) -> list[str]:
        python = self.target.python
        own = [spec for spec in self.requested.conda if not (python and Dependency(spec).name == "python")]
        return [*own, *([f"python={python}"] if python else []), f"{CONDA_CUDA_PIN}<{self.major + 1}"]

    @property
    def cuda(self) -> str:
        """The driver's, which conda's solver is told to assume."""
        return self.resolver.facts.driver.cuda or f"{self.major}.9"

    @cached_property
    def conda(self) -> Words:
        return conda_program(self.resolver.facts.environment)

    @cached_property
    def _installed(self) -> list[str]:
        return [*self.kept.followers, *self.kept.as_requirements(self.resolver.workspace.prefix / "kept")]

    def _as_installed(self, wheel: Locked) -> Locked:
        own = self.kept.by_name.get(wheel.name)
        if own is None:
            return wheel
        return wheel._replace(
            name=own.name, version=own.version, manager=own.manager, build=own.build, indexes=(), links=()
        )

    def _makers_indexes(self, wheels: Sequence[Locked], on: Environment) -> Iterator[tuple[str, str]]:
        """The index of each CUDA build that takes the place of a plain release for the CPU, as on Windows.

        The two require the same, so the user's index has answered for both.
        """
        addressed = {each.name for each in map(Dependency, self.wheels) if each.address}
        free = [
            wheel
            for wheel in wheels
            if wheel.name not in (*self.kept.by_name, *addressed) and "+" not in wheel.version
        ]
        for wheel in wheels:
            spec = self.tables.framework(wheel.name)
            if not (spec and spec.plain_release == "cpu" and wheel.manager == "pip") or spec.extends:
                continue
            index, staying = None, self.kept.by_name.get(wheel.name)
            if staying:
                index = index_of(staying, self.tables)
            elif wheel in free:
                row = makers_row(
                    spec, wheel.version, replace(self.resolver.facts, environment=on), self.tables
                )
                index = row.index if row else None
            for own in free if index else ():
                addon = self.tables.framework(own.name)
                follows = addon and addon.extends == spec.name
                if own is wheel or (
                    follows and is_released_with(own.name, own.version, wheel.version, self.tables)
                ):
                    yield own.name, index or ""

    def _unknown_builds(self, candidate: PackageSet) -> Iterator[Objection]:
        """The releases that the tables lack, just below others that do not fit. They may well be alike."""
        facts = candidate.diagnosis.facts
        for framework in facts.frameworks:
            spec, hold = self.tables.framework(framework.name), candidate.holds.get(framework.package.name)
            if framework.backend == "cuda" and not framework.cuda and spec and spec.builds and hold:
                yield Objection(
                    UnknownCuda(framework.package), (earlier_release(framework, facts, self.tables),)
                )

    def _late_addons(self, candidate: PackageSet) -> Iterator[Objection]:
        """A compiled add-on that no rule judges should be the release of its framework's time."""
        facts = candidate.diagnosis.facts
        parts = {
            name for framework in facts.frameworks if not framework.extends for name in framework.variants
        }
        for framework in filter(None, (facts.package(name, "pip") for name in sorted(base_packages(facts)))):
            for addon in filter(None, map(facts.package, framework.required_by)):
                spec = self.tables.framework(addon.name)
                if addon.name in (*candidate.holds, *parts, *self.kept.by_name) or (
                    spec and (spec.pairs or spec.variant)
                ):
                    continue
                if version := self._release_of_the_time(addon, framework, candidate.environment):
                    bounds, beside = f"<={version}", (framework.name, framework.version)
                    search = Search(
                        addon.name, "pip", addon.version, "", (bounds,), *beside, only_guesses=True
                    )
                    yield Objection(AfterSuccessor(addon, framework), (search,))

    def _release_of_the_time(self, addon: Package, framework: Package, on: Environment) -> str | None:
        """The last release before the framework's next one, if the add-on is newer and allows that too."""
        own = self._ask(f"{addon.name}=={addon.version}")
        cutoff = successors_date(framework.name, framework.version, self._ask)
        if not (own and own.is_compiled and own.uploaded and cutoff and own.uploaded > cutoff):
            return None
        later = f"{framework.name}>={next_series(framework.version)}"
        try:
            self._from_index([f"{addon.name}=={addon.version}", later], [], on)
        except UnfitError:
            return None  # it declares its bounds
        earlier = self._ask(addon.name, uploaded_before(cutoff))
        return earlier.version if earlier else None

    def _ask(self, requirement: str, *options: str) -> Release | None:
        lines = [*self.requested.options, requirement]
        return next(
            iter(self.resolver.releases(lines, None, *options, *self._options(self.environment))), None
        )

    def _from_index(self, wheels: Sequence[str], constraints: Sequence[str], on: Environment) -> list[Locked]:
        # Even the metadata of a GPU package's source can take a compiler, or the framework.
        names = [
            name for spec in self.tables.frameworks if spec.extends or spec.builds for name in spec.packages
        ]
        never_built = [f"--only-binary={name}" for name in names if written_name(name) == name]
        lines = [*self.requested.options, *wheels]
        try:
            text = self.resolver.compile(lines, constraints, *self._options(on), *never_built)
        except NoIndexError as error:
            raise DoctorError(f"the index could not be asked. {error}") from error
        except InstallerError as error:
            raise UnfitError(Stopped("unsolvable", error.said)) from error
        packages, _ = pinned(lines_of(on.prefix, text), on)
        sources = Sources.named_in(
            line.expanded() for line in lines_of("", "\n".join(self.requested.options))
        )
        return [sources.offering(package, on)._replace(is_solved=True) for package in packages]

    def _from_conda(self, specs: Sequence[str]) -> tuple[list[Locked], int]:
        words = [*(word for channel in self.requested.channels for word in ("--channel", channel)), *specs]
        variables = {"CONDA_OVERRIDE_CUDA": self.cuda, "CONDA_SUBDIR": self.target.subdir}
        try:
            return solve_new_environment(
                self.resolver.workspace, self.conda, words, variables, self.environment.prefix
            )
        except InstallerError as error:
            raise UnfitError(Stopped("unsolvable", str(error))) from error

    def _beside_conda(self, wheels: Sequence[Locked], from_conda: Sequence[Locked]) -> Sequence[Locked]:
        """The wheels that are still needed, since pip leaves alone what conda has installed."""
        if not from_conda:
            return wheels
        taken = {package.name for package in from_conda}
        taken |= {
            name for spec in self.tables.frameworks if taken & set(spec.conda) for name in spec.packages
        }
        named = {wheel.name: wheel for wheel in wheels if wheel.name not in taken}
        queue = [Dependency(text).name for text in self.wheels if Dependency(text).name in named]
        for name in queue:
            queue += [other for other in named[name].needs or () if other in named and other not in queue]
        return [wheel for wheel in wheels if wheel.name in queue]

    def _options(self, on: Environment) -> list[str]:
        here = self.resolver.facts.environment
        options = []
        if (on.platform, on.machine) != (here.platform, here.machine):
            options.append(f"--python-platform={_UV_PLATFORMS[self.target.subdir]}")
        if minor_series(on.python_version) != minor_series(here.python_version):
            options.append(f"--python-version={on.python_version}")
        return options
