"""The variables that are set before Python starts: by activation, a wrapper or a launcher."""

from __future__ import annotations

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from cudadoctor.discover.environment.patient import Patient
from cudadoctor.discover.probing import Prober, script_of
from cudadoctor.distributions.startup_hook import read_hook
from cudadoctor.errors import DoctorError
from cudadoctor.files import matching, read_text
from cudadoctor.json_text import from_json
from cudadoctor.model.facts.environment import (
    Environment,
    Launcher,
    VariableChange,
    path_entries,
    with_changes,
)
from cudadoctor.model.options import Assumed
from cudadoctor.saved_variables import conda_hook
from cudadoctor.subprocesses.runner import ProcessResult, ProcessRunner

_MARKERS = {"venv": "VIRTUAL_ENV", "conda": "CONDA_PREFIX"}
# What conda puts on PATH on Windows, in the order of its activate.py.
_WINDOWS_PATH = ("", "Library/mingw-w64/bin", "Library/usr/bin", "Library/bin", "Scripts", "bin")
_LAUNCH_SECONDS = 60
_SET_BY_ANY_SHELL = ("_", "PWD", "OLDPWD", "SHLVL")
# A launcher must install nothing, and leave nothing behind.
_RESTRAINTS = {
    "PYTHONDONTWRITEBYTECODE": "1",
    "UV_NO_SYNC": "1",
    "UV_OFFLINE": "1",
    "POETRY_VIRTUALENVS_CREATE": "false",
    "PIXI_FROZEN": "true",
    "PIXI_NO_INSTALL": "true",
}
_SOURCE_ALL = 'for script; do . "$script"; done >/dev/null 2>&1; env -0'
_PRINT_VARIABLES = "import json, os; print(json.dumps(dict(os.environ)))"
_PYTHON = "_CUDADOCTOR_PYTHON"
SECONDS = 20


def is_active(environment: Environment, variables: Mapping[str, str]) -> bool:
    if not environment.can_be_activated:
        return True
    named = variables.get(_MARKERS[environment.kind])
    if not named:
        return False
    return os.path.realpath(named) == os.path.realpath(environment.prefix)


def activate(
    environment: Environment, variables: Mapping[str, str], runner: ProcessRunner, assumed: Assumed = "all"
) -> Activated:
    """The variables after activation, which leaves out our own script unless all its changes are assumed."""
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
    unrepaired = assumed == "none" or (assumed == "unhooked" and read_hook(environment) is not None)
    return _after_scripts(environment, changed, runner, unrepaired)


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


class Launch(msgspec.Struct, frozen=True):
    python: str
    variables: dict[str, str]
    program: tuple[str, ...] = ()  # the binary that ran in the end, with the options before the script

    def applied_to(self, patient: Patient, launcher: str) -> Patient:
        """The patient with this launch's variables. `launcher` is the program's name in a report."""
        changes = tuple(_changes_between(patient.variables, self.variables, patient.environment.platform))
        environment = replace(patient.environment, launcher=Launcher(launcher, changes) if changes else None)
        return replace(patient, environment=environment, variables=self.variables, program=self.program)


def place_script(prober: Prober, modules: Sequence[str] = ("launch",)) -> str:
    """A copy of the probe, in a new folder where it also has the name of each of these modules."""
    folder = tempfile.mkdtemp(dir=prober.scratch)
    copies = [shutil.copyfile(script_of("launch"), os.path.join(folder, f"{name}.py")) for name in modules]
    return copies[0]


def watch_launch(
    command: Sequence[str], script: str, variables: Mapping[str, str], prober: Prober, cwd: str | None = None
) -> Launch:
    """Run a command that leads to a script from `place_script`, and return how its Python started."""
    try:
        result = prober.runner.run(command, {**variables, **_RESTRAINTS}, _LAUNCH_SECONDS, cwd=cwd)
    except OSError as error:
        raise DoctorError(f"{command[0]} cannot be started: {error.strerror or error}") from None
    try:
        launch = from_json(read_text(os.path.join(os.path.dirname(script), "launch.json")) or "", Launch)
    except ValueError:
        last_line = result.output.strip().rpartition("\n")[2][:300]
        ending = result.abnormal_end or "ended without starting a Python"
        raise DoctorError(f"{command[0]} {ending}: {last_line}".rstrip(": ")) from None
    not_its_work = (*_RESTRAINTS, *_SET_BY_ANY_SHELL)
    after = {name: value for name, value in launch.variables.items() if name not in not_its_work}
    after |= {name: variables[name] for name in not_its_work if name in variables}
    return Launch(launch.python, after, launch.program)


