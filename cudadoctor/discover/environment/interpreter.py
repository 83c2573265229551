"""Choose the interpreter to examine, and ask it which environment it belongs to."""

from __future__ import annotations

import os
import re
import shutil
import sys
from collections.abc import Iterator, Mapping
from typing import Literal

from msgspec.structs import replace

from cudadoctor.binaries.elf import read_elf
from cudadoctor.discover.environment.applications import Folder, application_of, folder_around, prefix_of
from cudadoctor.discover.environment.projects import pixi_environments, project_environment
from cudadoctor.discover.probing import InterpreterReply, Prober
from cudadoctor.errors import DoctorError
from cudadoctor.files import matching, read_text
from cudadoctor.model.facts.environment import Environment, Linkage
from cudadoctor.model.values import release

_INTERPRETERS = ("bin/python", "bin/python3", "Scripts/python.exe", "python.exe")
_TOOL_MARKERS = ("pipx_metadata.json", "uv-receipt.toml", ".doctor-only")
_UVX_CACHE = re.compile(r"[/\\](archive|environments)-v\d+[/\\]")
_QUERY_SECONDS = 30
_OLDEST_PYTHON = (3, 8)
_MACHINES = {"amd64": "x86_64", "arm64": "aarch64"}


def choose_python(env: str | None, variables: Mapping[str, str]) -> tuple[str, str]:
    """The interpreter, and what chose it."""
    if env:
        return _named(os.path.expanduser(env), variables), "--env"
    venv, conda = variables.get("VIRTUAL_ENV"), variables.get("CONDA_PREFIX")
    if venv:
        return _in_prefix(venv, "VIRTUAL_ENV"), "VIRTUAL_ENV"
    if conda and not _is_base(conda, variables):
        return _in_prefix(conda, "CONDA_PREFIX"), "CONDA_PREFIX"
    candidates = list(_unnamed(variables))
    if not candidates:
        raise DoctorError("found no Python on PATH; name an environment with --env")
    for python, chosen_by in candidates:
        if not _is_tool_environment(python):
            return python, chosen_by
    return candidates[0]


def prefix_without_running(env: str | None, variables: Mapping[str, str]) -> str:
    """The chosen environment's prefix, judged by its layout, for when its Python cannot start."""
    named = os.path.expanduser(env or variables.get("VIRTUAL_ENV") or "")
    if os.path.isdir(named):
        own = None if _is_prefix(named) else _only_prefix(folder_around(named, variables))
        return own or os.path.abspath(named)
    return prefix_of(choose_python(env, variables)[0])


