"""The packages of one selection from a lock, and who depends on whom."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from cudadoctor.distributions.locks.records import Locked
from cudadoctor.model.facts.packages import Package
from cudadoctor.model.tables.cuda import CudaTables


class LockedPackages:
    def __init__(self, locked: Sequence[Locked], tables: CudaTables) -> None:
        self._tables = tables
        self.has_edges = any(entry.needs for entry in locked)
        dependents: dict[str, list[str]] = defaultdict(list)
        for entry in locked:
            for name in dict.fromkeys(entry.needs or ()):
                dependents[name].append(entry.name)
        self.entries = {
            Package(
                entry.name,
                entry.version,
                entry.manager,
                entry.file,
                entry.build,
                required_by=tuple(dependents.get(entry.name, ())),
                line=entry.line,
            ): entry
            for entry in locked
            if entry.version
        }
        self.all = list(self.entries)
        self._named = {package.name: package for package in reversed(self.all)}

    def named(self, name: str | None) -> Package | None:
        return self._named.get(name or "")

    def matching(self, patterns: Sequence[str]) -> list[Package]:
        pattern = re.compile("|".join(patterns))
        return [package for package in self.all if pattern.fullmatch(package.name)] if patterns else []

    def needed_by(self, askers: Iterable[Package]) -> list[Package]:
        """The packages that these require, directly or through CUDA's metapackage."""
        names = [name for asker in askers for name in self.entries[asker].needs or ()]
        metapackage = self.named(self._tables.packages.metapackage)
        if metapackage and metapackage.name in names:
            names += self.entries[metapackage].needs or ()
        return list(filter(None, map(self.named, names)))
