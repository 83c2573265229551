"""A project's environment from its folder, and the project from its environment: uv, Poetry, PDM and pixi."""

from __future__ import annotations

import base64
import os
import re
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from cudadoctor.errors import DoctorError
from cudadoctor.files import matching, names_in, read_text
from cudadoctor.model.facts.environment import LOCK_FILES, Environment, Project, Tool
from cudadoctor.subprocesses.runner import ProcessRunner

_SECONDS = 30
# The project's name, eight characters of its folder's hash, and the Python. Source: Poetry's env_manager.py.
_POETRYS_NAME = re.compile(r".+-([\w-]{8})-py3\.\d+")


def project_environment(variables: Mapping[str, str]) -> tuple[str, str] | None:
    """The prefix or interpreter of the project around the current folder, and its tool."""
    for folder in _upwards():
        for tool in _tools_in(folder):
            for path in _environments_of(tool, folder, variables):
                if os.path.exists(path):
                    return path, f"{tool} project"
        if _tools_in(folder):
            break
    return None


def pixi_environments(name: str) -> list[str]:
    return [os.path.join(folder, ".pixi", "envs", name) for folder in _upwards()]


def project_of(environment: Environment, variables: Mapping[str, str]) -> Project | None:
    prefix = os.path.realpath(environment.prefix)
    stamp = read_text(os.path.join(prefix, "conda-meta", "pixi"))
    if stamp is not None:
        return _pixi_project(prefix, stamp)
    if environment.kind != "venv":
        return None
    for folder in (os.path.dirname(environment.prefix), *_upwards(), *_editable_folders(environment)):
        for tool in _tools_in(folder):
            if tool != "pixi" and _is_environment_of(tool, folder, prefix, variables):
                return _project(tool, os.path.join(folder, "pyproject.toml"))
    return Project("poetry", "") if _POETRYS_NAME.fullmatch(os.path.basename(prefix)) else None


def _upwards() -> list[str]:
    return [str(folder) for folder in (Path.cwd(), *Path.cwd().parents)]


def _tools_in(folder: str) -> list[Tool]:
    return [tool for tool, lock in LOCK_FILES.items() if os.path.isfile(os.path.join(folder, lock))]


def _environments_of(tool: Tool, folder: str, variables: Mapping[str, str]) -> Iterator[str]:
    if tool == "uv":
        yield os.path.join(folder, variables.get("UV_PROJECT_ENVIRONMENT") or ".venv")
    elif tool == "pdm":
        saved = variables.get("PDM_PYTHON") or read_text(os.path.join(folder, ".pdm-python")) or ""
        yield os.path.join(folder, saved.strip() or ".venv")
    elif tool == "pixi":
        yield _chosen_pixi_environment(os.path.join(folder, ".pixi", "envs"))
    else:
        yield os.path.join(folder, ".venv")
        yield _ask_poetry(folder, variables)


def _chosen_pixi_environment(folder: str) -> str:
    names = [name for name in names_in(folder) if os.path.isdir(os.path.join(folder, name, "conda-meta"))]
    if len(names) > 1 and "default" not in names:
        raise DoctorError(f"this pixi project has the environments {', '.join(names)}; name one with --env")
    return os.path.join(folder, names[0] if len(names) == 1 else "default")


def _ask_poetry(folder: str, variables: Mapping[str, str]) -> str:
    """The environment's folder as Poetry gives it, since its settings come from too many places to read."""
    program = shutil.which("poetry", path=variables.get("PATH"))
    if program is None:
        return ""
    with ProcessRunner() as runner, suppress(OSError):
        said = runner.run([program, "env", "info", "--path", "--no-plugins"], variables, _SECONDS, cwd=folder)
        return said.output.strip().rpartition("\n")[2]
    return ""


def _is_environment_of(tool: Tool, folder: str, prefix: str, variables: Mapping[str, str]) -> bool:
    if os.path.realpath(os.path.join(folder, ".venv")) == prefix:
        return True
    if tool == "poetry":
        import hashlib  # it loads OpenSSL

        digest = hashlib.sha256(os.fsencode(os.path.normcase(os.path.realpath(folder)))).digest()
        named = _POETRYS_NAME.fullmatch(os.path.basename(prefix))
        return bool(named and named[1] == base64.urlsafe_b64encode(digest).decode()[:8])
    path = next(_environments_of(tool, folder, variables))
    # PDM names the interpreter, which is itself a link out of the environment.
    return prefix in map(os.path.realpath, (path, os.path.dirname(os.path.dirname(path))))


def _editable_folders(environment: Environment) -> Iterator[str]:
    """The folders of editable installs. A project's tool installs the project itself in that way."""
    for path in matching(environment.site_packages[0], "*.dist-info/direct_url.json"):
        address = re.search(r'"url": *"file://([^"]+)"', read_text(path) or "")
        if address:
            yield os.path.normpath(unquote(address[1]))


def _pixi_project(prefix: str, stamp: str) -> Project:
    """The pixi project around the environment; else, since it may lie elsewhere, the one that pixi noted."""
    folder = os.path.dirname(os.path.dirname(os.path.dirname(prefix)))
    noted = re.findall(r'"manifest_path": *"([^"\\]+)"', stamp)
    manifests = [os.path.join(folder, name) for name in ("pixi.toml", "pyproject.toml")]
    manifest = next(filter(os.path.isfile, (*manifests, *noted)), None)
    return _project("pixi", manifest, os.path.basename(prefix)) if manifest else Project("pixi", "")


def _project(tool: Tool, manifest: str, name: str | None = None) -> Project:
    from cudadoctor.distributions.manifests import declared_in  # most environments have no project

    try:
        declared = tuple(declared_in(manifest, name))
    except DoctorError:  # the tool will say what is wrong with it
        declared = ()
    return Project(tool, os.path.dirname(manifest), manifest, declared, name, _own_command())


def _own_command() -> tuple[str, ...]:
    if sys.argv[0].endswith(".pyz"):
        return (sys.executable, os.path.abspath(sys.argv[0]))
    program = shutil.which("cudadoctor")
    is_ours = program and Path(program).resolve().parent == Path(sys.executable).parent.resolve()
    return ("cudadoctor",) if is_ours else (sys.executable, "-m", "cudadoctor")
