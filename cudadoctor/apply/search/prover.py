"""Go through the approaches and their candidates, until a rehearsal shows that one is the cure."""

from __future__ import annotations

import shutil
from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field

from msgspec.structs import replace

from cudadoctor.apply.search.approach import Approach, with_sides_swapped
from cudadoctor.apply.search.copy import NoCopyError
from cudadoctor.apply.search.judgement import Judgement, judge
from cudadoctor.apply.search.rehearsal import Examiner, Rehearsal, in_a_copy
from cudadoctor.apply.search.resolver import NoIndexError, Resolver
from cudadoctor.apply.system.failures import NoSpaceError, RepairError, stop_if_disk_is_full
from cudadoctor.apply.verify import Round, mends_error, unnamed_frameworks, untried
from cudadoctor.distributions.installers import source_build_command
from cudadoctor.model.findings import Diagnosis, Finding
from cudadoctor.model.plans import Plan, Step

MOST_TRIES = 12
MOST_BYTES = 10 * 10**9
_TRIES_BEFORE_A_PIN = 4  # where the last resort is a declared pin, which is nearly sure to work
_TRIES_FOR_BETTER = 2  # after a candidate that will do
_UNPACKED = 3  # a wheel and its files, beside the wheel alone


@dataclass
class Prover:
    before: Diagnosis
    plans: Sequence[Plan]  # the plan, and those to fall back on
    resolver: Resolver
    examiner: Examiner
    plan_for: Callable[[Diagnosis], Plan]
    progress: Callable[[str], None]
    may_move: Collection[str] | None  # the frameworks; None where someone is there to be asked
    tried: list[str] = field(default_factory=list)
    _approaches: list[Approach] = field(default_factory=list)
    _candidate: Plan | None = None
    _lacks_index: bool = False
    _tries: int = 0

    def offer(self) -> Plan:
        """The first candidate, resolved and not yet tried. Where the index cannot be asked, the guess."""
        swapped = with_sides_swapped(self.plans[0], self.resolver)
        self._approaches = [Approach(plan, self.resolver) for plan in (*self.plans, swapped) if plan]
        self.progress("Asking the index")
        self._advance()
        if self._candidate:
            return replace(self._candidate, tried=tuple(self.tried))
        return (
            replace(self.plans[0], tried=tuple(self.tried)) if self._lacks_index else self._without_a_cure()
        )

    def prove(self, offered: Plan, *, may_touch: bool) -> Plan:
        """`may_touch` lets it rehearse in the environment itself, where there can be no copy."""
        if self._candidate is None:
            return offered
        workspace, environment = self.resolver.workspace, self.before.facts.environment
        with ExitStack() as stack:
            try:
                if self.resolver.image:
                    raise NoCopyError("a copy would double an image's layer")
                rehearsal = stack.enter_context(in_a_copy(workspace, environment, self.examiner))
            except NoCopyError as error:
                if not (may_touch and self._approaches[0].searched):
                    return replace(offered, tried=(*self.tried, f"It was not rehearsed, because {error}."))
                self.progress(f"Trying under the journal, because {error}")
                rehearsal = Rehearsal(workspace, environment, self.examiner, self.resolver.image)
            return self._search(rehearsal)

    def _search(self, rehearsal: Rehearsal) -> Plan:
        best, last_try, spent = None, MOST_TRIES, 0
        for number in range(1, MOST_TRIES + 1):
            plan = self._candidate
            if plan is None or number > last_try:
                break
            spent += plan.download or 0
            if number > 1 and spent > MOST_BYTES:
                self.tried.append(
                    f"The search stopped at its limit of {MOST_BYTES // 10**9} GB of downloads."
                )
                break
            require_space(plan, str(self.resolver.workspace.prefix))
            self.progress(f"Rehearsing {_label(plan)} (try {number} of at most {MOST_TRIES})")
            judgement, may_go_on = self._rehearse(plan, rehearsal)
            if may_go_on or not (judgement.failures or judgement.flaws):
                return replace(plan, proven=not judgement.failures, tried=tuple(self.tried))
            if best is None and not judgement.failures:
                best, last_try = plan, number + _TRIES_FOR_BETTER
            else:
                self.tried.append(f"{_label(plan)}: {(judgement.failures or judgement.flaws)[0]}")
            self._advance(judgement.packages, settles=best is not None)
        else:
            self.tried.append(f"The search stopped at its limit of {MOST_TRIES} tries.")
        return replace(best, proven=True, tried=tuple(self.tried)) if best else self._without_a_cure()

    def _rehearse(self, plan: Plan, rehearsal: Rehearsal) -> tuple[Judgement, bool]:
        """Also whether it is a plain plan's first half, which a further round can finish."""
        try:
            after = rehearsal.play(plan, self.before)
        except RepairError as error:
            stop_if_disk_is_full(error)
            return Judgement([str(error)], [], []), False
        trial, next_plan = Round(self.before, plan, self._approaches[0].plan), self.plan_for(after)
        searched = self._approaches[0].searched
        judgement = judge(trial, after, next_plan, searched)
        return judgement, not searched and bool(untried(next_plan, [trial]).automatic)

    def _advance(self, failed: Collection[str] = (), *, settles: bool = False) -> None:
        """With `settles`, a candidate that will do is at hand, so no other approach is begun."""
        has_begun, self._candidate = self._candidate is not None, None
        while self._approaches and self._candidate is None:
            approach = self._approaches[0]
            self._tries = self._tries + 1 if has_begun else 0
            is_over = has_begun and (not approach.searched or self._yields_to_a_pin())
            self._candidate = None if is_over else self._next_of(approach, failed)
            if self._candidate is None:
                self._approaches = [] if settles else self._approaches[1:]
                failed, has_begun = (), False

    def _yields_to_a_pin(self) -> bool:
        pins = [
            search.pin for change in self._approaches[0].plan.package_changes for search in change.searches
        ]
        return self._tries >= _TRIES_BEFORE_A_PIN and any(pins)

    def _next_of(self, approach: Approach, failed: Collection[str]) -> Plan | None:
        if self.may_move is not None:
            frameworks = ", ".join(unnamed_frameworks(approach.plan, self.before, self.may_move))
            if frameworks:
                self.tried.append(f"Moving {frameworks} was not tried. To try it, run `fix` without --yes.")
                return None
        try:
            plan = approach.next_plan(failed)
        except NoIndexError as error:
            if not self._lacks_index:
                self.tried.append(f"The index could not be asked. {error}")
            self._lacks_index = True
            return None
        if plan and (moved := _moved_for_a_warning(plan, self.before)):
            self.tried.append(f"{_label(plan)} would move {moved}, and a warning is no reason for that.")
            return None
        if plan is None and self._tries == 0:
            why = approach.refusals[0] if approach.refusals else "The index has no other release."
            self.tried.append(f"{_label(approach.plan)}: {why}")
        return plan

    def _without_a_cure(self) -> Plan:
        """What does not depend on the packages can still be done."""
        plan = self.plans[0]
        blocked = {rule for step in plan.automatic if step.packages for rule in step.resolves}
        kept = [step for step in plan.steps if step.safety == "manual" or not blocked & set(step.resolves)]
        return Plan((*kept, *self._advice(blocked)), tried=tuple(self.tried))

    def _advice(self, rules: Collection[str]) -> list[Step]:
        steps = []
        for finding in (one for one in self.before.roots if one.rule in rules):
            advice = [Step(goal.text, "manual", (finding.rule,)) for goal in finding.goals if goal.text]
            steps += advice or [self._other_source(finding)]
        return list(dict.fromkeys(steps))

    def _other_source(self, finding: Finding) -> Step:
        facts, rules = self.before.facts, (finding.rule,)
        text = f"Get a build of {finding.subject} that fits from its makers."
        addon = facts.framework(finding.subject)
        if self._lacks_index or not (addon and addon.extends):
            return Step(text, "manual", rules)
        command = source_build_command(addon.package, facts.environment)
        return Step(
            f"{text} Or compile one, if the index has its source." if command else text,
            "manual",
            rules,
            command,
        )


def require_space(plan: Plan, prefix: str) -> None:
    needed, free = (plan.download or 0) * _UNPACKED, shutil.disk_usage(prefix).free
    if needed > free:
        raise NoSpaceError(
            f"the repair needs about {needed // 10**6} MB of disk beside {prefix}, and {free // 10**6} MB "
            "are free."
        )


def _moved_for_a_warning(plan: Plan, diagnosis: Diagnosis) -> str:
    names = []
    for step in plan.automatic:
        if step.packages and step.packages.action == "install" and not mends_error(step, diagnosis):
            moved = [move.name for move in step.packages.resolved or () if move.displaces]
            names += [name for name in moved if name not in step.packages.moves]
    return ", ".join(names)


def _label(plan: Plan) -> str:
    installs = [change for change in plan.package_changes if change.action == "install"]
    return ", ".join(text for change in installs for text in change.requirements) or "the plan"
