"""Put failures into words, and evaluate their repairs into goals."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from cudadoctor.diagnose.evaluation import Failure
from cudadoctor.expressions.compiler import compile_expression
from cudadoctor.expressions.logic import truth
from cudadoctor.expressions.templates import compile_template
from cudadoctor.model.facts.frameworks import Framework
from cudadoctor.model.facts.packages import Package
from cudadoctor.model.findings import Finding
from cudadoctor.model.plans import Goal
from cudadoctor.model.rules import FIX_EXPRESSIONS, FIX_TEMPLATES, Fix
from cudadoctor.model.values import Severity

_MOST_EVIDENCE = 24


def finding_of(
    failures: Sequence[Failure], severity: Severity, cause: tuple[str, str] | None = None
) -> Finding:
    """The first failure's rule words the finding; the others add their subjects, evidence and goals."""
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
    """A line with a missing value is left out."""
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
    """None where the goal does not apply, or one of its values is missing."""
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
