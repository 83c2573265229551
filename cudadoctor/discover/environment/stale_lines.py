"""The lines of a requirements.txt or an environment.yml that would take a repair's moves back."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatch

from cudadoctor.discover.environment.requirement_files import owners_in, wanted_in
from cudadoctor.distributions.locks.conda import read_environment_file
from cudadoctor.distributions.requirements import Dependency, written_name
from cudadoctor.distributions.user_files import Line, lines_of, read_user_text, with_includes
from cudadoctor.errors import DoctorError
from cudadoctor.files import names_in
from cudadoctor.model.actions import VersionChange
from cudadoctor.model.facts.environment import Environment
from cudadoctor.model.repairs import StaleLine
from cudadoctor.model.values import satisfies

_FILES = re.compile(r"(?i).*requirements.*\.(txt|in)|environment.*\.ya?ml")


def stale_lines(moves: Sequence[VersionChange], environment: Environment) -> tuple[StaleLine, ...]:
    """The lines that contradict the moves, of the application, beside the environment or in this folder."""
    last = {move.name: move for move in moves}
    moved = {move.name for move in moves if move.displaces}
    stale = []
    for line in dict.fromkeys(_lines(environment)) if moved else ():
        dependency = Dependency(line.text.rpartition("::")[2])
        if dependency.name in moved and dependency.applies(environment):
            new = last[dependency.name].new
            if new is None or not _allows(dependency, new):
                stale.append(StaleLine(line.file, line.number, line.text, new))
    return tuple(stale)


def _lines(environment: Environment) -> Iterator[Line]:
    if environment.application:  # its other files are for other machines
        paths = (path for owner in owners_in(environment.application) for path in owner.files[:1])
        yield from (wanted.line for path in paths for wanted in wanted_in(path, environment))
        return
    for folder in dict.fromkeys([os.getcwd(), os.path.dirname(environment.prefix)]):
        for name in filter(_FILES.fullmatch, names_in(folder)):
            path = os.path.join(folder, name)
            with suppress(DoctorError):
                text = read_user_text(path)
                if name.lower().endswith(("yml", "yaml")):
                    file = read_environment_file(path, text, environment.platform)
                    yield from with_includes([*file.conda, *file.pip])
                else:
                    yield from with_includes(lines_of(path, text))


def _allows(dependency: Dependency, new: str) -> bool:
    version, _, build = new.partition(" ")
    bounds = dependency.text.removeprefix(written_name(dependency.text)).strip()
    conda = re.fullmatch(r"(?:=|(?=\d)|==(?=.*=))([\w.*]+)(?:[= ](\S+))?", bounds)
    if conda is None:
        return satisfies(version, dependency.specifier)
    series = conda[1].rstrip(".*")
    return (not series or satisfies(version, f"=={series}.*")) and fnmatch(build, conda[2] or "*")
