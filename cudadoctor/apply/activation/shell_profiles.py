"""Find the line of a shell profile that sets a bad value. Profiles are only ever read."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from cudadoctor.model.credentials import without_credentials
from cudadoctor.model.facts.environment import VariableChange
from cudadoctor.model.repairs import ProfileLine

_IN_HOME = (
    ".bashrc",
    ".bash_profile",
    ".bash_login",
    ".profile",
    ".zshenv",
    ".zprofile",
    ".zshrc",
    ".cshrc",
    ".tcshrc",
    ".config/fish/config.fish",
    ".config/fish/conf.d/*.fish",
    ".config/powershell/*profile.ps1",
)
_IN_ETC = ("environment", "profile", "profile.d/*.sh", "bash.bashrc", "bashrc", "zsh/zshenv", "zsh/zshrc")
_REFERENCE = re.compile(r"\$\{?(\w+)\}?")
_ASSIGNMENT = re.compile(r"""\s*(?:export\s+)?(\w+)=["']?([^"'\s;]*)""")


def profile_lines(changes: Sequence[VariableChange]) -> tuple[ProfileLine, ...]:
    overriding = [change for change in changes if change.action != "prepend"]
    if not overriding:
        return ()
    found: list[ProfileLine] = []
    for path in _profiles():
        found += _lines_that_set(path, overriding)
    return tuple(dict.fromkeys(found))


def _profiles() -> Iterator[Path]:
    for pattern in _IN_HOME:
        yield from sorted(Path(os.path.expanduser("~")).glob(pattern))
    for pattern in _IN_ETC:
        yield from sorted(Path("/etc").glob(pattern))


def _lines_that_set(path: Path, changes: Sequence[VariableChange]) -> Iterator[ProfileLine]:
    known = {"HOME": os.path.expanduser("~")}
    for number, line in enumerate(_lines(path), start=1):
        expanded = _REFERENCE.sub(lambda m: known.get(m[1], m[0]), line).replace("~/", known["HOME"] + "/")
        assignment = _ASSIGNMENT.match(expanded)
        if assignment:
            known[assignment[1]] = assignment[2]
        for change in changes:
            if _sets(line, change.name) and (change.action != "drop" or _has_entry(expanded, change.value)):
                yield ProfileLine(change.name, str(path), number, without_credentials(line.strip()))


def _sets(line: str, name: str) -> bool:
    forms = rf"(^|[\s;]){name}\+?=|\bset(env)?(\s+-\w+)*\s+{name}\s|\$[eE]nv:{name}\s*\+?="
    return not line.lstrip().startswith("#") and bool(re.search(forms, line))


def _has_entry(line: str, entry: str) -> bool:
    return bool(re.search(rf"""(?<![\w/.-]){re.escape(entry)}/?(?![\w/.-])""", line))


def _lines(path: Path) -> list[str]:
    try:
        return path.read_text(errors="surrogateescape").split("\n")
    except OSError:
        return []
