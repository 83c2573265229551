"""Which programs install into an environment, and which project tool syncs it."""

from __future__ import annotations

import os
import re
import shutil
from collections import Counter
from collections.abc import Mapping
from typing import Literal

from cudadoctor.files import read_text
from cudadoctor.model.facts.environment import Environment, Installer, Project

_CONDAS: tuple[Literal["micromamba", "mamba", "conda"], ...] = ("micromamba", "mamba", "conda")
_LOCKS: dict[Literal["uv", "poetry", "pdm"], str] = {
    "uv": "uv.lock",
    "poetry": "poetry.lock",
    "pdm": "pdm.lock",
}


def pip_installer(environment: Environment, variables: Mapping[str, str]) -> Installer | None:
    has_pip = any(os.path.isdir(os.path.join(folder, "pip")) for folder in environment.sys_path)
    made_by_uv = re.search(r"(?m)^uv *=", read_text(os.path.join(environment.prefix, "pyvenv.cfg")) or "")
    if (made_by_uv or not has_pip) and shutil.which("uv", path=variables.get("PATH")):
        return Installer("uv", ("uv",))
    if has_pip:
        return Installer("pip", (environment.python, "-m", "pip"))
    if shutil.which("pip", path=variables.get("PATH")):
        return Installer("pip", ("pip", "--python", environment.python))
    return None


def conda_installer(environment: Environment, variables: Mapping[str, str]) -> Installer | None:
    """The one that made the environment, if it is still here."""
    if environment.kind != "conda":
        return None
    history = read_text(os.path.join(environment.prefix, "conda-meta", "history"), 4096) or ""
    maker = os.path.basename(next(iter(re.findall(r"# cmd: (\S+)", history)), ""))
    for name in sorted(_CONDAS, key=lambda name: name != maker):
        if shutil.which(name, path=variables.get("PATH")):
            return Installer(name, (name,))
        # After `conda init` the command is a shell function, and only a variable knows the program.
        for program in (variables.get("MAMBA_EXE", ""), variables.get("CONDA_EXE", "")):
            if os.path.basename(program).removesuffix(".exe") == name and os.path.isfile(program):
                return Installer(name, (program,))
    return None


def conda_channels(environment: Environment) -> tuple[str, ...]:
    """Those named when packages were installed, in that order; then the others, the most used first."""
    history = read_text(os.path.join(environment.prefix, "conda-meta", "history")) or ""
    commands = " ".join(re.findall(r"(?m)^# cmd: .*", history))
    named = re.findall(r" (?:-c|--channel)[ =]([^\s-]\S*)", commands)
    used = Counter(re.findall(r"(?m)^\+(\S+)/[\w-]+::", history))
    others = (channel for channel, _ in used.most_common() if channel.rpartition("/")[2] not in named)
    return tuple(dict.fromkeys([*named, *others]))


def project_of(environment: Environment, variables: Mapping[str, str]) -> Project | None:
    prefix = environment.prefix
    if os.path.exists(os.path.join(prefix, "conda-meta", "pixi")):
        return Project("pixi", os.path.abspath(os.path.join(prefix, "..", "..", "..")))
    if environment.kind != "venv":
        return None
    beside = os.path.dirname(prefix) if os.path.basename(prefix) == ".venv" else None
    elsewhere = {
        "uv": os.path.abspath(variables.get("UV_PROJECT_ENVIRONMENT") or "/") == prefix,
        "poetry": "pypoetry" in prefix or "POETRY_ACTIVE" in variables,
        "pdm": f"{os.sep}pdm{os.sep}venvs{os.sep}" in prefix,
    }
    for tool, lock in _LOCKS.items():
        folder = os.getcwd() if elsewhere[tool] else beside
        if folder and os.path.isfile(os.path.join(folder, lock)):
            return Project(tool, folder)
    return None
