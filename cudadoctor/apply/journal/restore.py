"""Take a journal's repair back, offline.

`conflicts` tells whether that is safe: no package that the repair moved has been installed again since, and
its files are as it left them. `restore` marks the journal unfinished, removes what the repair added, and puts
back the folders and the saved files. Packages that the user has installed since keep their files.

The journal is discarded last, and every action can be repeated, so a restore survives a kill. A new action
must be repeatable too. Temporary files that a killed installer leaves behind belong in `_LEFTOVER`.
"""

from __future__ import annotations

import os
import re
from contextlib import suppress

from cudadoctor.apply.journal.record import CONDA_HISTORY, Journal
from cudadoctor.apply.system.files import is_folder, remove, replace_content, stamp
from cudadoctor.distributions.metadata import Distribution, read_distributions
from cudadoctor.model.journal import Stamp

# Bytecode, and what a killed installer leaves: set-aside and temporary files, wheel data, backups and locks.
_LEFTOVER = re.compile(
    r"(^|/)(__pycache__|~|\.tmp|\.condatmp)|\.(c~|tmp|conda_trash|mamba_trash)$"
    r"|\.dist-info/|-\d[^/]*\.data$|^conda-meta/(.*\.lock|mamba_trash\.txt)$"
)
_VOLATILE = re.compile(r"(^|/)__pycache__/|^\.lock$|^conda-meta/history$")
_NAMED_FILES = 5


def conflicts(journal: Journal) -> list[str]:
    """Why a restore now would destroy the user's later work, or could not be whole."""
    moved = {(move.manager, move.name) for move in journal.manifest.moves}
    reasons = []
    for package in _later_packages(journal):
        if (package.manager, package.name) in moved:
            reasons.append(f"{package.name} {package.exact_version} was installed after the repair")
    if reasons:
        return reasons

    reasons += [f"{key} has changed since the repair" for key in _changed_files(journal)]
    reasons += [f"the saved copy of {key} is gone" for key in _lost_files(journal)]
    if len(reasons) > _NAMED_FILES:
        return [*reasons[:_NAMED_FILES], f"and {len(reasons) - _NAMED_FILES} more files"]
    return reasons


def restore(journal: Journal) -> None:
    journal.reopen()
    _remove_additions(journal)
    _rebuild_folders(journal)
    _put_back_files(journal)
    _remove_added_folders(journal)
    journal.discard()


def _later_packages(journal: Journal) -> list[Distribution]:
    """Those that were neither there at the start nor added by the repair."""
    manifest = journal.manifest
    known = {*manifest.present, *manifest.files}
    later = []
    for package in read_distributions(str(journal.prefix), map(journal.path, manifest.sites)):
        if journal.key(package.file_list) in known:
            continue
        if package.manager == "conda" or not journal.records(journal.key(package.record)):
            later.append(package)
    return later


def _changed_files(journal: Journal) -> list[str]:
    if not journal.finished:
        return []
    changed = []
    for key, left in journal.manifest.left.items():
        if not _matches(_VOLATILE, key) and not _is_unchanged(left, stamp(journal.path(key))):
            changed.append(key)
    return changed


def _matches(pattern: re.Pattern[str], key: str) -> bool:
    return bool(pattern.search(key.replace(os.sep, "/")))


def _is_unchanged(then: Stamp | None, now: Stamp | None) -> bool:
    if then is None or now is None:
        return then == now
    old_size, old_time = then
    size, time = now
    if size != old_size:
        return False
    # Any NVIDIA wheel rewrites the empty nvidia/__init__.py, and an image layer keeps whole seconds only.
    return size == 0 or time in (old_time, old_time // 10**9 * 10**9)


def _lost_files(journal: Journal) -> list[str]:
    lost = []
    for key in journal.manifest.files:
        saved = journal.saved_copy(key)
        if saved and not os.path.lexists(saved):
            lost.append(key)
    return lost


def _remove_additions(journal: Journal) -> None:
    users_files: set[str] = set()
    for package in _later_packages(journal):
        users_files.update(package.all_files())
    users_folders = set(map(os.path.dirname, users_files))

    for key, saved in sorted(journal.manifest.files.items()):
        path = journal.path(key)
        if saved is None and path not in users_files and stamp(path):
            os.unlink(path)
    for key in journal.unlisted_paths():
        path = journal.path(key)
        if _matches(_LEFTOVER, key) and path not in users_files and path not in users_folders:
            remove(path)


def _rebuild_folders(journal: Journal) -> None:
    for key, before in sorted(journal.manifest.folders.items()):
        if before:
            os.makedirs(journal.path(key), exist_ok=True)
            if os.stat(journal.path(key)).st_mode & 0o7777 != before.mode:
                os.chmod(journal.path(key), before.mode)


def _put_back_files(journal: Journal) -> None:
    history, added = journal.prefix / CONDA_HISTORY, journal.manifest.history
    for key, saved in journal.manifest.files.items():
        if key == CONDA_HISTORY and added is not None and history.exists():
            # Cut out our entries only: the user may have run conda since.
            replace_content(history, history.read_bytes().replace(os.fsencode(added), b"", 1))
        elif saved is not None:
            journal.put_back(journal.path(key))


def _remove_added_folders(journal: Journal) -> None:
    for key, before in sorted(journal.manifest.folders.items(), reverse=True):
        if before is None and is_folder(journal.path(key)):
            with suppress(OSError):  # it holds something of the user's
                os.rmdir(journal.path(key))
