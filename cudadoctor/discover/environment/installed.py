"""The installed packages: who owns which file, and who depends on whom."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from msgspec.structs import replace

from cudadoctor.discover.environment.origins import with_origin
from cudadoctor.distributions.metadata import Distribution, read_distributions
from cudadoctor.distributions.requirements import Dependency
from cudadoctor.files import size_of
from cudadoctor.model.facts.environment import Environment
from cudadoctor.model.facts.packages import canonical
from cudadoctor.model.tables.cuda import CudaTables


class InstalledPackages:
    def __init__(self, environment: Environment, tables: CudaTables) -> None:
        self._environment = environment
        distributions = read_distributions(os.path.realpath(environment.prefix), environment.sys_path)
        self.all = [distribution for distribution in distributions if not distribution.inside_conda_package]
        self._put_the_files_owner_first()
        self._by_name: dict[str, Distribution] = {}
        self.owners: dict[str, list[Distribution]] = defaultdict(list)  # of each notable file
        for distribution in self.all:
            self._by_name.setdefault(canonical(distribution.name), distribution)
            for path in distribution.files:
                self.owners[path].append(distribution)
        for distribution in self.all:
            if distribution.twin:
                self._by_name.setdefault(distribution.twin.name, distribution)

        self._lister_of = cache(self._find_lister)

        dependents = self._dependents()
        for distribution in self.all:
            is_pip = distribution.manager == "pip"
            distribution.package = replace(
                with_origin(distribution, environment.prefix, tables) if is_pip else distribution.package,
                required_by=tuple(dependents[distribution]),
                pinned=any("==" in each.text.partition(";")[0] for each in dependents[distribution].values()),
            )

    def named(self, name: str) -> Distribution | None:
        """The distribution of that name which Python would find first."""
        return self._by_name.get(canonical(name))

    def owner(self, path: str) -> Distribution | None:
        """The distribution that records the file. Of several, it is the one whose content is on disk."""
        owners = self.owners.get(path) or self.owners.get(os.path.realpath(path), [])
        if len(owners) < 2:
            return owners[0] if owners else None
        size = size_of(path)

        def likelihood(owner: Distribution) -> tuple[bool, float]:
            # A small file can be of one size in both builds; their other files then tell.
            return path in owner.files and owner.files[path].size == size, owner.share_on_disk()

        return max(owners, key=likelihood)

    def holder_of(self, path: str) -> Distribution | None:
        """The distribution that lists any file or folder. `owner` is faster, but knows only notable files."""
        real = os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
        return self.owner(real) or self._lister_of(os.path.join(real, "") if os.path.isdir(real) else real)

    def _put_the_files_owner_first(self) -> None:
        """Of two records of a package in one folder, the one whose files are on disk counts."""
        first: dict[tuple[str, str], int] = {}
        for place, later in enumerate(self.all):
            earlier_place = first.setdefault(((later.twin or later).name, self.site_of(later)), place)
            earlier = self.all[earlier_place]
            if (earlier.twin or earlier).exact_version == (later.twin or later).exact_version:
                continue
            ours, theirs = later.all_files(), earlier.all_files()
            sizes = {
                path: size_of(path) for path in ours.keys() & theirs.keys() if ours[path] != theirs[path]
            }
            lead = sum(
                (ours[path].size == size) - (theirs[path].size == size) for path, size in sizes.items()
            )
            if lead > 0:
                self.all[earlier_place], self.all[place] = later, earlier
            if lead:
                winner, loser = self.all[earlier_place], self.all[place]
                winner.package = replace(winner.package, overwrote=f"{loser.manager}'s {loser.package.label}")

    def _find_lister(self, path_start: str) -> Distribution | None:
        parts = set(path_start.split(os.sep))
        likeliest_first = sorted(
            self.all, key=lambda distribution: parts.isdisjoint(distribution.top_modules)
        )
        return next(
            (distribution for distribution in likeliest_first if distribution.lists(path_start)), None
        )

    def site_of(self, distribution: Distribution) -> str:
        """The folder that holds its Python modules."""
        if distribution.manager == "pip":
            return distribution.package.location
        return self._environment.site_packages[0]

    def _dependents(self) -> dict[Distribution, dict[str, Dependency]]:
        """For each distribution, what the others ask of it, by their names."""
        dependents: dict[Distribution, dict[str, Dependency]] = defaultdict(dict)
        for distribution in self.all:
            for needed, dependency in self._needed_by(distribution, (), set()):
                dependents[needed][distribution.name] = dependency
        return dependents

    def _needed_by(
        self, asker: Distribution, extras: tuple[str, ...], seen: set[str]
    ) -> Iterator[tuple[Distribution, Dependency]]:
        """The distributions that `asker` requires, with those that the extras it asks for bring."""
        for dependency in asker.dependencies:
            needed = self._by_name.get(dependency.name)
            if needed is None or dependency.text in seen:
                continue
            if extras and not dependency.only_with:
                continue  # the metapackage's own need
            if dependency.applies(self._environment, extras):
                seen.add(dependency.text)
                yield needed, dependency
                if dependency.extras:
                    yield from self._needed_by(needed, dependency.extras, seen)
