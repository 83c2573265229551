"""The locks of PEP 751, PDM and Poetry: flat lists, in which each package names its groups and its marker."""

from __future__ import annotations

from collections import Counter, defaultdict
from typing import Any

import msgspec

from cudadoctor.distributions.locks.file_names import version_in_entry
from cudadoctor.distributions.locks.records import Locked, Target, refuse_newer
from cudadoctor.distributions.locks.selections import UniversalLock, reached
from cudadoctor.distributions.requirements import Dependency, marker_holds, standard_bounds, written_name
from cudadoctor.distributions.user_files import TomlFile, shaped
from cudadoctor.model.facts.packages import canonical

_PDM_DEFAULT, _POETRY_DEFAULT = "default", "main"  # the groups that every install takes


class _PylockPackage(msgspec.Struct):
    name: str
    version: str = ""
    marker: str = ""
    index: str = ""
    dependencies: list[dict[str, Any]] | None = None


class _Pylock(msgspec.Struct, rename="kebab"):
    requires_python: str = ""
    environments: list[str] = []
    extras: list[str] = []
    dependency_groups: list[str] = []
    default_groups: list[str] = []
    packages: list[_PylockPackage] = []


def read_pylock(file: TomlFile, target: Target) -> UniversalLock:
    """Read a pylock.toml.

    `packaging.pylock` selects only from packaging 26.1 on, and a bound that high would move a framework's
    copy. It also needs the lists of files, whose parsing is most of a lock's cost.
    """
    refuse_newer(file.path, file.document["lock-version"], 1)
    document = shaped(file.document, _Pylock, file.path)
    lock = UniversalLock(target.supported(file.path, document.requires_python, document.environments))
    lock.add_selections(document.extras, document.dependency_groups)
    lock.groups |= dict.fromkeys(map(canonical, document.default_groups), lock.every_selection)
    for package, (line, text) in zip(document.packages, file.entries_of("packages"), strict=False):
        edges = package.dependencies
        needs = None if edges is None else tuple(canonical(str(edge.get("name"))) for edge in edges)
        name, indexes = canonical(package.name), (package.index,) if package.index else ()
        version = version_in_entry(name, package.version, text, lock.environment)
        entry = Locked(name, version, file.path, line, needs=needs, indexes=indexes)
        lock.entries.append((entry, lock.where(package.marker)))
    return lock


class _PdmPackage(msgspec.Struct):
    name: str
    version: str = ""
    groups: list[str] = msgspec.field(default_factory=lambda: [_PDM_DEFAULT])
    marker: str = ""
    dependencies: list[str] = []


class _PdmTarget(msgspec.Struct):
    requires_python: str = ""


class _PdmMetadata(msgspec.Struct):
    lock_version: str
    groups: list[str] = []
    targets: list[_PdmTarget] = []


class _PdmLock(msgspec.Struct):
    metadata: _PdmMetadata
    package: list[_PdmPackage] = []


def read_pdm(file: TomlFile, target: Target) -> UniversalLock:
    """Read a pdm.lock. Its extras are groups, and a package has a further entry for its own extras."""
    document = shaped(file.document, _PdmLock, file.path)
    refuse_newer(file.path, document.metadata.lock_version, 4)
    pythons = {locked_for.requires_python for locked_for in document.metadata.targets}
    lock = UniversalLock(target.environment(file.path, pythons.pop() if len(pythons) == 1 else ""))
    lock.add_selections((), (group for group in document.metadata.groups if group != _PDM_DEFAULT))
    lock.groups[_PDM_DEFAULT] = lock.every_selection
    versions: dict[tuple[str, str], str] = {}  # the entry for a package's extras need not list its files
    for package, (line, text) in zip(document.package, file.entries_of("package"), strict=False):
        name, selections = canonical(package.name), 0
        for group in package.groups:
            selections |= lock.groups[canonical(group)]
        needs = sorted({canonical(written_name(other)) for other in package.dependencies} - {name})
        version = package.version
        if ".whl" in text or (name, version) not in versions:
            versions[name, version] = version_in_entry(name, version, text, lock.environment)
        entry = Locked(name, versions[name, version], file.path, line, needs=tuple(needs))
        lock.entries.append((entry, selections & lock.where(package.marker)))
    return lock


class _PoetryPackage(msgspec.Struct):
    name: str
    version: str
    optional: bool = False
    groups: list[str] | None = None  # these two since the format's version 2.1
    markers: str | dict[str, str] = ""
    dependencies: dict[str, Any] = {}
    source: dict[str, Any] = {}


class _PoetryMetadata(msgspec.Struct, rename="kebab"):
    lock_version: str = "1.0"
    python_versions: str = ""


class _PoetryLock(msgspec.Struct):
    metadata: _PoetryMetadata
    package: list[_PoetryPackage] = []
    extras: dict[str, list[str]] = {}


def read_poetry(file: TomlFile, target: Target) -> UniversalLock:
    document = shaped(file.document, _PoetryLock, file.path)
    refuse_newer(file.path, document.metadata.lock_version, 2)
    lock = UniversalLock(target.environment(file.path, standard_bounds(document.metadata.python_versions)))
    groups = (group for package in document.package for group in package.groups or ())
    lock.add_selections(document.extras, (group for group in groups if group != _POETRY_DEFAULT))
    lock.groups[_POETRY_DEFAULT] = lock.every_selection
    # An older lock does not say which of a package's versions a platform takes.
    counts = Counter(canonical(package.name) for package in document.package if package.groups is None)
    lock.unpinned = tuple(name for name, count in counts.items() if count > 1)
    by_edges = _reached_in_older_lock(document, lock) if counts else {}

    for package, (line, text) in zip(document.package, file.entries_of("package"), strict=False):
        name = canonical(package.name)
        selections = by_edges.get(name, 0)
        for group in package.groups or ():
            marker = package.markers if isinstance(package.markers, str) else package.markers.get(group, "")
            selections |= lock.groups[canonical(group)] & lock.where(marker)
        if counts[name] <= 1:
            needs = tuple(map(canonical, package.dependencies))
            version = version_in_entry(name, package.version, text, lock.environment)
            indexes = (str(package.source.get("url")),) if package.source.get("type") == "legacy" else ()
            entry = Locked(name, version, file.path, line, needs=needs, indexes=indexes)
            lock.entries.append((entry, selections))
    return lock


def _reached_in_older_lock(document: _PoetryLock, lock: UniversalLock) -> dict[str, int]:
    """Return the selections that lead to each name. An older lock has markers only on the dependencies."""
    named = {canonical(package.name): package for package in document.package}
    required = {canonical(name) for package in document.package for name in package.dependencies}
    roots: dict[str, int] = defaultdict(int)
    for extra, texts in document.extras.items():
        for text in texts:
            roots[canonical(written_name(text))] |= lock.extras[canonical(extra)]
    edges = defaultdict(list)
    for name, package in named.items():
        if name not in required and not package.optional:
            roots[name] = lock.every_selection
        for other, bounds in package.dependencies.items():
            for marker in map(_marker_of, bounds if isinstance(bounds, list) else [bounds]):
                # An optional dependency is in the lock because something asks for its extra.
                if marker_holds(marker, lock.environment, Dependency(marker).only_with):
                    edges[name].append((canonical(other), lock.every_selection))
    return reached(roots, edges)


def _marker_of(bounds: object) -> str:
    return str(bounds.get("markers", "")) if isinstance(bounds, dict) else ""
