"""The releases of one package that are worth a try, the likeliest first.

1. The guess, where a table or a declared bound gave it.
2. The newest that the resolver accepts. It comes later where the installed release is already too new.
3. The release of the other package's time: the newest on the eve of that one's next minor release.
4. The neighbours of that, older and newer in turn.

An index with no upload dates has no such time. Its releases are then taken by halving the range again and
again. A failed try does not tell on which side the right release lies, so both halves are kept.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import chain, islice, zip_longest

from cudadoctor.apply.installers.releases import Release
from cudadoctor.apply.search.resolver import Resolver
from cudadoctor.distributions.requirements import written_name
from cudadoctor.model.plans import PackageChange, Search
from cudadoctor.model.values import next_series, own_series, release

_NEIGHBOURS = 3  # on each side
_LISTED = 40  # of an index with no dates
_LOWEST = "--resolution=lowest-direct"


@dataclass
class Candidates:
    search: Search
    change: PackageChange
    resolver: Resolver

    def __iter__(self) -> Iterator[str]:
        """Requirements. The resolver may still reject any of them."""
        name, bounds = self.search.package, self.search.bounds
        installed = self.resolver.facts.package(name, self.change.manager)
        version = installed.version.partition("+")[0] if installed else None
        if self.search.has_guess:
            guesses = [
                text.removeprefix(name) for text in self.change.requirements if written_name(text) == name
            ]
            yield name + ",".join(filter(None, guesses))
        newest = self._requirement(f"!={version}" if version else "")
        if self.change.manager == "conda":
            yield from [newest, self._requirement(f"<{version}")] if version else [newest]
            return
        eve = successors_date(self.search.beside, self.search.beside_version, self.change, self.resolver)
        own = self._ask(f"{name}=={version}") if version and not bounds else None
        is_too_new = bool(eve and (bounds or (own and own.uploaded and own.uploaded > eve)))
        if not is_too_new:
            yield newest
        others = (f"{name}=={other}" for other in self._versions(eve) if other != version)
        yield from islice(others, 1)
        if is_too_new:
            yield newest
        yield from others

    def _versions(self, eve: datetime | None) -> Iterator[str]:
        newest = self._ask(self._requirement(""))
        if newest is None:
            return
        if newest.uploaded is None or not self.search.beside:
            older = self._walk(newest.version, older=True, by_series=newest.uploaded is not None)
            yield from _by_halves([newest.version, *islice(older, _LISTED)])
            return
        start = newest
        if eve:
            of_the_time = self._ask(self._requirement(""), f"--exclude-newer={eve.isoformat()}")
            start = of_the_time or self._ask(self._requirement(""), _LOWEST) or newest
        yield start.version
        for by_series in (True, False):
            sides = [self._walk(start.version, older=older, by_series=by_series) for older in (True, False)]
            yield from filter(None, chain.from_iterable(islice(zip_longest(*sides), _NEIGHBOURS)))

    def _walk(self, version: str, *, older: bool, by_series: bool) -> Iterator[str]:
        """Each release from there on, or the last of each series."""
        while True:
            if older:
                found = self._ask(self._requirement(f"<{own_series(version) if by_series else version}"))
            elif by_series:
                first = self._ask(self._requirement(f">={next_series(version)}"), _LOWEST)
                found = first and self._ask(self._requirement(f"<{next_series(first.version)}"))
            else:
                found = self._ask(self._requirement(f">{version}"), _LOWEST)
            if not found or found.version.partition("+")[0] == version:
                return
            version = found.version.partition("+")[0]
            yield version

    def _requirement(self, bounds: str) -> str:
        return self.search.package + ",".join(filter(None, [self.search.bounds, bounds]))

    def _ask(self, requirement: str, *options: str) -> Release | None:
        return self.resolver.release(requirement, self.change, *options)


def successors_date(
    name: str | None, version: str | None, change: PackageChange, resolver: Resolver
) -> datetime | None:
    """When the package's next minor release came out."""
    successor = (
        resolver.release(f"{name}>={next_series(version)}", change, _LOWEST) if release(version) else None
    )
    return successor.uploaded if successor else None


def _by_halves(versions: Sequence[str]) -> Iterator[str]:
    ranges = deque([versions])
    while ranges:
        part = ranges.popleft()
        if part:
            middle = (len(part) - 1) // 2
            yield part[middle]
            ranges += [part[:middle], part[middle + 1 :]]
