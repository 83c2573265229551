"""The types of the rule language, and how a record's names are declared."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from cudadoctor.model.tables.cuda import CudaTables

# In a scope, the key of the tables. It is no name that a rule could write.
TABLES = "<tables>"


@dataclass(frozen=True)
class Type:
    kind: Literal["bool", "int", "text", "version", "list", "map", "record"]
    item: Type | None = None
    title: str = ""  # of a record or a map
    record: type | None = None
    members: Mapping[str, Name] = field(default_factory=dict, compare=False)

    def __str__(self) -> str:
        return f"list of {self.item}" if self.kind == "list" else self.kind


class Name(NamedTuple):
    """By default a name reads the record's field or property that is spelt the same."""

    type: Type
    meaning: str
    compute: Callable[[Any, CudaTables], object] | None = None  # for a value that needs the tables

    def read(self, record: object, name: str, tables: Any) -> object:
        return self.compute(record, tables) if self.compute else getattr(record, name)


BOOL, INT, TEXT, VERSION = Type("bool"), Type("int"), Type("text"), Type("version")
TEXTS = Type("list", TEXT)
VERSION_MEMBERS = {"major": INT, "minor": INT, "series": VERSION}


def list_of(item: Type) -> Type:
    return Type("list", item)


def record(title: str, record_class: type, /, **members: Name) -> Type:
    return Type("record", title=title, record=record_class, members=members)
