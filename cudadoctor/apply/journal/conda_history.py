"""A repair's entries in conda's history, where other installers write too."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path

from cudadoctor.model.journal import Manifest

# conda appends to it in place, which would reach a hard link.
CONDA_HISTORY = os.path.join("conda-meta", "history")
_ENTRY_START = re.compile(r"^(?===> )", re.MULTILINE)
_BUILD = re.compile(r"^([-+]).*?([^:/\s]+-[^-\s]+-[^-\s]+)\s*$", re.MULTILINE)


def own_entries(path: str, saved: str, manifest: Manifest) -> str:
    """The entries that were added since it was saved, and that move only the repair's packages."""
    moved = {move.name for move in manifest.moves}
    return "".join(entry for entry, names in _added(path, saved, manifest) if names <= moved)


def moved_along(path: str, saved: str, manifest: Manifest) -> set[str]:
    """The other packages that moved in one run with the repair's. conda solves again as it installs."""
    moved = {move.name for move in manifest.moves}
    return set().union(*(names - moved for _, names in _added(path, saved, manifest) if names & moved))


def _added(path: str, saved: str, manifest: Manifest) -> Iterator[tuple[str, set[str]]]:
    """Each new entry, with the packages that really moved.

    conda also lists what the history lacked, or had under another spelling of its channel.
    """
    installed = {Path(record).stem for record in manifest.present if record.endswith(".json")}
    added = os.fsdecode(Path(path).read_bytes()[os.path.getsize(saved) :])
    for entry in _ENTRY_START.split(added):
        lines = _BUILD.findall(entry)
        after = installed - {build for sign, build in lines if sign == "-"}
        after |= {build for sign, build in lines if sign == "+"}
        yield entry, {build.rsplit("-", 2)[0] for build in installed ^ after}
        installed = after


def without_entries(path: str, entries: str) -> bytes:
    history = Path(path).read_bytes()
    for entry in _ENTRY_START.split(entries):
        before, _, after = history.rpartition(os.fsencode(entry)) if entry else (history, b"", b"")
        history = before + after
    return history
