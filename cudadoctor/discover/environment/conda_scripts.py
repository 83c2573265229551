"""Run a conda environment's `activate.d` scripts in a child shell, and read the variables that they leave."""

from __future__ import annotations

import os
import shutil
import tempfile
from pathlib import Path
from typing import NamedTuple

from cudadoctor.files import matching
from cudadoctor.json_text import from_json
from cudadoctor.model.facts.environment import Environment
from cudadoctor.subprocesses.runner import ProcessResult, ProcessRunner

_SOURCE_ALL = 'for script; do . "$script"; done >/dev/null 2>&1; env -0'
_PRINT_VARIABLES = "import json, os; print(json.dumps(dict(os.environ)))"
_PYTHON = "_CUDADOCTOR_PYTHON"
SECONDS = 20


class Activated(NamedTuple):
    variables: dict[str, str]
    failure: str | None = None  # why they lack what the scripts would have set


def after_scripts(environment: Environment, variables: dict[str, str], runner: ProcessRunner) -> Activated:
    on_windows = environment.platform == "win32"
    scripts = matching(environment.prefix, f"etc/conda/activate.d/*.{'bat' if on_windows else 'sh'}")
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
