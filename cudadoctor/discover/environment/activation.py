"""The variables that activating an environment would set."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Mapping

from cudadoctor.discover.environment.conda_scripts import Activated, after_scripts
from cudadoctor.files import matching, read_text
from cudadoctor.json_text import from_json
from cudadoctor.model.facts.environment import Environment
from cudadoctor.model.facts.variables import VariableChange, with_changes
from cudadoctor.subprocesses.runner import ProcessRunner

_MARKERS = {"venv": "VIRTUAL_ENV", "conda": "CONDA_PREFIX"}
# What conda puts on PATH on Windows, in the order of its activate.py.
_WINDOWS_PATH = ("", "Library/mingw-w64/bin", "Library/usr/bin", "Library/bin", "Scripts", "bin")


def is_active(environment: Environment, variables: Mapping[str, str]) -> bool:
    if environment.kind == "system":
        return True
    named = variables.get(_MARKERS[environment.kind])
    if not named:
        return False
    return os.path.realpath(named) == os.path.realpath(environment.prefix)


def activate(environment: Environment, variables: Mapping[str, str], runner: ProcessRunner) -> Activated:
    changes = [
        VariableChange("set", _MARKERS[environment.kind], environment.prefix),
        VariableChange("prepend", "PATH", os.path.dirname(environment.python)),
    ]
    changed = with_changes(variables, changes, environment.platform)
    if environment.kind != "conda":
        return Activated(changed)

    changed |= _declared_variables(environment.prefix)
    if environment.platform == "win32":
        folders = [os.path.normpath(os.path.join(environment.prefix, name)) for name in _WINDOWS_PATH]
        prepends = [VariableChange("prepend", "PATH", folder) for folder in reversed(folders)]
        changed = with_changes(changed, prepends, environment.platform)
    return after_scripts(environment, changed, runner)


def _declared_variables(prefix: str) -> dict[str, str]:
    """The variables that conda packages declare, overridden by those of `conda env config vars`."""
    declared: dict[str, str] = {}
    for path in (*matching(prefix, "etc/conda/env_vars.d/*"), os.path.join(prefix, "conda-meta", "state")):
        with contextlib.suppress(ValueError):
            content = from_json(read_text(path) or "", dict[str, str | dict[str, str]])
            nested = content.get("env_vars", content)
            if isinstance(nested, dict):
                declared |= {name: value for name, value in nested.items() if isinstance(value, str)}
    return declared
