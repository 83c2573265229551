"""Make a journal belong to the folder that it lies in now, whether that was copied or moved.

Paths inside the environment are relative, and need nothing. One outside it, such as a project's manifest, may
have come along. If it has not, it is still the journal's after a move, and the original's after a copy.
"""

from __future__ import annotations

import os
from pathlib import Path

from cudadoctor.apply.journal.record import Journal
from cudadoctor.model.facts.environment import LOCK_FILES


def relocate(journal: Journal) -> None:
    """Change the manifest in memory, so that it names only the files of this environment."""
    manifest, here = journal.manifest, str(journal.prefix)
    origin = manifest.prefix or _origin_in_its_project(journal)
    if origin in ("", here):
        return
    is_a_copy = Path(origin, journal.folder.relative_to(here)).exists()
    for key in [key for key in manifest.files if os.path.isabs(key)]:
        beside = os.path.normpath(os.path.join(here, os.path.relpath(key, origin)))
        has_come_along = beside != key and os.path.lexists(beside)
        if not has_come_along and not is_a_copy and os.path.lexists(key):
            continue
        saved, written = manifest.files.pop(key), manifest.written.pop(key, [])
        if has_come_along:
            manifest.files[beside], manifest.written[beside] = saved, written
        else:
            manifest.left_alone.append(key)
    # A restore would make a folder anew that has gone from there.
    manifest.folders = {key: folder for key, folder in manifest.folders.items() if not os.path.isabs(key)}
    manifest.prefix = here


def _origin_in_its_project(journal: Journal) -> str:
    """Where the environment lay, for a journal that does not say: in the project whose lock file it saved."""
    parts = journal.prefix.parts
    for key in journal.manifest.files:
        project, name = os.path.split(key)
        listing = journal.manifest.folders.get(project)
        if os.path.isabs(key) and name in LOCK_FILES.values() and listing:
            if journal.prefix.is_relative_to(project):
                return ""
            # .venv, or pixi's .pixi/envs/NAME.
            for inner in (parts[-1:], parts[-3:]):
                if inner[0] in listing.names:
                    return os.path.join(project, *inner)
    return ""
