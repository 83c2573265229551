"""Where an environment's activation keeps the saved variable changes: `fix` writes there, `check` looks."""

from __future__ import annotations

import os

from cudadoctor.files import matching

CONDA_FOLDERS = ("activate.d", "deactivate.d")
SLOT_PREFIX = "_CUDADOCTOR_"  # then the environment's id, and the change's position in variables.json
# By the suffix of their shell's files.
_VENV_SCRIPTS = {
    "sh": ("activate",),
    "fish": ("activate.fish",),
    "ps1": ("Activate.ps1", "activate.ps1"),
    "bat": ("activate.bat", "deactivate.bat"),
}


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
