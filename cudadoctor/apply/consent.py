"""From a diagnosis to a plan that the user has agreed to, and that is proven where it moves packages.

The user is asked once the index has told every move and the size of the download. The rehearsal comes after
that, since it downloads. If it proves another plan than the one agreed to, the user is asked again.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from cudadoctor.apply.installers.refusals import refuse_forbidden
from cudadoctor.apply.search.prover import Prover, require_space
from cudadoctor.apply.search.rehearsal import Examiner
from cudadoctor.apply.search.resolver import Resolver
from cudadoctor.apply.system.workspace import Workspace
from cudadoctor.model.findings import Diagnosis
from cudadoctor.model.plans import Plan, VersionChange
from cudadoctor.model.repairs import Listener


@dataclass(frozen=True)
class Searcher:
    """What a search needs of the other stages."""

    plans: Callable[[Diagnosis], Sequence[Plan]]  # the plan, and those to fall back on
    examiner: Examiner
    image: bool = False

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
        return prover.prove(prover.offer(), may_touch=False)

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
