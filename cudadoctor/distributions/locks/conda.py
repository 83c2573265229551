"""What `conda list --explicit`, `conda list --export` and `conda env export` write."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import unquote

import msgspec
from msgspec.structs import replace

from cudadoctor.distributions.locks import requirements
from cudadoctor.distributions.locks.records import PLATFORMS, Lock, Locked, Selection, Target
from cudadoctor.distributions.requirement_files import Line
from cudadoctor.distributions.requirements import written_name
from cudadoctor.distributions.user_files import shaped, yaml_document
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
    requirements.require_pins(path, [one for one in (*packages, *wheels) if one.name != "python"])
    return Lock(environment, (Selection("", (*packages, *wheels)),), tuple(unpinned))


def read_environment_file(path: str, text: str) -> EnvironmentFile:
    document = shaped(yaml_document(path, text), _Document, path)
    items = (line.partition(" #")[0].strip().removeprefix("-").strip(" '\"") for line in text.split("\n"))
    numbers = {item: number for number, item in enumerate(items, 1)}
    file = EnvironmentFile(document.channels, [], [])
    for entry in document.dependencies:
        lines, texts = (file.conda, [entry]) if isinstance(entry, str) else (file.pip, entry.get("pip", []))
        lines += [Line(one, path, numbers.get(one, 1)) for one in texts]
    return file


def from_address(address: str, path: str, line: int) -> Locked | None:
    match = _ARCHIVE.search(unquote(address))
    return match and Locked(match[1], match[2], path, line, "conda", match[3])


def conda_environment(path: str, packages: Sequence[Locked], target: Target) -> Environment:
    python = next((one.version for one in packages if one.name == "python"), target.python)
    return replace(Target(target.subdir, python).environment(path), kind="conda")


def _from_pin(line: Line) -> Locked | None:
    match = _PIN.fullmatch(line.text.lower())
    if match is None:
        return None
    version, build = match[2] or match[4] or match[5], match[3] or ""
    if build == _PIP_BUILD:
        return Locked(canonical(match[1]), version, line.file, line.number)
    return Locked(match[1], version, line.file, line.number, "conda", build)
