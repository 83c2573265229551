"""What `resolve` is asked for: names, a requirements file, a pyproject.toml or an environment.yml."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from packaging.requirements import InvalidRequirement, Requirement

from cudadoctor.distributions.locks.conda import read_environment_file
from cudadoctor.distributions.locks.requirements import parsed
from cudadoctor.distributions.manifests import declared_in, read_manifest, table
from cudadoctor.distributions.requirement_files import Line, lines_of, with_includes
from cudadoctor.distributions.user_files import read_user_text
from cudadoctor.errors import DoctorError


@dataclass
class Wishes:
    wheels: list[str] = field(default_factory=list)
    options: list[str] = field(default_factory=list)  # a requirements file's other lines
    conda: list[str] = field(default_factory=list)
    channels: list[str] = field(default_factory=list)
    requires_python: str = ""
    notes: list[str] = field(default_factory=list)


def read_wishes(specs: Sequence[str], paths: Sequence[str]) -> Wishes:
    wishes = Wishes()
    for spec in specs:
        try:
            wishes.wheels.append(str(Requirement(spec)))
        except (InvalidRequirement, RecursionError):
            raise DoctorError(f"{spec!r} is no requirement: write torch, or 'torch>=2.5'") from None
    for path in paths:
        text = read_user_text(path)
        if path.lower().endswith(".toml"):
            _add_project(wishes, path)
        elif re.search(r"(?m)^dependencies:", text):
            file = read_environment_file(path, text)
            wishes.conda += [line.text for line in file.conda]
            wishes.channels += [channel for channel in file.channels if channel != "nodefaults"]
            _add_lines(wishes, file.pip)
        else:
            _add_lines(wishes, lines_of(path, text))
    if not (wishes.wheels or wishes.conda):
        raise DoctorError("there is nothing to resolve: name packages, or a file that lists some with -r")
    return wishes


def _add_lines(wishes: Wishes, lines: Iterable[Line]) -> None:
    for line in with_includes(lines):
        constraints = re.fullmatch(r"(?:-c|--constraint)[ =]*([^:]+)", line.text)
        if requirement := parsed(line):
            wishes.wheels.append(str(requirement))
        elif constraints:
            wishes.options.append(
                "-c " + os.path.abspath(os.path.join(os.path.dirname(line.file), constraints[1]))
            )
        elif line.is_option and not re.match(r"-e|--editable|--require-hashes", line.text):
            wishes.options.append(line.text)
        else:
            wishes.notes.append(
                f"{line.file}:{line.number} is left out, since it names no package of an index."
            )


def _add_project(wishes: Wishes, path: str) -> None:
    """Its dependencies and groups. Extras are often builds that exclude each other."""
    declared = declared_in(os.path.abspath(path))
    members = {one.section.member for one in declared}
    taken = [one for one in declared if one.section.kind != "extra" and one.name not in members]
    wishes.wheels += dict.fromkeys(one.requirement for one in taken)
    wishes.requires_python = str(table(read_manifest(path), "project").get("requires-python", ""))
    extras = dict.fromkeys(one.section.name for one in declared if one.section.kind == "extra")
    if extras:
        wishes.notes.append(
            f"The extras of {path} are left out: {', '.join(extras)}. Name their packages too."
        )
