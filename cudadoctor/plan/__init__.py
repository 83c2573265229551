"""From goals to one plan. Pure: it needs no network and starts no installer.

goals.py turns each finding's goals into changes, with builds.py, components.py and search_path.py making the
choices. steps.py then merges the changes into as few runs of an installer as can be.
"""

from __future__ import annotations

from cudadoctor.model.findings import Diagnosis, Finding
from cudadoctor.model.plans import Plan, Step
from cudadoctor.model.tables.cuda import CudaTables
from cudadoctor.plan.goals import build_goals, draft_of
from cudadoctor.plan.steps import as_advice, steps_of

__all__ = ["make_plan", "steps_for"]


def make_plan(diagnosis: Diagnosis, tables: CudaTables) -> Plan:
    """A warning is not worth removing or moving a package for, so such a repair is only advice."""
    # A new build brings its own libraries, so the old one's warnings are left for the next diagnosis.
    swapped = build_goals(diagnosis.errors)
    applied, risky = list(diagnosis.errors), []
    for warning in diagnosis.warnings:
        if warning.subject in swapped:
            continue
        if any(step.safety == "unsafe" for step in steps_for(warning, diagnosis, tables)):
            risky.append(warning)
        else:
            applied.append(warning)
    steps = [*_steps(applied, diagnosis, tables), *map(as_advice, _steps(risky, diagnosis, tables))]
    return Plan(tuple(sorted(dict.fromkeys(steps), key=lambda step: step.safety == "manual")))


def steps_for(finding: Finding, diagnosis: Diagnosis, tables: CudaTables) -> tuple[Step, ...]:
    """What would repair this one finding."""
    return tuple(_steps([finding], diagnosis, tables))


def _steps(findings: list[Finding], diagnosis: Diagnosis, tables: CudaTables) -> list[Step]:
    return steps_of(draft_of(findings, diagnosis.facts, tables), diagnosis.facts)
