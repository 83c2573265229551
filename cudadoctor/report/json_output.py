"""The JSON of `check` and `fix`. json_answers.py has that of the other commands.

The keys are a public interface, so each is spelt out: a new field on a record is no new key until it is
added here. A released key keeps its name and its meaning.
"""

from __future__ import annotations

from collections.abc import Sequence

from cudadoctor.distributions.installers import makers_hosts
from cudadoctor.model.actions import EditProject, MakeLinks, VersionChange
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.environment import VariableChange
from cudadoctor.model.facts.frameworks import TestStep
from cudadoctor.model.facts.roles import gpu_frameworks
from cudadoctor.model.findings import Check, Diagnosis, Finding
from cudadoctor.model.plans import Plan, Remedies, Step
from cudadoctor.report.steps import attempt_text, description
from cudadoctor.report.summary import driver_steps
from cudadoctor.report.verdict import verdict

SCHEMA = 1
Document = dict[str, object]


def diagnosis_document(diagnosis: Diagnosis, remedies: Remedies) -> Document:
    return {
        "schema": SCHEMA,
        "status": diagnosis.status,
        **verdict_keys(diagnosis),
        "findings": [_finding(finding, remedies.get(finding, ())) for finding in diagnosis.findings],
        "incomplete": diagnosis.gaps,
        "packages": _packages(diagnosis.facts),
        "tests": _tests(diagnosis.facts),
        "checks": [_check(check) for check in diagnosis.checks],
    }


def verdict_keys(diagnosis: Diagnosis) -> Document:
    return {"verdict": verdict(diagnosis), "environment": diagnosis.facts.environment.prefix}


def plan_document(plan: Plan) -> Document:
    changes = plan.package_changes
    return {
        "schema": SCHEMA,
        "steps": [_step(step) for step in plan.steps],
        "proven": plan.proven,
        "tried": [attempt_text(attempt) for attempt in plan.tried],
        "moves": [move_document(move) for change in changes for move in change.resolved or ()],
        "download": plan.download,
        "hosts": sorted({host for change in changes for host in makers_hosts(change)}),
    }


def move_document(move: VersionChange) -> Document:
    return {"manager": move.manager, "name": move.name, "old": move.old, "new": move.new}


def _finding(finding: Finding, steps: Sequence[Step]) -> Document:
    return {
        "rule": finding.rule,
        "family": finding.family,
        "severity": finding.severity,
        "subject": finding.subject,
        "message": finding.message,
        "evidence": finding.evidence,
        "caused_by": finding.caused_by,
        "file": finding.file,
        "line": finding.line,
        "steps": [_step(step) for step in steps],
    }


def _packages(facts: Facts) -> list[Document]:
    gpu_users = gpu_frameworks(facts)
    return [
        {
            "name": framework.name,
            "version": framework.version,
            "module": framework.module or None,
            "examined": framework.examined,
            "counts": framework.name in gpu_users,
        }
        for framework in facts.frameworks
    ]


def _tests(facts: Facts) -> list[Document]:
    tests = [_test("driver", step) for step in driver_steps(facts)]
    for kernel_test in facts.kernel_tests:
        tests += [_test("kernel test", step) for step in kernel_test.steps]
    for framework in facts.frameworks:
        tests += [_test(framework.name, step) for step in framework.steps]
    for toolchain in facts.toolchains:
        tests += [_test(toolchain.subject, step) for step in toolchain.steps]
    return tests


def _test(subject: str, step: TestStep) -> Document:
    return {
        "subject": subject,
        "step": step.name,
        "gpu": step.gpu,
        "outcome": step.outcome,
        "detail": step.detail,
    }


def _check(check: Check) -> Document:
    document: Document = {"rule": check.rule, "subject": check.subject, "outcome": check.outcome}
    if check.reason is not None:
        document["reason"] = check.reason
    return document


def _step(step: Step) -> Document:
    action = None if step.hindrance else step.action
    links = action.links if isinstance(action, MakeLinks) else ()
    return {
        "description": description(step),
        "safety": step.safety,
        "resolves": step.resolves,
        "command": step.command,
        "variable": action and step.variable and _variable_change(step.variable),
        "project_commands": (*action.commands, action.sync) if isinstance(action, EditProject) else None,
        "links": [{"path": link.path, "target": link.target} for link in links],
    }


def _variable_change(change: VariableChange) -> Document:
    return {"action": change.action, "name": change.name, "value": change.value}
