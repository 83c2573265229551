"""Find the environment, and the variables that it runs under."""

from __future__ import annotations

import sys
from collections.abc import Mapping

from msgspec.structs import replace

from cudadoctor.discover.environment import activation, earlier_repairs, installers, projects
from cudadoctor.discover.environment.conda_scripts import Activated
from cudadoctor.discover.environment.interpreter import choose_python
from cudadoctor.discover.environment.interpreter_query import ask_interpreter
from cudadoctor.discover.environment.patient import Patient
from cudadoctor.discover.probing import Prober
from cudadoctor.errors import DoctorError
from cudadoctor.files import matching
from cudadoctor.model.facts.environment import RUNNING_KERNEL, Kernel
from cudadoctor.model.facts.variables import STATE_FOLDER, with_changes
from cudadoctor.model.journal import UNFINISHED_REPAIRS
from cudadoctor.saved_variables import UnreadableVariablesError, read_saved_changes, saved_variables_path


def find_patient(
    env: str | None, prober: Prober, shell: Mapping[str, str], kernel: str | None = None
) -> Patient:
    if env and kernel:
        raise DoctorError("--env and --kernel both name an environment; give one of them")
    patient = _of_kernel(kernel, prober, shell) if kernel else _of_environment(env, prober, shell)
    environment, variables = patient.environment, patient.variables
    environment = replace(
        environment,
        pip=installers.pip_installer(environment, variables),
        conda=installers.conda_installer(environment, variables),
        channels=installers.conda_channels(environment),
        unfinished_repair=bool(matching(environment.prefix, UNFINISHED_REPAIRS)),
        project=projects.project_of(environment, variables),
    )
    return replace(patient, environment=environment)


def _of_environment(env: str | None, prober: Prober, shell: Mapping[str, str]) -> Patient:
    python, chosen_by = choose_python(env, shell)
    environment, is_wrapper = ask_interpreter(python, chosen_by, shell, prober)
    active = activation.is_active(environment, shell)
    activated = Activated(dict(shell)) if active else activation.activate(environment, shell, prober.runner)
    unreadable = earlier_repairs.unreadable_state(environment.prefix)
    try:
        saved = read_saved_changes(environment.prefix)
    except UnreadableVariablesError:
        saved, unreadable = (), unreadable or saved_variables_path(environment.prefix)
    variables = with_changes(activated.variables, saved, environment.platform)
    if _python_settings(variables) != _python_settings(shell):
        environment, _ = ask_interpreter(python, chosen_by, variables, prober)

    unmet = [change for change in saved if activated.variables.get(change.name) != variables.get(change.name)]
    environment = replace(
        environment,
        pending=tuple(unmet) if active else (),
        scripts_without_repairs=tuple(earlier_repairs.scripts_without(saved, environment)),
        overriding_scripts=tuple(earlier_repairs.scripts_that_override(unmet, environment)),
    )
    gaps: tuple[str, ...] = (activated.failure,) if activated.failure else ()
    if unreadable:
        gaps += (
            f"this user cannot read {unreadable}, so the state of earlier repairs is unknown; "
            f"its owner can open it with `chmod -R a+rX {STATE_FOLDER}` in the environment's folder",
        )
    # A wrapper that leads to another Python may do the activation itself.
    needs_activation = (
        environment.kind == "conda" and not active and (not is_wrapper or environment.python == python)
    )
    unactivated = with_changes(shell, saved, environment.platform) if needs_activation else None
    patient = Patient(environment, variables, gaps, unactivated)
    return _behind_wrapper(patient, python, prober) if is_wrapper else patient


def _of_kernel(name: str, prober: Prober, shell: Mapping[str, str]) -> Patient:
    """A kernel's patient, without conda's scripts and the saved repairs, since Jupyter activates nothing."""
    is_running = name == RUNNING_KERNEL
    patient = _of_running_kernel(prober, shell) if is_running else _of_named_kernel(name, prober, shell)
    environment, variables = patient.environment, patient.variables
    if environment.kind != "conda" or activation.is_active(environment, variables):
        return patient
    activated = activation.activate(environment, variables, prober.runner)
    return replace(patient, activated=activated.variables)


def _of_named_kernel(name: str, prober: Prober, shell: Mapping[str, str]) -> Patient:
    from cudadoctor.discover.environment.kernel_launch import launch_kernel
    from cudadoctor.discover.environment.kernel_search import find_kernel_file, server_python
    from cudadoctor.distributions.kernel_specs import parse_kernel_spec, read_kernel_text

    try:
        server, _ = ask_interpreter(server_python(shell), "PATH", shell, prober)
    except DoctorError:
        server = None  # most kernels lie outside the server's environment, and name their own Python
    file = find_kernel_file(name, server, shell)
    spec = parse_kernel_spec(read_kernel_text(file), file)
    variables = spec.variables(shell)
    launch = launch_kernel(spec, file, server, variables, prober)
    environment, _ = ask_interpreter(launch.python, "--kernel", launch.variables, prober)
    patient = Patient(replace(environment, kernel=Kernel(file)), variables)
    return launch.applied_to(patient, f"the command that {file} runs")


def _of_running_kernel(prober: Prober, shell: Mapping[str, str]) -> Patient:
    """This process as the patient, with the LD_ and PYTHON variables that it started with: `%env` is late."""
    from cudadoctor.probes.launch import starting_variables
    from cudadoctor.probes.program import READ_AT_START

    variables = {name: value for name, value in shell.items() if not name.startswith(READ_AT_START)}
    variables |= {
        name: value for name, value in starting_variables().items() if name.startswith(READ_AT_START)
    }
    environment, is_wrapper = ask_interpreter(sys.executable, "--kernel", variables, prober)
    patient = Patient(replace(environment, kernel=Kernel()), variables)
    return _behind_wrapper(patient, sys.executable, prober) if is_wrapper else patient


def _behind_wrapper(patient: Patient, wrapper: str, prober: Prober) -> Patient:
    from cudadoctor.discover.environment.launch import through_wrapper

    try:
        return through_wrapper(wrapper, patient.variables, prober).applied_to(patient, wrapper)
    except DoctorError as error:
        gap = f"the variables that the interpreter's wrapper sets are unknown: {error}"
        return replace(patient, gaps=(*patient.gaps, gap))


def _python_settings(variables: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in variables.items() if name.startswith("PYTHON")}
