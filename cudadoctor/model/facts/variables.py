"""Changes to environment variables, and the file in which an environment keeps them."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Literal

from cudadoctor.model.values import Record

STATE_FOLDER = ".cudadoctor"
SAVED_VARIABLES = "variables.json"


class VariableChange(Record, frozen=True):
    """`drop` and `prepend` change one entry of a path, and keep the rest."""

    action: Literal["set", "unset", "drop", "prepend"]
    name: str
    value: str = ""


class SavedVariables(Record, frozen=True):
    """The content of `<prefix>/.cudadoctor/variables.json`."""

    schema: int
    changes: tuple[VariableChange, ...]


def path_entries(name: str, value: str | None) -> list[str]:
    """The loader splits LD_PRELOAD at spaces too."""
    if not value:
        return []
    return value.replace(":", " ").split() if name == "LD_PRELOAD" else value.split(os.pathsep)


def with_changes(variables: Mapping[str, str], changes: Iterable[VariableChange]) -> dict[str, str]:
    """The variables after the changes. A path that loses its last entry is unset."""
    changed = dict(variables)
    for change in changes:
        others = [e for e in path_entries(change.name, changed.get(change.name)) if e != change.value]
        if change.action == "set":
            changed[change.name] = change.value
        elif change.action == "prepend":
            changed[change.name] = os.pathsep.join([change.value, *others])
        elif change.action == "drop" and others:
            changed[change.name] = os.pathsep.join(others)
        else:
            changed.pop(change.name, None)
    return changed
