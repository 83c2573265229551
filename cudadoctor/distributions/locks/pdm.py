"""pdm.lock. Its extras are groups, and a package has a further entry for the extras asked of it."""

from __future__ import annotations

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
from cudadoctor.distributions.requirements import marker_holds, written_name
from cudadoctor.distributions.user_files import TomlFile, shaped
from cudadoctor.model.facts.packages import canonical

_DEFAULT = "default"


class _Package(msgspec.Struct):
    name: str
    version: str = ""
    groups: list[str] = msgspec.field(default_factory=lambda: [_DEFAULT])
    marker: str = ""
    dependencies: list[str] = []


class _Target(msgspec.Struct):
    requires_python: str = ""


class _Metadata(msgspec.Struct):
    lock_version: str
    groups: list[str] = []
    targets: list[_Target] = []


class _Lock(msgspec.Struct):
    metadata: _Metadata
    package: list[_Package] = []


def read(file: TomlFile, target: Target) -> Lock:
    lock = shaped(file.document, _Lock, file.path)
    refuse_newer(file.path, lock.metadata.lock_version, 4)
    pythons = {one.requires_python for one in lock.metadata.targets}
    environment = target.environment(file.path, pythons.pop() if len(pythons) == 1 else "")
    entries = list(with_lines(lock.package, file.lines_of("package")))

    def packages(choice: Choice) -> list[Locked]:
        taken: dict[str, Locked] = {}
        for package, line in entries:
            if {_DEFAULT, *choice.groups} & set(package.groups) and marker_holds(package.marker, environment):
                name = canonical(package.name)
                first = taken.get(name) or Locked(name, package.version, file.path, line)
                needs = {canonical(written_name(text)) for text in package.dependencies} - {name}
                taken[name] = first._replace(needs=(*(first.needs or ()), *sorted(needs)))
        return list(taken.values())

    groups = [group for group in lock.metadata.groups if group != _DEFAULT]
    return Lock(environment, selections_of((), groups, packages))
