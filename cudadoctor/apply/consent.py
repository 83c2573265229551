"""From a diagnosis to a plan that the user has agreed to, and that is proven where it moves packages.

The user is asked once the index has told every move and the size of the download. The rehearsal comes after
that, since it downloads. If it proves another plan than the one agreed to, the user is asked again.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from cudadoctor.apply.installers.refusals import refuse_forbidden
from cudadoctor.apply.projects.preview import previewed
from cudadoctor.apply.search.prover import Prover, require_space
from cudadoctor.apply.search.rehearsal import Examiner
from cudadoctor.apply.search.resolver import Resolver
from cudadoctor.apply.system.failures import RepairError
from cudadoctor.apply.system.workspace import Workspace
from cudadoctor.model.facts import Facts
from cudadoctor.model.findings import Diagnosis
from cudadoctor.model.plans import Plan, Step, VersionChange
from cudadoctor.model.repairs import Listener


@dataclass(frozen=True)
class Searcher:
    """What a search needs of the other stages."""

    plans: Callable[[Diagnosis], Sequence[Plan]]  # the plan, and those to fall back on
    examiner: Examiner
    image: bool = False
    for_project: Callable[[Plan, Facts], Plan] | None = None  # with --project, makes its changes one step

    def prover(
        self,
        before: Diagnosis,
        guess: Plan,
        workspace: Workspace,
        progress: Callable[[str], None],
        may_move: Collection[str] | None = None,
    ) -> Prover:
        refuse_forbidden(guess, before.facts.environment)
        plans = [guess, *self.plans(before)[1:]]
        resolver = Resolver(before.facts, workspace, self.image)
        return Prover(before, plans, resolver, self.examiner, self._plan, progress, may_move)

    def proven(self, before: Diagnosis, workspace: Workspace, progress: Callable[[str], None]) -> Plan:
        """For a dry run, which leaves the environment alone."""
        prover = self.prover(before, self._plan(before), workspace, progress)
        if self.for_project and before.facts.environment.project:
            return self.project_plan(prover, self._plan(before))
        return prover.prove(prover.offer(), may_touch=False)

    def project_plan(self, prover: Prover, guess: Plan) -> Plan:
        """With the new content of the project's files. The project's tool resolves whatever has bounds."""
        facts = prover.before.facts
        project, plan = facts.environment.project, guess
        if not all(search.has_guess for change in guess.package_changes for search in change.searches):
            plan = prover.prove(prover.offer(), may_touch=False)
        if project is None or self.for_project is None:
            return plan
        plan = self.for_project(replace(plan, proven=False), facts)
        if not (plan.steps and (change := plan.steps[0].project)):
            return plan
        prover.progress(f"Asking {project.tool} for the new lock file")
        try:
            change = previewed(change, project, facts, prover.resolver.workspace)
        except RepairError as error:
            advice = f"Change the requirements in {project.manifest} yourself: {plan.steps[0].description}"
            others = [step for step in plan.steps[1:] if not step.packages]
            return Plan(
                (*others, Step(advice, "manual", plan.steps[0].resolves)), tried=(*plan.tried, str(error))
            )
        return replace(plan, steps=(replace(plan.steps[0], project=change), *plan.steps[1:]))

    def _plan(self, diagnosis: Diagnosis) -> Plan:
        return self.plans(diagnosis)[0]


def agreed_plan(prover: Prover, listener: Listener) -> Plan | None:
    """None where the user declines. The plan has no automatic step where no cure was found."""
    before = prover.before
    offered = prover.offer()
    if not offered.automatic:
        return offered
    require_space(offered, before.facts.environment.prefix)
    if not listener.approves_plan(offered, before):
        return None
    # What only adds or reinstalls has no rival candidates, and the journal takes it back.
    if all(step.safety == "safe" for step in offered.automatic):
        return offered
    proven = prover.prove(offered, may_touch=True)
    if not proven.automatic or _changes(proven) == _changes(offered):
        return proven
    return proven if listener.approves_plan(proven, before) else None


def _changes(plan: Plan) -> set[VersionChange | str]:
    changes: set[VersionChange | str] = {step.description for step in plan.automatic if not step.packages}
    return changes.union(*(change.resolved or () for change in plan.package_changes))
