"""The one search for releases that fit: resolve a candidate, judge it, and vary what is at fault.

`fix` judges a candidate by a rehearsal (plan_search.py), and `resolve` as a lock file (set_search.py). Each
objection to a candidate names the searches that could clear it. The first of them that has a release left
gives the next candidate. So a package that only moved along gets its own search, and where that ends, the
package beside it moves on.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Generic, NamedTuple, Protocol, TypeVar

from cudadoctor.model.actions import Search
from cudadoctor.model.plans import Reason, Stopped
from cudadoctor.repair.releases import AskIndex, Releases


class HasDownload(Protocol):
    @property
    def download(self) -> int | None:
        """The bytes that judging it may fetch."""


Candidate = TypeVar("Candidate", bound=HasDownload)


class UnfitError(Exception):
    """No candidate meets these bounds."""

    def __init__(self, reason: Reason) -> None:
        self.reason = reason


class Objection(NamedTuple):
    reason: Reason
    searches: tuple[Search, ...] = ()  # that could clear it, the likeliest first


@dataclass(frozen=True, eq=False)
class Trial(Generic[Candidate]):
    candidate: Candidate
    failures: Sequence[Objection] = ()
    flaws: Sequence[Objection] = ()  # with only these it will do, if nothing better is found


@dataclass(frozen=True)
class Hold:
    """Where one package's search stands."""

    search: Search
    left: Iterator[str]  # the bounds that have not been tried
    seen: set[str]  # the versions that have
    lasting: tuple[str, ...] = ()  # bounds on all its candidates
    bound: str = ""  # that of the present one
    passed_over: tuple[tuple[str, Reason], ...] = ()  # versions, the first tried first

    @property
    def bounds(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(filter(None, (*self.lasting, self.bound))))


class Request(Protocol[Candidate]):
    """What is to be installed, with some releases left open."""

    @property
    def searches(self) -> Sequence[Search]:
        """The searches that are open from the start."""

    def resolve(self, holds: Mapping[str, Hold]) -> Candidate:
        """The candidate with each of these packages within its bounds. Raises UnfitError."""

    def version_in(self, candidate: Candidate, package: str) -> str | None:
        """The release that it chooses. None where the request has no say in that."""

    def index_for(self, search: Search) -> AskIndex: ...


@dataclass
class Budget:
    most_tries: int
    tries_for_better: int  # after a candidate that will do
    most_bytes: float = math.inf
    tries: int = 0
    spent: int = 0
    exceeded: Stopped | None = None

    def pays_for(self, download: int | None) -> bool:
        if self.tries == self.most_tries:
            self.exceeded = Stopped("most-tries", limit=self.most_tries)
        elif self.tries and self.spent + (download or 0) > self.most_bytes:
            self.exceeded = Stopped("most-bytes", limit=int(self.most_bytes))
        else:
            self.tries, self.spent = self.tries + 1, self.spent + (download or 0)
        return self.exceeded is None


@dataclass
class Candidates(Generic[Candidate]):
    """The candidates of one request. `current` is None before `begin`, and when none is left."""

    request: Request[Candidate]
    current: Candidate | None = None
    refusals: list[Reason] = field(default_factory=list)  # of those that did not resolve
    _holds: dict[str, Hold] = field(default_factory=dict)

    def begin(self) -> None:
        if not self.request.searches:
            self.current = self._resolved({})
        elif not all(map(self._move_on, self.request.searches)):
            self.current = None

    def advance(self, objections: Sequence[Objection]) -> None:
        """Go on to the candidate with the next release of each package that is objected to."""
        judged = self.current
        assert judged is not None
        suspects = [
            (reason, [search for search in searches if self._version(search.package) is not None])
            for reason, searches in objections
        ]
        if not any(searches for _, searches in suspects):
            suspects = [(objections[0].reason, [search]) for search in self.request.searches]
        for reason, searches in suspects:
            for search in searches:
                # What has just changed must be judged again first.
                if self._has_changed(search, judged) or self._move_on(search, reason):
                    break
        if self.current is judged:
            self.current = None

    def _move_on(self, search: Search, reason: Reason | None = None) -> bool:
        """Make the package's next release that resolves the current candidate. False where there is none."""
        hold = self._hold_for(search)
        # What was found beside its last release has to be found anew.
        others = {
            name: other
            for name, other in self._holds.items()
            if other.search.beside != search.package or other.search in self.request.searches
        }
        if reason and search.unfit:
            hold = replace(hold, passed_over=(*hold.passed_over, (search.unfit, reason)))
        for bound in hold.left:
            if bound.removeprefix("==") in hold.seen:
                continue
            holds = others | {search.package: replace(hold, bound=bound)}
            candidate = self._resolved(holds)
            version = None if candidate is None else self.request.version_in(candidate, search.package)
            if version is not None and version not in hold.seen:
                hold.seen.add(version)
                self.current, self._holds = candidate, holds
                return True
        return False

    def _hold_for(self, search: Search) -> Hold:
        """The package's search as it stands, or a new one within what is known so far."""
        old = self._holds.get(search.package)
        has_new_bounds = old and search.bounds and search.bounds not in old.lasting
        if old and (old.search == search or not (old.search.only_guesses or has_new_bounds)):
            return old
        judged = None if search in self.request.searches else self._version(search.package)
        left = iter(Releases(search, self.request.index_for(search)))
        hold = Hold(search, left, set(filter(None, [judged])), (search.bounds,))
        if old is None:
            return hold
        lasting = old.bounds if old.search.only_guesses else old.lasting
        return replace(hold, lasting=(*lasting, search.bounds), passed_over=old.passed_over)

    def _resolved(self, holds: Mapping[str, Hold]) -> Candidate | None:
        try:
            return self.request.resolve(holds)
        except UnfitError as error:
            self.refusals.append(error.reason)
            return None

    def _version(self, package: str) -> str | None:
        return None if self.current is None else self.request.version_in(self.current, package)

    def _has_changed(self, search: Search, judged: Candidate) -> bool:
        names = filter(None, (search.package, search.beside))
        return any(self._version(name) != self.request.version_in(judged, name) for name in names)


def run_search(
    candidates: Candidates[Candidate],
    judge: Callable[[Candidate], Trial[Candidate]],
    budget: Budget,
    most: int | None = None,
) -> list[Trial[Candidate]]:
    """The trials of these candidates, until one is good. `most` leaves tries for another request."""
    trials: list[Trial[Candidate]] = []
    while candidates.current is not None and budget.pays_for(candidates.current.download):
        trials.append(judge(candidates.current))
        best = best_of(trials)
        if best and (not best.flaws or len(trials) - trials.index(best) > budget.tries_for_better):
            break
        if len(trials) == most:
            break
        candidates.advance(trials[-1].failures or trials[-1].flaws)
    return trials


def best_of(trials: Sequence[Trial[Candidate]]) -> Trial[Candidate] | None:
    """The first of those that will do with the fewest flaws."""
    usable = [trial for trial in trials if not trial.failures]
    return min(usable, key=lambda trial: len(trial.flaws), default=None)
