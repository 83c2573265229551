"""What makes a well-formed rule invalid."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import get_args

from cudadoctor.expressions.compiler import ExpressionError, compile_expression, compile_pattern
from cudadoctor.expressions.examples import example_scope
from cudadoctor.expressions.templates import compile_template
from cudadoctor.expressions.types import INT, Type, type_of
from cudadoctor.model.facts.frameworks import Framework
from cudadoctor.model.plans import GoalKind
from cudadoctor.model.rules import Family, Fix, Rule, Subject

Location = tuple[str | int, ...]

_REQUIRED: dict[GoalKind, tuple[str, ...]] = {
    "provide": ("of", "component"),
    "reinstall": ("package",),
    "remove": ("package",),
    "constrain": ("package", "specifier"),
    "upgrade": ("of", "component"),
    "use_build": ("of",),
    "set_variable": ("variable", "value"),
    "unset_variable": ("variable",),
    "drop_path": ("variable", "value"),
    "add_path": ("variable", "value"),
    "prefer_own": ("of", "value"),
    "manual": ("text",),
}
_EXPRESSIONS = {"when": None, "of": type_of(Framework), "cuda_major": INT, "max_cuda_major": INT}
_TEMPLATES = ("component", "package", "specifier", "variable", "value", "text")


def faults_of(rule: Rule, others: Sequence[Rule]) -> Iterator[tuple[Location, str]]:
    if not re.fullmatch(r"[a-z0-9]+([-.][a-z0-9]+)*", rule.id):
        yield ("id",), "an id is lower-case words joined by hyphens"
    for other in others:
        if other.id == rule.id:
            yield ("id",), f"{rule.id} is already a rule, in {other.path}"
    known = {other.id for other in others} | set(get_args(Family))
    for field, names in (("caused_by", rule.caused_by), ("joins", rule.joins)):
        yield from (((field,), f"{name} is no rule or family") for name in names if name not in known)
    for index, fix in enumerate(rule.fix):
        for field in _REQUIRED[fix.goal]:
            if getattr(fix, field) is None:
                yield ("fix", index), f"the goal {fix.goal} needs `{field}`"
    for location, check in _checks(rule):
        try:
            check()
        except ExpressionError as error:
            yield location, str(error)


def _checks(rule: Rule) -> Iterator[tuple[Location, Callable[[], object]]]:
    subject = rule.for_each
    yield ("when",), partial(compile_expression, rule.when, subject)
    yield ("expect",), partial(compile_expression, rule.expect, subject)
    yield ("message",), partial(compile_template, rule.message, subject)
    for index, line in enumerate(rule.evidence):
        yield ("evidence", index), partial(compile_template, line, subject)
    for index, symptom in enumerate(rule.symptoms):
        yield ("symptoms", index), partial(compile_pattern, symptom)
    for index, example in enumerate(rule.examples):
        yield ("examples", index), partial(example_scope, example, subject)
    for index, fix in enumerate(rule.fix):
        yield from ((("fix", index, field), check) for field, check in _fix_checks(fix, subject))


def _fix_checks(fix: Fix, subject: Subject) -> Iterator[tuple[str, Callable[[], object]]]:
    for field, wanted in _EXPRESSIONS.items():
        if (text := getattr(fix, field)) is not None:
            yield field, partial(_require_type, text, subject, wanted)
    for field in _TEMPLATES:
        if (text := getattr(fix, field)) is not None:
            yield field, partial(compile_template, text, subject)


def _require_type(text: str, subject: Subject, wanted: Type | None) -> None:
    if wanted not in (None, compile_expression(text, subject).type):
        raise ExpressionError(f"`{text}` must be {'a whole number' if wanted == INT else 'a framework'}")
