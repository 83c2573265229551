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
        self.has_edges = any(one.needs for one in locked)
        dependents: dict[str, list[str]] = defaultdict(list)
        for one in locked:
            for name in dict.fromkeys(one.needs or ()):
                dependents[name].append(one.name)
        self.entries = {
            Package(
                one.name,
                one.version,
                one.manager,
                one.file,
                one.build,
                required_by=tuple(dependents.get(one.name, ())),
                line=one.line,
            ): one
            for one in locked
            if one.version
        }
        self.all = list(self.entries)
        self._named = {package.name: package for package in reversed(self.all)}

    def named(self, name: str | None) -> Package | None:
        return self._named.get(name or "")

    def matching(self, patterns: Sequence[str]) -> list[Package]:
        pattern = re.compile("|".join(patterns))
        return [package for package in self.all if pattern.fullmatch(package.name)] if patterns else []

    def needed_by(self, askers: Iterable[Package]) -> list[Package]:
        """Directly, or through CUDA's metapackage."""
        names = [name for asker in askers for name in self.entries[asker].needs or ()]
        metapackage = self.named(self._tables.packages.metapackage)
        if metapackage and metapackage.name in names:
            names += self.entries[metapackage].needs or ()
        return list(filter(None, map(self.named, names)))
