"""The releases of one package that are worth a try, the likeliest first.

1. The guess, where a table or a declared bound gave it.
2. The newest that the resolver accepts. It comes later where the installed release is already too new.
3. The release of the other package's time: the newest before that one's next minor release came out.
4. The neighbours of that, older and newer in turn.

An add-on that is older than its framework only moves up. A package that moves for one that calls it starts at
the day of that one's release.

An index with no upload dates has no such time. Its releases are then taken by halving the range again and
again. A failed try does not tell on which side the right release lies, so both halves are kept.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from itertools import chain, islice, zip_longest
from typing import Protocol

from cudadoctor.apply.installers.uv import Release
from cudadoctor.distributions.requirements import Dependency
from cudadoctor.model.actions import Search
from cudadoctor.model.values import next_series, own_series, release

_NEIGHBOURS = 3  # on each side
_LISTED = 40  # of an index with no dates
_RELEASED_TOGETHER = timedelta(days=7)  # an add-on may come out just before its framework
_LOWEST = "--resolution=lowest-direct"


class AskIndex(Protocol):
    def __call__(self, requirement: str, *options: str) -> Release | None:
        """The newest release that meets the requirement, unless uv's options say otherwise."""


@dataclass
class Releases:
    search: Search
    ask: AskIndex

    def __iter__(self) -> Iterator[str]:
        """Bounds that each lead to a release. The resolver may still reject any of them."""
        search = self.search
        yield from search.guesses
        if search.only_guesses:
            return
        unfit = search.unfit and search.unfit.partition("+")[0]
        newest = f"!={unfit}" if unfit else ""
        if unfit and self._predates_its_framework(unfit):
            # An earlier release could only pass by having no compiled part at all.
            yield f">{unfit}"
            yield from (f"=={version}" for version in self._versions() if release(version) > release(unfit))
            return
        is_too_new = self._is_too_new(unfit) or bool(search.serves_beside and self._cutoff)
        if not is_too_new:
            yield newest
        others = (f"=={version}" for version in self._versions() if version != unfit)
        yield from islice(others, 1)
        if is_too_new:
            yield newest
        yield from others
        if unfit:
            yield f"<{unfit}"  # all that is left where releases cannot be listed, as with conda

    @cached_property
    def _cutoff(self) -> datetime | None:
        search = self.search
        if search.serves_beside and (uploaded := self._uploaded(search.beside, search.beside_version)):
            return uploaded + _RELEASED_TOGETHER
        return successors_date(search.beside, search.beside_version, self.ask)

    def _uploaded(self, package: str | None, version: str | None) -> datetime | None:
        found = self.ask(f"{package}=={version.partition('+')[0]}") if version else None
        return found.uploaded if found else None

    def _predates_its_framework(self, unfit: str) -> bool:
        search = self.search
        own = self._uploaded(search.package, unfit) if search.may_swap else None
        series = own and self.ask(f"{search.beside}>={own_series(search.beside_version or '')}", _LOWEST)
        return bool(own and series and series.uploaded and own + _RELEASED_TOGETHER < series.uploaded)

    def _is_too_new(self, unfit: str | None) -> bool:
        """Whether the release that does not fit is of a later time than the package beside it."""
        search = self.search
        pinned = [release(version) for _, version in Dependency(f"pinned{search.pin}").bounds]
        if (pinned and max(pinned) < release(search.beside_version)) or self._cutoff is None:
            return False
        own = None if search.bounds else self._uploaded(search.package, unfit)
        return bool(search.bounds or (own and own > self._cutoff))

    def _versions(self) -> Iterator[str]:
        newest = self._newest("")
        if newest is None:
            return
        if newest.uploaded is None or not self.search.beside:
            older = self._walk(newest.version, older=True, by_series=newest.uploaded is not None)
            yield from _by_halves([newest.version, *islice(older, _LISTED)])
            return
        start = newest
        if self._cutoff:
            start = self._newest("", uploaded_before(self._cutoff)) or self._newest("", _LOWEST) or newest
        yield start.version
        for by_series in (True, False):
            sides = [self._walk(start.version, older=older, by_series=by_series) for older in (True, False)]
            yield from filter(None, chain.from_iterable(islice(zip_longest(*sides), _NEIGHBOURS)))

    def _walk(self, version: str, *, older: bool, by_series: bool) -> Iterator[str]:
        """Each release from there on, or the last of each series."""
        while True:
            if older:
                found = self._newest(f"<{own_series(version) if by_series else version}")
            elif by_series:
                first = self._newest(f">={next_series(version)}", _LOWEST)
                found = first and self._newest(f"<{next_series(first.version)}")
            else:
                found = self._newest(f">{version}", _LOWEST)
            if not found or found.version.partition("+")[0] == version:
                return
            version = found.version.partition("+")[0]
            yield version

    def _newest(self, bounds: str, *options: str) -> Release | None:
        return self.ask(self.search.package + ",".join(filter(None, [self.search.bounds, bounds])), *options)


def successors_date(name: str | None, version: str | None, ask: AskIndex) -> datetime | None:
    """When the package's next minor release came out."""
    successor = ask(f"{name}>={next_series(version)}", _LOWEST) if release(version) else None
    return successor.uploaded if successor else None


def uploaded_before(time: datetime) -> str:
    """The option that hides later releases."""
    return f"--exclude-newer={time.isoformat()}"


def _by_halves(versions: Sequence[str]) -> Iterator[str]:
    ranges = deque([versions])
    while ranges:
        part = ranges.popleft()
        if part:
            middle = (len(part) - 1) // 2
            yield part[middle]
            ranges += [part[:middle], part[middle + 1 :]]
