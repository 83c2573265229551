"""`fix --dry-run`: the plan as the planner makes it, or as a search proves it. Nothing is changed."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from cudadoctor.apply.activation.shell_profiles import profile_lines
from cudadoctor.apply.installers.refusals import refuse_forbidden
from cudadoctor.errors import DoctorError
from cudadoctor.model.findings import Diagnosis
from cudadoctor.model.plans import Attempt, Plan, Stopped
from cudadoctor.model.repairs import ProfileLine
from cudadoctor.repair.job import Job, require_project, tables_for
from cudadoctor.repair.plan_search import PlanSearch
from cudadoctor.repair.planner import make_plan, plans_in_order
from cudadoctor.repair.planner.projects import with_project_commands, with_project_edit
from cudadoctor.repair.project import first_that_works


def project_plan(diagnosis: Diagnosis) -> Plan:
    """The offline plan with --project."""
    require_project(diagnosis.facts.environment)
    tables = tables_for(diagnosis)
    return with_project_edit(make_plan(diagnosis, tables), diagnosis.facts, tables)


def proven_plan(job: Job, before: Diagnosis) -> Plan:
    """The plan with --online, which searches and rehearses."""
    before = job.with_origins(before)
    facts, tables = before.facts, tables_for(before)
    plans = plans_in_order(before, tables)
    if not plans[0].automatic:
        return plans[0]
    if job.workspace.lock is None or not facts.environment.writable:
        plan = replace(plans[0], tried=(Attempt(Stopped("read-only")),))
        return (with_project_edit if job.project else with_project_commands)(plan, facts, tables)
    refuse_forbidden(plans[0], facts.environment)
    try:
        if job.project:
            return first_that_works(partial(_proven, job, before), job, before, plans)
        return with_project_commands(_proven(job, before, plans), facts, tables)
    except OSError as error:
        raise DoctorError(f"the plan could not be rehearsed: {error}. Nothing was changed.") from error


def _proven(job: Job, before: Diagnosis, plans: Sequence[Plan]) -> Plan:
    with PlanSearch(job, before, plans) as search:
        return search.rehearsed(search.offer(), may_touch=False)


def overridden_profile_lines(plan: Plan) -> tuple[ProfileLine, ...]:
    """The lines of shell profiles that set what the plan would override."""
    return profile_lines([step.variable for step in plan.automatic if step.variable])
