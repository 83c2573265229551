"""Read one member of a record or a map, be it a real one or one that a rule's example gives in part."""

from __future__ import annotations

from typing import Any

import msgspec

from cudadoctor.model.facts.packages import canonical
from cudadoctor.model.subjects import PACKAGE_VERSIONS, VARIABLES
from cudadoctor.model.subjects.joined import FROM_TABLES
from cudadoctor.model.subjects.types import Type
from cudadoctor.model.values import Unknown


class _NotGiven(Exception):
    """A computed member met an unknown value of the example."""


def read_member(owner: Any, owner_type: Type, name: str, tables: Any) -> object:
    if owner is None or isinstance(owner, Unknown):
        return owner
    if owner_type is VARIABLES and not tables.is_recorded_variable(name):
        return Unknown(f"the variable {name} is not recorded")
    if owner_type is PACKAGE_VERSIONS:
        return owner.get(name) or owner.get(canonical(name))
    if owner_type.kind == "map":
        return owner.get(name)
    if isinstance(owner, ExampleRecord):
        return owner.read(name, tables)
    return _read(owner, owner_type, name, tables)


def _read(owner: Any, owner_type: Type, name: str, tables: Any) -> object:
    computed = FROM_TABLES.get(owner_type.record, {}).get(name)
    return computed(owner, tables) if computed else getattr(owner, name)


class ExampleRecord:
    """A record of which an example gives some members.

    A member that is computed from others is computed here by the same code as in a live check, unless the
    example gives it outright. A field that is not given is empty where it can be, and otherwise absent.
    """

    def __init__(self, record_type: Type) -> None:
        self.record_type = record_type
        self.given: dict[str, Any] = {}

    def read(self, name: str, tables: Any) -> object:
        if name in self.given:
            return self.given[name]
        try:
            return _read(self, self.record_type, name, tables)
        except _NotGiven:
            return Unknown("the example says so")
        except (AttributeError, TypeError, AssertionError):
            return None  # it is computed from a field that every real record has, and the example lacks

    def __getattr__(self, attribute: str) -> object:
        """Return a member as the real record's properties would see it."""
        if attribute in self.given:
            if isinstance(self.given[attribute], Unknown):
                raise _NotGiven
            return self.given[attribute]
        record_class: Any = self.record_type.record
        computed = vars(record_class).get(attribute)
        if isinstance(computed, property):
            return computed.__get__(self)
        for field in msgspec.structs.fields(record_class):
            if field.name == attribute and not field.required and not field.default:
                return field.default
        return None
