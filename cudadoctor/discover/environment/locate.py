"""Find the environment, the variables that it runs under, its installers and its earlier repairs."""

from __future__ import annotations

import os
import re
import shutil
import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from cudadoctor.discover.environment import projects
from cudadoctor.discover.environment.activation import Activated, Launch, activate, is_active, through_wrapper
from cudadoctor.discover.environment.applications import application_of, original_of, start_of
from cudadoctor.discover.environment.hooked import assumed_changes
from cudadoctor.discover.environment.interpreter import ask_interpreter, choose_python
from cudadoctor.discover.environment.patient import Patient
from cudadoctor.discover.probing import Prober
from cudadoctor.distributions.installers import InstallerSpec, installers_of
from cudadoctor.errors import DoctorError
from cudadoctor.files import matching, names_in, read_text
from cudadoctor.model.facts.environment import (
    HOLD_STATE,
    RUNNING_KERNEL,
    STATE_FOLDER,
    Application,
    Environment,
    Installer,
    Kernel,
    OutsideModules,
    VariableChange,
    with_changes,
)
from cudadoctor.model.journal import JOURNALS, UNFINISHED_REPAIRS
from cudadoctor.model.options import Assumed
from cudadoctor.saved_variables import (
    CONDA_FOLDERS,
    SLOT_PREFIX,
    UnreadableVariablesError,
    conda_hook,
    read_saved_changes,
    saved_variables_path,
    shell_suffixes,
    venv_scripts,
)


def find_patient(
    env: str | None,
    prober: Prober,
    shell: Mapping[str, str],
    kernel: str | None = None,
    assumed: Assumed = "unhooked",
) -> Patient:
    """The patient with those of its saved variable changes that are `assumed`."""
    if env and kernel:
        raise DoctorError("--env and --kernel both name an environment; give one of them")
    patient = _of_kernel(kernel, prober, shell) if kernel else _of_environment(env, prober, shell, assumed)
    environment, variables = patient.environment, patient.variables
    environment = replace(
        environment,
        pip=_pip_installer(environment, shell if environment.application else variables),
        conda=_conda_installer(environment, variables),
        channels=_conda_channels(environment),
        unfinished_repair=bool(matching(environment.prefix, UNFINISHED_REPAIRS)),
        protected=os.path.isfile(os.path.join(environment.prefix, HOLD_STATE)),
        project=projects.project_of(environment, variables),
        outside_modules=tuple(_outside_modules(patient)),
    )
    return replace(patient, environment=environment)


def _outside_modules(patient: Patient) -> Iterator[OutsideModules]:
    """What a repair that drops an entry of PYTHONPATH, or the user site, would take away."""
    environment = patient.environment
    folders = {entry: os.path.realpath(entry) for entry in patient.path_entries("PYTHONPATH")}
    for entry, folder in [*folders.items(), (None, environment.user_site)]:
        if folder and folder not in environment.site_packages and (theirs := _modules_in(folder)):
            own = set().union(*map(_modules_in, environment.site_packages))
            if theirs & own and theirs - own:
                yield OutsideModules(entry, folder, tuple(sorted(theirs - own)))


def _modules_in(folder: str) -> set[str]:
    """The names that can be imported from it. `pip install --target` also makes a folder for scripts."""
    names = set()
    for name in names_in(folder):
        is_package = (
            name.isidentifier() and name not in ("__pycache__", "bin") and os.path.isdir(f"{folder}/{name}")
        )
        if is_package or name.endswith((".py", ".so", ".pyd")):
            names.add(name.partition(".")[0])
    return names


