"""How `fix` and `undo` talk to whoever called them, and how they ended."""

from __future__ import annotations

from typing import Literal, Protocol

from cudadoctor.model.facts.variables import VariableChange
from cudadoctor.model.findings import Diagnosis
from cudadoctor.model.journal import SavedRepair
from cudadoctor.model.plans import Plan, Step, VersionChange
from cudadoctor.model.values import Record


class ProfileLine(Record, frozen=True):
    """A line of a shell profile that sets a value which a repair overrides."""

    variable: str
    path: str
    number: int
    text: str


class StaleLine(Record, frozen=True):
    """A line of a user's list of requirements that would bring the fault back."""

    path: str
    number: int
    text: str
    installed: str | None  # the version that the repair installed; None where it removed the package


class Listener(Protocol):
    """A question's answer is True to go on."""

    @property
    def is_unattended(self) -> bool:
        """Every answer is True, and nobody reads the questions."""

    def progress(self, text: str) -> None: ...
    def approves_plan(self, plan: Plan, diagnosis: Diagnosis) -> bool: ...
    def approves_moves(self, step: Step, moves: tuple[VersionChange, ...]) -> bool: ...
    def approves_undo(self, repair: SavedRepair) -> bool: ...


class FixOutcome(Record, frozen=True):
    state: Literal["repaired", "unchanged", "declined", "rolled-back"]
    diagnosis: Diagnosis  # of the environment as it now stands
    applied: tuple[Step, ...] = ()  # after a roll-back, the steps that were tried
    remaining: tuple[Step, ...] = ()  # left to the user
    moves: tuple[VersionChange, ...] = ()
    reason: str | None = None  # why the repair, or else its last round, was taken back
    unverified: tuple[str, ...] = ()  # what could not be judged, of a repair that stands
    new_warnings: tuple[str, ...] = ()  # that a repair of an error brought with it
    tried: tuple[str, ...] = ()  # the candidates that failed in rehearsal
    journal: SavedRepair | None = None
    profile_lines: tuple[ProfileLine, ...] = ()
    stale_lines: tuple[StaleLine, ...] = ()
    image: bool = False
    awaits_env_lines: bool = False  # an error of an image lasts until its Dockerfile sets the variables

    @property
    def variable_changes(self) -> tuple[VariableChange, ...]:
        return tuple(step.variable for step in self.applied if step.variable)

    def exit_status(self, *, strict: bool = False) -> int:
        if self.state == "rolled-back" or self.awaits_env_lines:
            return 1
        return self.diagnosis.exit_status(strict=strict)


class UndoOutcome(Record, frozen=True):
    state: Literal["restored", "nothing-to-undo", "declined", "refused", "failed"]
    repair: SavedRepair | None = None
    reasons: tuple[str, ...] = ()
    folder: str | None = None  # the journal that is left
    notes: tuple[str, ...] = ()  # what a restore kept of the user's

    def exit_status(self) -> int:
        return 0 if self.state in ("restored", "nothing-to-undo") else 1
