"""One way to repair: a plan, and the candidates of each of its searches. They are tried together."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from msgspec.structs import replace

from cudadoctor.apply.search.candidates import Candidates
from cudadoctor.apply.search.resolver import NoIndexError, Resolver
from cudadoctor.apply.system.failures import RepairError
from cudadoctor.distributions.requirements import written_name
from cudadoctor.expressions.templates import listed
from cudadoctor.model.facts.packages import canonical
from cudadoctor.model.plans import PackageChange, Plan, Search, Step, VersionChange


@dataclass
class Approach:
    plan: Plan
    resolver: Resolver
    refusals: list[str] = field(default_factory=list)  # the resolver's, in its own words
    _left: dict[str, Iterator[str]] = field(default_factory=dict)
    _chosen: dict[str, str] = field(default_factory=dict)  # an exact requirement for each searched package

    def __post_init__(self) -> None:
        for change in self.plan.package_changes:
            for search in change.searches:
                self._left[search.package] = self._accepted(search, change)

    @property
    def searched(self) -> list[str]:
        return list(self._left)

    def next_plan(self, failed: Collection[str] = ()) -> Plan | None:
        """The next that resolves, with other releases of the `failed` packages, or else of all."""
        while True:
            for name in failed or self.searched:
                requirement = next(self._left[name], None)
                if requirement is None:
                    return None
                self._chosen[name] = requirement
            try:
                return self.resolver.resolved(
                    replace(self.plan, steps=tuple(map(self._chosen_in, self.plan.steps)))
                )
            except NoIndexError:
                raise
            except RepairError as error:
                self.refusals.append(str(error))
            if not self.searched:
                return None
            failed = ()

    def _accepted(self, search: Search, change: PackageChange) -> Iterator[str]:
        """Each release once, if it can be installed beside the packages that stay."""
        removed = [
            VersionChange(one.manager, canonical(name), None, None)
            for one in self.plan.package_changes
            if one.action == "remove"
            for name in one.requirements
        ]
        seen = set()
        for requirement in Candidates(search, change, self.resolver):
            if requirement in seen:
                continue
            alone = replace(change, requirements=(*_plain(change), requirement))
            try:
                moves = self.resolver.resolve(alone, removed).resolved or ()
            except NoIndexError:
                raise
            except RepairError as error:
                self.refusals.append(str(error))
                continue
            for move in moves:
                if move.name == search.package and move.new and _exactly(move) not in seen:
                    seen.add(_exactly(move))
                    yield _exactly(move)

    def _chosen_in(self, step: Step) -> Step:
        change = step.packages
        if change is None or not change.searches:
            return step
        chosen = [self._chosen[search.package] for search in change.searches]
        change = replace(change, requirements=(*_plain(change), *chosen))
        description = f"Install {listed(change.requirements)}" + (
            f" from {change.index}" if change.index else ""
        )
        return replace(step, description=description, command=self.resolver.command(change), packages=change)


def with_sides_swapped(plan: Plan, resolver: Resolver) -> Plan | None:
    """The last resort: the searched packages stay, and what they must work with moves."""
    steps = []
    for step in plan.steps:
        change = step.packages
        if change and any(search.beside for search in change.searches):
            if _plain(change) or not all(search.beside for search in change.searches):
                return None
            step = replace(step, packages=_swapped(change, resolver))
        elif change and change.action == "remove" and set(change.requirements) <= _searched(plan):
            continue
        steps.append(step)
    return Plan(tuple(steps)) if tuple(steps) != plan.steps else None


def _swapped(change: PackageChange, resolver: Resolver) -> PackageChange:
    searches: dict[str, Search] = {}
    # A pin says more than a date.
    for search in sorted(change.searches, key=lambda one: not one.pin):
        stays = resolver.facts.package(search.package)
        if search.beside and search.beside not in searches:
            version = stays.version if stays else None
            searches[search.beside] = Search(
                search.beside, search.pin, search.package, version, bool(search.pin)
            )
    requirements = tuple(search.package + search.bounds for search in searches.values())
    return replace(
        change, requirements=requirements, moves=tuple(searches), searches=tuple(searches.values())
    )


def _searched(plan: Plan) -> set[str]:
    return {search.package for change in plan.package_changes for search in change.searches}


def _plain(change: PackageChange) -> list[str]:
    searched = {search.package for search in change.searches}
    return [text for text in change.requirements if written_name(text) not in searched]


def _exactly(move: VersionChange) -> str:
    version = move.new or ""
    return (
        f"{move.name}={version.replace(' ', '=')}" if move.manager == "conda" else f"{move.name}=={version}"
    )
