"""The settings of pip and uv, from the files and variables that each reads, merged as it merges them.

`pip config list` cannot tell pip's: it lists the files by name and not by rank, and settings such as `quiet`
and `user` change what it prints. A file of uv's that is not valid counts as empty, and uv then reports it.
https://pip.pypa.io/en/stable/topics/configuration/ and
https://docs.astral.sh/uv/concepts/configuration-files/ give the orders.
"""

from __future__ import annotations

import configparser
import os
from collections.abc import Iterator, Mapping
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import msgspec

from cudadoctor.errors import DoctorError
from cudadoctor.files import read_text
from cudadoctor.model.facts.environment import HOLD_FOLDER, Environment

_PIP_ALIASES = {
    "default-timeout": "timeout",
    "local-log": "log",
    "log-file": "log",
    "no-dependencies": "no-deps",
    "pypi-url": "index-url",
    "require-venv": "require-virtualenv",
}
Table = dict[str, Any]

# uv refuses these in a uv.toml.
_OF_PROJECTS = (
    "build-backend",
    "conflicts",
    "default-groups",
    "dependency-groups",
    "dev-dependencies",
    "environments",
    "managed",
    "package",
    "required-environments",
    "sources",
    "workspace",
)
_LOCATIONS = ("index", "index-url", "extra-index-url", "find-links", "url")


def is_on(value: object) -> bool:
    """Return whether an installer takes a setting with this value as turned on."""
    return str(value).lower() in ("1", "true", "t", "yes", "y", "on")


def pip_settings(environment: Environment, variables: Mapping[str, str]) -> dict[str, str]:
    """Return the settings of `pip install`, by each option's long name. White space parts a list's items."""
    parser = configparser.RawConfigParser()
    parser.optionxform = _option_name  # type: ignore[assignment]
    for path in _pip_files(environment, variables):
        try:
            parser.read_string(read_text(path) or "", path)
        except configparser.Error:
            # Not the parser's message, which quotes the line and so any password in it.
            raise DoctorError(f"pip's settings in {path} are not valid; `pip config list` says why") from None
    ranked = [item for name in ("global", "install") if name in parser for item in parser.items(name)]
    ranked += [(_option_name(name[4:]), value) for name, value in variables.items() if name[:4] == "PIP_"]
    settings: dict[str, str] = {}
    for name, value in ranked:
        if value and name != "config-file":
            # Moved to the end, since pip lets the later of two opposite options win.
            settings.pop(_PIP_ALIASES.get(name, name), None)
            settings[_PIP_ALIASES.get(name, name)] = value
    return settings


def _option_name(written: str) -> str:
    return written.lower().replace("_", "-").removeprefix("--")


def _pip_files(environment: Environment, variables: Mapping[str, str]) -> list[str]:
    """Return pip's configuration files, the weakest first."""
    named = variables.get("PIP_CONFIG_FILE", "")
    if named == os.devnull:
        return []
    system, user = _pip_folders(environment.platform, variables)
    folders = [*system, *([] if os.path.exists(named) else user), environment.prefix]
    return [*(os.path.join(folder, pip_file_name(environment)) for folder in folders), named]


def pip_file_name(environment: Environment) -> str:
    return "pip.ini" if environment.platform == "win32" else "pip.conf"


def _pip_folders(platform: str, variables: Mapping[str, str]) -> tuple[list[str], list[str]]:
    """Return the system's folders and the user's.

    platformdirs would save no branch: pip departs from it on macOS, and adds folders on every system.
    """
    home = os.path.expanduser("~")
    if platform == "win32":
        roaming = variables.get("APPDATA", rf"{home}\AppData\Roaming")
        shared = variables.get("PROGRAMDATA", r"C:\ProgramData")
        return [rf"{shared}\pip"], [rf"{home}\pip", rf"{roaming}\pip"]
    if platform == "darwin":
        support = "/Library/Application Support/pip"
        own = home + support if os.path.isdir(home + support) else f"{home}/.config/pip"
        return [support], [f"{home}/.pip", own]
    system = [f"{folder}/pip" for folder in (variables.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":")]
    own = variables.get("XDG_CONFIG_HOME") or f"{home}/.config"
    return [*system, "/etc"], [f"{home}/.pip", f"{own}/pip"]


def uv_file_settings(variables: Mapping[str, str]) -> Table:
    """Return the settings of uv's files, as one uv.toml that could lie anywhere."""
    merged: Table = {}
    for path in _uv_files(variables):
        table = {
            name: value for name, value in (_settings_in(path) or {}).items() if name not in _OF_PROJECTS
        }
        merged = _merged(merged, _anchored(table, path.parent))
    return merged


