"""A Jupyter kernel: its kernel.json, and the Python and variables that its command leads to.

The file is looked for in the order of jupyter_core and jupyter_client. Neither can be asked, since they
answer for the Python that they run in. The command starts as Jupyter would start it, with a script of ours
in the kernel's place.
"""

from __future__ import annotations

import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from cudadoctor.discover.environment.activation import Launch, place_script, watch_launch
from cudadoctor.discover.environment.interpreter import choose_python
from cudadoctor.discover.probing import Prober
from cudadoctor.distributions.kernel_specs import KernelSpec, parse_kernel_spec, read_kernel_text
from cudadoctor.errors import DoctorError
from cudadoctor.files import names_in, read_text
from cudadoctor.model.facts.environment import Environment
from cudadoctor.model.values import minor_series

_OFF = ("no", "n", "false", "off", "0", "0.0")
_KERNEL_MODULES = ("ipykernel_launcher", "ipykernel")
_PYTHON = re.compile(r"(?i)(python|pypy)[\d.]*t?(\.exe)?")
_MODULE_IN_A_SHELL_LINE = re.compile(r"-m +ipykernel(_launcher)?\b")
_UV_ADDITION = re.compile(r"-w|--with(-editable|-requirements)?")
# To run these would start a job or a container, use the network, or install packages.
_ELSEWHERE = ("ssh", "srun", "salloc", "sbatch", "qrsh", "bsub", "kubectl", "wsl")
_CONTAINERS = ("docker", "podman", "podman-hpc", "singularity", "apptainer", "shifter", "enroot")
_INSTALLING = ("uvx", "pipx", "hatch", "pipenv", "pdm", "nix", "nix-shell")


def server_python(variables: Mapping[str, str]) -> str:
    """The Python of the `jupyter` on PATH. With none there, the one that `check` would choose."""
    jupyter = shutil.which("jupyter", path=variables.get("PATH"))
    if jupyter:
        # pip writes an exec line in place of a #! line that would be too long, or hold a space.
        named = re.search(
            r"""(?m)^(?:#!|'''exec' ["']?)(/.*?/python[\d.]*)(?=["'\s])""", read_text(jupyter, 4096) or ""
        )
        if named and os.path.isfile(named[1]):
            return named[1]
        folder = os.path.dirname(os.path.realpath(jupyter))
        # conda on Windows keeps python.exe above Scripts.
        if beside := shutil.which("python", path=os.pathsep.join([folder, os.path.dirname(folder)])):
            return beside
    return choose_python(None, variables)[0]


def find_kernel_file(name: str, server: Environment | None, variables: Mapping[str, str]) -> str:
    folders = _kernel_folders(server, variables)
    kernels: dict[str, str] = {}
    for folder in folders:
        for entry in names_in(folder):
            path = os.path.abspath(os.path.join(folder, entry, "kernel.json"))
            if os.path.isfile(path):
                kernels.setdefault(entry.lower(), path)
    if name.lower() in kernels:
        return kernels[name.lower()]
    shown_as = [path for path in kernels.values() if _display_name(path).lower() == name.lower()]
    if len(shown_as) == 1:
        return shown_as[0]
    known = f"The kernels are {', '.join(sorted(kernels))}" if kernels else "None is installed"
    raise DoctorError(f"no such Jupyter kernel: {name}. {known}. Looked in {', '.join(folders)}")


def _display_name(path: str) -> str:
    """The kernel's name in a notebook's menu, which is all that many users know of it."""
    try:
        return parse_kernel_spec(read_kernel_text(path), path).display_name
    except DoctorError:
        return ""


def _kernel_folders(server: Environment | None, variables: Mapping[str, str]) -> list[str]:
    home = os.path.expanduser("~")
    system = ["/usr/local/share/jupyter", "/usr/share/jupyter"]
    if sys.platform == "win32":
        is_trusted = variables.get("JUPYTER_USE_PROGRAMDATA", "no").lower() not in _OFF
        system = [os.path.join(variables.get("PROGRAMDATA", ""), "jupyter")] if is_trusted else []
    user = [variables.get("JUPYTER_DATA_DIR") or _data_folder(home, variables)]
    if server and server.user_site and sys.platform != "win32":
        user_base = variables.get("PYTHONUSERBASE") or os.path.join(home, ".local")
        user.append(os.path.join(user_base, "share", "jupyter"))
    own = [os.path.join(server.prefix, "share", "jupyter")] if server else []
    own = [folder for folder in own if folder not in system]
    middle = [*own, *user] if server and _prefers_its_own(server, variables) else [*user, *own]
    named = variables["JUPYTER_PATH"].split(os.pathsep) if variables.get("JUPYTER_PATH") else []
    ipython = os.path.expanduser(variables.get("IPYTHONDIR") or os.path.join(home, ".ipython"))
    return list(
        dict.fromkeys(os.path.join(folder, "kernels") for folder in (*named, *middle, *system, ipython))
    )


def _data_folder(home: str, variables: Mapping[str, str]) -> str:
    if sys.platform == "win32":
        return os.path.join(variables.get("APPDATA", home), "jupyter")
    if sys.platform == "darwin":
        return os.path.join(home, "Library", "Jupyter")
    return os.path.join(variables.get("XDG_DATA_HOME") or os.path.join(home, ".local", "share"), "jupyter")


