"""The environment under examination, with the variables that it runs under."""

from __future__ import annotations

import os
import shutil
from collections.abc import Sequence

from cudadoctor.model.facts import via
from cudadoctor.model.facts.environment import Environment, path_entries
from cudadoctor.model.facts.libraries import SearchDir
from cudadoctor.model.values import Record
from cudadoctor.own_secrets import note_secrets


class Patient(Record, frozen=True):
    environment: Environment
    variables: dict[str, str]  # all of them, as activation and the saved repairs would set them
    gaps: tuple[str, ...] = ()  # why the variables may not be the true ones
    # For a conda environment that the shell has not activated: the variables as they are without that.
    unactivated: dict[str, str] | None = None
    # For a Jupyter kernel, which is examined without activation: the variables as they would be with it.
    activated: dict[str, str] | None = None
    program: tuple[str, ...] = ()  # what a wrapper or a launcher runs in the end, up to Python's script

    def __post_init__(self) -> None:
        note_secrets(self.variables)  # its programs can print them

    def command(self, words: Sequence[str]) -> list[str]:
        """The command to run. For a kernel a bare `python` or `torchrun` means its own, not on PATH."""
        folder = os.path.dirname(self.environment.python)
        own = shutil.which(words[0], path=folder) if self.environment.kernel else None
        return [own or words[0], *words[1:]]

    def path_entries(self, variable: str) -> list[str]:
        return path_entries(variable, self.variables.get(variable), self.environment.platform)

    def outside_entry(self, folder: str) -> SearchDir | None:
        """What put this folder on sys.path ahead of the environment's own, if anything did."""
        if folder in self.environment.site_packages:
            return None
        for entry in self.path_entries("PYTHONPATH"):
            if os.path.realpath(entry) == folder:
                return SearchDir(via.PYTHONPATH, folder, "PYTHONPATH", entry)
        return SearchDir(via.USER_SITE, folder) if folder == self.environment.user_site else None
