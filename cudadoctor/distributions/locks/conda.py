"""Locks of conda packages: pixi.lock, and what `conda list --explicit`, `--export` and `env export` write."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple
from urllib.parse import unquote

import msgspec
from msgspec.structs import replace

from cudadoctor.distributions.locks import requirements
from cudadoctor.distributions.locks.records import PLATFORMS, Lock, Locked, Selection, Target, refuse_newer
from cudadoctor.distributions.requirements import Dependency, written_name
from cudadoctor.distributions.user_files import Line, shaped, yaml_document
from cudadoctor.errors import DoctorError
from cudadoctor.model.facts.environment import Environment
from cudadoctor.model.facts.packages import canonical

_ARCHIVE = re.compile(r"([^/]+)-([^-/]+)-([^-/]+)\.(?:conda|tar\.bz2)(?:#.*)?$")
# `numpy=1.26` means any 1.26, so a pin needs a build string, `==`, or a third number.
_PIN = re.compile(r"(?:\S+::)?([\w.-]+)(?:==?(\d[\w.+!]*)=([\w.]+)|==(\d[\w.+!]*)|=(\d+\.\d+\.[\w.+]+))")
_PIP_BUILD = "pypi_0"


class EnvironmentFile(NamedTuple):
    channels: list[str]
    conda: list[Line]
    pip: list[Line]


class _Document(msgspec.Struct):
    dependencies: list[str | dict[str, list[str]]]
    channels: list[str] = []


def read_list(path: str, text: str, target: Target) -> Lock:
    packages = []
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if line and not line.startswith(("#", "@")):
            package = from_address(line, path, number) or _from_pin(Line(line, path, number))
            if package is None:
                raise DoctorError(f"{path}:{number}: this is no conda package's address or pin")
            packages.append(package)
    # Such a list is for one platform.
    named = re.search(rf"(?:platform: *|/)({'|'.join(PLATFORMS)})\b", text)
    target = Target(named[1], target.python) if named else target
    return Lock(conda_environment(path, packages, target), (Selection("", tuple(packages)),))


def read_exported_environment(path: str, text: str, target: Target) -> Lock:
    file = read_environment_file(path, text)
    pins = {line: _from_pin(line) for line in file.conda}
    packages = list(filter(None, pins.values()))
    environment = conda_environment(path, packages, target)
    wheels, unpinned = requirements.pinned(file.pip, environment)
    unpinned += [written_name(line.text.rpartition("::")[2]) for line, pin in pins.items() if not pin]
    requirements.require_pins(path, [package for package in (*packages, *wheels) if package.name != "python"])
    return Lock(environment, (Selection("", (*packages, *wheels)),), tuple(unpinned))


def read_environment_file(path: str, text: str) -> EnvironmentFile:
    document = shaped(yaml_document(path, text), _Document, path)
    items = (line.partition(" #")[0].strip().removeprefix("-").strip(" '\"") for line in text.split("\n"))
    numbers = {item: number for number, item in enumerate(items, 1)}
    file = EnvironmentFile(document.channels, [], [])
    for entry in document.dependencies:
        lines, texts = (file.conda, [entry]) if isinstance(entry, str) else (file.pip, entry.get("pip", []))
        lines += [Line(spec, path, numbers.get(spec, 1)) for spec in texts]
    return file


def from_address(address: str, path: str, line: int) -> Locked | None:
    match = _ARCHIVE.search(unquote(address))
    return match and Locked(match[1], match[2], path, line, "conda", match[3])


def conda_environment(path: str, packages: Sequence[Locked], target: Target) -> Environment:
    python = next((package.version for package in packages if package.name == "python"), target.python)
    return replace(Target(target.subdir, python).environment(path), kind="conda")


def _from_pin(line: Line) -> Locked | None:
    match = _PIN.fullmatch(line.text.lower())
    if match is None:
        return None
    version, build = match[2] or match[4] or match[5], match[3] or ""
    if build == _PIP_BUILD:
        return Locked(canonical(match[1]), version, line.file, line.number)
    return Locked(match[1], version, line.file, line.number, "conda", build)


class _PixiPackage(msgspec.Struct):
    conda: str | None = None
    pypi: str | None = None
    url: str | None = None  # before the format's version 6
    name: str = ""
    version: str = ""
    depends: list[str] = []
    requires_dist: list[str] = []


class _PixiEnvironment(msgspec.Struct):
    packages: dict[str, list[dict[str, Any]]] = {}


class _PixiLock(msgspec.Struct):
    environments: dict[str, _PixiEnvironment]
    packages: list[_PixiPackage] = []


def read_pixi(path: str, text: str, target: Target) -> Lock:
    """Read a pixi.lock, which lists the addresses of the packages of each environment and platform."""
    version = re.search(r"(?m)^version: *(\d+)", text)
    refuse_newer(path, version and version[1], 7)
    lock = shaped(yaml_document(path, text), _PixiLock, path)
    entries = {entry.conda or entry.pypi or entry.url: entry for entry in lock.packages}
    lines = {line.rpartition(" ")[2]: number for number, line in enumerate(text.split("\n"), 1)}

    def packages(listed: list[dict[str, Any]]) -> Iterator[Locked]:
        for item in listed:
            address = str(item.get("conda") or item.get("pypi"))
            entry, line = entries.get(address, _PixiPackage()), lines.get(address, 1)
            if "pypi" in item:
                needs = tuple(
                    needed.name for needed in map(Dependency, entry.requires_dist) if not needed.only_with
                )
                yield Locked(canonical(entry.name), entry.version, path, line, needs=needs)
            elif package := from_address(address, path, line):
                yield package._replace(needs=tuple(map(written_name, entry.depends)))

    selections = [
        Selection(f"environment {name}" if len(lock.environments) > 1 else "", tuple(packages(listed)))
        for name, environment in lock.environments.items()
        if (listed := environment.packages.get(target.subdir))
    ]
    if not selections:
        others = {subdir for environment in lock.environments.values() for subdir in environment.packages}
        raise DoctorError(
            f"{path} is locked for {', '.join(sorted(others)) or 'no platform'}, and not for "
            f"{target.subdir}. Name the target's platform with --platform"
        )
    return Lock(conda_environment(path, selections[0].packages, target), tuple(selections))
