"""Whether a repair worked, judged by the diagnoses before and after it. Pure, and it names no rule.

- It has failed, and is taken back: a fault that it was meant for remains, a check that passed now fails
  (unless that is a mere warning, and an error was mended), a healthy package has a new error, a package
  has lost its CUDA, or a part of the examination has broken.
- It stands with doubts: nothing is known to be wrong, but something could not be judged. Taking it back
  would only bring back a known fault.
- It is verified. A check may then be gone, since its subject went with the repair: one that is hidden by a
  dead probe leaves a gap.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from cudadoctor.model.actions import EditProject
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.frameworks import TestStep
from cudadoctor.model.facts.roles import dependents_of
from cudadoctor.model.findings import Diagnosis, FaultKey, Finding
from cudadoctor.model.plans import Fault, Incomplete, LostCuda, NotRepeated, Plan, Reason, Step, Unjudged
from cudadoctor.model.values import Outcome

_MISMATCH = "package-mismatch"


class Round(NamedTuple):
    before: Diagnosis
    guess: Plan  # the answer to it, before the index was asked
    plan: Plan  # what was applied
    after: Diagnosis


class Verdict(NamedTuple):
    failures: tuple[Reason, ...]
    doubts: tuple[Reason, ...]
    new_warnings: tuple[Finding, ...]  # that the repair of an error has brought with it


def judge(rounds: Sequence[Round]) -> Verdict:
    """The verdict on all these rounds together."""
    faults = [finding for finding in rounds[-1].after.findings if finding.severity != "info"]
    targets = {fault for step in applied_steps(rounds) for fault in step.repairs}
    passed = _checks_with("pass", rounds[0].before)
    broken = [fault for fault in faults if fault.key in passed - targets]
    has_mended_an_error = any(
        mends_error(step, each.before) for each in rounds for step in each.plan.automatic
    )
    bearable = [fault for fault in broken if fault.severity == "warning" and has_mended_an_error]
    failures: tuple[Reason, ...] = (
        *(Fault("remains", fault) for fault in faults if fault.key in targets and _remains(fault, rounds)),
        *(Fault("broken", fault) for fault in broken if fault not in bearable),
        *(Fault("harmed", error) for error in _harmed(rounds) if error not in broken),
        *_lost_cuda(rounds[0].before.facts, rounds[-1].after.facts),
        *_new_gaps(rounds),
    )
    return Verdict(failures, tuple(dict.fromkeys(_doubts(rounds))), tuple(bearable))


def new_faults(before: Diagnosis, after: Diagnosis) -> list[Fault]:
    known = {finding.key for finding in before.faults}
    return [Fault("new", finding) for finding in after.faults if finding.key not in known]


def moved_in_vain(rounds: Sequence[Round]) -> list[Fault]:
    """The mismatches of packages of which the repair only mended a dependency. Ask when no repair is left."""
    before = rounds[0].before
    targets = {fault for step in rounds[0].plan.automatic for fault in step.repairs}
    served: list[set[str]] = []  # for each error that was mended, the packages that need its subject
    for error in (error for error in before.errors if error.key in targets):
        framework = before.facts.framework(error.subject) if error.family == _MISMATCH else None
        dependents = dependents_of(framework, before.facts) if framework else []
        served.append({dependent.name for dependent in dependents if dependent})
    return [
        Fault("uncovered", error)
        for error in rounds[-1].after.errors
        if error.family == _MISMATCH and served and all(error.subject in names for names in served)
    ]


def untried(plan: Plan, rounds: Sequence[Round]) -> Plan:
    """The plan without the actions that have already been taken."""
    taken = {step.action for each in rounds for step in (*each.plan.automatic, *each.guess.automatic)}
    taken |= {change for action in taken if isinstance(action, EditProject) for change in action.changes}
    left = [step for step in plan.steps if step.safety == "manual" or step.action not in taken]
    return replace(plan, steps=tuple(left))


def applied_steps(rounds: Sequence[Round]) -> tuple[Step, ...]:
    return tuple(step for each in rounds for step in each.plan.automatic)


def mends_error(step: Step, diagnosis: Diagnosis) -> bool:
    """Whether it is worth a package's move, as what the user asks for is too."""
    return step.is_requested or any(error.key in step.repairs for error in diagnosis.errors)


