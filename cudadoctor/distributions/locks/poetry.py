"""poetry.lock. Since its version 2.1, each package has its own groups and markers."""

from __future__ import annotations

from collections import Counter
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
from cudadoctor.distributions.requirements import Dependency, marker_holds, written_name
from cudadoctor.distributions.user_files import TomlFile, shaped
from cudadoctor.model.facts.environment import Environment
from cudadoctor.model.facts.packages import canonical
from cudadoctor.model.values import release

_MAIN = "main"


class _Package(msgspec.Struct):
    name: str
    version: str
    optional: bool = False
    groups: list[str] | None = None
    markers: str | dict[str, str] = ""
    dependencies: dict[str, Any] = {}


class _Metadata(msgspec.Struct, rename="kebab"):
    lock_version: str = "1.0"
    python_versions: str = ""


class _Lock(msgspec.Struct):
    metadata: _Metadata
    package: list[_Package] = []
    extras: dict[str, list[str]] = {}


def read(file: TomlFile, target: Target) -> Lock:
    lock = shaped(file.document, _Lock, file.path)
    refuse_newer(file.path, lock.metadata.lock_version, 2)
    environment = target.environment(file.path, standard_bounds(lock.metadata.python_versions))
    entries = list(with_lines(lock.package, file.lines_of("package")))
    # An older lock does not say which of a package's versions a platform takes.
    counts = Counter(canonical(one.name) for one in lock.package if one.groups is None)
    unsure = tuple(name for name, count in counts.items() if count > 1)

    def packages(choice: Choice) -> Iterator[Locked]:
        reached = _reached(lock, choice, environment) if counts else set()
        for package, line in entries:
            name = canonical(package.name)
            if name not in unsure and (name in reached or _is_taken(package, choice, environment)):
                needs = tuple(map(canonical, package.dependencies))
                yield Locked(name, package.version, file.path, line, needs=needs)

    groups = [group for package in lock.package for group in package.groups or () if group != _MAIN]
    return Lock(environment, selections_of(lock.extras, groups, packages), unsure)


def standard_bounds(bounds: str) -> str:
    """Poetry's `^3.10`, `~3.10` and `3.10.*`, as a specifier. Empty for `a || b`."""
    if "|" in bounds or bounds == "*":
        return ""
    numbers = release(bounds.lstrip("^~"))
    if bounds.startswith("^") and numbers:
        kept = next((place for place, number in enumerate(numbers) if number), len(numbers) - 1) + 1
    elif bounds.startswith("~") and numbers:
        kept = min(2, len(numbers))
    else:
        return f"=={bounds}" if numbers else bounds
    return f">={bounds[1:]},=={'.'.join(map(str, numbers[:kept]))}.*"


def _is_taken(package: _Package, choice: Choice, environment: Environment) -> bool:
    for group in {_MAIN, *choice.groups}.intersection(package.groups or ()):
        marker = package.markers if isinstance(package.markers, str) else package.markers.get(group, "")
        if marker_holds(marker, environment, choice.extras):
            return True
    return False


def _reached(lock: _Lock, choice: Choice, environment: Environment) -> set[str]:
    """The names that the top packages lead to. An older lock has markers only on the dependencies."""
    named = {canonical(package.name): package for package in lock.package}
    required = {canonical(name) for package in lock.package for name in package.dependencies}
    queue = [name for name, package in named.items() if name not in required and not package.optional]
    queue += [canonical(written_name(text)) for extra in choice.extras for text in lock.extras[extra]]
    taken: set[str] = set()
    for name in queue:
        if name in named and name not in taken:
            taken.add(name)
            for other, bounds in named[name].dependencies.items():
                for marker in map(_marker_of, bounds if isinstance(bounds, list) else [bounds]):
                    # An optional dependency is in the lock because something asks for its extra.
                    if marker_holds(marker, environment, Dependency(marker).only_with):
                        queue.append(canonical(other))
    return taken


def _marker_of(bounds: object) -> str:
    return str(bounds.get("markers", "")) if isinstance(bounds, dict) else ""
