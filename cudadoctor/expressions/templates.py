"""Text with `{expression}` placeholders."""

from __future__ import annotations

import string
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from cudadoctor.expressions.compiler import Expression, ExpressionError, Scope, compile_expression
from cudadoctor.expressions.members import read_member
from cudadoctor.model.rules import Subject
from cudadoctor.model.subjects.types import TABLES, Type
from cudadoctor.model.values import Record, Unknown

_MOST_LISTED = 8


class Template(Record, frozen=True):
    parts: tuple[str | Expression, ...]
    placeholders: tuple[str, ...]  # as they are written

    def values(self, scope: Scope) -> list[object]:
        return [part.evaluate(scope) for part in self.parts if isinstance(part, Expression)]

    def is_complete(self, scope: Scope) -> bool:
        return not any(value in (None, ()) or isinstance(value, Unknown) for value in self.values(scope))

    def render(self, scopes: Sequence[Scope]) -> str:
        """Return the text. With several scopes, each placeholder lists its different values."""
        pieces = []
        for part in self.parts:
            if isinstance(part, str):
                pieces.append(part)
                continue
            words: list[str] = []
            for scope in scopes:
                words += _words(part, scope)
            pieces.append(listed(words or ["unknown"]))
        return "".join(pieces)


@cache
def compile_template(text: str, subject: Subject) -> Template:
    try:
        pieces = list(string.Formatter().parse(text))
    except ValueError as error:
        raise ExpressionError(f"{error}; write {{{{ and }}}} for the braces themselves") from None
    parts: list[str | Expression] = []
    placeholders = []
    for literal, placeholder, format_spec, conversion in pieces:
        if format_spec or conversion:
            raise ExpressionError(f"the placeholder {{{placeholder}…}} may hold only a name")
        if literal:
            parts.append(literal)
        if placeholder is not None:
            expression = compile_expression(placeholder, subject)
            shown = _item_type(expression.type)
            if shown.kind == "map" or (shown.kind == "record" and not shown.member("label")):
                raise ExpressionError(f"{{{placeholder}}} cannot be shown as text; name one of its parts")
            parts.append(expression)
            placeholders.append(placeholder)
    return Template(tuple(parts), tuple(placeholders))


def _item_type(kind: Type) -> Type:
    return kind.item if kind.kind == "list" and kind.item else kind


def _words(expression: Expression, scope: Scope) -> Iterator[str]:
    value, kind = expression.evaluate(scope), _item_type(expression.type)
    items = value if isinstance(value, tuple) else (value,)
    for item in items:
        if item is None or isinstance(item, Unknown):
            continue
        yield str(read_member(item, kind, "label", scope.get(TABLES)) if kind.kind == "record" else item)


def listed(words: Iterable[str]) -> str:
    """Return the different words as "a, b and c"."""
    unique = list(dict.fromkeys(words))
    if len(unique) > _MOST_LISTED:
        unique[_MOST_LISTED - 1 :] = [f"{len(unique) - _MOST_LISTED + 1} more"]
    all_but_last = ", ".join(unique[:-1])
    return " and ".join(filter(None, (all_but_last, *unique[-1:])))
