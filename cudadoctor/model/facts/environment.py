"""The Python environment under examination: the patient."""

from __future__ import annotations

from typing import Literal

from cudadoctor.model.facts.variables import VariableChange
from cudadoctor.model.values import Record, VersionText


class Installer(Record, frozen=True):
    name: str  # in distributions/installers.py
    command: tuple[str, ...]  # what starts it, such as (python, "-m", "pip")


class Project(Record, frozen=True):
    """A tool that syncs the environment from a lock file, and so would revert a repair."""

    tool: Literal["uv", "poetry", "pixi", "pdm"]
    folder: str


class Environment(Record, frozen=True):
    prefix: str
    python: str
    python_version: VersionText
    kind: Literal["venv", "conda", "system"]
    chosen_by: str  # --env, VIRTUAL_ENV, CONDA_PREFIX, ./.venv or PATH
    platform: str  # sys.platform
    machine: str
    site_packages: tuple[str, ...] = ()  # the first is where packages are installed
    user_site: str | None = None
    sys_path: tuple[str, ...] = ()
    include: str | None = None  # where Python.h belongs
    pip: Installer | None = None  # what installs its Python packages
    conda: Installer | None = None
    channels: tuple[str, ...] = ()  # conda's, in the order that the environment was made with
    project: Project | None = None
    externally_managed: bool = False  # PEP 668
    writable: bool = True
    unfinished_repair: bool = False  # a `fix` was interrupted, or is running
    # Repairs that the environment holds and this shell has not activated yet.
    pending: tuple[VariableChange, ...] = ()
    scripts_without_repairs: tuple[str, ...] = ()  # activation scripts that have lost the saved changes
    overriding_scripts: tuple[str, ...] = ()  # those that run later, and undo one

    @property
    def pending_variables(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(change.name for change in self.pending))
