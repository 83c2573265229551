"""What an import showed about who is at fault."""

from __future__ import annotations

from typing import Literal

from cudadoctor.model.facts.libraries import SearchDir
from cudadoctor.model.facts.packages import Package, Requirement
from cudadoctor.model.values import Record, Visible

BlameKind = Literal["mismatch", "missing module", "missing binary", "variable", "activation"]


class Blame(Record, frozen=True):
    """Whom a failed step leads to, by who owns its frames and modules. Only a `kind` names a cause."""

    # `mismatch`, `missing module`, `missing binary`, `variable` or `activation`, where known
    kind: Visible[BlameKind | None] = None
    package: Visible[Package | None] = None  # The package whose code failed
    other: Visible[Package | None] = None  # The package that it disagrees with, or whose file it misses
    bounds: Visible[str | None] = None  # What the first declares of the other, where that is not met
    module: Visible[str | None] = None  # The module that is missing
    variable: Visible[str | None] = None  # A variable without which the import works
    place: Visible[str | None] = None  # The file and line that failed
    through: Visible[tuple[str, ...]] = ()  # The other frameworks whose files took part

    @property
    def packages(self) -> frozenset[str]:
        return frozenset(package.name for package in (self.package, self.other) if package)

    def may_be_due_to(self, requirement: Requirement) -> bool:
        if requirement.installed is None:
            return self.kind == "missing module"
        return requirement.name in self.packages


class Hidden(Record, frozen=True):
    """An installed package that Python does not import, since it finds something else first."""

    package: Visible[Package]  # The environment's own
    path: Visible[str]  # What Python finds first
    needed_by: Visible[tuple[str, ...]]  # The frameworks that need the package
    # The copy that wins. Absent for a file or folder in the current one
    hider: Visible[Package | None] = None
    through: Visible[SearchDir | None] = None  # The entry of `sys.path` that holds that copy
