"""Pinned requirements, as `pip freeze`, pip-compile and the tools' exports write them."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from urllib.parse import unquote

from packaging.requirements import InvalidRequirement, Requirement

from cudadoctor.distributions.locks.records import Lock, Locked, Selection, Target
from cudadoctor.distributions.requirements import marker_holds
from cudadoctor.distributions.user_files import Line, lines_of, with_includes
from cudadoctor.errors import DoctorError
from cudadoctor.model.facts.environment import Environment
from cudadoctor.model.facts.packages import canonical

_WHEEL = re.compile(r"([\w.]+)-(\d[\w.+!]*)-[^/]+\.whl\b")
_LOCATION = re.compile(r"[./~]|[\w+]+://|[A-Za-z]:\\|\S+\.(whl|zip|tar\.gz)\b")


def read(path: str, text: str, target: Target) -> Lock:
    environment = target.environment(path)
    packages, unpinned = pinned(lines_of(path, text), environment)
    require_pins(path, packages)
    return Lock(environment, (Selection("", tuple(packages)),), tuple(unpinned))


def require_pins(path: str, packages: Sequence[Locked]) -> None:
    if not packages:
        raise DoctorError(
            f"{path} pins no version, so only the index can tell what it installs. See what would fit with "
            "`cudadoctor resolve -r FILE`"
        )


def pinned(written: Iterable[Line], environment: Environment) -> tuple[list[Locked], list[str]]:
    """Return the packages, and the names of those that have no pin."""
    lines = list(with_includes(written))
    indexes = tuple(line.index_address for line in lines if line.index_address)
    packages: dict[str, Locked] = {}
    names = []
    needs: dict[str, list[str]] = defaultdict(list)
    for line in lines:
        requirement = parsed(line)
        if requirement is None or not marker_holds(str(requirement.marker or ""), environment):
            continue
        name, extras = canonical(requirement.name), tuple(map(canonical, requirement.extras))
        names.append(name)
        if version := _version(requirement):
            packages[name] = Locked(name, version, line.file, line.number, extras=extras, indexes=indexes)
        for asker in _askers(line):
            needs[asker].append(name)
    found = [
        package._replace(needs=tuple(needs.get(name, ()))) if needs else package
        for name, package in packages.items()
    ]
    return found, [name for name in names if name not in packages]


def parsed(line: Line) -> Requirement | None:
    """Return the line's requirement, or None for an option or a location that names no package."""
    if line.is_option:
        return None
    try:
        if not _LOCATION.match(line.text):
            return Requirement(re.split(r"\s--\w", line.text)[0])
        wheel = _WHEEL.search(unquote(line.text))
        return wheel and Requirement(f"{wheel[1]} @ {line.text}")
    except (InvalidRequirement, RecursionError):
        raise DoctorError(
            f"{line.file}:{line.number}: this is no requirement, and the file is no lock of a known kind"
        ) from None


def _version(requirement: Requirement) -> str | None:
    if requirement.url:
        wheel = _WHEEL.search(unquote(requirement.url))
        return wheel and wheel[2]
    exact = (bound.version for bound in requirement.specifier if bound.operator in ("==", "==="))
    return next((version.lower() for version in exact if "*" not in version), None)


def _askers(line: Line) -> list[str]:
    """Return the packages that require this one, from the `# via` comments of uv and pip-compile."""
    if not (line.comments and line.comments[0].startswith("via")):
        return []
    named = ",".join(line.comments).removeprefix("via").split(",")
    return [canonical(name.strip()) for name in named if name.strip()]
