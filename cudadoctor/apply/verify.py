"""Whether a repair worked: its targets are gone, and nothing that passed now fails."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from cudadoctor.model.findings import Diagnosis, Finding
from cudadoctor.model.plans import Plan, Step

# A plan that was applied, and the diagnosis that it answered.
Round = tuple[Diagnosis, Plan]


def verification_failures(rounds: Sequence[Round], after: Diagnosis, next_plan: Plan) -> list[str]:
    faults = [finding for finding in after.findings if finding.severity != "info"]
    unmended = dict.fromkeys(f for before, plan in rounds for f in _unmended(before, plan, faults, next_plan))
    passed = {(c.rule, c.subject) for c in rounds[0][0].checks if c.outcome == "pass"}
    broken = [f for f in faults if (f.rule, f.subject) in passed and f not in unmended]
    reasons = [f"The fault remains: {f.message} [{f.rule}]" for f in unmended]
    reasons += [f"A check that passed now fails: {f.message} [{f.rule}]" for f in broken]
    if rules := dict.fromkeys(f.rule for f in (*unmended, *broken) if f.severity == "warning"):
        reasons.append(f"To repair despite a warning, add {' '.join(f'--ignore {rule}' for rule in rules)}")
    return reasons


def untried(plan: Plan, rounds: Sequence[Round]) -> Plan:
    """The plan without the changes that have already been made."""
    tried = [(step.packages, step.variable) for _, done in rounds for step in done.automatic]
    return Plan(tuple(s for s in plan.steps if s.safety == "manual" or (s.packages, s.variable) not in tried))


def mends_error(step: Step, diagnosis: Diagnosis) -> bool:
    return any(finding.rule in step.resolves for finding in diagnosis.errors)


def _unmended(before: Diagnosis, plan: Plan, faults: Sequence[Finding], next_plan: Plan) -> Iterator[Finding]:
    """A step names rules and not subjects, and one rule may also have found what only the user can mend."""
    for rule in dict.fromkeys(rule for step in plan.automatic for rule in step.resolves):
        subjects = {finding.subject for finding in before.roots if finding.rule == rule}
        left = [finding for finding in faults if finding.rule == rule and finding.subject in subjects]
        still_planned = any(rule in step.resolves for step in next_plan.automatic)
        if still_planned or {finding.subject for finding in left} == subjects:
            yield from left
