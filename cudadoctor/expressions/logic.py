"""Three-valued operations. Absent is None; it is false, and equal to nothing."""

from __future__ import annotations

import ast
import operator
import re
from collections.abc import Callable, Iterable
from typing import Any

from cudadoctor.model.values import Unknown, minor_series, release

ORDERINGS: dict[type, Callable[[Any, Any], bool]] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}


def truth(value: object) -> bool | Unknown:
    return value if isinstance(value, Unknown) else bool(value)


def negate(value: object) -> bool | Unknown:
    return value if isinstance(value, Unknown) else not value


def connect(values: Iterable[object], *, decisive: bool) -> bool | Unknown:
    """Return `or` or `and` of the values. One `decisive` value settles it, whatever else is unknown."""
    result: bool | Unknown = not decisive
    for value in map(truth, values):
        if value is decisive:
            return decisive
        if isinstance(value, Unknown):
            result = value
    return result


def version_member(version: Any, name: str) -> object:
    if version is None or isinstance(version, Unknown):
        return version
    if name == "series":
        return minor_series(version) if len(release(version)) > 1 else None
    numbers = dict(zip(("major", "minor"), release(version), strict=False))
    return numbers.get(name)


def version_key(text: Any) -> object:
    """Return a key under which 12 and 12.0 are equal, and a label such as +cu126 plays no part."""
    if text is None or isinstance(text, Unknown):
        return text
    return (*release(text), 0, 0, 0, 0)[:5] if release(text) else Unknown(f"{text!r} is no version")


def compare(operation: type, left: Any, right: Any, names: tuple[str, str]) -> bool | Unknown:
    """Return the comparison's truth. `names` are those of the two sides, to say which one is missing."""
    for value in (left, right):
        if isinstance(value, Unknown):
            return value
    if operation in (ast.In, ast.NotIn):
        return (left is not None and left in (right or ())) is (operation is ast.In)
    if operation in (ast.Eq, ast.NotEq):
        return (left is not None and left == right) is (operation is ast.Eq)
    if left is None or right is None:
        missing = names[0] if left is None else names[1]
        return Unknown(f"{missing} could not be read, or is not in cudadoctor's tables")
    return ORDERINGS[operation](left, right)


def present(value: object) -> bool | Unknown:
    return value if isinstance(value, Unknown) else value is not None


def length(value: Any) -> int | Unknown:
    return value if isinstance(value, Unknown) else len(value or ())


def matches(text: Any, pattern: re.Pattern[str]) -> bool | Unknown:
    return text if isinstance(text, Unknown) else text is not None and bool(pattern.search(text))
