"""From a diagnosis to a plan that the user has agreed to, and that is proven where it moves packages.

The user is asked once the index has told every move and the size of the download. The rehearsal comes after
that, since it downloads. If it proves another plan than the one agreed to, the user is asked again.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from cudadoctor.apply.installers.refusals import refuse_forbidden, refuse_unless_ours
from cudadoctor.apply.projects.mirror import previewed
from cudadoctor.apply.system.failures import RepairError, StoppedError
from cudadoctor.model.actions import Action, EditProject, VersionChange
from cudadoctor.model.facts.roles import base_packages
from cudadoctor.model.findings import Diagnosis
from cudadoctor.model.plans import Attempt, Hindrance, Plan, Step, Stopped, WouldMove
from cudadoctor.model.repairs import Listener, Progress
from cudadoctor.repair.job import Job, tables_for
from cudadoctor.repair.plan_search import PlanSearch, require_space
from cudadoctor.repair.planner.projects import with_project_edit
from cudadoctor.repair.verdict import mends_error


def agreed_plan(job: Job, before: Diagnosis, plans: Sequence[Plan], named: Collection[str]) -> Plan | None:
    """The plan to apply: None if the user declines, and one with no automatic step if no repair was found.

    `named` are the packages that --yes agrees to move. Nobody can have agreed to another framework's move.
    """
    guess, environment, listener = plans[0], before.facts.environment, job.listener
    if not guess.automatic:
        return guess
    refuse_unless_ours(guess, environment, job.workspace)
    refuse_forbidden(guess, environment)
    if not guess.package_changes:
        return guess if listener.approves_plan(guess, before) else None
    with PlanSearch(job, before, plans, named if listener.is_unattended else None) as search:
        offered = for_the_project(job, before, guess, search) if job.project else search.offer()
        if not offered.automatic:
            return offered
        if _is_unresolved(offered):
            raise StoppedError(offered.tried[0].reason)  # the index could not be asked
        require_space(offered, job.workspace.prefix)
        if not listener.approves_plan(offered, before):
            return None
        # What only adds or reinstalls has no rival candidates, and the journal takes it back.
        if job.project or all(step.safety == "safe" for step in offered.automatic):
            return offered
        proven = search.rehearsed(offered, may_touch=True)
    if not proven.automatic or _changes(proven) == _changes(offered):
        return proven
    return proven if listener.approves_plan(proven, before) else None


def confirm_sync(listener: Listener, step: Step, before: Diagnosis, moves: Sequence[VersionChange]) -> None:
    """Stop unless a project's sync may make these moves. Its environment may have drifted from the lock."""
    edit = step.action
    assert isinstance(edit, EditProject)
    displaced = [move for move in moves if move.displaces and move.name not in edit.movable]
    frameworks = base_packages(before.facts).intersection(move.name for move in displaced)
    if frameworks and listener.is_unattended:
        raise StoppedError(WouldMove(tuple(sorted(frameworks)), "unnamed"))
    unshown = tuple(move for move in displaced if all(move.name != shown.name for shown in edit.locked))
    names = tuple(move.name for move in unshown)
    if unshown and not mends_error(step, before):
        raise StoppedError(WouldMove(names, "warning"))
    if unshown and not listener.approves_moves(unshown):
        raise StoppedError(WouldMove(names, "declined"))


def named_packages(plan: Plan) -> set[str]:
    """The packages that the plan says it may move or remove."""
    names: set[str] = set()
    for change in plan.package_changes:
        names.update(change.movable)
        names.update(search.beside for search in change.searches if search.pin and search.beside)
    return names


def for_the_project(job: Job, before: Diagnosis, guess: Plan, search: PlanSearch) -> Plan:
    """The plan with the new content of the project's files. Its tool resolves whatever has bounds."""
    facts, plan = before.facts, guess
    if not all(wanted.guesses for change in guess.package_changes for wanted in change.searches):
        plan = replace(search.rehearsed(search.offer(), may_touch=False), proven=False)
    plan = with_project_edit(plan, facts, tables_for(before))
    project, edit = facts.environment.project, plan.steps[0].action if plan.steps else None
    if project and isinstance(edit, EditProject):
        first, *others = plan.steps
        job.listener.progress(Progress("locking", project.tool))
        try:
            first = replace(first, action=previewed(edit, project, facts, job.workspace))
        except RepairError as error:
            advice = replace(first, hindrance=Hindrance("tool-refuses", project.manifest))
            kept = [step for step in others if not step.packages]
            return Plan((*kept, advice), tried=(*plan.tried, Attempt(Stopped("error", str(error)))))
        plan = replace(plan, steps=(first, *others))
    if not _is_unresolved(plan):
        return plan
    with PlanSearch(job, before, [plan]) as reinstalls:  # those are not the tool's business
        return reinstalls.offer()


def _is_unresolved(plan: Plan) -> bool:
    return any(change.resolved is None for change in plan.package_changes)


def _changes(plan: Plan) -> set[VersionChange | Action]:
    changes: set[VersionChange | Action] = {step.action for step in plan.automatic if not step.packages}
    return changes.union(*(change.resolved or () for change in plan.package_changes))
