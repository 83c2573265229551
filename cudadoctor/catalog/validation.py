"""What makes a well-formed rule invalid."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import get_args

from cudadoctor.expressions.compiler import (
    ExpressionError,
    compile_expression,
    compile_pattern,
    variables_named_in,
)
from cudadoctor.expressions.examples import example_scope
from cudadoctor.expressions.templates import compile_template
from cudadoctor.model.rules import FIX_TEMPLATES, Family, GoalKind, Rule, Subject
from cudadoctor.model.subjects import FRAMEWORK
from cudadoctor.model.subjects.types import INT, Type
from cudadoctor.model.tables.cuda import CudaTables

Location = tuple[str | int, ...]

_REQUIRED: dict[GoalKind, tuple[str, ...]] = {
    "provide": ("of", "component"),
    "reinstall": ("package",),
    "remove": ("package",),
    "constrain": ("package", "specifier"),
    "reconcile": ("package", "value"),
    "upgrade": ("of", "component"),
    "use_build": ("of",),
    "set_variable": ("variable", "value"),
    "unset_variable": ("variable",),
    "drop_path": ("variable", "value"),
    "add_path": ("variable", "value"),
    "prefer_own": ("of", "value"),
    "newer_runtime": ("of",),
    "restore_activation": (),
    "set_up_toolchain": ("value",),
    "add_requirement": ("value",),
    "manual": ("text",),
}
_EXPRESSIONS = {"when": None, "of": FRAMEWORK, "cuda_major": INT, "max_cuda_major": INT}


def faults_of(rule: Rule, others: Sequence[Rule]) -> Iterator[tuple[Location, str]]:
    if not re.fullmatch(r"[a-z0-9]+([-.][a-z0-9]+)*", rule.id):
        yield ("id",), "an id is lower-case words joined by hyphens"
    for other in others:
        if other.id == rule.id:
            yield ("id",), f"{rule.id} is already a rule, in {other.path}"
    known = {rule.id, *(other.id for other in others), *get_args(Family)}
    for field, names in (("caused_by", rule.caused_by), ("joins", rule.joins)):
        for name in names:
            if name not in known:
                yield (field,), f"{name} is no rule or family"
    for index, fix in enumerate(rule.fix):
        for field in _REQUIRED[fix.goal]:
            if getattr(fix, field) is None:
                yield ("fix", index), f"the goal {fix.goal} needs `{field}`"
    for location, check in _checks(rule):
        try:
            check()
        except ExpressionError as error:
            yield location, str(error)


def unrecorded_variables(rule: Rule, tables: CudaTables) -> Iterator[tuple[Location, str]]:
    """Yield each use of a variable that would make an otherwise valid rule's outcome always unknown."""
    expressions = [(location, text) for location, text, _ in _expressions(rule)]
    for location, text in _templates(rule):
        expressions += [
            (location, placeholder) for placeholder in compile_template(text, rule.for_each).placeholders
        ]
    for location, text in expressions:
        for name in dict.fromkeys(variables_named_in(text)):
            if not tables.is_recorded_variable(name):
                yield location, f"{name} is always unknown: only the variables that steer CUDA are recorded"


def _checks(rule: Rule) -> Iterator[tuple[Location, Callable[[], object]]]:
    subject = rule.for_each
    for location, text, wanted in _expressions(rule):
        yield location, partial(_require_type, text, subject, wanted)
    for location, text in _templates(rule):
        yield location, partial(compile_template, text, subject)
    for index, symptom in enumerate(rule.symptoms):
        yield ("symptoms", index), partial(compile_pattern, symptom)
    for index, example in enumerate(rule.examples):
        yield ("examples", index), partial(example_scope, example, subject)


def _expressions(rule: Rule) -> Iterator[tuple[Location, str, Type | None]]:
    yield ("when",), rule.when, None
    yield ("expect",), rule.expect, None
    for index, fix in enumerate(rule.fix):
        for field, wanted in _EXPRESSIONS.items():
            if getattr(fix, field) is not None:
                yield ("fix", index, field), getattr(fix, field), wanted


def _templates(rule: Rule) -> Iterator[tuple[Location, str]]:
    yield ("message",), rule.message
    for index, line in enumerate(rule.evidence):
        yield ("evidence", index), line
    for index, fix in enumerate(rule.fix):
        for field in FIX_TEMPLATES:
            if getattr(fix, field) is not None:
                yield ("fix", index, field), getattr(fix, field)


def _require_type(text: str, subject: Subject, wanted: Type | None) -> None:
    if wanted not in (None, compile_expression(text, subject).type):
        raise ExpressionError(f"`{text}` must be {'a whole number' if wanted == INT else 'a framework'}")
