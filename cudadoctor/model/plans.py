"""Plans, and the reasons why one is not applied or does not stand. report/steps.py words them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Literal

from cudadoctor.model.actions import (
    Action,
    EditProject,
    ExtendHook,
    InstallSet,
    PackageChange,
    Safety,
    SetVariable,
    Words,
)
from cudadoctor.model.facts.environment import StartupHook, VariableChange
from cudadoctor.model.facts.frameworks import TestStep
from cudadoctor.model.facts.packages import Package
from cudadoctor.model.findings import Check, FaultKey, Finding
from cudadoctor.model.values import Record

REQUESTED = "install"  # in place of a rule's id, for a step that meets the user's requirement


class Hindrance(Record, frozen=True):
    """Why an action that `fix` knows how to take is left to the user."""

    kind: Literal[
        "irreplaceable",  # `package` could not be had again
        "outside",  # `package` lies outside the environment
        "no-installer",  # for the kind of package in `name`
        "launcher",  # the one in `name` sets the variable, and has the last word
        "no-project",  # the tool in `name` manages the environment, and its project was not found
        "tool-refuses",  # to make the change in the manifest in `name`
        "lock",  # nothing is installed
        "locked-index",  # the same, and the lock has that very version from the wrong index
        "warning",  # which is not worth a package's move
        "incomplete",  # another part of the same repair is left to the user
    ]
    name: str = ""
    package: Package | None = None


class Step(Record, frozen=True):
    action: Action
    repairs: tuple[FaultKey, ...] = ()
    command: Words | None = None  # what a user would type to the same end
    hindrance: Hindrance | None = None
    settles: tuple[FaultKey, ...] = ()  # faults that should go with it, though it is not judged by them

    @property
    def safety(self) -> Safety:
        return "manual" if self.hindrance else self.action.safety

    @property
    def is_requested(self) -> bool:
        return REQUESTED in self.resolves

    @property
    def resolves(self) -> tuple[str, ...]:
        """The ids of the rules that found its faults."""
        return tuple(dict.fromkeys(rule for rule, _ in self.repairs))

    @property
    def packages(self) -> PackageChange | None:
        return self.action if isinstance(self.action, PackageChange) else None

    @property
    def cuda_override(self) -> str | None:
        """What CONDA_OVERRIDE_CUDA must be for its command."""
        return self.action.cuda_override if isinstance(self.action, PackageChange | InstallSet) else None

    @property
    def settings(self) -> tuple[tuple[str, str], ...]:
        """The variables that its command needs, with their values."""
        return (("CONDA_OVERRIDE_CUDA", self.cuda_override),) if self.cuda_override else ()

    @property
    def variable(self) -> VariableChange | None:
        return self.action.change if isinstance(self.action, SetVariable) else None

    @property
    def hook(self) -> StartupHook | None:
        return self.action.hook if isinstance(self.action, SetVariable | ExtendHook) else None


Remedies = Mapping[Finding, Sequence[Step]]  # each root cause's part of the plan


class Fault(Record, frozen=True):
    """A finding that speaks against a repair, or against a release."""

    kind: Literal[
        "remains",  # the repair was meant for it
        "broken",  # its check passed before
        "harmed",  # it is an error of a package that was healthy
        "new",
        "uncovered",  # the repair only served a package that has this fault, and no release mends it
    ]
    finding: Finding


class Unjudged(Record, frozen=True):
    """A check that had an answer, and is now unknown."""

    check: Check
    had_failed: bool


class Incomplete(Record, frozen=True):
    gap: str
    is_new: bool


class NotRepeated(Record, frozen=True):
    """A step of a live test that passed, and could not be tried again."""

    tested: str
    step: TestStep


class LostCuda(Record, frozen=True):
    """A release with no CUDA, in place of one that had it."""

    package: Package


class WouldMove(Record, frozen=True):
    """Packages that may not move: for a mere warning, as frameworks beyond --yes, or as answered."""

    packages: tuple[str, ...]
    why: Literal["warning", "unnamed", "declined"]


class UnknownCuda(Record, frozen=True):
    """A release that the tables lack, just below others that do not fit."""

    package: Package


class AfterSuccessor(Record, frozen=True):
    """A compiled add-on that names no bound on its framework, and is newer than that one's next release."""

    addon: Package
    framework: Package


class Stopped(Record, frozen=True):
    kind: Literal[
        "error",
        "interrupt",
        "unsolvable",
        "no-index",
        "no-release",
        "no-copy",
        "read-only",
        "most-tries",
        "most-bytes",
        "kept",
    ]
    detail: str = ""  # an error's own message
    step: Step | None = None  # that failed
    limit: int = 0


Reason = (
    Fault
    | Unjudged
    | Incomplete
    | NotRepeated
    | LostCuda
    | WouldMove
    | UnknownCuda
    | AfterSuccessor
    | Stopped
)


class Attempt(Record, frozen=True):
    """Why a candidate failed, or why none could be tried."""

    reason: Reason
    requirements: tuple[str, ...] | None = None  # what the candidate installs


class Plan(Record, frozen=True):
    """Steps in the order of applying them: removals, installs, reinstalls, links, variables, manual steps."""

    steps: tuple[Step, ...] = ()
    proven: bool = False  # it was applied to a copy, and the whole check found it good
    tried: tuple[Attempt, ...] = ()
    restores_pins: bool = False  # it gives an add-on the framework that it declares
    is_faultless: bool = False  # its rehearsal found no new fault, and left no doubt

    @property
    def automatic(self) -> tuple[Step, ...]:
        return tuple(step for step in self.steps if step.safety != "manual")

    @property
    def package_changes(self) -> tuple[PackageChange, ...]:
        return tuple(step.packages for step in self.automatic if step.packages)

    @property
    def project_edit(self) -> EditProject | None:
        return next((step.action for step in self.automatic if isinstance(step.action, EditProject)), None)

    @property
    def installs(self) -> tuple[str, ...]:
        """The requirements of all its installs."""
        edited = self.project_edit.changes if self.project_edit else ()
        changes = [change for change in (*edited, *self.package_changes) if change.action == "install"]
        return tuple(requirement for change in changes for requirement in change.requirements)

    @property
    def download(self) -> int | None:
        """In bytes, at most. None where the index was not asked, or does not tell."""
        sizes = [change.download for change in self.package_changes]
        return None if None in sizes else sum(filter(None, sizes))
