"""Changes to environment variables, and the file in which an environment keeps them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Literal

from cudadoctor.model.paths import list_separator
from cudadoctor.model.values import Record

STATE_FOLDER = ".cudadoctor"
SAVED_VARIABLES = "variables.json"


class VariableChange(Record, frozen=True):
    """`drop` and `prepend` change one entry of a path, and keep the rest."""

    action: Literal["set", "unset", "drop", "prepend"]
    name: str
    value: str = ""


class SameEntries(Record, frozen=True):
    """Entries of one path that name the same folder or file, as through a link or a final slash."""

    variable: str
    entries: tuple[str, ...]


class SavedVariables(Record, frozen=True):
    """The content of `<prefix>/.cudadoctor/variables.json`."""

    schema: int
    changes: tuple[VariableChange, ...]


def path_entries(name: str, value: str | None, platform: str) -> list[str]:
    if not value:
        return []
    if name == "LD_PRELOAD":
        return value.replace(":", " ").split()  # the loader splits it at spaces too
    return value.split(list_separator(platform))


def with_changes(
    variables: Mapping[str, str], changes: Iterable[VariableChange], platform: str
) -> dict[str, str]:
    """Return the variables after the changes. A path that loses its last entry is unset."""
    changed = dict(variables)
    separator = list_separator(platform)
    for change in changes:
        entries = path_entries(change.name, changed.get(change.name), platform)
        others = [entry for entry in entries if entry != change.value]
        if change.action == "drop" and entries and others == entries:
            continue  # joining them anew could change the separators
        if change.action == "set":
            changed[change.name] = change.value
        elif change.action == "prepend":
            changed[change.name] = separator.join([change.value, *others])
        elif change.action == "drop" and others:
            changed[change.name] = separator.join(others)
        else:
            changed.pop(change.name, None)
    return changed
