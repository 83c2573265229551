"""`fix --project`: a plan's package changes as one edit of the project, with its files' new content."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import islice
from typing import TypeVar

from msgspec.structs import replace

from cudadoctor.apply.projects.mirror import previewed
from cudadoctor.apply.system.failures import RepairError
from cudadoctor.model.findings import Diagnosis
from cudadoctor.model.plans import Attempt, Hindrance, Plan, Stopped
from cudadoctor.model.repairs import Progress
from cudadoctor.repair.job import Job, tables_for
from cudadoctor.repair.plan_search import PlanSearch
from cudadoctor.repair.planner.projects import with_project_edit

Answer = TypeVar("Answer", Plan, Plan | None)


def first_that_works(
    judge: Callable[[Sequence[Plan]], Answer],
    job: Job,
    before: Diagnosis,
    plans: Sequence[Plan],
    may_move: Collection[str] | None = None,
) -> Answer:
    """What `judge` makes of the first edit that it keeps or the user declines, else of the very first."""
    answers = []
    for plan in _edits(job, before, plans, may_move):
        answer = judge([plan])
        if answer is None or answer.project_edit:
            return answer
        answers.append(answer)
    return answers[0]


def _edits(
    job: Job, before: Diagnosis, plans: Sequence[Plan], may_move: Collection[str] | None
) -> Iterator[Plan]:
    """The edit with the guessed bounds, for the tool to resolve, and one with searched releases."""
    searches = [search for change in plans[0].package_changes for search in change.searches]
    if all(search.guesses for search in searches):
        yield _previewed(job, before, plans[0])
        if any(change.index for change in plans[0].package_changes):  # the makers' may be out of reach
            own = (plan for plan in plans if not any(change.index for change in plan.package_changes))
            yield from (_previewed(job, before, plan) for plan in islice(own, 1))
    if searches:
        with PlanSearch(job, before, plans, may_move) as search:
            found = search.rehearsed(search.offer(), may_touch=False)
        yield _previewed(job, before, replace(found, proven=False))


def _previewed(job: Job, before: Diagnosis, plan: Plan) -> Plan:
    facts = before.facts
    plan = with_project_edit(plan, facts, tables_for(before))
    project, edit = facts.environment.project, plan.project_edit
    if not (project and edit):
        return plan
    first, *others = plan.steps
    job.listener.progress(Progress("locking", project.tool))
    try:
        first = replace(first, action=previewed(edit, project, facts, job.workspace))
    except RepairError as error:
        advice = replace(first, hindrance=Hindrance("tool-refuses", project.manifest))
        kept = [step for step in others if not step.packages]
        return Plan((*kept, advice), tried=(*plan.tried, Attempt(Stopped("error", str(error)))))
    return replace(plan, steps=(first, *others))
