"""The hashes in a user's constraints files. Older pips give them to no package that is asked for."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from packaging.requirements import InvalidRequirement, Requirement

from cudadoctor.distributions.user_files import lines_of, read_user_text
from cudadoctor.model.facts.packages import canonical

_NESTED = re.compile(r"(?:-[cr]|--constraint|--requirement)[ =]*(.+)")
_HASH = re.compile(r"--hash[ =](\w+:\w+)")


class Constraint(NamedTuple):
    text: str  # a line without its hashes
    hashes: tuple[str, ...]


def read_constraints(paths: Iterable[str], seen: set[str] | None = None) -> Iterator[Constraint]:
    """The lines of these files and of those that they name. What is no file is left for pip to read."""
    seen = set() if seen is None else seen
    for path in paths:
        if not os.path.isfile(path):
            yield Constraint(f"-c {path}", ())
        elif os.path.realpath(path) not in seen:
            seen.add(os.path.realpath(path))
            yield from _constraints_in(path, seen)


def _constraints_in(path: str, seen: set[str]) -> Iterator[Constraint]:
    text = read_user_text(path)
    rows, lines = [row.partition("#")[0] for row in text.split("\n")], lines_of(path, text)
    ends = [*(line.number - 1 for line in lines[1:]), len(rows)]
    for line, end in zip(lines, ends, strict=False):
        if nested := _NESTED.fullmatch(line.text):
            name = nested[1] if "://" in nested[1] else os.path.join(os.path.dirname(path), nested[1])
            yield from read_constraints([name], seen)
        else:
            yield Constraint(line.text, tuple(_HASH.findall(" ".join(rows[line.number - 1 : end]))))


def with_hashes(requirement: str, constraints: Sequence[Constraint]) -> list[str]:
    """The requirement as pip's hash-checking mode takes it: with one exact version, and its hashes."""
    wanted, lines = Requirement(requirement), []
    for constraint in (each for each in constraints if each.hashes):
        try:
            pinned = Requirement(constraint.text)
        except InvalidRequirement:
            continue
        if canonical(pinned.name) != canonical(wanted.name):
            continue
        versions = [bound.version for bound in pinned.specifier]
        if [bound.operator for bound in wanted.specifier] == ["==="]:
            pinned.specifier = wanted.specifier
        elif not all(wanted.specifier.contains(version, prereleases=True) for version in versions):
            continue
        lines.append(" ".join([str(pinned), *(f"--hash={digest}" for digest in constraint.hashes)]))
    return lines or [requirement]
