"""Find the newest set of packages that fits a machine.

The solver gives the newest set, and the rules judge it as they judge a lock file. Each error becomes a bound,
most often "an earlier series", and the solver is asked again. A compiled add-on that declares no bound on its
framework is then held to the release of that framework's time, as in the search for a repair.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from cudadoctor.apply.solvers import Solvers, UnsolvableError
from cudadoctor.discover.locked import locked_facts
from cudadoctor.distributions.locks.conda import conda_environment
from cudadoctor.distributions.locks.records import Lock, Locked, Selection
from cudadoctor.distributions.requirements import Dependency
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.driver import Driver
from cudadoctor.model.facts.environment import Environment
from cudadoctor.model.facts.packages import CONDA_CUDA_PIN, Manager, Package
from cudadoctor.model.facts.roles import base_packages
from cudadoctor.model.findings import Diagnosis
from cudadoctor.model.values import own_series
from cudadoctor.plan.fitting import bounds_against

MOST_STEPS = 60


class Held(NamedTuple):
    manager: Manager
    name: str
    bound: str


@dataclass
class Fitting:
    solvers: Solvers
    requirements: Sequence[str]
    major: int  # the newest CUDA that it may take
    environment: Environment
    driver: Driver
    judge: Callable[[Facts], Diagnosis]
    progress: Callable[[str], None]
    bounds: list[Held] = field(default_factory=list)
    passed_over: list[tuple[Package, str]] = field(default_factory=list)  # each with the reason
    doubts: list[str] = field(default_factory=list)  # about those that were passed over only as unknown
    packages: list[Locked] = field(default_factory=list)

    def run(self) -> Diagnosis:
        """It has errors where nothing fits. Raises UnsolvableError where not even the newest set exists."""
        diagnosis = self._solved(self.bounds)
        for _ in range(MOST_STEPS):
            if diagnosis.errors:
                better = self._without_an_error(diagnosis)
            else:
                better = self._past_an_unknown_build(diagnosis.facts) or self._with_addon_held(diagnosis)
            if better is None:
                break
            diagnosis = better
        return diagnosis

    def _without_an_error(self, diagnosis: Diagnosis) -> Diagnosis | None:
        facts = diagnosis.facts
        addons = {one.name for one in facts.frameworks if one.extends}
        # Which add-on fits is known only once its framework has settled.
        finding = min(diagnosis.errors, key=lambda one: one.subject in addons)
        for package, bound in bounds_against(finding, facts, self.solvers.tables):
            if better := self._tried(package, bound, finding.message, facts):
                return better
        return None

    def _past_an_unknown_build(self, facts: Facts) -> Diagnosis | None:
        """Just below releases that do not fit, one that the tables lack may well be of their kind."""
        unfit = {package.name for package, _ in self.passed_over}
        for framework in facts.frameworks:
            spec, package = self.solvers.tables.framework(framework.name), framework.package
            is_unknown = framework.backend == "cuda" and not framework.cuda
            if is_unknown and spec and spec.builds and package.name in unfit:
                reason = f"The CUDA of {package.label} is not known."
                if better := self._tried(package, f"<{own_series(package.version)}", reason, facts):
                    self.doubts.append(self.passed_over.pop()[1])
                    return better
        return None

    def _with_addon_held(self, diagnosis: Diagnosis) -> Diagnosis | None:
        facts, tables = diagnosis.facts, self.solvers.tables
        for framework in (one for one in self.packages if one.name in base_packages(facts)):
            for addon in self.packages if framework.manager == "pip" else ():
                spec = tables.framework(addon.name)
                is_judged = any(one.name == addon.name for one in self.bounds) or (
                    spec and (spec.pairs or spec.variant)
                )
                is_part = any(addon.name in one.variants for one in facts.frameworks if not one.extends)
                if framework.name not in (addon.needs or ()) or is_judged or is_part:
                    continue
                version = self.solvers.newest_of_its_time(addon, framework, diagnosis.facts.environment)
                reason = (
                    f"{addon.name} {addon.version} is compiled, names no bound on {framework.name}, and came "
                    f"out after the successor of {framework.name} {framework.version}."
                )
                package = facts.package(addon.name)
                if version and package and (better := self._tried(package, f"<={version}", reason, facts)):
                    return better
        return None

    def _tried(self, package: Package, bound: str, reason: str, facts: Facts) -> Diagnosis | None:
        held = Held(package.manager, package.name, bound)
        if held in self.bounds:
            return None
        bounds = [*self.bounds, held]
        if package.name in base_packages(facts):
            # What was held for the framework's last release has to be found anew.
            addons = {
                one.package.name for one in facts.frameworks if one.extends and one.name in self._paired
            }
            bounds = [one for one in bounds if one.name not in addons]
        self.progress(f"trying {package.name}{bound}")
        try:
            diagnosis = self._solved(bounds)
        except UnsolvableError:
            return None
        self.bounds = bounds
        if not bound.startswith(("!=", "=*")):  # those ask only for another build of the release
            self.passed_over.append((package, reason))
        return diagnosis

    def pin(self, package: Package, extras: Sequence[str] = ()) -> str:
        """`===`, where `==` would let in a local build that was passed over."""
        has_rival = any(
            one.name == package.name and one.bound.startswith(f"!={package.version}+") for one in self.bounds
        )
        name = f"{package.name}[{','.join(extras)}]" if extras else package.name
        return f"{name}{'===' if has_rival else '=='}{package.version}"

    @property
    def _paired(self) -> set[str]:
        return {spec.name for spec in self.solvers.tables.frameworks if spec.pairs}

    def _solved(self, bounds: Sequence[Held]) -> Diagnosis:
        def held(manager: str) -> list[str]:
            return [one.name + one.bound for one in bounds if one.manager == manager]

        environment, packages = self.environment, []
        if self.solvers.wishes.conda:
            packages = self.solvers.conda([*self.conda_specs, *held("conda")], self.cuda, environment.prefix)
            environment = conda_environment(environment.prefix, packages, self.solvers.target)
        if self.requirements:
            # pip leaves alone what conda has installed.
            taken = {one.name for one in packages}
            taken |= {
                name
                for spec in self.solvers.tables.frameworks
                if taken & set(spec.conda)
                for name in spec.packages
            }
            wanted = {Dependency(text).name for text in self.requirements}
            wheels = self.solvers.wheels(self.requirements, held("pip"), environment)
            packages += _still_needed(wheels, wanted, taken)
        self.packages = packages
        selection = Selection("", tuple(packages))
        return self.judge(
            locked_facts(Lock(environment, (selection,)), selection, self.driver, self.solvers.tables)
        )

    @property
    def conda_specs(self) -> list[str]:
        python = self.solvers.target.python
        own = [
            spec for spec in self.solvers.wishes.conda if not (python and Dependency(spec).name == "python")
        ]
        return [*own, *([f"python={python}"] if python else []), f"{CONDA_CUDA_PIN}<{self.major + 1}"]

    @property
    def cuda(self) -> str:
        return self.driver.cuda or f"{self.major}.9"


def _still_needed(wheels: Sequence[Locked], wanted: set[str], taken: set[str]) -> list[Locked]:
    named = {one.name: one for one in wheels if one.name not in taken}
    if not taken:
        return list(wheels)
    queue = [name for name in named if name in wanted]
    for name in queue:
        queue += [other for other in named[name].needs or () if other in named and other not in queue]
    return [one for one in wheels if one.name in queue]
