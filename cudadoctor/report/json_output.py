"""The JSON of `check` and `fix`. Its keys are a public interface."""

from __future__ import annotations

from collections.abc import Iterable

import msgspec

from cudadoctor.model.facts.frameworks import TestStep
from cudadoctor.model.findings import Diagnosis, Finding
from cudadoctor.model.plans import Plan, Step
from cudadoctor.report.live_tests import driver_steps

SCHEMA = 1


def diagnosis_document(diagnosis: Diagnosis) -> dict[str, object]:
    facts = diagnosis.facts
    tests = [
        *_tests("driver", driver_steps(facts)),
        *(test for ladder in facts.kernel_tests for test in _tests("kernel test", ladder.steps)),
        *(test for framework in facts.frameworks for test in _tests(framework.name, framework.steps)),
    ]
    return {
        "schema": SCHEMA,
        "status": diagnosis.status,
        "environment": facts.environment.prefix,
        "findings": [_finding(finding) for finding in diagnosis.findings],
        "incomplete": diagnosis.gaps,
        "tests": tests,
        "checks": msgspec.to_builtins(diagnosis.checks),
    }


def plan_document(plan: Plan) -> dict[str, object]:
    return {"schema": SCHEMA, "steps": [_step(step) for step in plan.steps]}


def _finding(finding: Finding) -> dict[str, object]:
    keys = ("rule", "family", "severity", "subject", "message", "evidence", "caused_by")
    return {key: getattr(finding, key) for key in keys}


def _step(step: Step) -> dict[str, object]:
    fields = {key: getattr(step, key) for key in ("description", "safety", "resolves", "command")}
    return fields | {"variable": step.variable and msgspec.structs.asdict(step.variable)}


def _tests(subject: str, steps: Iterable[TestStep]) -> list[dict[str, object]]:
    return [
        {"subject": subject, "step": r.name, "gpu": r.gpu, "outcome": r.outcome, "detail": r.detail}
        for r in steps
    ]