def _of_environment(env: str | None, prober: Prober, shell: Mapping[str, str], assumed: Assumed) -> Patient:
    python, chosen_by = choose_python(env, shell)
    environment, is_wrapper = ask_interpreter(python, chosen_by, shell, prober)
    application = application_of(environment.prefix, env if env and os.path.isdir(env) else ".", shell)
    environment = _owned_by(application, environment)
    active = is_active(environment, shell) or bool(application and not application.activates)
    activated = Activated(dict(shell)) if active else activate(environment, shell, prober.runner, assumed)
    unreadable = _unreadable_state(environment.prefix)
    try:
        saved = () if assumed == "none" else read_saved_changes(environment.prefix)
    except UnreadableVariablesError:
        saved, unreadable = (), unreadable or saved_variables_path(environment.prefix)
    changes = assumed_changes(saved, environment, assumed)
    variables = with_changes(activated.variables, changes, environment.platform)
    launched = _as_launched(Patient(environment, variables))
    if _python_settings(launched.variables) != _python_settings(shell):
        environment = _owned_by(
            application, ask_interpreter(python, chosen_by, launched.variables, prober)[0]
        )

    unmet = [
        change for change in changes if activated.variables.get(change.name) != variables.get(change.name)
    ]
    repaired_shell = with_changes(shell, changes, environment.platform)
    environment = replace(
        environment,
        launcher=launched.environment.launcher,
        runs_site=environment.runs_site and launched.environment.runs_site,
        pending=tuple(
            change for change in changes if shell.get(change.name) != repaired_shell.get(change.name)
        ),
        scripts_without_repairs=tuple(_scripts_without(saved, environment)),
        overriding_scripts=tuple(_scripts_that_override(unmet, environment)),
    )
    gaps: tuple[str, ...] = (activated.failure,) if activated.failure else ()
    if unreadable:
        gaps += (
            f"this user cannot read {unreadable}, so the state of earlier repairs is unknown; "
            f"its owner can open it with `chmod -R a+rX {STATE_FOLDER}` in the environment's folder",
        )
    # A launcher, or a wrapper that leads to another Python, may do the activation itself.
    needs_activation = (
        environment.kind == "conda" and not active and (not is_wrapper or environment.python == python)
    )
    unactivated = repaired_shell if needs_activation and not (application and application.launcher) else None
    patient = Patient(environment, launched.variables, gaps, unactivated)
    return _behind_wrapper(patient, python, prober) if is_wrapper else patient


def _owned_by(application: Application | None, environment: Environment) -> Environment:
    kind = "embedded" if application and environment.kind == "system" else environment.kind
    return replace(environment, application=application, kind=kind)


def _as_launched(patient: Patient) -> Patient:
    """The patient with the variables that its application's launcher plainly sets."""
    environment, application = patient.environment, patient.environment.application
    if not (application and application.launcher):
        return patient
    from cudadoctor.discover.environment.launchers import Setting, read_launcher

    original = original_of(environment.prefix)
    start = start_of(read_launcher(application.launcher, patient.variables), original)
    if start is None:
        return patient
    settings = dict(start.settings)
    # As variables, Python's options reach every probe.
    if {"E", "I"} & set(start.flags):
        ignored = (name for name in (*patient.variables, *start.settings) if name.startswith("PYTHON"))
        settings |= dict.fromkeys(ignored, Setting(None, start.place))
    if {"s", "I"} & set(start.flags):
        settings["PYTHONNOUSERSITE"] = Setting("1", start.place)
    variables = {name: value for name, value in patient.variables.items() if name not in settings}
    in_original = rf"{re.escape(original)}(?![\w.-]|[/\\]{re.escape(STATE_FOLDER)})"
    for name, setting in settings.items():
        if setting.value is not None:
            variables[name] = re.sub(in_original, lambda _: environment.prefix, setting.value)
    patient = Launch(environment.python, variables).applied_to(patient, application.launcher)
    launcher = patient.environment.launcher
    lines = tuple((name, setting.place) for name, setting in settings.items())
    launcher = launcher and replace(launcher, lines=lines)
    return replace(
        patient, environment=replace(environment, launcher=launcher, runs_site="S" not in start.flags)
    )


def _of_kernel(name: str, prober: Prober, shell: Mapping[str, str]) -> Patient:
    """A kernel's patient, without conda's scripts and the saved repairs, since Jupyter activates nothing."""
    is_running = name == RUNNING_KERNEL
    patient = _of_running_kernel(prober, shell) if is_running else _of_named_kernel(name, prober, shell)
    environment, variables = patient.environment, patient.variables
    if environment.kind != "conda" or is_active(environment, variables):
        return patient
    activated = activate(environment, variables, prober.runner)
    return replace(patient, activated=activated.variables)


def _of_named_kernel(name: str, prober: Prober, shell: Mapping[str, str]) -> Patient:
    from cudadoctor.discover.environment.jupyter import find_kernel_file, launch_kernel, server_python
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
    try:
        return through_wrapper(wrapper, patient.variables, prober).applied_to(patient, wrapper)
    except DoctorError as error:
        gap = f"the variables that the interpreter's wrapper sets are unknown: {error}"
        return replace(patient, gaps=(*patient.gaps, gap))


def _python_settings(variables: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in variables.items() if name.startswith("PYTHON")}


def _unreadable_state(prefix: str) -> str | None:
    """The first path of the repairs' state that this user cannot read, and that would so look absent."""
    folders = [os.path.join(prefix, STATE_FOLDER), os.path.join(prefix, JOURNALS)]
    if not os.path.isdir(folders[0]):
        return None
    # A file of a known name is reached through a folder that cannot be listed.
    needs = [(folders[0], os.X_OK), (saved_variables_path(prefix), os.R_OK), (folders[1], os.R_OK | os.X_OK)]
    needs += [(journal, os.X_OK) for journal in matching(prefix, f"{JOURNALS}/*/")]
    return next((path for path, mode in needs if os.path.exists(path) and not os.access(path, mode)), None)


