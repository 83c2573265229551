"""`fix`: diagnose, plan, ask, apply and verify, and go on with what that uncovers."""

from __future__ import annotations

from cudadoctor.apply.system.failures import RepairError
from cudadoctor.errors import DoctorError
from cudadoctor.model.repairs import FixOutcome
from cudadoctor.repair.consent import agreed_plan
from cudadoctor.repair.job import Job
from cudadoctor.repair.rounds import Rounds

MOST_ROUNDS = 4


def fix(job: Job) -> FixOutcome:
    """Repair the environment. Whatever came after the last round that was kept is taken back."""
    with Rounds(job, job.with_origins(job.diagnose())) as rounds:
        try:
            for _ in range(MOST_ROUNDS):
                plans = rounds.untried_plans()
                plan = agreed_plan(job, rounds.diagnosis, plans, rounds.named(plans))  # search and rehearse
                if plan is None or not plan.automatic:
                    rounds.end_with(plan)
                    break
                rounds.apply(plans[0], plan)
                # A round that fails gets a next one all the same, which may mend what it broke.
                if not rounds.verify().failures:
                    rounds.keep()
        except (RepairError, OSError, DoctorError) as error:
            rounds.fail(error)
    return rounds.outcome()
