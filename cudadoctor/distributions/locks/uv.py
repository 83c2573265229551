"""uv.lock: a graph whose edges carry the markers."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import cache
from typing import Any

import msgspec

from cudadoctor.distributions.locks.file_names import version_in_entry
from cudadoctor.distributions.locks.records import Locked, Target, refuse_newer
from cudadoctor.distributions.locks.selections import UniversalLock, reached
from cudadoctor.distributions.manifests import read_manifest, table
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


class _Side(msgspec.Struct):
    """One side of a conflict: an extra, a group, or a whole member."""

    package: str = ""
    extra: str = ""
    group: str = ""


class _Lock(msgspec.Struct, rename="kebab"):
    requires_python: str = ""
    supported_markers: list[str] = []
    conflicts: list[list[_Side]] = []
    manifest: _Manifest = msgspec.field(default_factory=_Manifest)
    package: list[_Package] = []


# One list of a package's edges: its own, an extra's or a group's, and that extra's or group's name.
_Node = tuple[_Package, str, str]


def read(file: TomlFile, target: Target) -> UniversalLock:
    refuse_newer(file.path, file.document["version"], 1)
    document = shaped(file.document, _Lock, file.path)
    lock = UniversalLock(target.supported(file.path, document.requires_python, document.supported_markers))
    members = dict.fromkeys(_members(document))
    roots: dict[_Node, int] = {}
    conflicts: dict[tuple[str, str, str], set[int]] = defaultdict(set)  # each side's, by their numbers
    for number, sides in enumerate(document.conflicts):
        for side in sides:
            conflicts[side.package, "extra" if side.extra else "group", side.extra or side.group].add(number)
    for member in members:
        defaults = _default_groups(member, file.path)
        roots |= _add_selections(lock, member, defaults, conflicts, is_alone=len(members) == 1)
    # Markers name the sides of conflicts, and a requirement such as `own[gpu]` takes a side too.
    packages, selections = dict.fromkeys([*document.package, *members]), roots
    _take_sides(lock, roots, selections)
    while True:
        edges = _graph(packages, lock)
        selections = reached(roots, edges)
        if not (document.conflicts and _take_sides(lock, roots, selections)):
            break

    for package, (line, text) in zip(document.package, file.entries_of("package"), strict=False):
        if package in members:
            continue  # what a member requires, the user has asked for
        needs: dict[int, list[str]] = {selections.get((package, "", ""), 0): []}
        for node in _edge_lists(package):
            for (needed, kind, _), allowed in edges[node]:
                if not kind:
                    needs.setdefault(selections.get(node, 0) & allowed, []).append(needed.name)
        version = version_in_entry(package.name, package.version, text, lock.environment)
        indexes = (str(package.source["registry"]),) if "registry" in package.source else ()
        for taken_in, names in needs.items():
            entry = Locked(package.name, version, file.path, line, needs=tuple(names), indexes=indexes)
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


def _default_groups(member: _Package, lock_path: str) -> list[str]:
    """Return the groups that `uv sync` takes unasked. Only the member's manifest names them."""
    folder = str(member.source.get("virtual") or member.source.get("editable") or "")
    path = os.path.join(os.path.dirname(lock_path), folder, "pyproject.toml")
    manifest = read_manifest(path) if member.dev_dependencies and os.path.isfile(path) else {}
    named = table(manifest, "tool", "uv").get("default-groups", ["dev"])
    names = {canonical(str(name)) for name in named} if isinstance(named, list) else member.dev_dependencies
    return [name for name in member.dev_dependencies if name in names]


def _add_selections(
    lock: UniversalLock,
    member: _Package,
    defaults: list[str],
    conflicts: Mapping[tuple[str, str, str], set[int]],
    *,
    is_alone: bool,
) -> dict[_Node, int]:
    """Add the member's plain install, extras and groups, and return the selections that start at each."""
    prefix = f"member {member.name}" if member.name and not is_alone else ""
    plain = member, "", ""
    roots = {plain: lock.add_selection(prefix)}
    in_conflict: dict[int, int] = defaultdict(int)  # the selections that take a side of each
    groups = {(member, "group", name) for name in defaults}
    with_defaults = 0
    for node in _edge_lists(member):
        _, kind, name = node
        if kind and node not in groups:
            roots[node] = lock.add_selection(", ".join(filter(None, [prefix, f"{kind} {name}"])))
            with_defaults |= roots[node]
            for number in conflicts.get((member.name, kind, name), ()):
                in_conflict[number] |= roots[node]
    if defaults:
        label = ", ".join(filter(None, [prefix, *(f"group {name}" for name in defaults)]))
        with_defaults |= lock.add_selection(label)
        lock.adds_defaults_to[label] = prefix
    roots[plain] |= with_defaults
    for name in defaults:
        # Whoever takes a default group's rival must leave that group out.
        roots[member, "group", name] = with_defaults
        for number in conflicts.get((member.name, "group", name), ()):
            roots[member, "group", name] &= ~in_conflict[number]
    return roots


def _take_sides(lock: UniversalLock, own: Iterable[_Node], selections: Mapping[_Node, int]) -> bool:
    """Note which selections have each of the members' extras and groups, and return whether that is news."""
    before = dict(lock.extras)
    for node in own:
        lock.extras[_side(node)] |= selections[node]
    return lock.extras != before


def _side(node: _Node) -> str:
    """Return the extra that stands in uv's markers for this side of a conflict."""
    package, kind, name = node
    owner = f"{len(package.name)}-{package.name}"
    return canonical(f"{kind}-{owner}-{name}" if kind else f"project-{owner}")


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
                    extras = [(needed, "extra", name) for name in edge.extra]
                    # uv judges an edge's marker with the extras that the edge itself switches on.
                    allowed = where(edge.marker, tuple(map(_side, extras)))
                    graph[node] += [(child, allowed) for child in [(needed, "", ""), *extras]]
    return graph


def _target_of(edge: _Edge, candidates: list[_Package]) -> _Package | None:
    for package in candidates:
        if edge.version in (None, package.version) and edge.source in (None, package.source):
            return package
    return None