def _remains(fault: Finding, rounds: Sequence[Round]) -> bool:
    """Of a list of missing requirements, a repair answers only for those that it set out to add."""
    installs = {text for each in rounds for text in each.plan.installs}
    return not fault.is_of_missing_requirements or not installs.isdisjoint(fault.additions)


def _harmed(rounds: Sequence[Round]) -> Iterator[Finding]:
    """The errors of packages that were healthy, whichever rule finds them, and whether it applied before."""
    before = rounds[0].before
    facts, known = before.facts, {finding.key for finding in before.findings}
    # A fault of the driver or the environment, say, may have hidden any other.
    causes = (error for error in before.errors if not error.is_of_missing_requirements)
    if any(not (facts.framework(error.subject) or facts.package(error.subject)) for error in causes):
        return
    suspect = {finding.subject for finding in before.findings if finding.severity == "error"}
    suspect |= {finding.subject for finding in before.findings if finding.family == "package-damaged"}
    suspect |= {
        name for framework in facts.frameworks if framework.name in suspect for name in framework.variants
    }
    for error in rounds[-1].after.errors:
        if error.key in known or error.subject in suspect:
            continue
        if framework := facts.framework(error.subject):
            was_examined = (
                framework.examined not in ("import failed", "not examined") and not framework.failed
            )
            if was_examined and framework.extends not in suspect:
                yield error
        elif facts.package(error.subject):
            yield error
        elif error.family == "unexplained" and rounds[-1].after.facts.framework(error.subject):
            yield error  # the repair brought the package, and no further round can mend it


def _lost_cuda(before: Facts, after: Facts) -> Iterator[LostCuda]:
    """No rule knows that an unlisted package has a CUDA build, once its files no longer show that."""
    for old in before.frameworks:
        package, new = after.package(old.package.name), after.framework(old.name)
        stands_alone = old.backend == "cuda" and not (old.known or old.extends or old.role == "incidental")
        if stands_alone and package and package.label != old.package.label and not new:
            yield LostCuda(package)


def _doubts(rounds: Sequence[Round]) -> Iterator[Reason]:
    after = rounds[-1].after
    passed = set().union(*(_checks_with("pass", each.before) for each in rounds))
    failed = set().union(*(_checks_with("fail", each.before) for each in rounds))
    for check in after.checks:
        key = check.rule, check.subject
        if check.outcome == "unknown" and (key in failed or key in passed):
            yield Unjudged(check, had_failed=key in failed)
    yield from _tests_not_repeated(rounds[0].before.facts, after.facts)
    yield from (Incomplete(gap, is_new=False) for gap in after.gaps)


def _checks_with(outcome: Outcome, diagnosis: Diagnosis) -> set[FaultKey]:
    return {(check.rule, check.subject) for check in diagnosis.checks if check.outcome == outcome}


def _new_gaps(rounds: Sequence[Round]) -> list[Incomplete]:
    """The facts' new gaps. A diagnosis adds one where no framework is left, which a removal may intend."""
    always_missing = set.intersection(*({gap.subject for gap in each.before.facts.gaps} for each in rounds))
    gaps = rounds[-1].after.facts.gaps
    return [Incomplete(gap.message, is_new=True) for gap in gaps if gap.subject not in always_missing]


def _tests_not_repeated(before: Facts, after: Facts) -> Iterator[NotRepeated]:
    """The steps that passed and were not tried again. One check covers them all, and so still passes."""
    passed = {(tested, step.name, step.gpu) for tested, step in _live_steps(before) if step.outcome == "pass"}
    for tested, step in _live_steps(after):
        was_tried = step.outcome in ("pass", "fail") and not step.busy
        if (tested, step.name, step.gpu) in passed and not was_tried:
            yield NotRepeated(tested, step)


def _live_steps(facts: Facts) -> list[tuple[str, TestStep]]:
    steps = []
    for kernel_test in facts.kernel_tests:
        steps += [("CUDA", step) for step in kernel_test.steps]
    for framework in facts.frameworks:
        steps += [(framework.name, step) for step in framework.steps]
    for toolchain in facts.toolchains:
        steps += [(toolchain.subject, step) for step in toolchain.steps]
    return steps
