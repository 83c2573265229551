"""`fix`: diagnose, plan, ask, apply and verify, and go on with what that uncovers."""

from __future__ import annotations

from cudadoctor.apply.system.failures import RepairError
from cudadoctor.errors import DoctorError
from cudadoctor.model.plans import Plan
from cudadoctor.model.repairs import FixOutcome
from cudadoctor.repair.consent import agreed_plan
from cudadoctor.repair.job import Job
from cudadoctor.repair.other_wheels import compiled_repair, with_makers_first, without_framework_moves
from cudadoctor.repair.rounds import Rounds
from cudadoctor.repair.verdict import untried

MOST_ROUNDS = 4


def fix(job: Job) -> FixOutcome:
    """Repair the environment. Whatever came after the last round that was kept is taken back."""
    with Rounds(job, job.with_origins(job.diagnose())) as rounds:
        try:
            repair(job, rounds)
        except (RepairError, OSError, DoctorError) as error:
            rounds.fail(error)
    return rounds.outcome()


def repair(job: Job, rounds: Rounds) -> None:
    for _ in range(MOST_ROUNDS):
        guess, plan = _next_plan(job, rounds)
        if plan is None or not plan.automatic:
            rounds.end_with(plan)
            return
        rounds.apply(guess, plan)
        # A round that fails gets a next one all the same, which may mend what it broke.
        if not rounds.verify().failures:
            rounds.keep()


def _next_plan(job: Job, rounds: Rounds) -> tuple[Plan, Plan | None]:
    """The guess, and what the search and the rehearsal make of it. A compile comes last."""
    diagnosis, plans = rounds.diagnosis, rounds.untried_plans()
    named = rounds.named(plans)
    if job.compile:
        plans = without_framework_moves(job, diagnosis, plans)
    plans = [untried(plan, rounds.done) for plan in with_makers_first(job, diagnosis, plans)]
    plan = agreed_plan(job, diagnosis, plans, named)
    if plan and not plan.automatic and (built := compiled_repair(job, diagnosis)):
        before, guess = built[0], untried(built[1], rounds.done)
        return guess, agreed_plan(job, before, [guess], named) if guess.steps else plan
    return plans[0], plan
