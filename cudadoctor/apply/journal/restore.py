"""Take a journal's repair back, offline. Every action can be repeated, so a restore survives a kill."""

from __future__ import annotations

import os
import re
from contextlib import suppress

from cudadoctor.apply.journal.record import CONDA_HISTORY, Journal
from cudadoctor.apply.system.files import is_folder, remove, replace_content, stamp
from cudadoctor.distributions.metadata import Distribution, read_distributions
from cudadoctor.model.journal import Stamp

# Bytecode, and what a killed installer leaves: stashes, drafts, unsorted wheel data, backups and locks.
_LEFTOVER = re.compile(
    r"(^|/)(__pycache__|~|\.tmp|\.condatmp)|\.(c~|tmp|conda_trash|mamba_trash)$"
    r"|\.dist-info/|-\d[^/]*\.data$|^conda-meta/(.*\.lock|mamba_trash\.txt)$"
)
_VOLATILE = re.compile(r"(^|/)__pycache__/|^\.lock$|^conda-meta/history$")
_NAMED_FILES = 5


def conflicts(journal: Journal) -> list[str]:
    """Why a restore now would destroy the user's later work, or could not be whole."""
    moved = {(move.manager, move.name) for move in journal.manifest.moves}
    packages = [p for p in _later_packages(journal) if (p.manager, p.name) in moved]
    if packages:
        return [
            f"{package.name} {package.exact_version} was installed after the repair" for package in packages
        ]
    reasons = [f"{key} has changed since the repair" for key in _changed_files(journal)]
    reasons += [f"the saved copy of {key} is gone" for key in _lost_files(journal)]
    more = len(reasons) - _NAMED_FILES
    return reasons[:_NAMED_FILES] + ([f"and {more} more files"] if more > 0 else [])


def restore(journal: Journal) -> None:
    journal.reopen()
    _remove_additions(journal)
    _rebuild_folders(journal)
    _put_back_files(journal)
    _remove_added_folders(journal)
    journal.discard()


def _later_packages(journal: Journal) -> list[Distribution]:
    manifest = journal.manifest
    known = {*manifest.present, *manifest.files}
    packages = read_distributions(str(journal.prefix), map(journal.path, manifest.sites))
    unknown = [package for package in packages if journal.key(package.file_list) not in known]
    return [p for p in unknown if p.manager == "conda" or not _was_added(journal, p.record)]


def _was_added(journal: Journal, path: str) -> bool:
    key = journal.key(path)
    return key in journal.manifest.folders or key in journal.manifest.files


def _changed_files(journal: Journal) -> list[str]:
    left = journal.manifest.left if journal.finished else {}
    return [k for k in left if not _is(_VOLATILE, k) and not _alike(left[k], stamp(journal.path(k)))]


def _is(kind: re.Pattern[str], key: str) -> bool:
    return bool(kind.search(key.replace(os.sep, "/")))


def _alike(then: Stamp | None, now: Stamp | None) -> bool:
    if then is None or now is None:
        return then == now
    # Any NVIDIA wheel rewrites the empty nvidia/__init__.py, and an image layer keeps whole seconds only.
    return then[0] == now[0] and (then[0] == 0 or now[1] in (then[1], then[1] // 10**9 * 10**9))


def _lost_files(journal: Journal) -> list[str]:
    return [
        k for k in journal.manifest.files if (saved := journal.saved_copy(k)) and not os.path.lexists(saved)
    ]


def _remove_additions(journal: Journal) -> None:
    theirs = {path for package in _later_packages(journal) for path in package.all_files()}
    added = [journal.path(key) for key, saved in sorted(journal.manifest.files.items()) if saved is None]
    for path in added:
        if path not in theirs and stamp(path):
            os.unlink(path)
    their_folders = set(map(os.path.dirname, theirs))
    for path in [journal.path(key) for key in journal.newcomers() if _is(_LEFTOVER, key)]:
        if path not in theirs and path not in their_folders:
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
