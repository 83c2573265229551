"""Where the files of a wheel land when pip installs it."""

from __future__ import annotations

import os
import re
import zipfile
from collections.abc import Iterator
from importlib.metadata import PathDistribution
from pathlib import Path

from cudadoctor.apply.system.files import content, path_under
from cudadoctor.distributions.metadata import normal_version
from cudadoctor.model.facts.environment import Environment
from cudadoctor.model.facts.packages import canonical
from cudadoctor.model.journal import UNFORESEEN, Content
from cudadoctor.model.values import minor_series

_DATA = re.compile(r"[^/]+\.data/(\w+)/(.+)")
_LAUNCHER = ".exe" if os.name == "nt" else ""
_ADDED_BY_PIP = ("RECORD", "INSTALLER", "REQUESTED")


def identity(wheel: Path) -> tuple[str, str]:
    name, version, *_ = wheel.name.split("-")
    return canonical(name), normal_version(version)


def destinations(wheel: Path, site: Path, environment: Environment) -> list[tuple[str, Content]]:
    folders = _scheme(site, environment, identity(wheel)[0])
    with zipfile.ZipFile(wheel) as archive:
        return [(path_under(folders[kind], name), written) for kind, name, written in _members(archive)]


def _members(archive: zipfile.ZipFile) -> Iterator[tuple[str, str, Content]]:
    for member in archive.infolist():
        name = member.filename
        if member.is_dir():
            continue
        data = _DATA.fullmatch(name)
        kind, inner = (data[1], data[2]) if data else ("purelib", name)
        # pip writes the interpreter's path into a script.
        yield kind, inner, UNFORESEEN if kind == "scripts" else content(member.file_size, member.CRC)
        if re.fullmatch(r"[^/]+\.dist-info/METADATA", name):
            for kind, inner in _generated(archive, name.removesuffix("METADATA")):
                yield kind, inner, UNFORESEEN


def _generated(archive: zipfile.ZipFile, metadata: str) -> Iterator[tuple[str, str]]:
    for name in _ADDED_BY_PIP:
        yield "purelib", metadata + name
    for point in PathDistribution(zipfile.Path(archive, metadata)).entry_points:
        if point.group in ("console_scripts", "gui_scripts"):
            yield "scripts", point.name + _LAUNCHER


def _scheme(site: Path, environment: Environment, name: str) -> dict[str, Path]:
    # Not the prefix: Debian's own Python has the prefix /usr, and installs under /usr/local.
    on_windows = environment.platform == "win32"
    base = site.parents[1 if on_windows else 2]
    include = base / "include" / ("site" if environment.kind == "venv" else "") / site.parent.name
    if on_windows:
        python = f"site/python{minor_series(environment.python_version)}"
        include = base / "Include" / (python if environment.kind == "venv" else "")
    return {
        "purelib": site,
        "platlib": site,
        "data": base,
        "scripts": base / ("Scripts" if on_windows else "bin"),
        "headers": include / name,
    }
