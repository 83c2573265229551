"""Apply a plan, diagnose again, and go on with what that uncovers.

A round applies one plan and examines the environment anew. If verify.py finds no failure, the work so far is
kept. Either way, a plan with untried steps gets another round, which may also mend what the last one broke.
When the rounds end, whatever came after the last kept one is taken back: all of it, if none was kept.

This module decides only when to go on and what to keep. A new kind of step goes into transaction.py, and a
new ground for rejecting a round into verify.py.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from msgspec.structs import replace

from cudadoctor.apply.activation.shell_profiles import profile_lines
from cudadoctor.apply.consent import Searcher, agreed_plan
from cudadoctor.apply.installers.refusals import refuse_forbidden
from cudadoctor.apply.system.failures import NoSpaceError, RepairError
from cudadoctor.apply.system.guards import refuse_unless_ours
from cudadoctor.apply.system.workspace import Workspace
from cudadoctor.apply.transaction import Transaction
from cudadoctor.apply.verify import (
    Round,
    applied_steps,
    mends_error,
    moved_in_vain,
    named_packages,
    new_warnings,
    untried,
    unverified_reasons,
    verification_failures,
)
from cudadoctor.errors import DoctorError
from cudadoctor.model.findings import Diagnosis
from cudadoctor.model.plans import Plan
from cudadoctor.model.repairs import FixOutcome, Listener

MOST_ROUNDS = 4
_EXPECTED = (RepairError, DoctorError, OSError)


@dataclass(frozen=True)
class Repair:
    examine: Callable[[], Diagnosis]
    plan: Callable[[Diagnosis], Plan]
    listener: Listener
    image: bool = False
    searcher: Searcher | None = None  # without it, a plan is applied as it stands

    def run(self, workspace: Workspace | None) -> FixOutcome:
        """`workspace` is None for a prefix that cannot be written, and so cannot be locked."""
        before = self.examine()
        guess = self.plan(before)
        if not guess.automatic:
            return FixOutcome("unchanged", before, remaining=guess.steps)
        workspace = refuse_unless_ours(guess, before.facts.environment, workspace)
        try:
            plan = self._agreed(guess, before, workspace, named_packages(guess))
        except (NoSpaceError, OSError, KeyboardInterrupt) as error:
            return FixOutcome("rolled-back", before, reason=str(error) or "It was interrupted.")
        if plan is None:
            return FixOutcome("declined", before, remaining=guess.steps)
        if not plan.automatic:
            return FixOutcome("unchanged", before, remaining=plan.steps, tried=plan.tried)

        transaction = Transaction(workspace, before.facts.environment, self.listener, image=self.image)
        rounds = [Round(before, plan, guess)]
        try:
            outcome = self._run_rounds(transaction, rounds, workspace)
            transaction.commit()
        except BaseException as error:
            transaction.roll_back()
            if not isinstance(error, (*_EXPECTED, KeyboardInterrupt)):
                raise
            reason = str(error) or "It was interrupted."
            return FixOutcome("rolled-back", before, applied_steps(rounds), reason=reason)
        return replace(outcome, journal=transaction.close())

    def _run_rounds(self, transaction: Transaction, rounds: list[Round], workspace: Workspace) -> FixOutcome:
        """A later round that fails does not cost the earlier ones, which only uncovered its fault."""
        kept: FixOutcome | None = None
        try:
            while True:
                after = self._apply(transaction, rounds[-1])
                next_plan = self.plan(after)
                further = untried(next_plan, rounds)
                failures = verification_failures(rounds, after, next_plan)
                if not failures:
                    transaction.keep_so_far()
                    kept = self._outcome(transaction, rounds, after, further)
                if len(rounds) == MOST_ROUNDS or not further.automatic:
                    break
                refuse_unless_ours(further, after.facts.environment, workspace)
                plan = self._agreed(further, after, workspace, named_packages(rounds[0].guess))
                if plan is None or not plan.automatic:
                    if plan and (in_vain := moved_in_vain(rounds, after)):
                        kept, failures = None, [*in_vain, *plan.tried]
                    if plan and kept and not failures:
                        kept = replace(kept, remaining=plan.steps, tried=(*kept.tried, *plan.tried))
                    break
                rounds.append(Round(after, plan, further))
            if failures or kept is None:
                raise RepairError("\n".join(failures))
        except _EXPECTED as error:
            if kept is None:
                raise
            transaction.roll_back_to_kept()
            return replace(kept, reason=str(error))
        return kept

    def _apply(self, transaction: Transaction, one: Round) -> Diagnosis:
        transaction.apply(one.plan, one.before)
        self.listener.progress("Verifying")
        return self.examine()

    def _agreed(self, guess: Plan, before: Diagnosis, workspace: Workspace, named: set[str]) -> Plan | None:
        """`named` are the packages of the first plan. Nobody can have agreed to another framework's move."""
        if self.searcher and guess.package_changes:
            may_move = named if self.listener.is_unattended else None
            prover = self.searcher.prover(before, guess, workspace, self.listener.progress, may_move)
            if not (self.searcher.for_project and before.facts.environment.project):
                return agreed_plan(prover, self.listener)
            plan = self.searcher.project_plan(prover, guess)
            return plan if not plan.automatic or self.listener.approves_plan(plan, before) else None
        refuse_forbidden(guess, before.facts.environment)
        return guess if self.listener.approves_plan(guess, before) else None

    def _outcome(
        self, transaction: Transaction, rounds: list[Round], after: Diagnosis, left: Plan
    ) -> FixOutcome:
        steps = applied_steps(rounds)
        return FixOutcome(
            "repaired",
            after,
            applied=steps,
            remaining=left.steps,
            moves=transaction.moves,
            unverified=tuple(unverified_reasons(rounds, after)),
            new_warnings=tuple(new_warnings(rounds, after)),
            tried=tuple(sentence for one in rounds for sentence in one.plan.tried),
            profile_lines=profile_lines([step.variable for step in steps if step.variable]),
            image=self.image,
            awaits_env_lines=self.image and any(map(_mends_error_by_variable, rounds)),
        )


def _mends_error_by_variable(one: Round) -> bool:
    return any(step.variable and mends_error(step, one.before) for step in one.plan.automatic)
