"""pixi.lock: for each environment and platform, the addresses of its conda packages and wheels."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from cudadoctor.distributions.locks.conda import conda_environment, from_address
from cudadoctor.distributions.locks.records import Lock, Locked, Selection, Target, refuse_newer
from cudadoctor.distributions.requirements import Dependency, written_name
from cudadoctor.distributions.user_files import shaped, yaml_document
from cudadoctor.errors import DoctorError
from cudadoctor.model.facts.packages import canonical


class _Package(msgspec.Struct):
    conda: str | None = None
    pypi: str | None = None
    url: str | None = None  # before the format's version 6
    name: str = ""
    version: str = ""
    depends: list[str] = []
    requires_dist: list[str] = []


class _Environment(msgspec.Struct):
    packages: dict[str, list[dict[str, Any]]] = {}


class _Lock(msgspec.Struct):
    environments: dict[str, _Environment]
    packages: list[_Package] = []


def read(path: str, text: str, target: Target) -> Lock:
    version = re.search(r"(?m)^version: *(\d+)", text)
    refuse_newer(path, version and version[1], 7)
    lock = shaped(yaml_document(path, text), _Lock, path)
    entries = {one.conda or one.pypi or one.url: one for one in lock.packages}
    lines = {line.rpartition(" ")[2]: number for number, line in enumerate(text.split("\n"), 1)}

    def packages(listed: list[dict[str, Any]]) -> Iterator[Locked]:
        for item in listed:
            address = str(item.get("conda") or item.get("pypi"))
            entry, line = entries.get(address, _Package()), lines.get(address, 1)
            if "pypi" in item:
                needs = tuple(one.name for one in map(Dependency, entry.requires_dist) if not one.only_with)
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
