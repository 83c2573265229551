"""uv.lock: a graph whose edges carry the markers."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection
from functools import cache
from typing import Any

import msgspec

from cudadoctor.distributions.locks.records import Locked, Target, refuse_newer, with_lines
from cudadoctor.distributions.locks.selections import UniversalLock, reached
from cudadoctor.distributions.user_files import TomlFile, shaped
from cudadoctor.model.facts.packages import canonical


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


# One list of a package's edges: its own, an extra's or a group's, and that extra's or group's name.
_Node = tuple[_Package, str, str]


def read(file: TomlFile, target: Target) -> UniversalLock:
    refuse_newer(file.path, file.document["version"], 1)
    document = shaped(file.document, _Lock, file.path)
    lock = UniversalLock(target.environment(file.path, document.requires_python))
    members = dict.fromkeys(_members(document))
    roots: dict[_Node, int] = {}
    for member in members:
        roots |= _add_selections(lock, member, is_alone=len(members) == 1)
    edges = _graph(dict.fromkeys([*document.package, *members]), lock)
    selections = reached(roots, edges)

    for package, line in with_lines(document.package, file.lines_of("package")):
        if package in members:
            continue  # what a member requires, the user has asked for
        needs: dict[int, list[str]] = {selections.get((package, "", ""), 0): []}
        for node in _edge_lists(package):
            for (needed, kind, _), allowed in edges[node]:
                if not kind:
                    needs.setdefault(selections.get(node, 0) & allowed, []).append(needed.name)
        for taken_in, names in needs.items():
            entry = Locked(package.name, package.version, file.path, line, needs=tuple(names))
            lock.entries.append((entry, taken_in))
    return lock


def _members(document: _Lock) -> list[_Package]:
    manifest, names = document.manifest, set(document.manifest.members)
    members = [
        package
        for package in document.package
        if package.name in names or "." in map(package.source.get, ("virtual", "editable"))
    ]
    if manifest.requirements or manifest.dependency_groups:
        groups = {name: _as_edges(group) for name, group in manifest.dependency_groups.items()}
        members.append(_Package("", dependencies=_as_edges(manifest.requirements), dev_dependencies=groups))
    return members


def _as_edges(requirements: list[_Requirement]) -> list[_Edge]:
    return [_Edge(wanted.name, extra=wanted.extras, marker=wanted.marker) for wanted in requirements]


def _add_selections(lock: UniversalLock, member: _Package, *, is_alone: bool) -> dict[_Node, int]:
    """Add the member's plain install, extras and groups, and return the selections that start at each."""
    prefix = f"member {member.name}" if member.name and not is_alone else ""
    # uv writes the side of a conflict into its markers as an extra, named after the member in this form.
    owner = f"{len(member.name)}-{member.name}"
    roots: dict[_Node, int] = {}
    for node in _edge_lists(member):
        _, kind, name = node
        roots[node] = lock.add_selection(", ".join(filter(None, [prefix, kind and f"{kind} {name}"])))
        roots[member, "", ""] |= roots[node]
        lock.extras[canonical(f"project-{owner}")] |= roots[node]
        if kind:
            lock.extras[canonical(f"{kind}-{owner}-{name}")] |= roots[node]
    return roots


def _edge_lists(package: _Package) -> dict[_Node, list[_Edge]]:
    return (
        {(package, "", ""): package.dependencies}
        | {(package, "extra", name): edges for name, edges in package.optional_dependencies.items()}
        | {(package, "group", name): edges for name, edges in package.dev_dependencies.items()}
    )


def _graph(packages: Collection[_Package], lock: UniversalLock) -> dict[_Node, list[tuple[_Node, int]]]:
    """Return the nodes that each node leads to, with the selections in which it does."""
    named = defaultdict(list)
    for package in packages:
        named[package.name].append(package)
    graph: dict[_Node, list[tuple[_Node, int]]] = defaultdict(list)
    where = cache(lock.where)
    for package in packages:
        for node, edges in _edge_lists(package).items():
            for edge in edges:
                if needed := _target_of(edge, named[edge.name]):
                    children = [(needed, "", ""), *((needed, "extra", name) for name in edge.extra)]
                    graph[node] += [(child, where(edge.marker)) for child in children]
    return graph


def _target_of(edge: _Edge, candidates: list[_Package]) -> _Package | None:
    for package in candidates:
        if edge.version in (None, package.version) and edge.source in (None, package.source):
            return package
    return None
