"""A repair's entries in conda's history, where other installers write too."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from pathlib import Path

from cudadoctor.model.plans import VersionChange

# conda appends to it in place, which would reach a hard link.
CONDA_HISTORY = os.path.join("conda-meta", "history")
_ENTRY_START = re.compile(r"^(?===> )", re.MULTILINE)
_PACKAGE = re.compile(r"^[-+].*?([^:/\s]+)-[^-\s]+-[^-\s]+\s*$", re.MULTILINE)


def own_entries(path: str, saved: str, moves: Sequence[VersionChange]) -> str:
    """Of the entries added since it was saved, those that move no other package than the repair's."""
    moved = {move.name for move in moves}
    return "".join(entry for entry, names in _added(path, saved) if names <= moved)


def moved_along(path: str, saved: str, moves: Sequence[VersionChange]) -> set[str]:
    """The other packages that moved in one run with the repair's. conda solves again as it installs."""
    moved = {move.name for move in moves}
    return set().union(*(names - moved for _, names in _added(path, saved) if names & moved))


def _added(path: str, saved: str) -> list[tuple[str, set[str]]]:
    added = os.fsdecode(Path(path).read_bytes()[os.path.getsize(saved) :])
    return [(entry, set(_PACKAGE.findall(entry))) for entry in _ENTRY_START.split(added)]


def without_entries(path: str, entries: str) -> bytes:
    history = Path(path).read_bytes()
    for entry in _ENTRY_START.split(entries):
        before, _, after = history.rpartition(os.fsencode(entry)) if entry else (history, b"", b"")
        history = before + after
    return history
