"""From goals to one plan. Pure: it needs no network and starts no installer."""

from __future__ import annotations

from cudadoctor.model.findings import Diagnosis, Finding
from cudadoctor.model.plans import Plan, Step
from cudadoctor.model.tables.cuda import CudaTables
from cudadoctor.plan.goals import draft_of
from cudadoctor.plan.steps import as_advice, steps_of

__all__ = ["make_plan", "steps_for"]


def make_plan(diagnosis: Diagnosis, tables: CudaTables) -> Plan:
    """A warning is not worth removing or moving a package for, so such a repair is only advice."""
    # A new build brings its own libraries, so the old one's warnings are left for the next diagnosis.
    swapped = {goal.of for error in diagnosis.errors for goal in error.goals if goal.goal == "use_build"}
    warnings = [finding for finding in diagnosis.warnings if finding.subject not in swapped]
    risky = [f for f in warnings if any(step.safety == "unsafe" for step in _steps([f], diagnosis, tables))]
    applied = [*diagnosis.errors, *(finding for finding in warnings if finding not in risky)]
    steps = [*_steps(applied, diagnosis, tables), *map(as_advice, _steps(risky, diagnosis, tables))]
    return Plan(tuple(sorted(dict.fromkeys(steps), key=lambda step: step.safety == "manual")))


def steps_for(finding: Finding, diagnosis: Diagnosis, tables: CudaTables) -> tuple[Step, ...]:
    """What would repair this one finding."""
    return tuple(_steps([finding], diagnosis, tables))


def _steps(findings: list[Finding], diagnosis: Diagnosis, tables: CudaTables) -> list[Step]:
    return steps_of(draft_of(findings, diagnosis.facts, tables), diagnosis.facts)
