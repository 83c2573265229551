"""The rounds of one `fix`: what was applied, how much of it is kept, and the outcome."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from types import TracebackType
from typing import Literal

from cudadoctor.apply.activation.shell_profiles import profile_lines
from cudadoctor.apply.system.failures import StoppedError
from cudadoctor.apply.transaction import Transaction
from cudadoctor.discover.environment.stale_lines import stale_lines
from cudadoctor.errors import DoctorError
from cudadoctor.model.findings import Diagnosis
from cudadoctor.model.journal import SavedRepair
from cudadoctor.model.plans import Attempt, Plan, Reason, Step, Stopped
from cudadoctor.model.repairs import FixOutcome, Progress
from cudadoctor.repair.consent import confirm_sync, named_packages
from cudadoctor.repair.downloads import download_ahead
from cudadoctor.repair.job import Job, tables_for
from cudadoctor.repair.planner.projects import with_project_commands
from cudadoctor.repair.verdict import (
    Round,
    Verdict,
    applied_steps,
    judge,
    mends_error,
    moved_in_vain,
    untried,
)


class Rounds:
    """The rounds so far. Leaving its context commits those that were kept, but for an interrupt or a bug."""

    def __init__(self, job: Job, diagnosis: Diagnosis) -> None:
        self._job, self._first = job, diagnosis
        self._transaction = Transaction(job.workspace, diagnosis.facts.environment, image=job.image)
        self._rounds: list[Round] = []
        self._kept = 0  # how many of them
        self._unverified: tuple[Plan, Plan] | None = None  # the guess and the plan of the round under way
        self._failures: list[Attempt] = []
        self._last: Plan | None = None  # what the search left where it had no further step
        self._was_declined = False
        self._is_as_it_was = True  # a roll-back has kept nothing
        self._journal: SavedRepair | None = None

    @property
    def diagnosis(self) -> Diagnosis:
        """The latest one."""
        return self._rounds[-1].after if self._rounds else self._first

    @property
    def done(self) -> Sequence[Round]:
        return self._rounds

    def untried_plans(self) -> list[Plan]:
        return [untried(plan, self._rounds) for plan in self._job.plans(self.diagnosis)]

    def named(self, plans: Sequence[Plan]) -> set[str]:
        """The packages that the very first plan said it may move, and those that the rounds have added."""
        names = (package.name for package in self.diagnosis.facts.packages)
        added = {name for name in names if not self._first.facts.package(name)}
        return added | named_packages(self._rounds[0].guess if self._rounds else plans[0])

    def apply(self, guess: Plan, plan: Plan) -> None:
        self._unverified, listener = (guess, plan), self._job.listener
        download_ahead(self._job, plan, self.diagnosis.facts)
        for number, step in enumerate(plan.automatic, start=1):
            listener.progress(Progress("applying", step=step, number=number, total=len(plan.automatic)))
            confirm = partial(confirm_sync, listener, step, self.diagnosis)
            self._transaction.apply(step, self.diagnosis.facts, listener.describe(step), confirm)

    def verify(self) -> Verdict:
        assert self._unverified
        self._job.listener.progress(Progress("verifying"))
        after = self._as_rehearsed(*self._unverified) or self._job.diagnose()
        self._rounds.append(Round(self.diagnosis, *self._unverified, self._job.with_origins(after)))
        verdict, self._unverified = judge(self._rounds), None
        self._failures = list(map(Attempt, verdict.failures))
        return verdict

    def _as_rehearsed(self, guess: Plan, plan: Plan) -> Diagnosis | None:
        """A quick diagnosis, where that is enough: the rehearsal has just imported these very files."""
        if self._job.options.quick or not (plan.is_faultless and all(map(_only_adds_wheels, plan.automatic))):
            return None
        before, after = self.diagnosis, self._job.diagnose(quick=True)
        verdict = judge([*self._rounds, Round(before, guess, plan, after)])
        has_same_faults = {fault.key for fault in before.faults} == {fault.key for fault in after.faults}
        return after if has_same_faults and not (verdict.failures or verdict.doubts) else None

    def keep(self) -> None:
        self._transaction.keep()
        self._kept = len(self._rounds)

    def end_with(self, plan: Plan | None) -> None:
        """Stop at a plan with no automatic step, or at None where the user has declined one."""
        self._last, self._was_declined = plan, plan is None
        has_searched = plan and self._rounds and self.untried_plans()[0].automatic
        if plan and has_searched and (in_vain := moved_in_vain(self._rounds)):
            self._kept, self._failures = 0, [*map(Attempt, in_vain), *plan.tried]

    def give_up(self, plan: Plan | None) -> Literal[False]:
        """Stop short of what the user asked for, so that the rounds so far are of no use."""
        self._last, self._was_declined = plan, plan is None
        if plan and self._rounds:
            self._failures = list(plan.tried) or [Attempt(Stopped("no-release"))]
        return False

    def fail(self, error: Exception) -> None:
        """Note the error. A refusal that comes before any change is raised again."""
        if isinstance(error, DoctorError) and not (self._rounds or self._unverified):
            raise error
        reason: Reason = error.reason if isinstance(error, StoppedError) else Stopped("error", str(error))
        self._failures = [Attempt(reason)]

    def __enter__(self) -> Rounds:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> bool:
        if error is None and self._kept:
            try:
                self._tell(self._transaction.roll_back_to_kept())
                self._transaction.commit()
            except (OSError, KeyboardInterrupt) as late:
                error = late
            else:
                self._journal = self._transaction.close()
                return False
        self._kept = 0
        self._tell(self._transaction.roll_back())
        if isinstance(error, KeyboardInterrupt | OSError):
            is_interrupt = isinstance(error, KeyboardInterrupt)
            self._failures = [Attempt(Stopped("interrupt" if is_interrupt else "error", str(error)))]
            return True
        return False

    def outcome(self) -> FixOutcome:
        if self._kept:
            return self._repaired(self._rounds[: self._kept])
        if self._failures:
            steps = (
                *applied_steps(self._rounds),
                *(self._unverified[1].automatic if self._unverified else ()),
            )
            return FixOutcome(
                "rolled-back",
                self._first,
                steps,
                failures=tuple(self._failures),
                is_as_it_was=self._is_as_it_was,
            )
        left = self._last or self._job.plans(self._first)[0]
        return FixOutcome(
            "declined" if self._was_declined else "unchanged",
            self._first,
            remaining=_for_the_user(left, self._first),
            tried=left.tried,
        )

    def _repaired(self, rounds: Sequence[Round]) -> FixOutcome:
        verdict, after, steps = judge(rounds), rounds[-1].after, applied_steps(rounds)
        is_last = self._last is not None and len(rounds) == len(self._rounds)
        left = self._last if self._last and is_last else untried(self._job.plans(after)[0], rounds)
        by_variable = (
            step.variable and mends_error(step, each.before)
            for each in rounds
            for step in each.plan.automatic
        )
        return FixOutcome(
            "repaired",
            after,
            applied=steps,
            remaining=_for_the_user(left, after),
            moves=self._transaction.moves,
            failures=tuple(self._failures),
            unverified=verdict.doubts,
            new_warnings=verdict.new_warnings,
            tried=(*(attempt for each in rounds for attempt in each.plan.tried), *left.tried),
            journal=self._journal,
            profile_lines=profile_lines([step.variable for step in steps if step.variable]),
            stale_lines=stale_lines(self._transaction.moves, after.facts.environment),
            image=self._job.image,
            awaits_env_lines=self._job.image and any(by_variable),
        )

    def _tell(self, notes: Sequence[str]) -> None:
        self._is_as_it_was = self._is_as_it_was and not notes
        for note in notes:
            self._job.listener.progress(Progress("kept", note))


def _only_adds_wheels(step: Step) -> bool:
    change = step.packages
    if not (step.is_requested and change and change.manager == "pip"):
        return False
    return not any(move.old for move in change.resolved or ())


def _for_the_user(plan: Plan, diagnosis: Diagnosis) -> tuple[Step, ...]:
    return with_project_commands(plan, diagnosis.facts, tables_for(diagnosis)).steps