def uv_setting(name: str, files: Table, variables: Mapping[str, str]) -> object:
    """Return the value that `uv pip` takes, for a setting whose variable is named after it."""
    variable = variables.get("UV_" + name.upper().replace("-", "_"))
    return variable or _table(files, "pip").get(name, files.get(name))


def without_uv_hold(variables: Mapping[str, str]) -> dict[str, str]:
    """Return the variables without the constraints of `protect`, which our own runs pass over."""
    items = variables.get("UV_CONSTRAINT", "").split(" ")
    own = " ".join(item for item in items if f"/{HOLD_FOLDER}/" not in item)
    others = {name: value for name, value in variables.items() if name != "UV_CONSTRAINT"}
    return others | ({"UV_CONSTRAINT": own} if own else {})


def _uv_files(variables: Mapping[str, str]) -> Iterator[Path]:
    """Yield uv's configuration files, the strongest first."""
    here = Path(variables.get("UV_WORKING_DIR") or variables.get("UV_WORKING_DIRECTORY") or ".").resolve()
    if variables.get("UV_CONFIG_FILE"):
        yield here / variables["UV_CONFIG_FILE"]
        return
    if is_on(variables.get("UV_NO_CONFIG")):
        return
    start = _workspace_root(Path(os.path.abspath(here / variables.get("UV_PROJECT", ""))))
    nearby = [folder / name for folder in (start, *start.parents) for name in ("uv.toml", "pyproject.toml")]
    yield from _first(nearby)
    if os.name == "nt":
        user, system = variables.get("APPDATA", ""), [variables.get("SYSTEMDRIVE", "C:") + r"\ProgramData"]
    else:
        user = variables.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
        system = [*(variables.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":"), "/etc"]
    yield Path(user, "uv/uv.toml")
    if not is_on(variables.get("UV_NO_SYSTEM_CONFIG")):
        yield from _first([Path(folder, "uv/uv.toml") for folder in system])


def _first(paths: list[Path]) -> list[Path]:
    return next(([path] for path in paths if _settings_in(path) is not None), [])


def _workspace_root(start: Path) -> Path:
    """Return where uv starts its search: the nearest project, or the workspace that has it as a member."""
    projects = [folder for folder in (start, *start.parents) if os.path.isfile(folder / "pyproject.toml")]
    if not projects:
        return start
    project = projects[0]
    if "workspace" in (_settings_in(project / "pyproject.toml") or {}):
        return project
    if "project" not in (_document(project / "pyproject.toml") or {}):
        return start
    for root in projects[1:2]:
        workspace = _table(_settings_in(root / "pyproject.toml") or {}, "workspace")
        members, excluded = (
            any(fnmatch(str(project), os.path.normpath(root / pattern)) for pattern in workspace.get(key, ()))
            for key in ("members", "exclude")
        )
        if members and not excluded:
            return root
    return project


def _settings_in(path: Path) -> Table | None:
    document = _document(path)
    if document is None or path.name != "pyproject.toml":
        return document
    tools = _table(document, "tool")
    return _table(tools, "uv") if "uv" in tools else None


def _document(path: Path) -> Table | None:
    text = read_text(str(path))
    try:
        return None if text is None else msgspec.toml.decode(text.removeprefix("\ufeff"), type=Table)
    except (msgspec.DecodeError, ValueError):
        return None


def _table(parent: Table, name: str) -> Table:
    value = parent.get(name)
    return value if isinstance(value, dict) else {}


def _anchored(table: Table, folder: Path) -> Table:
    """Return the table with absolute paths. uv takes a relative index from the folder of its file."""

    def anchor(value: object) -> object:
        if isinstance(value, list):
            return list(map(anchor, value))
        if isinstance(value, dict):
            return _anchored(value, folder)
        return str(folder / value) if isinstance(value, str) and ":" not in value else value

    return {name: anchor(value) if name in (*_LOCATIONS, "pip") else value for name, value in table.items()}


def _merged(stronger: Table, weaker: Table) -> Table:
    merged = weaker | stronger
    for name in stronger.keys() & weaker.keys():
        if isinstance(stronger[name], dict) and isinstance(weaker[name], dict):
            merged[name] = _merged(stronger[name], weaker[name])
        elif isinstance(stronger[name], list) and isinstance(weaker[name], list):
            merged[name] = stronger[name] + weaker[name]
    return merged
