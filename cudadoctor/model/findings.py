"""What the rules concluded."""

from __future__ import annotations

from typing import Literal

from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.packages import Manager
from cudadoctor.model.rules import Family, GoalKind
from cudadoctor.model.values import Outcome, Record, Severity

Status = Literal["ok", "warning", "error", "incomplete"]
FaultKey = tuple[
    str, str
]  # a rule's id and a subject, by which a fault is known from one diagnosis to the next


class Check(Record, frozen=True):
    rule: str
    subject: str
    outcome: Outcome
    reason: str | None = None  # why the outcome is unknown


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


class Finding(Record, frozen=True):
    rule: str
    family: Family
    severity: Severity
    subject: str
    message: str
    evidence: tuple[str, ...] = ()
    caused_by: str | None = None  # the root cause's rule id
    cause_subject: str | None = None  # and its subject
    goals: tuple[Goal, ...] = ()
    file: str | None = None  # in a lock: where its subject stands
    line: int | None = None

    @property
    def key(self) -> FaultKey:
        return self.rule, self.subject

    @property
    def is_of_missing_requirements(self) -> bool:
        return any(goal.goal == "add_requirement" for goal in self.goals)

    @property
    def additions(self) -> list[str]:
        """Those of the missing requirements that are not known to be beyond `fix`."""
        return [g.value for g in self.goals if g.goal == "add_requirement" and g.value and not g.text]


class Diagnosis(Record, frozen=True):
    facts: Facts
    findings: tuple[Finding, ...]  # root causes first, the most severe first
    checks: tuple[Check, ...]
    gaps: tuple[str, ...] = ()  # why the examination is incomplete
    selections: tuple[Diagnosis, ...] = ()  # of a lock: one for each extra, group or environment
    needs_activation: bool = False  # in `fix`: a directly started Python has an error that is not listed

    @property
    def roots(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if not finding.caused_by)

    @property
    def errors(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.roots if finding.severity == "error")

    @property
    def warnings(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.roots if finding.severity == "warning")

    @property
    def faults(self) -> tuple[Finding, ...]:
        """The root causes that `fix` tries to repair."""
        return (*self.errors, *self.warnings)

    @property
    def status(self) -> Status:
        if self.errors:
            return "error"
        if self.gaps:
            return "incomplete"
        return "warning" if self.warnings else "ok"

    def consequences(self, root: Finding) -> tuple[Finding, ...]:
        return tuple(f for f in self.findings if (f.caused_by, f.cause_subject) == root.key)

    def exit_status(self, *, strict: bool = False) -> int:
        if self.errors or (strict and self.warnings):
            return 1
        return 3 if self.gaps else 0
