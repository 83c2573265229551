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
from cudadoctor.model.rules import Fix
from cudadoctor.model.values import Severity

_MOST_EVIDENCE = 24


def finding_of(
    failures: Sequence[Failure], severity: Severity, cause: tuple[str, str] | None = None
) -> Finding:
    """The first failure's rule words the finding; the others add their subjects, evidence and goals."""
    rule = failures[0].rule
    scopes = [failure.instance.scope for failure in failures if failure.rule.for_each == rule.for_each]
    evidence = list(dict.fromkeys(line for failure in failures for line in _evidence(failure)))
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
        goals=tuple(dict.fromkeys(goal for failure in failures for goal in _goals(failure))),
    )


def _evidence(failure: Failure) -> Iterator[str]:
    """A line with a missing value is left out."""
    scope = failure.instance.scope
    for template in (compile_template(line, failure.rule.for_each) for line in failure.rule.evidence):
        if template.is_complete(scope) and "" not in template.values(scope):
            yield from filter(str.strip, template.render([scope]).splitlines())


def _goals(failure: Failure) -> Iterator[Goal]:
    for fix in failure.rule.fix:
        if (fields := _fields(fix, failure)) is None:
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
    for name in ("of", "cuda_major", "max_cuda_major"):
        if (text := getattr(fix, name)) is not None:
            value = compile_expression(text, subject).evaluate(scope)
            if not isinstance(value, Framework | int):
                return None
            fields[name] = value.name if isinstance(value, Framework) else value
    for name in ("component", "package", "specifier", "variable", "value", "text"):
        if (text := getattr(fix, name)) is not None:
            template = compile_template(text, subject)
            if not template.is_complete(scope):
                return None
            fields[name] = template.render([scope])
            if name == "package" and isinstance(package := next(iter(template.values(scope)), None), Package):
                fields |= {"package": package.name, "manager": package.manager}
    return fields
