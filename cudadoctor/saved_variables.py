"""Read and write `<prefix>/.cudadoctor/variables.json`, the variable repairs that an environment holds."""

from __future__ import annotations

import os
from collections.abc import Sequence

from cudadoctor.errors import DoctorError
from cudadoctor.files import open_regular
from cudadoctor.json_text import from_json, to_json
from cudadoctor.model.facts.environment import SAVED_VARIABLES, STATE_FOLDER, SavedVariables, VariableChange

_SCHEMA = 1


class UnreadableVariablesError(DoctorError):
    """The file may be there, but cannot be opened."""


def saved_variables_path(prefix: str | os.PathLike[str]) -> str:
    return os.path.join(prefix, STATE_FOLDER, SAVED_VARIABLES)


def read_saved_changes(prefix: str | os.PathLike[str]) -> tuple[VariableChange, ...]:
    path = saved_variables_path(prefix)
    try:
        with open_regular(path) as file:
            text = file.read().decode(errors="surrogateescape")
    except (FileNotFoundError, NotADirectoryError):
        return ()
    except OSError as error:
        raise UnreadableVariablesError(f"{path} cannot be read: {error.strerror or error}") from None
    try:
        return from_json(text, SavedVariables).changes
    except ValueError as error:
        raise DoctorError(f"{path} cannot be read: {error}") from None


def saved_variables_text(changes: Sequence[VariableChange]) -> str:
    return to_json(SavedVariables(_SCHEMA, tuple(changes)), indent=2) + "\n"
