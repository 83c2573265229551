"""uv.lock: a graph whose edges carry the markers."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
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
from cudadoctor.model.facts.environment import Environment


class _Edge(msgspec.Struct):
    name: str
    version: str | None = None  # these two only where the name alone is ambiguous
    source: dict[str, Any] | None = None
    extra: list[str] = []
    marker: str = ""


class _Package(msgspec.Struct, rename="kebab", eq=False):
    name: str
    version: str = ""
    source: dict[str, Any] = {}
    dependencies: list[_Edge] = []
    optional_dependencies: dict[str, list[_Edge]] = {}
    dev_dependencies: dict[str, list[_Edge]] = {}


class _Requirement(msgspec.Struct):
    name: str
    extras: list[str] = []
    marker: str = ""


class _Manifest(msgspec.Struct, rename="kebab"):
    members: list[str] = []
    # Of a script, or of a workspace whose root is no project.
    requirements: list[_Requirement] = []
    dependency_groups: dict[str, list[_Requirement]] = {}


class _Lock(msgspec.Struct, rename="kebab"):
    requires_python: str = ""
    manifest: _Manifest = msgspec.field(default_factory=_Manifest)
    package: list[_Package] = []


def read(file: TomlFile, target: Target) -> Lock:
    refuse_newer(file.path, file.document["version"], 1)
    lock = shaped(file.document, _Lock, file.path)
    environment = target.environment(file.path, lock.requires_python)
    graph = _Graph(file, lock, environment)
    selections = []
    for member in graph.members:
        found = selections_of(member.optional_dependencies, member.dev_dependencies, graph.reader(member))
        for one in found:
            owner = f"member {member.name}" if len(graph.members) > 1 and member.name else ""
            label = ", ".join(filter(None, [owner, one.label]))
            selections.append(one._replace(label=label))
    return Lock(environment, tuple(selections))


class _Graph:
    def __init__(self, file: TomlFile, lock: _Lock, environment: Environment) -> None:
        self._path, self._environment = file.path, environment
        self._lines = dict(with_lines(lock.package, file.lines_of("package")))
        self._named: dict[str, list[_Package]] = defaultdict(list)
        for package in lock.package:
            self._named[package.name].append(package)
        manifest = lock.manifest
        self.members = [
            package
            for package in lock.package
            if package.name in manifest.members or "." in map(package.source.get, ("virtual", "editable"))
        ]
        if manifest.requirements or manifest.dependency_groups:
            groups = {name: _edges(group) for name, group in manifest.dependency_groups.items()}
            self.members.append(
                _Package("", dependencies=_edges(manifest.requirements), dev_dependencies=groups)
            )

    def reader(self, member: _Package) -> Callable[[Choice], Iterator[Locked]]:
        return lambda choice: self._reached(member, choice)

    def _reached(self, member: _Package, choice: Choice) -> Iterator[Locked]:
        # uv writes the side of a conflict into its markers as an extra of this form.
        owner = f"{len(member.name)}-{member.name}"
        sides = [f"extra-{owner}-{name}" for name in choice.extras]
        sides += [f"project-{owner}", *(f"group-{owner}-{name}" for name in choice.groups)]
        edges = list(member.dependencies)
        edges += [edge for name in choice.extras for edge in member.optional_dependencies[name]]
        edges += [edge for name in choice.groups for edge in member.dev_dependencies[name]]

        needs: dict[_Package, list[str]] = {}
        seen, queue = set(), [(member, edge) for edge in edges]
        for asker, edge in queue:
            package = self._target(edge)
            if package is None or not marker_holds(edge.marker, self._environment, sides):
                continue
            needs.setdefault(package, [])
            if asker not in self.members:  # what a member requires, the user has asked for
                needs[asker].append(package.name)
            for extra in {"", *edge.extra}:
                if (package, extra) not in seen:
                    seen.add((package, extra))
                    further = package.optional_dependencies.get(extra, []) if extra else package.dependencies
                    queue += [(package, one) for one in further]
        for package, names in needs.items():
            if package not in self.members:
                line = self._lines[package]
                yield Locked(package.name, package.version, self._path, line, needs=tuple(names))

    def _target(self, edge: _Edge) -> _Package | None:
        for package in self._named.get(edge.name, ()):
            if edge.version in (None, package.version) and edge.source in (None, package.source):
                return package
        return None


def _edges(requirements: list[_Requirement]) -> list[_Edge]:
    return [_Edge(one.name, extra=one.extras, marker=one.marker) for one in requirements]
