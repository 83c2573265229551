"""Pinned requirements, as `pip freeze`, pip-compile and the tools' exports write them."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from urllib.parse import unquote

from packaging.requirements import InvalidRequirement, Requirement

from cudadoctor.distributions.locks.file_names import version_of_files
from cudadoctor.distributions.locks.records import Lock, Locked, Selection, Target
from cudadoctor.distributions.requirements import marker_holds
from cudadoctor.distributions.user_files import Line, lines_of, read_user_text, with_includes
from cudadoctor.errors import DoctorError
from cudadoctor.model.facts.environment import Environment
from cudadoctor.model.facts.packages import ANY_VERSION, canonical
from cudadoctor.model.values import satisfies

_WHEEL = re.compile(r"([\w.]+)-(\d[\w.+!]*)-[^/]+\.whl\b")
_LOCATION = re.compile(r"[./~]|[\w+]+://|[A-Za-z]:\\|\S+\.(whl|zip|tar\.gz)\b")


def read(path: str, text: str, target: Target) -> Lock:
    environment = target.environment(path)
    packages, unpinned = pinned(lines_of(path, text), environment)
    require_pins(path, packages)
    return Lock(environment, (Selection("", tuple(packages)),), tuple(unpinned))


def require_pins(path: str, packages: Sequence[Locked]) -> None:
    pins = [package for package in packages if package.version != ANY_VERSION and not package.is_constraint]
    if all(package.name == "python" for package in pins):
        raise DoctorError(
            f"{path} pins no version, so only the index can tell what it installs. See what would fit with "
            "`cudadoctor resolve -r FILE`"
        )


def pinned(written: Iterable[Line], environment: Environment) -> tuple[list[Locked], list[str]]:
    """Return the packages, and the names of those that have no pin."""
    lines = list(_with_constraints(written, set()))
    sources = Sources.named_in(line for line, _ in lines)
    packages: dict[str, Locked] = {}
    extras: dict[str, set[str]] = defaultdict(set)  # it has the names that are required
    needs: dict[str, list[str]] = defaultdict(list)
    for line, is_constraint in lines:
        requirement = parsed(line)
        if requirement is None or not marker_holds(str(requirement.marker or ""), environment):
            continue
        name = canonical(requirement.name)
        if not is_constraint:
            extras[name].update(map(canonical, requirement.extras))
        if version := _version(requirement):
            is_overridden = any("--override" in comment for comment in line.comments)
            pin = Locked(name, version, line.file, line.number, is_solved=is_overridden)
            pin = pin if requirement.url else sources.offering(pin, environment)
            packages[name] = _narrower(packages.get(name, pin), pin)
        for asker in _askers(line):
            needs[asker].append(name)
    found = [
        package._replace(
            extras=tuple(sorted(extras.get(name, ()))),
            needs=tuple(needs.get(name, ())) if needs else None,
            is_constraint=name not in extras,
        )
        for name, package in packages.items()
    ]
    return found, [name for name in extras if name not in packages]


@dataclass
class Sources:
    """Where the options of a requirements file have the installer look."""

    indexes: tuple[str, ...] = ()
    links: tuple[str, ...] = ()
    files: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # by their package

    @classmethod
    def named_in(cls, lines: Iterable[Line]) -> Sources:
        sources = cls()
        for line in lines:
            if address := line.index_address:
                # A variable that is not set here could stand for any build's folder.
                is_open = "${" in address.rstrip("/").rpartition("/")[2]
                sources.links += (address,) if is_open else ()
                sources.indexes += () if is_open else (address,)
            elif address := line.links_address:
                try:
                    names = os.listdir(line.path_of(address.removeprefix("file://")))
                except (OSError, ValueError):
                    sources.links += (address,)
                    continue
                for name in names:
                    sources.files[canonical(name.partition("-")[0])].append(name)
        return sources

    def offering(self, package: Locked, environment: Environment) -> Locked:
        version = version_of_files(package.name, package.version, self.files[package.name], environment)
        return package._replace(version=version, indexes=self.indexes, links=self.links)


def _with_constraints(
    written: Iterable[Line], seen: set[str], *, is_constraint: bool = False
) -> Iterator[tuple[Line, bool]]:
    """Yield the lines of the file and of all that it names, and whether each is only a constraint."""
    for line in with_includes(written):
        path = line.constraints_path
        if path is None:
            yield line.expanded(), is_constraint
        elif os.path.realpath(path) not in seen:
            seen.add(os.path.realpath(path))
            yield from _with_constraints(lines_of(path, read_user_text(path)), seen, is_constraint=True)


def _narrower(first: Locked, second: Locked) -> Locked:
    """Return the one of a package's two pins that meets both, as 2.5.1+cpu meets 2.5.1."""
    for pin, other in ((first, second), (second, first)):
        if pin.version == other.version or satisfies(pin.version, f"=={other.version}"):
            return pin
    raise DoctorError(
        f"{second.file}:{second.line} pins {second.name} to {second.version}, and {first.file}:{first.line} "
        f"to {first.version}, so nothing can install this. Remove one of the two"
    )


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
        for name in line.variables:
            raise DoctorError(
                f"{line.file}:{line.number} needs the variable {name}, which is not set"
            ) from None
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
