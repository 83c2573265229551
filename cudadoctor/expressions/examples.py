"""The facts of a rule's example. members.py says what becomes of those that it does not give."""

from __future__ import annotations

from typing import Any

from cudadoctor.expressions.compiler import ExpressionError
from cudadoctor.expressions.members import ExampleRecord
from cudadoctor.model.rules import Example, Subject
from cudadoctor.model.subjects import NAMES, OPTIONAL_RECORDS
from cudadoctor.model.subjects.types import BOOL, INT, Type
from cudadoctor.model.values import Unknown


def example_scope(example: Example, subject: Subject) -> dict[str, Any]:
    scope: dict[str, Any] = {}
    for name, declared in NAMES[subject].items():
        if declared.type.kind in ("record", "map") and name not in OPTIONAL_RECORDS:
            scope[name] = _empty(declared.type)
    for path, text in example.given.items():
        _give(scope, path, text, subject)
    return scope


def _give(scope: dict[str, Any], path: str, text: str | list[str], subject: Subject) -> None:
    *owners, last = path.split(".")
    *owner_types, last_type = _types_along(path, subject)
    level = scope
    for name, owner_type in zip(owners, owner_types, strict=True):
        owner = level.setdefault(name, _empty(owner_type))
        if isinstance(owner, Unknown):
            raise ExpressionError(f"`{path}` is a part of a value that the example also gives")
        level = owner.given if isinstance(owner, ExampleRecord) else owner
    level[last] = _value(text, last_type, path)


def _empty(kind: Type) -> ExampleRecord | dict[str, object]:
    return ExampleRecord(kind) if kind.kind == "record" else {}


def _types_along(path: str, subject: Subject) -> list[Type]:
    types: list[Type] = []
    for name in path.split("."):
        if types:
            found = types[-1].member(name)
        else:
            found = NAMES[subject][name].type if name in NAMES[subject] else None
        if found is None:
            raise ExpressionError(f"`{path}` is not a fact that an example can give")
        types.append(found)
    return types


def _value(text: str | list[str], wanted: Type, path: str) -> object:
    if text == "unknown":
        return Unknown("the example says so")
    if wanted.kind == "list" and wanted.item and isinstance(text, list):
        return tuple(_value(item, wanted.item, path) for item in text)
    if isinstance(text, str):
        if wanted == BOOL and text.lower() in ("true", "false"):
            return text.lower() == "true"
        if wanted == INT and text.isdecimal() and len(text) < 20:
            return int(text)
        if wanted.kind in ("text", "version"):
            return text
    raise ExpressionError(f"`{path}` needs a value of type {wanted}, not {text!r}")