def _prefers_its_own(server: Environment, variables: Mapping[str, str]) -> bool:
    """Whether the kernels in the server's environment come before the user's."""
    if "JUPYTER_PREFER_ENV_PATH" in variables:
        return variables["JUPYTER_PREFER_ENV_PATH"].lower() not in _OFF
    # jupyter_core compares the two prefixes as text, and the order must be the one that it takes.
    is_active = "CONDA_PREFIX" in variables and server.prefix.startswith(variables["CONDA_PREFIX"])
    in_conda = is_active and variables.get("CONDA_DEFAULT_ENV", "base") != "base"
    is_owner = not hasattr(os, "geteuid") or os.stat(server.prefix).st_uid == os.geteuid()
    return is_owner and (server.kind == "venv" or in_conda)


def launch_kernel(
    spec: KernelSpec, path: str, server: Environment | None, variables: Mapping[str, str], prober: Prober
) -> Launch:
    """How the kernel's Python would start. `variables` must include those of the kernel's `env`."""
    _refuse_unless_local(spec, path, variables)
    script = place_script(prober, _KERNEL_MODULES)
    words = _formatted(spec, path, server, script)
    if _program(words[0]) == "uv":
        words = _without_additions(words, variables, path)
    command = _with_script(words, script)
    try:
        if command:
            return watch_launch(command, script, variables, prober)
        # The launcher names the module itself. `python -m` looks first in the current folder.
        first = os.path.abspath(words[0]) if os.path.dirname(words[0]) else words[0]
        return watch_launch([first, *words[1:]], script, variables, prober, cwd=os.path.dirname(script))
    except DoctorError as error:
        raise DoctorError(f"the command in {path} does not lead to a Python: {error}") from None


def _refuse_unless_local(spec: KernelSpec, path: str, variables: Mapping[str, str]) -> None:
    if spec.language and not spec.language.lower().startswith("python"):
        raise DoctorError(f"{path} is a kernel for {spec.language}, and not for Python")
    if spec.provisioner:
        raise DoctorError(f"{path} leaves the start to {spec.provisioner}; call cudadoctor.check() in a cell")
    for program in _programs(spec.argv, os.path.dirname(path), variables):
        if program in (*_ELSEWHERE, *_CONTAINERS, *_INSTALLING):
            raise DoctorError(
                f"{path} starts its kernel through {program}, which cudadoctor does not run; "
                "call cudadoctor.check() in a cell, or name the environment with --env"
            )


def _programs(argv: Sequence[str], folder: str, variables: Mapping[str, str]) -> Iterator[str]:
    """The programs that a command may run, by its own words and by the lines of a script among them."""
    for word in argv:
        word = word.replace("{resource_dir}", folder)
        file = shutil.which(word, path=variables.get("PATH")) or word
        is_script = file.endswith(".sh") or re.match(r"#!.*sh\b", read_text(file, 80) or "")
        text = (read_text(file, 1 << 16) or "") if is_script else ""
        for command in re.split(r"[\n;&|]", f"{word}\n{text}"):
            first = re.match(r"\s*(?:(?:exec|then|else|sudo|\w+=\S*)\s+)*[\"']?([^\s\"'#]+)", command)
            if first and not os.path.isdir(first[1]):
                yield _program(first[1])


def _program(word: str) -> str:
    return os.path.basename(word).lower().removesuffix(".exe")


def _formatted(spec: KernelSpec, path: str, server: Environment | None, script: str) -> list[str]:
    # A real kernel that starts in spite of us ends at once, on a connection file that it cannot read.
    connection = Path(script).with_name("connection.json")
    connection.write_text("none")
    values = {"resource_dir": os.path.dirname(path), "connection_file": str(connection)}
    words = list(spec.argv)
    if server:
        values["prefix"] = server.prefix
        if words[0] in ("python", "python3", f"python{minor_series(server.python_version)}"):
            words[0] = server.python
    return [re.sub(r"\{(\w+)\}", lambda field: values.get(field[1], field[0]), word) for word in words]


def _with_script(words: Sequence[str], script: str) -> list[str] | None:
    """The command with our script in place of the kernel's module. None where it does not name the module."""
    pythons = [n for n, word in enumerate(words) if _PYTHON.fullmatch(os.path.basename(word))]
    modules = [n for n, word in enumerate(words) if word == "-m"]
    if modules and (_program(words[0]) == "uv" or (pythons and pythons[0] < modules[-1])):
        return [*words[: modules[-1]], script]
    if any(map(_MODULE_IN_A_SHELL_LINE.search, words)):
        return [_MODULE_IN_A_SHELL_LINE.sub(lambda _: shlex.quote(script), word) for word in words]
    return [words[0], script] if pythons[:1] == [0] else None


def _without_additions(words: Sequence[str], variables: Mapping[str, str], path: str) -> list[str]:
    """The `uv run` command less its --with options, which would install. So would a missing environment."""
    kept, folder = [], "."
    rest = iter(words)
    for word in rest:
        option, equals, value = word.partition("=")
        if option in ("--project", "--directory"):
            value = value if equals else next(rest, "")
            folder = os.path.join(folder, value)
            kept += [option, value]
        elif not _UV_ADDITION.fullmatch(option):
            kept.append(word)
        elif not equals:
            next(rest, None)
    start, name = Path(folder).resolve(), variables.get("UV_PROJECT_ENVIRONMENT") or ".venv"
    projects = [parent for parent in (start, *start.parents) if (parent / "pyproject.toml").is_file()]
    if "--isolated" in words or not any((project / name / "pyvenv.cfg").is_file() for project in projects):
        raise DoctorError(
            f"{path} starts its kernel with `uv run`, and {start} has no project with an environment; "
            "run this in the notebook's folder, after `uv sync`"
        )
    return kept
