"""Bring a journal of schema 1 up to date, before it is taken back.

Schema 1 knew a file by its size and time, and took whatever appeared during an install for its own. What the
repair really wrote is told here from the records of the packages that it brought. That reads their files, so
it is done only for a restore.
"""

from __future__ import annotations

import os

from cudadoctor.apply.journal import blocks
from cudadoctor.apply.journal.packages import JournalPackages
from cudadoctor.apply.journal.record import Journal, is_volatile
from cudadoctor.apply.system.files import content_of, is_as_recorded, stamp
from cudadoctor.model.facts.environment import STATE_FOLDER
from cudadoctor.model.journal import SCHEMA, UNFINISHED, UNFORESEEN, Content


def migrate(journal: Journal) -> None:
    """Migrate it in memory only. After a refusal the user may revert an edit, and files are read anew."""
    manifest = journal.manifest
    if manifest.schema > 1:
        return  # later schemas only add keys that have a default
    packages = JournalPackages(journal)
    if packages.moved_since():
        return  # the review refuses, and the records that we need are not there now
    recorded = {package.name for package in packages.brought if package.all_files()}
    manifest.installing = not journal.finished and bool(manifest.moves)
    lacks_a_record = manifest.installing and any(m.new and m.name not in recorded for m in manifest.moves)
    for key, saved in list(manifest.files.items()):
        written = _written(key, packages, lacks_a_record)
        if written is not None:
            manifest.written[key] = written
        elif saved is None and stamp(journal.path(key)) and not is_volatile(key):
            del manifest.files[key]
    _forget_users_folders(journal)
    manifest.schema, manifest.left = SCHEMA, {}
    journal.is_migrated = True


def _written(key: str, packages: JournalPackages, lacks_a_record: bool) -> list[Content] | None:
    """What the repair wrote, of that which is there now. None where it did not write this path."""
    journal = packages.journal
    path = journal.path(key)
    content = content_of(path)
    if content is None:
        return None
    if blocks.is_script(key):
        return _written_script(key, journal)
    records = packages.moved_files.get(path)
    if records and all(recorded.digest for recorded in records) and not os.path.islink(path):
        return [content] if any(is_as_recorded(path, recorded) for recorded in records) else []
    if records or key.startswith(STATE_FOLDER):
        return [content] if _has_its_size(key, journal) else []
    # Such a file was announced, if it was written after the manifest. The user's were there before.
    if lacks_a_record and os.lstat(path).st_ctime_ns >= (journal.folder / UNFINISHED).stat().st_mtime_ns:
        return [UNFORESEEN]
    return None


def _has_its_size(key: str, journal: Journal) -> bool:
    left = journal.manifest.left.get(key)
    return left is None or left[0] == os.lstat(journal.path(key)).st_size


def _written_script(key: str, journal: Journal) -> list[Content]:
    path = journal.path(key)
    script, saved = blocks.script_text(path), blocks.script_text(journal.saved_copy(key))
    around = blocks.without_blocks(saved)
    around += "\n" if around and not around.endswith("\n") else ""
    # The blocks are as they were written, if they and the text that was around them make up the size.
    left = journal.manifest.left.get(key)
    if left and left[0] != len(os.fsencode(around + "".join(blocks.blocks_in(script)))):
        # On Windows a script also lost its signature, and only its size and time can tell.
        return [content_of(path) or ""] if stamp(path) == left else []
    if blocks.without_blocks(script) == around:
        return [content_of(path) or ""]
    return [blocks.content_of_blocks(script)]


def _forget_users_folders(journal: Journal) -> None:
    """Drop the new folders that hold none of the repair's paths."""
    needed = set()
    for key in journal.manifest.files:
        while (key := os.path.dirname(key)) not in needed:
            needed.add(key)
    for key, before in list(journal.manifest.folders.items()):
        if before is None and key not in needed:
            del journal.manifest.folders[key]
