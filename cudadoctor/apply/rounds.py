"""Apply a plan, diagnose again, and go on with what that uncovers. Only verified work is kept."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from msgspec.structs import replace

from cudadoctor.apply.activation.shell_profiles import profile_lines
from cudadoctor.apply.system.failures import RepairError
from cudadoctor.apply.system.guards import refuse_unless_ours
from cudadoctor.apply.system.workspace import Workspace
from cudadoctor.apply.transaction import Transaction
from cudadoctor.apply.verify import Round, mends_error, untried, verification_failures
from cudadoctor.errors import DoctorError
from cudadoctor.model.findings import Diagnosis
from cudadoctor.model.plans import Plan, Step
from cudadoctor.model.repairs import FixOutcome, Listener

MOST_ROUNDS = 4
_EXPECTED = (RepairError, DoctorError, OSError)


@dataclass(frozen=True)
class Repair:
    examine: Callable[[], Diagnosis]
    plan: Callable[[Diagnosis], Plan]
    listener: Listener
    image: bool = False

    def run(self, workspace: Workspace | None) -> FixOutcome:
        """`workspace` is None for a prefix that cannot be written, and so cannot be locked."""
        before = self.examine()
        plan = self.plan(before)
        if not plan.automatic:
            return FixOutcome("unchanged", before, remaining=plan.steps)
        workspace = refuse_unless_ours(plan, before.facts.environment, workspace)
        if not self.listener.approves_plan(plan, before):
            return FixOutcome("declined", before, remaining=plan.steps)
        transaction = Transaction(workspace, before.facts.environment, self.listener, image=self.image)
        rounds = [(before, plan)]
        try:
            outcome = self._converge(transaction, rounds, workspace)
            transaction.commit()
        except BaseException as error:
            transaction.roll_back()
            if not isinstance(error, (*_EXPECTED, KeyboardInterrupt)):
                raise
            return FixOutcome(
                "rolled-back", before, _steps(rounds), reason=str(error) or "It was interrupted."
            )
        return replace(outcome, journal=transaction.close())

    def _converge(self, transaction: Transaction, rounds: list[Round], workspace: Workspace) -> FixOutcome:
        """A fault that was only uncovered, and then resists, does not cost the repair that uncovered it."""
        verified = None
        try:
            while True:
                after, plan = self._apply(transaction, *rounds[-1])
                further = untried(plan, rounds)
                if not (reasons := verification_failures(rounds, after, plan)):
                    transaction.keep_so_far()
                    verified = self._outcome(transaction, rounds, after, further)
                if len(rounds) == MOST_ROUNDS or not self._goes_on(further, after, workspace):
                    break
                rounds.append((after, further))
            if reasons or verified is None:
                raise RepairError("\n".join(reasons))
        except _EXPECTED as error:
            if verified is None:
                raise
            transaction.drop_unverified()
            return replace(verified, reason=str(error))
        return verified

    def _apply(self, transaction: Transaction, diagnosis: Diagnosis, plan: Plan) -> tuple[Diagnosis, Plan]:
        transaction.apply(plan, diagnosis)
        self.listener.progress("Verifying")
        after = self.examine()
        return after, self.plan(after)

    def _goes_on(self, further: Plan, diagnosis: Diagnosis, workspace: Workspace) -> bool:
        if not further.automatic:
            return False
        refuse_unless_ours(further, diagnosis.facts.environment, workspace)
        return self.listener.approves_plan(further, diagnosis)

    def _outcome(
        self, transaction: Transaction, rounds: list[Round], after: Diagnosis, left: Plan
    ) -> FixOutcome:
        variable_steps = [(step, seen) for seen, plan in rounds for step in plan.automatic if step.variable]
        return FixOutcome(
            "repaired",
            after,
            applied=_steps(rounds),
            remaining=left.steps,
            moves=transaction.moves,
            profile_lines=profile_lines([step.variable for step in _steps(rounds) if step.variable]),
            image=self.image,
            awaits_env_lines=self.image and any(mends_error(step, seen) for step, seen in variable_steps),
        )


def _steps(rounds: list[Round]) -> tuple[Step, ...]:
    return tuple(step for _, plan in rounds for step in plan.automatic)
