"""uv's settings, from the files that it reads, merged as it merges them.

https://docs.astral.sh/uv/concepts/configuration-files/ gives the order. A file that is not valid counts as
empty here, and uv then reports it.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import msgspec

from cudadoctor.distributions.switches import is_on
from cudadoctor.files import read_text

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
