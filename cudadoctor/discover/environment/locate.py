"""Find the environment, and the variables that it runs under."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Literal

from msgspec.structs import replace

from cudadoctor.discover.environment import activation, earlier_repairs, installers, projects
from cudadoctor.discover.environment.conda_scripts import Activated
from cudadoctor.discover.environment.interpreter import choose_python
from cudadoctor.discover.environment.patient import Patient
from cudadoctor.discover.probing import Prober
from cudadoctor.discover.replies import InterpreterReply
from cudadoctor.errors import DoctorError
from cudadoctor.files import matching
from cudadoctor.model.facts.environment import Environment
from cudadoctor.model.facts.variables import STATE_FOLDER, with_changes
from cudadoctor.model.journal import UNFINISHED_REPAIRS
from cudadoctor.model.values import release
from cudadoctor.saved_variables import UnreadableVariablesError, read_saved_changes, saved_variables_path

_SECONDS = 30
_OLDEST_PYTHON = (3, 8)
_MACHINES = {"amd64": "x86_64", "arm64": "aarch64"}


def find_patient(env: str | None, prober: Prober, shell: Mapping[str, str]) -> Patient:
    python, chosen_by = choose_python(env, shell)
    environment = _ask_interpreter(python, chosen_by, shell, prober)
    active = activation.is_active(environment, shell)
    activated = Activated(dict(shell)) if active else activation.activate(environment, shell, prober.runner)
    unreadable = earlier_repairs.unreadable_state(environment.prefix)
    try:
        saved = read_saved_changes(environment.prefix)
    except UnreadableVariablesError:
        saved, unreadable = (), unreadable or saved_variables_path(environment.prefix)
    variables = with_changes(activated.variables, saved, environment.platform)
    if _python_settings(variables) != _python_settings(shell):
        environment = _ask_interpreter(python, chosen_by, variables, prober)

    unmet = [one for one in saved if activated.variables.get(one.name) != variables.get(one.name)]
    environment = replace(
        environment,
        pending=tuple(unmet) if active else (),
        scripts_without_repairs=tuple(earlier_repairs.scripts_without(saved, environment)),
        overriding_scripts=tuple(earlier_repairs.scripts_that_override(unmet, environment)),
        pip=installers.pip_installer(environment, variables),
        conda=installers.conda_installer(environment, variables),
        channels=installers.conda_channels(environment),
        unfinished_repair=bool(matching(environment.prefix, UNFINISHED_REPAIRS)),
        project=projects.project_of(environment, variables),
    )
    gaps: tuple[str, ...] = (activated.failure,) if activated.failure else ()
    if unreadable:
        gaps += (
            f"this user cannot read {unreadable}, so the state of earlier repairs is unknown; "
            f"its owner can open it with `chmod -R a+rX {STATE_FOLDER}` in the environment's folder",
        )
    if active or environment.kind != "conda":
        return Patient(environment, variables, gaps)
    return Patient(environment, variables, gaps, with_changes(shell, saved, environment.platform))


def _python_settings(variables: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in variables.items() if name.startswith("PYTHON")}


def _ask_interpreter(
    python: str, chosen_by: str, variables: Mapping[str, str], prober: Prober
) -> Environment:
    answer = prober.ask("interpreter", InterpreterReply, python, variables, _SECONDS)
    reply = answer.reply
    if answer.broke or release(reply.version) < _OLDEST_PYTHON:
        why = answer.broke or f"is Python {reply.version}"
        raise DoctorError(f"{python} is not a working Python 3.8 or newer: it {why}")

    prefix = os.path.abspath(reply.prefix)
    sys_path = tuple(
        dict.fromkeys(os.path.realpath(entry) for entry in reply.sys_path if os.path.isdir(entry))
    )
    target, *others = dict.fromkeys(map(os.path.realpath, reply.site_packages))
    return Environment(
        prefix=prefix,
        python=reply.python or python,
        python_version=reply.version,
        kind="venv" if reply.in_venv else _kind_of(prefix),
        chosen_by=chosen_by,
        platform=reply.platform,
        machine=_MACHINES.get(reply.machine, reply.machine),
        site_packages=(target, *(folder for folder in others if folder in sys_path)),
        user_site=reply.user_site and os.path.realpath(reply.user_site),
        sys_path=sys_path,
        include=reply.include,
        externally_managed=reply.externally_managed,
        writable=all(os.access(folder, os.W_OK) for folder in (prefix, target) if os.path.exists(folder)),
    )


def _kind_of(prefix: str) -> Literal["conda", "system"]:
    return "conda" if os.path.isdir(os.path.join(prefix, "conda-meta")) else "system"
