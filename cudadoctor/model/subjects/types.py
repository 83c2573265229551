"""The types of the rule language, which are derived from the records' annotations."""

from __future__ import annotations

import importlib
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from packaging.version import Version

from cudadoctor.model.subjects.joined import FROM_TABLES
from cudadoctor.model.values import VISIBLE, Record, Unknown

# In a scope, the key of the tables. It is no name that a rule could write.
TABLES = "<tables>"


class Type(Record, frozen=True):
    kind: Literal["bool", "int", "text", "version", "list", "map", "record"]
    item: Type | None = None  # of a list or a map
    record: type | None = None
    title: str = ""  # of a map that is read in its own way

    def __str__(self) -> str:
        return f"list of {self.item}" if self.kind == "list" else self.kind

    def member(self, name: str) -> Type | None:
        """Return the type of what `.name` gives, or None where rules cannot see such a member."""
        if self.kind == "map":
            return self.item
        return _member(self.record, name) if self.record else None

    @property
    def members(self) -> dict[str, Type]:
        """All that rules see of a record. This is slow, and so only for complaints and the docs."""
        if not self.record:
            return {}
        names = [*self.record.__annotations__, *vars(self.record), *FROM_TABLES.get(self.record, ())]
        return {name: member for name in names if (member := self.member(name))}


BOOL, INT, TEXT, VERSION = Type("bool"), Type("int"), Type("text"), Type("version")
VERSION_MEMBERS = {"major": INT, "minor": INT, "series": VERSION}


def record(record_class: type) -> Type:
    return Type("record", record=record_class)


def computer_of(record_class: type, name: str) -> Any:
    """Return the function behind a member that is no field, or None."""
    getter = getattr(vars(record_class).get(name), "fget", None)
    return getter or FROM_TABLES.get(record_class, {}).get(name)


@cache
def _member(record_class: type, name: str) -> Type | None:
    """Return the type of one annotation. `get_type_hints` would evaluate them all, and a run names few."""
    function = computer_of(record_class, name)
    hint = function.__annotations__.get("return") if function else record_class.__annotations__.get(name)
    if isinstance(hint, str):  # our own source: a rule's text only chooses which
        hint = eval(hint, vars(importlib.import_module((function or record_class).__module__)))
    return _type_of(hint) if VISIBLE in getattr(hint, "__metadata__", ()) else None


def _type_of(hint: Any) -> Type:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Annotated:
        return VERSION if Version in arguments else _type_of(arguments[0])
    if origin in (Union, UnionType):
        [value] = [argument for argument in arguments if argument not in (NoneType, Unknown)]
        return _type_of(value)
    if origin is tuple:
        return Type("list", _type_of(arguments[0]))
    if origin is Literal:
        return TEXT
    return {bool: BOOL, int: INT, str: TEXT}.get(hint) or record(hint)
