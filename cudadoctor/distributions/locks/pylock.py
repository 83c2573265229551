"""pylock.toml (PEP 751): a flat list, whose markers also name the extras and groups."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import msgspec

from cudadoctor.distributions.locks.records import (
    Choice,
    Lock,
    Locked,
    Target,
    refuse_newer,
    selections_of,
    with_lines,
)
from cudadoctor.distributions.requirements import marker_holds
from cudadoctor.distributions.user_files import TomlFile, shaped
from cudadoctor.model.facts.packages import canonical


class _Package(msgspec.Struct):
    name: str
    version: str = ""
    marker: str = ""
    dependencies: list[dict[str, Any]] | None = None


class _Lock(msgspec.Struct, rename="kebab"):
    requires_python: str = ""
    extras: list[str] = []
    dependency_groups: list[str] = []
    default_groups: list[str] = []
    packages: list[_Package] = []


def read(file: TomlFile, target: Target) -> Lock:
    refuse_newer(file.path, file.document["lock-version"], 1)
    lock = shaped(file.document, _Lock, file.path)
    environment = target.environment(file.path, lock.requires_python)
    entries = list(with_lines(lock.packages, file.lines_of("packages")))

    def packages(choice: Choice) -> Iterator[Locked]:
        groups = (*lock.default_groups, *choice.groups)
        for package, line in entries:
            if marker_holds(package.marker, environment, choice.extras, groups):
                edges = package.dependencies
                needs = None if edges is None else tuple(canonical(str(one.get("name"))) for one in edges)
                yield Locked(canonical(package.name), package.version, file.path, line, needs=needs)

    return Lock(environment, selections_of(lock.extras, lock.dependency_groups, packages))
