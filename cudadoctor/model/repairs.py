"""How `fix`, `undo` and `resolve` talk to whoever called them, and how they ended."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, Protocol

from cudadoctor.model.actions import VersionChange
from cudadoctor.model.facts.environment import VariableChange
from cudadoctor.model.facts.packages import Package
from cudadoctor.model.findings import Diagnosis, Finding
from cudadoctor.model.journal import SavedRepair
from cudadoctor.model.plans import Attempt, Plan, Reason, Step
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


class Progress(Record, frozen=True):
    stage: Literal[
        "waiting",  # for the environment's lock
        "asking",  # the index
        "following",  # a requirements file's line that names a source, in `detail`
        "asking-makers",  # of the package in `detail`
        "compiling",  # with the builder's line in `detail`
        "locking",  # with the project's tool in `detail`
        "no-copy",  # for the reason in `detail`, so candidates are tried under the journal
        "trying",  # a set with `requirements`, judged as a lock
        "copying",  # the environment, to rehearse in
        "downloading",  # the wheel in `detail`, at `number` of `total` bytes; the last has them equal
        "rehearsing",  # `requirements`
        "applying",  # `step`
        "verifying",
        "taken-back",  # an interrupted repair
        "kept",  # something of the user's, of which `detail` is the journal's note
    ]
    detail: str = ""
    requirements: tuple[str, ...] = ()
    step: Step | None = None
    number: int = 0
    total: int = 0


class Listener(Protocol):
    """A question's answer is True to go on."""

    @property
    def is_unattended(self) -> bool:
        """Whether every answer is True, and nobody reads the questions."""

    def describe(self, step: Step) -> str:
        """The step in words, which its journal keeps for `undo --list`."""

    def progress(self, progress: Progress) -> None: ...
    def approves_plan(self, plan: Plan, diagnosis: Diagnosis) -> bool: ...
    def approves_moves(self, moves: tuple[VersionChange, ...]) -> bool: ...
    def approves_compiling(self, requirements: Sequence[str]) -> bool: ...
    def approves_undo(self, repair: SavedRepair) -> bool: ...


class FixOutcome(Record, frozen=True):
    state: Literal["repaired", "unchanged", "declined", "rolled-back"]
    diagnosis: Diagnosis  # of the environment as it now stands
    applied: tuple[Step, ...] = ()  # after a roll-back, the steps that were tried
    remaining: tuple[Step, ...] = ()  # left to the user
    moves: tuple[VersionChange, ...] = ()
    failures: tuple[Attempt, ...] = ()  # why the repair, or else its last round, was taken back
    unverified: tuple[Reason, ...] = ()  # what could not be judged, of a repair that stands
    new_warnings: tuple[Finding, ...] = ()  # that a repair of an error brought with it
    tried: tuple[Attempt, ...] = ()  # the candidates that failed in rehearsal
    journal: SavedRepair | None = None
    profile_lines: tuple[ProfileLine, ...] = ()
    stale_lines: tuple[StaleLine, ...] = ()
    is_as_it_was: bool = True  # after a roll-back: the journal had nothing to keep, or to leave alone
    image: bool = False
    awaits_env_lines: bool = False  # a change of variables mends an error of an image
    installs: bool = False  # it is the outcome of `install`
    unmet: tuple[str, ...] = ()  # the requirements that could not be met

    @property
    def awaiting_activation(self) -> tuple[VariableChange, ...]:
        """Those of its changes that a directly started Python goes without."""
        pending = self.diagnosis.facts.environment.pending
        return tuple(
            step.variable
            for step in self.applied
            if step.variable and (not step.hook or step.variable in pending)
        )

    def exit_status(self, *, strict: bool = False) -> int:
        environment = self.diagnosis.facts.environment
        application = environment.application
        is_never_activated = environment.kind == "embedded" or (application and not application.activates)
        if is_never_activated and self.diagnosis.needs_activation:
            return 1
        if self.state == "rolled-back" or (self.awaits_env_lines and self.awaiting_activation) or self.unmet:
            return 1
        return self.diagnosis.exit_status(strict=strict)


class UndoOutcome(Record, frozen=True):
    state: Literal["restored", "nothing-to-undo", "declined", "refused", "in-use", "failed"]
    repair: SavedRepair | None = None
    reasons: tuple[str, ...] = ()  # the journal's conflicts, or an error's message
    folder: str | None = None  # the journal that is left
    notes: tuple[str, ...] = ()  # what a restore kept of the user's
    of_a_kernel: bool = False

    def exit_status(self) -> int:
        return 0 if self.state in ("restored", "nothing-to-undo") else 1


class PassedOver(Record, frozen=True):
    """Releases of a package that do not fit. The reason is that of the oldest."""

    package: str
    reason: Reason
    up_to: str | None = None  # the newest, where there are several


class MakersBuild(Record, frozen=True):
    """The newest version of a framework that fits, on its makers' own index."""

    framework: str
    version: str
    index: str


class Resolution(Record, frozen=True):
    """What `resolve` found."""

    diagnosis: Diagnosis  # of the set that fits; where none does, of the last one that was tried
    fits: bool
    wanted: tuple[Package, ...] = ()  # those that were asked for, and those that had to be held
    passed_over: tuple[PassedOver, ...] = ()
    download: int | None = None  # bytes
    steps: tuple[Step, ...] = ()  # the commands that install it
    requirements: tuple[str, ...] = ()  # the lines of a file that pins the whole set
    from_makers: tuple[
        tuple[str, ...], ...
    ] = ()  # for each such package, its wheels that fit, the best first
    indexes: tuple[
        tuple[str, str], ...
    ] = ()  # a package, and its makers' index where only that has its build
    without_wheel: tuple[str, ...] = ()  # packages that would have to be compiled
    about_sources: tuple[str, ...] = ()  # a source that failed, or a third party that may have a wheel
    source_failed: bool = False
    # Where nothing fits:
    refusal: str | None = None  # the solver's own words, where there is no set at all
    culprits: tuple[str, ...] = ()  # the requirements that bring the first error
    lowest_driver: str | None = None  # with which the requirements could be met
    namesake: tuple[str, int] | None = None  # the faulty package's name for a CUDA major that fits
    # Worth knowing:
    kept: tuple[Package, ...] = ()  # the environment's working frameworks, which the set had to fit
    replaced: tuple[tuple[str, str], ...] = ()  # a requirement, and the GPU build that took its place
    makers_builds: tuple[MakersBuild, ...] = ()
    skipped_lines: tuple[tuple[str, int], ...] = ()  # by file and number; they name no package of an index
    skipped_extras: tuple[tuple[str, tuple[str, ...]], ...] = ()  # by manifest