def _unnamed(variables: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    local = _interpreter_of(".venv")
    # uv lets a variable name the environment in place of ./.venv.
    found = project_environment(variables) if not local or variables.get("UV_PROJECT_ENVIRONMENT") else None
    if found and (python := found[0] if os.path.isfile(found[0]) else _interpreter_of(found[0])):
        yield python, found[1]
    elif own := _python_of_this_folder(variables):
        yield own, "./.venv" if own == local else "this folder"
    if _runs_embedded(variables):
        yield sys.executable, "this Python"
    for name in ("python", "python3"):
        for folder in variables.get("PATH", "").split(os.pathsep):
            if python := shutil.which(name, path=folder):
                yield os.path.abspath(python), "PATH"
                if not _is_tool_environment(python):
                    return


def _python_of_this_folder(variables: Mapping[str, str]) -> str | None:
    folder = folder_around(".", variables)
    if not folder.name and (local := _interpreter_of(".venv")):
        return local
    if not folder.name:  # beside a plain project, an environment that cannot start may be a leftover
        usable = (python for python in map(_interpreter_of, folder.prefixes) if python)
        folder = folder._replace(prefixes=[prefix_of(p) for p in usable if not _is_tool_environment(p)])
    if (
        len(folder.prefixes) > 1
        and prefix_of(sys.executable) in folder.prefixes
        and _runs_embedded(variables)
    ):
        return sys.executable
    prefix = _only_prefix(folder)
    return prefix and _in_prefix(prefix, "this folder")


def _only_prefix(folder: Folder) -> str | None:
    if len(folder.in_use) > 1:
        names = ", ".join(os.path.relpath(prefix, folder.path) for prefix in folder.in_use)
        raise DoctorError(f"{folder.path} holds several Pythons: {names}. Name one with --env")
    return next(iter(folder.in_use), None)


def _runs_embedded(variables: Mapping[str, str]) -> bool:
    """Whether the doctor runs on a whole Python that an application brings."""
    if sys.prefix != sys.base_prefix:
        return False
    return _kind_of(sys.prefix) == "embedded" or bool(application_of(sys.prefix, sys.prefix, variables))


def _named(env: str, variables: Mapping[str, str]) -> str:
    if os.path.isfile(env):
        return os.path.abspath(env)
    conda = [p for p in _conda_prefixes(env, variables) if os.path.isdir(os.path.join(p, "conda-meta"))]
    for prefix in (env, *conda):
        if python := _interpreter_of(prefix):
            return python
    if os.path.isdir(env):
        own = None if _is_prefix(env) else _only_prefix(folder_around(env, variables))
        return _in_prefix(own or env, "--env")
    on_path = shutil.which(env, path=variables.get("PATH"))
    if on_path and os.path.basename(env).startswith("python"):
        return os.path.abspath(on_path)
    raise DoctorError(f"no such environment: {env} is no folder, interpreter or conda environment's name")


def _conda_prefixes(name: str, variables: Mapping[str, str]) -> Iterator[str]:
    roots = [
        variables.get("MAMBA_ROOT_PREFIX"),
        os.path.dirname(os.path.dirname(variables.get("CONDA_EXE", ""))),
    ]
    yield from pixi_environments(name)
    for root in filter(None, roots):
        yield root if name == "base" else os.path.join(root, "envs", name)
    for setting in ("CONDA_ENVS_DIRS", "CONDA_ENVS_PATH"):
        yield from (os.path.join(d, name) for d in variables.get(setting, "").split(os.pathsep) if d)
    registered = (read_text(os.path.expanduser("~/.conda/environments.txt")) or "").splitlines()
    yield from (prefix for prefix in registered if os.path.basename(prefix) == name)


def _in_prefix(prefix: str, named_by: str) -> str:
    if python := _interpreter_of(prefix):
        return python
    link = os.path.join(prefix, _INTERPRETERS[0])
    if os.path.islink(link):
        raise DoctorError(f"the interpreter of {prefix} is a link to {os.path.realpath(link)}, which is gone")
    raise DoctorError(f"{named_by} names {prefix}, which holds no Python interpreter")


def _interpreter_of(prefix: str) -> str | None:
    paths = (os.path.abspath(os.path.join(prefix, name)) for name in _INTERPRETERS)
    return next(filter(os.path.isfile, paths), None)


def _is_prefix(folder: str) -> bool:
    marks = ("pyvenv.cfg", "conda-meta", *_INTERPRETERS)
    return any(os.path.lexists(os.path.join(folder, mark)) for mark in marks)


def _is_base(prefix: str, variables: Mapping[str, str]) -> bool:
    return variables.get("CONDA_DEFAULT_ENV") == "base" or os.path.isdir(os.path.join(prefix, "condabin"))


def _is_tool_environment(python: str) -> bool:
    prefix = os.path.dirname(os.path.dirname(python))
    return bool(_UVX_CACHE.search(python)) or any(
        os.path.exists(os.path.join(prefix, m)) for m in _TOOL_MARKERS
    )


def ask_interpreter(
    python: str, chosen_by: str, variables: Mapping[str, str], prober: Prober
) -> tuple[Environment, bool]:
    """The environment, and whether `python` is a wrapper around another program."""
    answer = prober.ask("interpreter", InterpreterReply, python, variables, _QUERY_SECONDS)
    reply = answer.reply
    if answer.broke or release(reply.version) < _OLDEST_PYTHON:
        why = answer.broke or f"is Python {reply.version}"
        raise DoctorError(f"{python} is not a working Python 3.8 or newer: it {why}")

    prefix = os.path.abspath(reply.prefix)
    sys_path = tuple(
        dict.fromkeys(os.path.realpath(entry) for entry in reply.sys_path if os.path.isdir(entry))
    )
    target, *others = dict.fromkeys(map(os.path.realpath, reply.site_packages))
    environment = Environment(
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
        linkage=_linkage(reply.binary) if reply.binary else None,
        runs_site=all(re.search(r"(?m)^import site", read_text(path) or "") for path in _path_files(prefix)),
    )
    if reply.binary is None or reply.binary == os.path.realpath(python):
        return environment, False
    # A Python that its wrapper starts through ld.so may not run without it.
    needs_wrapper = os.path.basename(reply.binary).startswith("ld-")
    return replace(environment, python=python) if needs_wrapper else environment, True


def _linkage(binary: str) -> Linkage | None:
    elf = read_elf(binary)
    if elf is None or elf.soname:  # a loader that a wrapper runs by hand has a name, and needs nothing
        return None
    if "libc.so.6" in elf.needed:
        return "glibc"
    # musl calls itself libc.so, and Alpine renames it.
    if any(name == "libc.so" or name.startswith("libc.musl-") for name in elf.needed):
        return "musl"
    return None if elf.needed else "static"


def _kind_of(prefix: str) -> Literal["conda", "embedded", "system"]:
    if os.path.isdir(os.path.join(prefix, "conda-meta")):
        return "conda"
    return "embedded" if _path_files(prefix) else "system"


def _path_files(prefix: str) -> list[str]:
    """The files that replace sys.path, and turn `site` off unless they import it, in an embedded Python."""
    return matching(prefix, "python*._pth")
