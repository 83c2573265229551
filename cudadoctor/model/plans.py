"""Repairs: the goals that rules state, and the steps that reach them."""

from __future__ import annotations

from typing import Literal

from cudadoctor.model.facts.packages import Manager
from cudadoctor.model.facts.variables import VariableChange
from cudadoctor.model.values import Record

Safety = Literal["safe", "unsafe", "manual"]
GoalKind = Literal[
    "provide",
    "reinstall",
    "remove",
    "constrain",
    "upgrade",
    "use_build",
    "set_variable",
    "unset_variable",
    "drop_path",
    "add_path",
    "prefer_own",
    "restore_activation",
    "manual",
]


class Goal(Record, frozen=True):
    """A state to reach, with the rule's expressions evaluated. docs/rules.md lists each kind's fields."""

    goal: GoalKind
    of: str | None = None  # a framework's name
    component: str | None = None
    package: str | None = None
    manager: Manager | None = None
    specifier: str | None = None
    cuda_major: int | None = None
    max_cuda_major: int | None = None
    variable: str | None = None
    value: str | None = None
    text: str | None = None


class PackageChange(Record, frozen=True):
    """One run of an installer."""

    manager: Manager
    # `reinstall` puts the very same build back, without its dependencies.
    action: Literal["remove", "install", "reinstall"]
    requirements: tuple[str, ...]  # names for `remove`; else requirement strings or conda specs
    # Installed packages that this change may move. The others should stay as they are.
    moves: tuple[str, ...] = ()
    index: str | None = None  # an index that the requirements must come from
    cuda_override: str | None = None  # conda's __cuda, where this host's driver is not the target's


class Step(Record, frozen=True):
    description: str
    safety: Safety
    resolves: tuple[str, ...]  # rule ids
    command: tuple[str, ...] | None = None  # on a manual step, for the user to run
    packages: PackageChange | None = None
    variable: VariableChange | None = None
    restores_activation: bool = False  # it writes the saved variable changes into the scripts again


class Plan(Record, frozen=True):
    """Steps in the order of applying them: removals, installs, reinstalls, variables, manual steps."""

    steps: tuple[Step, ...] = ()

    @property
    def automatic(self) -> tuple[Step, ...]:
        return tuple(step for step in self.steps if step.safety != "manual")
