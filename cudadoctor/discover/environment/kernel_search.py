"""Find a Jupyter kernel's kernel.json where jupyter_core and jupyter_client look for it."""

from __future__ import annotations

import os
import re
import shutil
import sys
from collections.abc import Mapping

from cudadoctor.discover.environment.interpreter import choose_python
from cudadoctor.distributions.kernel_specs import parse_kernel_spec, read_kernel_text
from cudadoctor.errors import DoctorError
from cudadoctor.files import names_in, read_text
from cudadoctor.model.facts.environment import Environment

_OFF = ("no", "n", "false", "off", "0", "0.0")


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
