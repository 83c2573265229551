"""From a diagnosis to a plan that the user has agreed to, and that is proven where it moves packages.

The user is asked once the index has told every move and the size of the download. The rehearsal comes after
that, since it downloads. If it proves another plan than the one agreed to, the user is asked again.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import partial

from cudadoctor.apply.installers.refusals import refuse_forbidden, refuse_unless_ours
from cudadoctor.apply.system.failures import StoppedError
from cudadoctor.model.actions import Action, EditProject, VersionChange
from cudadoctor.model.facts.roles import base_packages
from cudadoctor.model.findings import Diagnosis
from cudadoctor.model.plans import Plan, Step, WouldMove
from cudadoctor.model.repairs import Listener
from cudadoctor.repair.downloads import require_space
from cudadoctor.repair.job import Job
from cudadoctor.repair.plan_search import PlanSearch, lacks_index, needs_rehearsal
from cudadoctor.repair.project import first_that_works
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
    may_move = named if listener.is_unattended else None
    agree = partial(_agreed, job, before, may_move)
    return first_that_works(agree, job, before, plans, may_move) if job.project else agree(plans)


def _agreed(
    job: Job, before: Diagnosis, may_move: Collection[str] | None, plans: Sequence[Plan]
) -> Plan | None:
    listener = job.listener
    with PlanSearch(job, before, plans, may_move) as search:
        offered = search.offer()
        if not offered.automatic:
            return offered
        if any(change.resolved is None for change in offered.package_changes):
            raise StoppedError(next(filter(lacks_index, (attempt.reason for attempt in offered.tried))))
        require_space(offered.download, job.workspace.prefix)
        if not listener.approves_plan(offered, before):
            return None
        # What only adds or reinstalls has no rival candidates, and the journal takes it back.
        if not offered.project_edit and not any(map(needs_rehearsal, offered.automatic)):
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
        names.update(
            search.beside for search in change.searches if search.beside and (search.pin or search.may_swap)
        )
    return names


def _changes(plan: Plan) -> set[VersionChange | Action]:
    changes: set[VersionChange | Action] = {step.action for step in plan.automatic if not step.packages}
    return changes.union(*(change.resolved or () for change in plan.package_changes))
