"""Give a step's new files and folders the environment's owner, group and modes.

An installer gives them those of the user who runs it, under that user's umask, or those that they have in
its cache.
"""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from cudadoctor.apply.journal.record import Journal
from cudadoctor.apply.system.files import is_folder, is_one_file, stamp
from cudadoctor.apply.system.permissions import Permissions, conform_file, permissions_of, set_permissions
from cudadoctor.distributions.metadata import Distribution


def usual_permissions(packages: Sequence[Distribution], prefix: Path) -> Permissions:
    """Of a file that is no program. Ask before the step, while its own packages do not count."""
    found: Counter[Permissions] = Counter()
    for package in packages:
        path = os.path.join(package.record, "METADATA") if package.manager == "pip" else package.record
        if os.path.isfile(path) and not os.path.islink(path) and not os.path.islink(package.record):
            found[permissions_of(path).of_a_file_in_it] += 1
    return found.most_common(1)[0][0] if found else permissions_of(prefix).of_a_file_in_it


def conform(paths: Iterable[str], usual: Permissions, journal: Journal, scratch: Path) -> None:
    """`paths` may hold files that the installer left alone or did not write."""
    folders = set()
    for path in paths:
        saved = journal.saved_copy(path)
        if stamp(path) and not (saved and is_one_file(saved, path)):
            conform_file(path, usual, scratch / "copy")
            folders.add(journal.key(os.path.dirname(path)))
    folders = {key for key in folders if _is_new_byte_code_folder(key, journal)}
    folders.update(filter(journal.may_be_made_anew, journal.manifest.folders))
    # Parents come first.
    for key in sorted(folders):
        if is_folder(journal.path(key)):
            set_permissions(journal.path(key), journal.permissions_of_folder(key))


def _is_new_byte_code_folder(key: str, journal: Journal) -> bool:
    parent, name = os.path.split(key)
    before = journal.manifest.folders.get(parent)
    return name == "__pycache__" and not (before and name in before.names)
