"""pip's settings for an environment, from the files and variables that pip reads.

`pip config list` cannot tell this: it lists the files by name and not by rank, and settings such as `quiet`
and `user` change what it prints. https://pip.pypa.io/en/stable/topics/configuration/ gives the order.
"""

from __future__ import annotations

import configparser
import os
from collections.abc import Mapping

from cudadoctor.errors import DoctorError
from cudadoctor.files import read_text
from cudadoctor.model.facts.environment import Environment

_PIP_ALIASES = {
    "default-timeout": "timeout",
    "local-log": "log",
    "log-file": "log",
    "no-dependencies": "no-deps",
    "pypi-url": "index-url",
    "require-venv": "require-virtualenv",
}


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
    name = "pip.ini" if environment.platform == "win32" else "pip.conf"
    return [*(os.path.join(folder, name) for folder in folders), named]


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
