"""What an import showed about who is at fault."""

from __future__ import annotations

from typing import Literal

from cudadoctor.model.facts.libraries import SearchDir
from cudadoctor.model.facts.packages import Package, Requirement
from cudadoctor.model.values import Record

BlameKind = Literal["mismatch", "missing module", "missing binary", "variable", "activation"]


class Blame(Record, frozen=True):
    """Whom a failed step leads to, by who owns its frames and modules. Only a `kind` names a cause."""

    kind: BlameKind | None = None
    package: Package | None = None  # whose code failed
    other: Package | None = None  # what that code disagrees with, or whose file it misses
    bounds: str | None = None  # what `package` declares of `other`, where that is not met
    module: str | None = None  # the one that is missing
    variable: str | None = None  # the import works without it
    place: str | None = None  # the file and line
    through: tuple[str, ...] = ()  # the other GPU packages whose files took part

    @property
    def packages(self) -> frozenset[str]:
        return frozenset(package.name for package in (self.package, self.other) if package)

    def may_be_due_to(self, requirement: Requirement) -> bool:
        if requirement.installed is None:
            return self.kind == "missing module"
        return requirement.name in self.packages


class Hidden(Record, frozen=True):
    """An installed package that Python does not import, since it finds something else first."""

    package: Package
    path: str  # of what it finds
    needed_by: tuple[str, ...]  # frameworks
    hider: Package | None = None  # None for a file or folder in the current one
    through: SearchDir | None = None  # the entry of sys.path that holds the hider
