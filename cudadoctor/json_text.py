"""The one JSON writer, and its reader.

Both use the standard library's codec, since msgspec's refuses a path that is not UTF-8.
"""

from __future__ import annotations

import json
from typing import TypeVar

import msgspec

T = TypeVar("T")


def to_json(value: object, *, indent: int | None = None, ascii_only: bool = True) -> str:
    """Return JSON. As ASCII it survives any shell or mail program, and so do bytes that are not UTF-8."""
    return json.dumps(msgspec.to_builtins(value), indent=indent, ensure_ascii=ascii_only)


def from_json(text: str | bytes, kind: type[T]) -> T:
    """Return the text as a `kind`. Raises ValueError where it is not JSON of that shape."""
    try:
        return msgspec.convert(json.loads(text), kind)
    except (msgspec.ValidationError, RecursionError) as error:
        raise ValueError(str(error)) from None
