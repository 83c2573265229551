"""`fix --dry-run`: the plan as the planner makes it, or as a search proves it. Nothing is changed."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from cudadoctor.apply.activation.shell_profiles import profile_lines
from cudadoctor.apply.installers.refusals import refuse_forbidden
from cudadoctor.distributions.requirements import Dependency
from cudadoctor.errors import DoctorError
from cudadoctor.model.findings import Diagnosis
from cudadoctor.model.plans import Attempt, Plan, Stopped
from cudadoctor.model.repairs import ProfileLine
from cudadoctor.repair.job import Job, require_project, tables_for
from cudadoctor.repair.other_wheels import with_makers_first
from cudadoctor.repair.plan_search import PlanSearch
from cudadoctor.repair.planner import make_plan, plans_in_order, without_packages
from cudadoctor.repair.planner.projects import with_project_commands, with_project_edit
from cudadoctor.repair.planner.requested import is_met, unsearched
from cudadoctor.repair.project import first_that_works


def project_plan(diagnosis: Diagnosis) -> Plan:
    """The offline plan with --project."""
    require_project(diagnosis.facts.environment)
    tables = tables_for(diagnosis)
    return with_project_edit(make_plan(diagnosis, tables), diagnosis.facts, tables)


def keeping_plan(diagnosis: Diagnosis, keep: Sequence[str]) -> Plan:
    """The offline plan with --keep: first what meets those requirements, else the usual one that does."""
    facts, tables, kept = diagnosis.facts, tables_for(diagnosis), list(map(Dependency, keep))
    if unmet := [each for each in kept if not is_met(each, facts)]:
        return with_project_commands(unsearched(unmet, facts), facts, tables)
    names, plans = {each.name for each in kept}, plans_in_order(diagnosis, tables)
    sparing = (
        p for p in plans if not any(names.intersection(change.movable) for change in p.package_changes)
    )
    return with_project_commands(next(sparing, None) or without_packages(plans[0], diagnosis), facts, tables)


def proven_plan(job: Job, before: Diagnosis) -> Plan:
    """The plan with --online, which searches and rehearses."""
    before, tables = job.with_origins(before), tables_for(before)
    plans = list(map(job.with_options, plans_in_order(before, tables)))
    return resolved_plan(job, before, with_makers_first(job, before, plans), rehearses=True)


def resolved_plan(job: Job, before: Diagnosis, plans: Sequence[Plan], *, rehearses: bool) -> Plan:
    """The first of the plans that the index allows, or with `rehearses` the first that works."""
    facts, tables = before.facts, tables_for(before)
    if not plans[0].automatic:
        return plans[0]
    if job.workspace.lock is None or not facts.environment.writable:
        plan = replace(plans[0], tried=(Attempt(Stopped("read-only")),))
        return (with_project_edit if job.project else with_project_commands)(plan, facts, tables)
    refuse_forbidden(plans[0], facts.environment)
    try:
        if job.project:
            return first_that_works(partial(_proven, job, before, rehearses), job, before, plans)
        return with_project_commands(_proven(job, before, rehearses, plans), facts, tables)
    except OSError as error:
        raise DoctorError(f"the plan could not be rehearsed: {error}. Nothing was changed.") from error


def _proven(job: Job, before: Diagnosis, rehearses: bool, plans: Sequence[Plan]) -> Plan:
    with PlanSearch(job, before, plans) as search:
        offered = search.offer(rehearses=rehearses)
        return search.rehearsed(offered, may_touch=False) if rehearses else offered


def overridden_profile_lines(plan: Plan) -> tuple[ProfileLine, ...]:
    """The lines of shell profiles that set what the plan would override."""
    return profile_lines([step.variable for step in plan.automatic if step.variable])
