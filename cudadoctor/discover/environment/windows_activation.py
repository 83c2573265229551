"""What activating a conda environment does on Windows."""

from __future__ import annotations

import contextlib
import os
import tempfile
from pathlib import Path

import msgspec

from cudadoctor.files import matching
from cudadoctor.model.facts.environment import Environment
from cudadoctor.subprocesses.runner import ProcessRunner

# In the order of conda's activate.py.
_ON_PATH = ("", "Library/mingw-w64/bin", "Library/usr/bin", "Library/bin", "Scripts", "bin")
_PRINT_VARIABLES = "import json, os; print(json.dumps(dict(os.environ)))"
_PYTHON = "_CUDADOCTOR_PYTHON"
_SECONDS = 20


def conda_activated(
    environment: Environment, variables: dict[str, str], children: ProcessRunner
) -> dict[str, str]:
    folders = [os.path.normpath(os.path.join(environment.prefix, name)) for name in _ON_PATH]
    others = [entry for entry in variables.get("PATH", "").split(os.pathsep) if entry not in folders]
    variables = variables | {"PATH": os.pathsep.join([*folders, *others])}
    scripts = matching(environment.prefix, "etc/conda/activate.d/*.bat")
    return _after_scripts(scripts, environment.python, variables, children) if scripts else variables


def _after_scripts(
    scripts: list[str], python: str, variables: dict[str, str], children: ProcessRunner
) -> dict[str, str]:
    # The paths go through variables, since cmd reads a batch file in the console's code page.
    paths = {f"_CUDADOCTOR_SCRIPT_{number}": script for number, script in enumerate(scripts)}
    lines = [*(f'call "%{name}%"' for name in paths), f'"%{_PYTHON}%" -I -c "{_PRINT_VARIABLES}"']
    ours = paths | {_PYTHON: python}
    with tempfile.TemporaryDirectory(prefix="cudadoctor-", ignore_cleanup_errors=True) as folder:
        Path(folder, "activate.bat").write_text("".join(f"@{line}\n" for line in lines))
        shell = [variables.get("COMSPEC", "cmd.exe"), "/d", "/c", r".\activate.bat"]
        output = children.run(shell, variables | ours, _SECONDS, cwd=folder).output
    with contextlib.suppress(ValueError, msgspec.DecodeError):
        printed = msgspec.json.decode(output.strip().rpartition("\n")[2], type=dict[str, str])
        return {name: value for name, value in printed.items() if name not in ours}
    return variables
