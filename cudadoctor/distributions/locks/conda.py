"""Locks of conda packages: pixi.lock, conda-lock.yml, an environment.yml, and what `conda list` writes."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from cudadoctor.distributions.locks import requirements
from cudadoctor.distributions.locks.conda_specs import from_address, from_spec
from cudadoctor.distributions.locks.file_names import version_in_entry
from cudadoctor.distributions.locks.records import (
    PLATFORMS,
    Lock,
    Locked,
    Selection,
    Target,
    not_locked_for,
    refuse_newer,
)
from cudadoctor.distributions.locks.selections import UniversalLock
from cudadoctor.distributions.requirements import Dependency, written_name
from cudadoctor.distributions.user_files import Line, shaped, yaml_document
from cudadoctor.errors import DoctorError
from cudadoctor.model.facts.environment import Environment
from cudadoctor.model.facts.packages import canonical

_MAIN_CATEGORY = "main"
# The selectors that hold on each system: mamba reads `sel(win): spec`, and conda-lock `spec  # [win]`.
_SELECTORS = {"linux": ("linux", "linux64", "unix"), "win32": ("win", "win64")}
_SELECTOR = r"(not )?(linux|linux64|unix|osx|win|win64)"


class EnvironmentFile(NamedTuple):
    channels: list[str]
    conda: list[Line]
    pip: list[Line]


class _Document(msgspec.Struct):
    dependencies: list[str | dict[str, list[str] | str]]
    channels: list[str] = []


def read_list(path: str, text: str, target: Target) -> Lock:
    packages = []
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if line and not line.startswith(("#", "@")):
            package = from_spec(Line(line, path, number))
            if package is None or "*" in package.version:
                raise DoctorError(f"{path}:{number}: this is no conda package's address or pin")
            packages.append(package)
    # Such a list is for one platform.
    named = re.search(rf"(?:platform: *|/)({'|'.join(PLATFORMS)})\b", text)
    target = Target(named[1], target.python) if named else target
    return Lock(conda_environment(path, packages, target), (Selection("", tuple(packages)),))


def read_exported_environment(path: str, text: str, target: Target) -> Lock:
    """Read an environment.yml. One that a person wrote also has packages with a series, or no version."""
    file = read_environment_file(path, text, target.platform)
    packages = []
    for line in file.conda:
        package = from_spec(line)
        if package is None:
            raise DoctorError(f"{path}:{line.number}: this is no spec of a conda package")
        packages.append(package)
    environment = conda_environment(path, packages, target)
    wheels, unpinned = requirements.pinned(file.pip, environment)
    unpinned += [package.name for package in packages if "*" in package.version]
    return Lock(environment, (Selection("", (*packages, *wheels)),), tuple(unpinned))


def read_environment_file(path: str, text: str, platform: str) -> EnvironmentFile:
    document = shaped(yaml_document(path, text), _Document, path)
    numbers: dict[str, int] = {}
    selected: dict[str, bool] = {}
    for number, line in enumerate(text.split("\n"), 1):
        item, _, comment = line.partition(" #")
        item = item.strip().removeprefix("-").strip(" '\"")
        if _is_selected(rf"\s*\[{_SELECTOR}\]\s*", comment, platform):
            numbers[item], selected[item] = number, True
        else:
            selected.setdefault(item, False)
    file = EnvironmentFile(document.channels, [], [])
    for entry in document.dependencies:
        for key, value in ({"": entry} if isinstance(entry, str) else entry).items():
            specs = [value] if isinstance(value, str) else value
            if _is_selected(rf"sel\({_SELECTOR}\)", key, platform):
                lines = file.pip if key == "pip" else file.conda
                lines += [
                    Line(spec, path, numbers.get(spec, 1))
                    for spec in specs
                    if spec and selected.get(spec, True)
                ]
    return file


def _is_selected(pattern: str, text: str, platform: str) -> bool:
    selector = re.fullmatch(pattern, text)
    return selector is None or (selector[2] in _SELECTORS.get(platform, ("osx", "unix"))) != bool(selector[1])


def conda_environment(path: str, packages: Sequence[Locked], target: Target) -> Environment:
    named = (
        re.match(r"\d+\.\d+(\.\d+)?", package.version) for package in packages if package.name == "python"
    )
    python = next((version[0] for version in named if version), target.python)
    return replace(Target(target.subdir, python).environment(path), kind="conda")


def _address_lines(text: str) -> dict[str, int]:
    return {line.rpartition(" ")[2]: number for number, line in enumerate(text.split("\n"), 1)}


class _CondaLockPackage(msgspec.Struct):
    name: str
    version: str
    manager: str
    platform: str
    url: str = ""
    dependencies: dict[str, Any] = {}
    category: str = _MAIN_CATEGORY


class _CondaLock(msgspec.Struct):
    package: list[_CondaLockPackage]
    version: str = "1"


def read_conda_lock(path: str, text: str, target: Target) -> UniversalLock:
    """Read a conda-lock.yml, which has an entry for each package, platform and category."""
    document = shaped(yaml_document(path, text), _CondaLock, path)
    refuse_newer(path, document.version, 1)
    own = [package for package in document.package if package.platform == target.subdir]
    if not own:
        raise not_locked_for(target, path, (package.platform for package in document.package))
    lines, entries = _address_lines(text), []
    for package in own:
        line, needs = lines.get(package.url, 1), tuple(package.dependencies)
        if package.manager == "conda":
            archive = from_address(package.url, path, line)
            build = archive.build if archive else ""
            entries.append(Locked(package.name, package.version, path, line, "conda", build, needs))
        else:
            needs = tuple(map(canonical, needs))
            entries.append(Locked(canonical(package.name), package.version, path, line, needs=needs))
    lock = UniversalLock(conda_environment(path, entries, target))
    lock.add_selections((), (package.category for package in own if package.category != _MAIN_CATEGORY))
    lock.groups[_MAIN_CATEGORY] = lock.every_selection
    for package, entry in zip(own, entries, strict=True):
        version = version_in_entry(entry.name, entry.version, package.url, lock.environment)
        lock.entries.append((entry._replace(version=version), lock.groups[canonical(package.category)]))
    return lock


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


class _PixiPlatform(msgspec.Struct):
    name: str
    subdir: str = ""  # where that is not its name


class _PixiLock(msgspec.Struct):
    environments: dict[str, _PixiEnvironment]
    platforms: list[_PixiPlatform] = []
    packages: list[_PixiPackage] = []


def read_pixi(path: str, text: str, target: Target) -> Lock:
    """Read a pixi.lock, which lists the addresses of the packages of each environment and platform."""
    version = re.search(r"(?m)^version: *(\d+)", text)
    refuse_newer(path, version and version[1], 7)
    lock = shaped(yaml_document(path, text), _PixiLock, path)
    entries = {entry.conda or entry.pypi or entry.url: entry for entry in lock.packages}
    lines, any_python = _address_lines(text), target.environment(path)
    subdirs = {platform.name: platform.subdir or platform.name for platform in lock.platforms}

    def packages(listed: list[dict[str, Any]]) -> Iterator[Locked]:
        for item in listed:
            address = str(item.get("conda") or item.get("pypi"))
            entry, line = entries.get(address, _PixiPackage()), lines.get(address, 1)
            if "pypi" in item:
                needs = tuple(
                    needed.name for needed in map(Dependency, entry.requires_dist) if not needed.only_with
                )
                name = canonical(entry.name)
                yield Locked(
                    name, version_in_entry(name, entry.version, address, any_python), path, line, needs=needs
                )
            elif package := from_address(address, path, line):
                yield package._replace(needs=tuple(map(written_name, entry.depends)))

    selections = []
    for name, environment in lock.environments.items():
        # One subdir can have several platforms, such as one with a GPU and one without.
        own = {
            key: listed
            for key, listed in environment.packages.items()
            if listed and subdirs.get(key, key) == target.subdir
        }
        for platform, listed in own.items():
            parts = [f"environment {name}"] if len(lock.environments) > 1 else []
            parts += [f"platform {platform}"] if len(own) > 1 else []
            selections.append(Selection(", ".join(parts), tuple(packages(listed))))
    if not selections:
        keys = (key for environment in lock.environments.values() for key in environment.packages)
        raise not_locked_for(target, path, (subdirs.get(key, key) for key in keys))
    return Lock(conda_environment(path, selections[0].packages, target), tuple(selections))