def through_wrapper(python: str, variables: Mapping[str, str], prober: Prober) -> Launch:
    script = place_script(prober)
    return watch_launch([python, script], script, variables, prober)


def _changes_between(
    before: Mapping[str, str], after: Mapping[str, str], platform: str
) -> Iterator[VariableChange]:
    """The changes to the variables. Only paths' entries are given, since other values may be secrets."""
    for name in sorted({*before, *after}):
        if before.get(name) == after.get(name):
            continue
        if name not in after:
            yield VariableChange("unset", name)
            continue
        old, new = (path_entries(name, variables.get(name), platform) for variables in (before, after))
        if name.endswith(("PATH", "LD_PRELOAD")) and set(old) <= set(new):
            yield from (VariableChange("prepend", name, entry) for entry in new if entry not in old)
        else:
            yield VariableChange("set", name)


class Activated(NamedTuple):
    variables: dict[str, str]
    failure: str | None = None  # why they lack what the scripts would have set


def _after_scripts(
    environment: Environment, variables: dict[str, str], runner: ProcessRunner, unrepaired: bool
) -> Activated:
    on_windows = environment.platform == "win32"
    suffix = "bat" if on_windows else "sh"
    scripts = matching(environment.prefix, f"etc/conda/activate.d/*.{suffix}")
    if unrepaired:
        ours = os.path.basename(conda_hook(environment.prefix, "activate.d", suffix))
        scripts = [script for script in scripts if os.path.basename(script) != ours]
    if not scripts:
        return Activated(variables)
    try:
        if on_windows:
            result, printed = _in_cmd(scripts, environment.python, variables, runner)
        else:
            result, printed = _in_sh(scripts, variables, runner)
    except OSError as error:
        ending = f"could not be started: {error.strerror or error}"
    else:
        if printed and result.status == 0:
            return Activated(printed)
        ending = result.abnormal_end or "ended the shell"
    folder = os.path.dirname(scripts[0])
    return Activated(
        variables, f"the scripts in {folder} {ending}, so the variables that they set are unknown"
    )


def _in_sh(
    scripts: list[str], variables: dict[str, str], runner: ProcessRunner
) -> tuple[ProcessResult, dict[str, str]]:
    shell = shutil.which("bash") or "/bin/sh"
    result = runner.run([shell, "-c", _SOURCE_ALL, "-", *scripts], variables, SECONDS)
    printed = {}
    for item in result.output.split("\0"):
        name, equals, value = item.partition("=")
        if name and equals:
            printed[name] = value
    return result, printed


def _in_cmd(
    scripts: list[str], python: str, variables: dict[str, str], runner: ProcessRunner
) -> tuple[ProcessResult, dict[str, str]]:
    # The paths go through variables, since cmd reads a batch file in the console's code page.
    paths = {f"_CUDADOCTOR_SCRIPT_{number}": script for number, script in enumerate(scripts)}
    lines = [*(f'call "%{name}%"' for name in paths), f'"%{_PYTHON}%" -I -c "{_PRINT_VARIABLES}"']
    ours = paths | {_PYTHON: python}
    with tempfile.TemporaryDirectory(prefix="cudadoctor-", ignore_cleanup_errors=True) as folder:
        Path(folder, "activate.bat").write_text("".join(f"@{line}\n" for line in lines))
        shell = [variables.get("COMSPEC", "cmd.exe"), "/d", "/c", r".\activate.bat"]
        result = runner.run(shell, variables | ours, SECONDS, cwd=folder)
    try:
        printed = from_json(result.output.strip().rpartition("\n")[2], dict[str, str])
    except ValueError:
        printed = {}
    return result, {name: value for name, value in printed.items() if name not in ours}
