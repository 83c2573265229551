"""Find the environment, and the variables that it runs under."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass

from msgspec.structs import replace

from cudadoctor.discover.environment import activation, installers
from cudadoctor.discover.environment.interpreter import choose_python
from cudadoctor.discover.probing import Prober
from cudadoctor.errors import DoctorError
from cudadoctor.files import matching
from cudadoctor.model.facts.environment import Environment
from cudadoctor.model.facts.libraries import USER_SITE, SearchDir
from cudadoctor.model.facts.variables import path_entries, with_changes
from cudadoctor.model.journal import UNFINISHED_REPAIRS
from cudadoctor.model.values import release

_SECONDS = 30
_OLDEST_PYTHON = (3, 8)
_MACHINES = {"amd64": "x86_64", "arm64": "aarch64"}


@dataclass(frozen=True)
class Patient:
    environment: Environment
    variables: dict[str, str]  # all of them, as activation and the saved repairs would set them

    def outside_entry(self, folder: str) -> SearchDir | None:
        """What put this folder on sys.path ahead of the environment's own, if anything did."""
        if folder in self.environment.site_packages:
            return None
        for entry in path_entries("PYTHONPATH", self.variables.get("PYTHONPATH")):
            if os.path.realpath(entry) == folder:
                return SearchDir("PYTHONPATH", folder, "PYTHONPATH", entry)
        return SearchDir(USER_SITE, folder) if folder == self.environment.user_site else None


def find_patient(env: str | None, prober: Prober, shell: Mapping[str, str]) -> Patient:
    python, chosen_by = choose_python(env, shell)
    environment = _ask(python, chosen_by, shell, prober)
    active = activation.is_active(environment, shell)
    before = dict(shell) if active else activation.activated(environment, shell, prober.children)
    saved = activation.saved_changes(environment.prefix)
    variables = with_changes(before, saved)
    if _python_settings(variables) != _python_settings(shell):
        environment = _ask(python, chosen_by, variables, prober)
    pending = tuple(
        change for change in saved if active and before.get(change.name) != variables.get(change.name)
    )
    environment = replace(
        environment,
        pending=pending,
        pip=installers.pip_installer(environment, variables),
        conda=installers.conda_installer(environment, variables),
        channels=installers.conda_channels(environment),
        unfinished_repair=bool(matching(environment.prefix, UNFINISHED_REPAIRS)),
        project=installers.project_of(environment, variables),
    )
    return Patient(environment, variables)


def _python_settings(variables: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in variables.items() if name.startswith("PYTHON")}


def _ask(python: str, chosen_by: str, variables: Mapping[str, str], prober: Prober) -> Environment:
    answer = prober.ask("interpreter", python, variables, _SECONDS)
    facts = answer.facts
    if answer.broke or release(facts["version"]) < _OLDEST_PYTHON:
        why = answer.broke or f"is Python {facts['version']}"
        raise DoctorError(f"{python} is not a working Python 3.8 or newer: it {why}")
    prefix = os.path.abspath(facts["prefix"])
    is_conda = os.path.isdir(os.path.join(prefix, "conda-meta"))
    sys_path = tuple(dict.fromkeys(os.path.realpath(p) for p in facts["sys_path"] if os.path.isdir(p)))
    target, *others = dict.fromkeys(map(os.path.realpath, facts["site_packages"]))
    return Environment(
        prefix=prefix,
        python=facts["python"] or python,
        python_version=facts["version"],
        kind="venv" if facts["in_venv"] else "conda" if is_conda else "system",
        chosen_by=chosen_by,
        platform=facts["platform"],
        machine=_MACHINES.get(facts["machine"], facts["machine"]),
        site_packages=(target, *(folder for folder in others if folder in sys_path)),
        user_site=facts["user_site"] and os.path.realpath(facts["user_site"]),
        sys_path=sys_path,
        include=facts["include"],
        externally_managed=facts["externally_managed"],
        writable=all(os.access(folder, os.W_OK) for folder in (prefix, target) if os.path.exists(folder)),
    )
