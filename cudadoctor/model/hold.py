"""What `protect` holds against later installs, and how it ended."""

from __future__ import annotations

from typing import Literal

from cudadoctor.model.facts.packages import Manager
from cudadoctor.model.findings import Diagnosis
from cudadoctor.model.values import Record

HeldInstaller = Literal["pip", "uv", "conda"]


class Held(Record, frozen=True):
    """One line for the installers of one kind of package."""

    name: str
    manager: Manager
    specifier: str  # such as `===2.5.1` or `<2`
    build: str = ""  # conda's build string
    needed_by: tuple[str, ...] = ()  # for a bound, the packages that need it

    @property
    def text(self) -> str:
        return f"{self.name}{' ' if self.manager == 'conda' else ''}{self.specifier} {self.build}".rstrip()


class Reach(Record, frozen=True):
    """How the hold gets to one installer."""

    installer: HeldInstaller
    files: tuple[str, ...] = ()
    obstacle: str | None = None  # why it does not get there
    outranked: tuple[str, ...] = ()  # the packages for which it takes the user's own pin instead


class ProtectOutcome(Record, frozen=True):
    state: Literal["protected", "refused", "nothing-to-hold", "lifted", "not-protected"]
    diagnosis: Diagnosis | None = None
    held: tuple[Held, ...] = ()
    reaches: tuple[Reach, ...] = ()
    editable: tuple[str, ...] = ()  # GPU packages that are left free, since each rebuild may renumber them

    def exit_status(self) -> int:
        return 1 if self.state in ("refused", "nothing-to-hold") else 0
