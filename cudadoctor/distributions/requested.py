"""What `resolve` is asked for: names, a requirements file, a pyproject.toml or an environment.yml."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from packaging.requirements import InvalidRequirement, Requirement

from cudadoctor.distributions.locks.conda import read_environment_file
from cudadoctor.distributions.locks.requirements import parsed
from cudadoctor.distributions.manifests import declared_in, read_manifest, table
from cudadoctor.distributions.pins import Pin
from cudadoctor.distributions.user_files import Line, lines_of, read_user_text, with_includes
from cudadoctor.errors import DoctorError


@dataclass
class Requested:
    wheels: list[str] = field(default_factory=list)
    options: list[str] = field(default_factory=list)  # a requirements file's other lines
    conda: list[str] = field(default_factory=list)
    channels: list[str] = field(default_factory=list)
    requires_python: str = ""
    skipped_lines: list[tuple[str, int]] = field(default_factory=list)  # they name no package of an index
    skipped_extras: list[tuple[str, tuple[str, ...]]] = field(default_factory=list)  # by manifest
    pins: list[Pin] = field(default_factory=list)  # where each requirement, constraint and index is written


def read_requested(specs: Sequence[str], paths: Sequence[str], platform: str) -> Requested:
    requested = Requested()
    for spec in specs:
        try:
            requested.wheels.append(str(Requirement(spec)))
        except (InvalidRequirement, RecursionError):
            raise DoctorError(f"{spec!r} is no requirement: write torch, or 'torch>=2.5'") from None
    requested.pins += [Pin(text, "wheel") for text in requested.wheels]
    for path in paths:
        text = read_user_text(path)
        if path.lower().endswith(".toml"):
            _add_project(requested, path)
        elif re.search(r"(?m)^dependencies:", text):
            file = read_environment_file(path, text, platform)
            requested.conda += [line.text for line in file.conda]
            requested.pins += [Pin(line.text, "conda", path, line.number) for line in file.conda]
            requested.channels += [channel for channel in file.channels if channel != "nodefaults"]
            _add_lines(requested, file.pip)
        else:
            _add_lines(requested, lines_of(path, text))
    if not (requested.wheels or requested.conda):
        raise DoctorError("there is nothing to resolve: name packages, or a file that lists some with -r")
    return requested


def _add_lines(requested: Requested, lines: Iterable[Line]) -> None:
    for line in with_includes(lines):
        # An address keeps its variables, which uv expands, since they are often secrets.
        if requirement := parsed(line if "://" in line.text else line.expanded()):
            requested.wheels.append(str(requirement))
            requested.pins.append(Pin(str(requirement), "wheel", line.file, line.number))
        elif line.constraints_path:
            requested.options.append(f"-c {os.path.abspath(line.constraints_path)}")
            requested.pins += _constraints(line.constraints_path, set())
        elif line.is_option and not re.match(r"-e|--editable|--require-hashes", line.text):
            requested.options.append(line.text)
            if line.index_address or line.links_address:
                requested.pins.append(Pin(line.text, "index", line.file, line.number))
        else:
            requested.skipped_lines.append((line.file, line.number))


def _constraints(path: str, seen: set[str]) -> Iterator[Pin]:
    seen.add(os.path.realpath(path))
    for line in with_includes(lines_of(path, read_user_text(path))):
        if requirement := parsed(line):
            yield Pin(str(requirement), "constraint", line.file, line.number)
        elif line.constraints_path and os.path.realpath(line.constraints_path) not in seen:
            yield from _constraints(line.constraints_path, seen)


def _add_project(requested: Requested, path: str) -> None:
    """Add its dependencies and groups. Its extras are often builds that exclude each other."""
    declared = declared_in(os.path.abspath(path))
    members = {entry.section.member for entry in declared}
    taken = [entry for entry in declared if entry.section.kind != "extra" and entry.name not in members]
    requested.wheels += dict.fromkeys(entry.requirement for entry in taken)
    requested.pins += dict.fromkeys(
        Pin(entry.requirement, "wheel", entry.section.manifest) for entry in taken
    )
    requested.requires_python = str(table(read_manifest(path), "project").get("requires-python", ""))
    extras = dict.fromkeys(entry.section.name for entry in declared if entry.section.kind == "extra")
    if extras:
        requested.skipped_extras.append((path, tuple(extras)))
