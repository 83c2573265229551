"""Copies for an import to write in, where no overlay lets it write to the real folders."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
from collections import deque
from collections.abc import Collection, Mapping

from cudadoctor.files import names_in
from cudadoctor.subprocesses.protection import HOME_VARIABLES

_SETTINGS = re.compile(r"(?!\.netrc|\.pypirc|.*credential)(.*(\.(json|ya?ml|toml|ini|cfg|conf)|rc|config))")
_LARGEST_SETTINGS, _DEEPEST_SETTINGS = 64 << 10, 3
_MOST_ENTRIES, _MOST_BYTES = 3000, 200 << 20


def with_stand_in_home(variables: Mapping[str, str], folder: str, names: Collection[str]) -> dict[str, str]:
    """The variables with `folder` as the home. It gets the settings, and the folders with these names."""
    moved = {name: os.path.join(folder, name.lower()) for name in HOME_VARIABLES if name in variables}
    home = variables.get("USERPROFILE") or variables.get("HOME") or os.path.expanduser("~")
    hidden = [name for name in names_in(home) if name.startswith(".")]
    roots = [(os.path.join(home, name), os.path.join(folder, name)) for name in hidden]
    _copy_settings([*roots, *((variables[name], path) for name, path in moved.items())], names)
    homes = ["HOME", *(["USERPROFILE"] if "USERPROFILE" in variables else [])]
    return {**variables, **moved, **dict.fromkeys(homes, folder)}


def _copy_settings(roots: list[tuple[str, str]], names: Collection[str]) -> None:
    """Copy within a budget, so the packages' own folders come first, and then what lies nearest the top."""
    waiting = deque((source, target, 1, False) for source, target in roots)
    room = _MOST_BYTES
    for _ in range(_MOST_ENTRIES):
        if not waiting:
            return
        source, target, depth, is_own = waiting.popleft()
        name = os.path.basename(source)
        is_own = is_own or name.lstrip(".").lower() in names
        with contextlib.suppress(OSError):
            if os.path.isdir(source) and (is_own or depth < _DEEPEST_SETTINGS):
                os.makedirs(target, exist_ok=True)
                inner = [
                    (os.path.join(source, entry), os.path.join(target, entry), depth + 1, is_own)
                    for entry in os.listdir(source)
                ]
                (waiting.extendleft if is_own else waiting.extend)(inner)
            elif (is_own or _SETTINGS.fullmatch(name)) and os.path.isfile(source):
                size = os.path.getsize(source)
                if size <= (room if is_own else _LARGEST_SETTINGS):
                    shutil.copy2(source, target)
                    room -= size


def stand_in_site(package: str, folder: str) -> bool:
    """Fill `folder` with a copy of a package's folder, and links to its neighbours, if it is small enough."""
    site, own = os.path.split(package)
    try:
        files = [os.path.join(inner, name) for inner, _, names in os.walk(package) for name in names]
        if len(files) > _MOST_ENTRIES or sum(map(os.path.getsize, files)) > _MOST_BYTES:
            return False
        shutil.copytree(package, os.path.join(folder, own))
        for name in set(os.listdir(site)) - {own}:
            os.symlink(os.path.join(site, name), os.path.join(folder, name))
    except OSError:
        return False
    return True
