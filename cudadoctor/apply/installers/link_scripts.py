"""What a conda package's link scripts do. No record announces it, so the environment is compared instead.

Scripts register their package in the settings under etc/, and edit those in place. So these are copied into
the journal first, and can be restored. Any other file that changes meanwhile may as well be the user's work:
it stays, and `undo` names it.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from cudadoctor.apply.journal.blocks import is_script
from cudadoctor.apply.journal.record import Journal, is_volatile
from cudadoctor.apply.system.files import copy_file, is_same, stamp, temporary_path
from cudadoctor.model.facts.environment import STATE_FOLDER
from cudadoctor.model.journal import UNFORESEEN, Stamp

_LINK_SCRIPT = re.compile(r"[/\\]\.[^/\\]+-(pre|post)-(un)?link\.(sh|bat)$")
_LARGEST_SETTINGS = 1 << 20
# A base environment holds the package cache and the other environments.
_NOT_THE_ENVIRONMENTS = (STATE_FOLDER, "conda-meta", "pkgs", "envs")


def has_link_script(paths: Iterable[str]) -> bool:
    return any(map(_LINK_SCRIPT.search, paths))


def replace_hard_links(journal: Journal) -> None:
    """In a rehearsal's copy, replace each hard link by a copy, or a script would edit the original too."""
    for path in _files(journal):
        if os.lstat(path).st_nlink > 1:
            spare = temporary_path(Path(path))
            copy_file(path, str(spare))
            spare.replace(path)


@contextmanager
def watching_link_scripts(journal: Journal) -> Iterator[None]:
    """Journal what the installer's run changes besides the files that the journal already has."""
    before = _stamps(journal)
    settings = [
        key
        for key, (size, _) in before.items()
        if key.startswith("etc" + os.sep) and size <= _LARGEST_SETTINGS and not is_script(key)
    ]
    journal.protect(
        map(journal.path, settings), {journal.path(key): [UNFORESEEN] for key in settings}, copy=True
    )
    try:
        yield
    finally:
        # Or a later edit of the user's would stand in the way of `undo`.
        journal.forget(key for key in settings if is_same(journal.saved_copy(key) or "", journal.path(key)))
        after = _stamps(journal)
        changed = {key for key in {*before, *after} if before.get(key) != after.get(key)}
        journal.manifest.left_alone += sorted(key for key in changed if not journal.records(key))


def _stamps(journal: Journal) -> dict[str, Stamp]:
    """The size and time of each file that the journal does not have, by key."""
    stamps = {}
    for path in _files(journal):
        key = journal.key(path)
        if not (journal.records(key) or is_volatile(key)) and (found := stamp(path)):
            stamps[key] = found
    return stamps


def _files(journal: Journal) -> Iterator[str]:
    for folder, folders, names in os.walk(journal.prefix):
        if folder == str(journal.prefix):
            folders[:] = [name for name in folders if name not in _NOT_THE_ENVIRONMENTS]
        yield from (os.path.join(folder, name) for name in names)
