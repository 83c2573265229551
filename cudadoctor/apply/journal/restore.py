"""Take a journal's repair back, offline, as far as review.py allows.

The journal is marked unfinished first and discarded last, and every action can be repeated, so a restore
survives a kill. A new action must be repeatable too.
"""

from __future__ import annotations

import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from cudadoctor.apply.journal.blocks import script_text
from cudadoctor.apply.journal.conda_history import CONDA_HISTORY
from cudadoctor.apply.journal.hold_blocks import without_hold
from cudadoctor.apply.journal.record import Journal
from cudadoctor.apply.journal.review import review
from cudadoctor.apply.system.failures import ConflictError
from cudadoctor.apply.system.files import is_folder, replace_content
from cudadoctor.apply.system.permissions import make_folder, permissions_of, set_permissions
from cudadoctor.model.facts.environment import STATE_FOLDER
from cudadoctor.model.values import first_and_rest

_NAMED_FILES = 20


def restore(journal: Journal) -> list[str]:
    """Returns a sentence for each thing that was kept. Raises ConflictError before it changes anything."""
    allowed = review(journal)
    if allowed.conflicts:
        raise ConflictError(allowed.conflicts)
    journal.reopen()
    notes = _set_aside(journal, allowed.set_aside)
    new_folders = [journal.path(key) for key, before in journal.manifest.folders.items() if before is None]
    _delete([*allowed.delete, *filter(is_folder, new_folders)])
    _rebuild_folders(journal)
    for path in allowed.put_back:
        if is_folder(path):
            shutil.rmtree(path)  # the review found no file in it
        journal.put_back(path)
    for path, content in allowed.rewrite.items():
        replace_content(Path(path), content)
        before = without_hold(script_text(journal.saved_copy(path)))
        if journal.key(path) != CONDA_HISTORY and without_hold(os.fsdecode(content)) != before:
            notes.append(f"{journal.key(path)} keeps what was changed in it since.")
    journal.discard()
    return notes + _left_alone(journal)


def _left_alone(journal: Journal) -> list[str]:
    keys = list(dict.fromkeys(journal.manifest.left_alone))
    outside = [key for key in keys if os.path.isabs(key)]
    notes = [
        f"{key} stays as it is, since this environment was copied or moved without it." for key in outside
    ]
    if inside := [key for key in keys if key not in outside]:
        names = first_and_rest(inside[:_NAMED_FILES], len(inside))
        notes.append(f"These changed while conda ran a package's link script, and stay so: {names}.")
    return notes


def _set_aside(journal: Journal, paths: list[str]) -> list[str]:
    if not paths:
        return []
    parent = journal.prefix / STATE_FOLDER / "set-aside"
    make_folder(parent)
    folder = Path(tempfile.mkdtemp(prefix="", dir=parent))
    set_permissions(folder, permissions_of(parent))
    for path in paths:
        target = folder / os.path.splitdrive(journal.key(path))[1].lstrip(os.sep)
        make_folder(target.parent)
        shutil.move(path, target)
    return [f"Files that may be the installer's or yours were moved to {folder}. Delete it if none is yours."]


def _delete(paths: list[str]) -> None:
    # In this order, what a folder holds comes before the folder.
    for path in sorted(set(paths), reverse=True):
        if is_folder(path):
            with suppress(OSError):  # it holds something of the user's
                os.rmdir(path)
        elif os.path.lexists(path):
            os.unlink(path)


def _rebuild_folders(journal: Journal) -> None:
    for key, before in sorted(journal.manifest.folders.items()):
        path = journal.path(key)
        if before and (not os.path.isdir(path) or journal.may_be_made_anew(key)):
            make_folder(path)
            set_permissions(path, journal.permissions_of_folder(key))
