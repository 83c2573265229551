"""Where an environment keeps its variable repairs: in `variables.json`, and in its activation scripts."""

from __future__ import annotations

import os
from collections.abc import Sequence

from cudadoctor.errors import DoctorError
from cudadoctor.files import matching, open_regular
from cudadoctor.json_text import from_json, to_json
from cudadoctor.model.facts.environment import SAVED_VARIABLES, STATE_FOLDER, SavedVariables, VariableChange

_SCHEMA = 1
CONDA_FOLDERS = ("activate.d", "deactivate.d")
SLOT_PREFIX = "_CUDADOCTOR_"  # then the environment's id, and the change's position in variables.json
# By the suffix of their shell's files.
_VENV_SCRIPTS = {
    "sh": ("activate",),
    "fish": ("activate.fish",),
    "ps1": ("Activate.ps1", "activate.ps1"),
    "bat": ("activate.bat", "deactivate.bat"),
}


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


def shell_suffixes(platform: str) -> tuple[str, ...]:
    """Not sh on Windows: Git Bash has a PATH of another form."""
    return ("ps1", "bat") if platform == "win32" else ("sh", "fish", "ps1")


def venv_scripts(prefix: str | os.PathLike[str], suffix: str) -> list[str]:
    """Those that this venv has."""
    paths = matching(os.fspath(prefix), "*/*[aA]ctivate*")
    return [path for path in paths if os.path.basename(path) in _VENV_SCRIPTS[suffix]]


def conda_hook(prefix: str | os.PathLike[str], folder: str, suffix: str) -> str:
    """Hooks run in the order of their names, and ours should have the last word."""
    return os.path.join(prefix, "etc", "conda", folder, f"zz-cudadoctor.{suffix}")
