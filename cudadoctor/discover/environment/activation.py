"""The variables that activating an environment would set."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
from collections.abc import Mapping

import msgspec

from cudadoctor.errors import DoctorError
from cudadoctor.files import matching, read_text
from cudadoctor.model.facts.environment import Environment
from cudadoctor.model.facts.variables import (
    SAVED_VARIABLES,
    STATE_FOLDER,
    SavedVariables,
    VariableChange,
    with_changes,
)
from cudadoctor.subprocesses.runner import ProcessRunner

_MARKERS = {"venv": "VIRTUAL_ENV", "conda": "CONDA_PREFIX"}
_SOURCE_ALL = 'for script; do . "$script"; done >/dev/null 2>&1; env -0'
_SECONDS = 20


def is_active(environment: Environment, variables: Mapping[str, str]) -> bool:
    if environment.kind == "system":
        return True
    named = variables.get(_MARKERS[environment.kind])
    return bool(named) and os.path.realpath(named or "") == os.path.realpath(environment.prefix)


def activated(
    environment: Environment, variables: Mapping[str, str], children: ProcessRunner
) -> dict[str, str]:
    changes = [
        VariableChange("set", _MARKERS[environment.kind], environment.prefix),
        VariableChange("prepend", "PATH", os.path.dirname(environment.python)),
    ]
    changed = with_changes(variables, changes)
    if environment.kind != "conda":
        return changed
    changed |= _declared(environment.prefix)
    if environment.platform == "win32":
        from cudadoctor.discover.environment.windows_activation import conda_activated

        return conda_activated(environment, changed, children)
    return _after_scripts(environment.prefix, changed, children)


def saved_changes(prefix: str) -> tuple[VariableChange, ...]:
    """The variable repairs that `fix` has made in this environment."""
    path = os.path.join(prefix, STATE_FOLDER, SAVED_VARIABLES)
    if (text := read_text(path)) is None:
        return ()
    try:
        return msgspec.convert(json.loads(text), SavedVariables).changes
    except (ValueError, msgspec.ValidationError) as error:
        raise DoctorError(f"{path} cannot be read: {error}") from None


def _declared(prefix: str) -> dict[str, str]:
    declared: dict[str, str] = {}
    for path in (*matching(prefix, "etc/conda/env_vars.d/*"), os.path.join(prefix, "conda-meta", "state")):
        with contextlib.suppress(ValueError, msgspec.DecodeError):
            content = msgspec.json.decode(read_text(path) or "", type=dict[str, str | dict[str, str]])
            nested = content.get("env_vars", content)
            if isinstance(nested, dict):
                declared |= {name: value for name, value in nested.items() if isinstance(value, str)}
    return declared


def _after_scripts(prefix: str, variables: dict[str, str], children: ProcessRunner) -> dict[str, str]:
    scripts = matching(prefix, "etc/conda/activate.d/*.sh")
    shell = shutil.which("bash") or shutil.which("sh")
    if not (scripts and shell):
        return variables
    finished = children.run([shell, "-c", _SOURCE_ALL, "-", *scripts], variables, _SECONDS)
    pairs = [item.partition("=") for item in finished.output.split("\0") if "=" in item[1:]]
    return {name: value for name, _, value in pairs} if pairs and finished.status == 0 else variables
