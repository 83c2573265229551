"""Evaluate the rules: their conditions into outcomes, and a failure's templates into words and goals."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from cudadoctor.diagnose.instances import Instance
from cudadoctor.expressions.compiler import Scope, compile_expression
from cudadoctor.expressions.examples import example_scope
from cudadoctor.expressions.logic import truth
from cudadoctor.expressions.templates import compile_template
from cudadoctor.model.facts.frameworks import Framework, TestStep
from cudadoctor.model.facts.packages import Package
from cudadoctor.model.findings import Check, Finding, Goal
from cudadoctor.model.rules import FIX_EXPRESSIONS, FIX_TEMPLATES, Example, Fix, Rule
from cudadoctor.model.subjects.types import TABLES
from cudadoctor.model.tables.cuda import CudaTables
from cudadoctor.model.values import Outcome, Record, Severity, Unknown, milder

_PRECEDENCE: tuple[Outcome, ...] = ("skip", "pass", "unknown", "fail")
_MOST_EVIDENCE = 24


class Failure(Record, frozen=True, eq=False):
    rule: Rule
    instance: Instance

    @property
    def severity(self) -> Severity:
        return milder(self.rule.severity, self.instance.severity)

    @property
    def test(self) -> TestStep | None:
        test = self.instance.scope.get("test")
        return test if isinstance(test, TestStep) else None


def evaluate(rules: Sequence[Rule], instances: Iterable[Instance]) -> tuple[tuple[Check, ...], list[Failure]]:
    """Return each rule's worst outcome for each subject, and the failures in the instances' order."""
    by_kind: dict[str, list[Rule]] = defaultdict(list)
    for rule in rules:
        by_kind[rule.for_each].append(rule)
    checks: dict[tuple[str, str], Check] = {}
    failures = []
    for instance in instances:
        for rule in by_kind[instance.kind]:
            outcome, reason = _judge(rule, instance.scope)
            if outcome == "unknown" and not instance.is_asked_about:
                outcome, reason = "skip", None
            earlier = checks.get((rule.id, instance.subject))
            if not earlier or _PRECEDENCE.index(outcome) > _PRECEDENCE.index(earlier.outcome):
                checks[rule.id, instance.subject] = Check(rule.id, instance.subject, outcome, reason)
            if outcome == "fail":
                failures.append(Failure(rule, instance))
    return tuple(checks.values()), failures


def prepare(rules: Sequence[Rule]) -> None:
    """Compile ahead of time what every evaluation needs."""
    for rule in rules:
        compile_expression(rule.when, rule.for_each)


def example_outcome(rule: Rule, example: Example, tables: CudaTables) -> Outcome:
    outcome, _ = _judge(rule, example_scope(example, rule.for_each) | {TABLES: tables})
    return outcome


def _judge(rule: Rule, scope: Scope) -> tuple[Outcome, str | None]:
    applies = truth(compile_expression(rule.when, rule.for_each).evaluate(scope))
    if applies is False:
        return "skip", None
    holds = truth(compile_expression(rule.expect, rule.for_each).evaluate(scope))
    for value in (applies, holds):
        if isinstance(value, Unknown):
            return "unknown", value.reason
    return "pass" if holds else "fail", None


def finding_of(
    failures: Sequence[Failure], severity: Severity, cause: tuple[str, str] | None = None
) -> Finding:
    """Return one finding, in the first failure's words. The others add subjects, evidence and goals."""
    rule = failures[0].rule
    scopes = [failure.instance.scope for failure in failures if failure.rule.for_each == rule.for_each]
    lines: list[str] = []
    goals: list[Goal] = []
    for failure in failures:
        lines += _evidence(failure)
        goals += _goals(failure)
    evidence = list(dict.fromkeys(lines))
    if len(evidence) > _MOST_EVIDENCE:
        evidence[_MOST_EVIDENCE - 1 :] = [f"and {len(evidence) - _MOST_EVIDENCE + 1} more lines"]
    return Finding(
        rule=rule.id,
        family=rule.family,
        severity=severity,
        subject=failures[0].instance.subject,
        message=compile_template(rule.message, rule.for_each).render(scopes),
        evidence=tuple(evidence),
        caused_by=cause and cause[0],
        cause_subject=cause and cause[1],
        goals=tuple(dict.fromkeys(goals)),
    )


def _evidence(failure: Failure) -> Iterator[str]:
    """Yield the lines of evidence, less those with a missing value."""
    scope = failure.instance.scope
    for line in failure.rule.evidence:
        template = compile_template(line, failure.rule.for_each)
        if template.is_complete(scope) and "" not in template.values(scope):
            yield from filter(str.strip, template.render([scope]).splitlines())


def _goals(failure: Failure) -> Iterator[Goal]:
    for fix in failure.rule.fix:
        fields = _fields(fix, failure)
        if fields is None:
            continue
        if failure.rule.built_in or fix.goal == "manual":
            yield Goal(fix.goal, **fields)
        else:
            # A user's rule file may come from anywhere, so it never gets to change an environment.
            details = ", ".join(f"{name} {value}" for name, value in fields.items() if name != "manager")
            yield Goal("manual", text=f"{fix.goal.replace('_', ' ').capitalize()}: {details}")


def _fields(fix: Fix, failure: Failure) -> dict[str, Any] | None:
    """Return the goal's values, or None where it does not apply or one of them is missing."""
    scope, subject = failure.instance.scope, failure.rule.for_each
    if fix.when and truth(compile_expression(fix.when, subject).evaluate(scope)) is not True:
        return None
    fields: dict[str, Any] = {"manager": fix.manager}
    for name in FIX_EXPRESSIONS:
        if getattr(fix, name) is None:
            continue
        value = compile_expression(getattr(fix, name), subject).evaluate(scope)
        if not isinstance(value, Framework | int):
            return None
        fields[name] = value.name if isinstance(value, Framework) else value
    for name in FIX_TEMPLATES:
        if getattr(fix, name) is None:
            continue
        template = compile_template(getattr(fix, name), subject)
        if not template.is_complete(scope):
            return None
        fields[name] = template.render([scope])
        values = template.values(scope)
        if name == "package" and values and isinstance(values[0], Package):
            fields |= {"package": values[0].name, "manager": values[0].manager}
    return fields