def _scripts_without(saved: Sequence[VariableChange], environment: Environment) -> Iterator[str]:
    """The activation scripts that lack the saved changes. A block is written whole, so its last one tells."""
    if not saved or not environment.can_be_activated:
        return
    last = re.compile(rf"{SLOT_PREFIX}[0-9A-F]+_{len(saved) - 1}\b")
    for suffix in shell_suffixes(environment.platform):
        if environment.kind == "conda":
            scripts, blocks = [conda_hook(environment.prefix, folder, suffix) for folder in CONDA_FOLDERS], 1
        else:
            # One block makes the changes, and one in `deactivate` reverts them. cmd has a file for each.
            scripts, blocks = venv_scripts(environment.prefix, suffix), 1 if suffix == "bat" else 2
        yield from (script for script in scripts if len(last.findall(read_text(script) or "")) < blocks)


def _scripts_that_override(unmet: Sequence[VariableChange], environment: Environment) -> Iterator[str]:
    """conda's hooks that run after ours, and set a variable whose repair is not in effect."""
    if not unmet or environment.kind != "conda":
        return
    suffix = "bat" if environment.platform == "win32" else "sh"
    ours = conda_hook(environment.prefix, CONDA_FOLDERS[0], suffix)
    names = "|".join(re.escape(change.name) for change in unmet)
    for script in matching(os.path.dirname(ours), f"*.{suffix}"):
        if script > ours and re.search(rf"(?m)^[^#\n]*\b({names})=", read_text(script) or ""):
            yield script


def _pip_installer(environment: Environment, variables: Mapping[str, str]) -> Installer | None:
    """The installer that made the environment; else one that it holds; else the first on PATH."""
    specs = installers_of("pip")
    on_path = [spec for spec in specs if shutil.which(spec.name, path=variables.get("PATH"))]
    configuration = read_text(os.path.join(environment.prefix, "pyvenv.cfg")) or ""
    for spec in on_path:
        if spec.venv_key and re.search(rf"(?m)^{spec.venv_key} *=", configuration):
            return _from_path(spec, environment)
    for spec in specs:
        if spec.module and any(os.path.isdir(os.path.join(f, spec.module)) for f in environment.sys_path):
            # pip would else take the user's own packages for the application's, and replace them.
            options = ("-s",) if environment.kind == "embedded" and not environment.user_site else ()
            return Installer(spec.name, (environment.python, *options, "-m", spec.module))
    if on_path:
        return _from_path(on_path[0], environment)
    if environment.application or environment.kind == "embedded":  # its user need have no installer at all
        from uv import find_uv_bin

        return Installer("uv", (find_uv_bin(),))
    return None


def _from_path(spec: InstallerSpec, environment: Environment) -> Installer:
    options = (spec.python_option, environment.python) if spec.python_option else ()
    return Installer(spec.name, (spec.name, *options))


def _conda_installer(environment: Environment, variables: Mapping[str, str]) -> Installer | None:
    """The conda installer that made the environment; else any other that is here."""
    if environment.kind != "conda":
        return None
    history = read_text(os.path.join(environment.prefix, "conda-meta", "history"), 4096) or ""
    first_command = re.search(r"# cmd: (\S+)", history)
    maker = os.path.basename(first_command[1]) if first_command else None
    names = [spec.name for spec in installers_of("conda")]
    for name in sorted(names, key=lambda name: name != maker):
        if shutil.which(name, path=variables.get("PATH")):
            return Installer(name, (name,))
        # After `conda init` the command is a shell function, and only a variable knows the program.
        for program in (variables.get("MAMBA_EXE", ""), variables.get("CONDA_EXE", "")):
            if os.path.basename(program).removesuffix(".exe") == name and os.path.isfile(program):
                return Installer(name, (program,))
    return None


def _conda_channels(environment: Environment) -> tuple[str, ...]:
    """The channels that install commands named, in that order; then the others, the most used first."""
    history = read_text(os.path.join(environment.prefix, "conda-meta", "history")) or ""
    commands = " ".join(re.findall(r"(?m)^# cmd: .*", history))
    named = re.findall(r" (?:-c|--channel)[ =]([^\s-]\S*)", commands)
    used = Counter(re.findall(r"(?m)^\+(\S+)/[\w-]+::", history))
    others = (channel for channel, _ in used.most_common() if channel.rpartition("/")[2] not in named)
    return tuple(dict.fromkeys([*named, *others]))
