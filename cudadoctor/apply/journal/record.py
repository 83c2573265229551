"""Record the state of every path before a repair touches it, and what the repair will put there.

`protect` saves a file as a hard link, which costs no space, lists its folder, and writes the manifest. Only
then may the path change, and only by being replaced: a write in place would reach the link. A path keeps the
first state that was recorded for it. Content that is neither that state nor announced is the user's.

To record something more, add a field with a default to `Manifest`, since old journals must still open. Fill
it here, merge it in `absorb`, and act on it in review.py or restore.py.
"""

from __future__ import annotations

import errno
import os
import re
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

from cudadoctor.apply.journal.blocks import content_of_blocks, is_script
from cudadoctor.apply.journal.conda_history import CONDA_HISTORY, own_entries
from cudadoctor.apply.system.failures import RepairError
from cudadoctor.apply.system.files import (
    content_of,
    content_of_bytes,
    content_of_link,
    copy_file,
    is_folder,
    is_one_file,
    is_same,
    link_or_copy,
    replace_content,
    stamp,
)
from cudadoctor.apply.system.permissions import Permissions, make_folder, permissions_of, set_permissions
from cudadoctor.json_text import to_json
from cudadoctor.model.facts.environment import STATE_FOLDER
from cudadoctor.model.journal import FINISHED, UNFINISHED, UNFORESEEN, Content, Folder, Manifest

# What Python and the installers write anew whenever they like, and which holds nobody's work.
_VOLATILE = re.compile(
    r"(^|/)__pycache__/[^/]+\.pyc(\.\d+)?$|^\.lock$|^conda-meta/(history|.*\.json)$"
    r"|\.dist-info/(RECORD|INSTALLER|REQUESTED|uv_\w+\.json)$"
)


def is_volatile(key: str) -> bool:
    return bool(_VOLATILE.search(key.replace(os.sep, "/")))


@dataclass
class Journal:
    prefix: Path
    folder: Path
    manifest: Manifest
    earlier: Journal | None = None  # of the same repair, which will absorb this one
    is_migrated: bool = False
    _last_number: int = -1  # of the saved files. Only a journal that this process has started saves any

    @cached_property
    def _root(self) -> str:
        return os.path.join(self.prefix, "")

    def key(self, path: str | Path) -> str:
        return os.fspath(path).removeprefix(self._root)

    def path(self, key: str) -> str:
        return os.path.join(self._root, key).rstrip(os.sep)

    @property
    def finished(self) -> bool:
        return (self.folder / FINISHED).exists()

    def protect(
        self, paths: Iterable[str | Path], contents: Mapping[str, list[Content]] = {}, *, copy: bool = False
    ) -> None:
        """Put the paths' first state and their new `contents` on disk. Only then may they change.

        `copy` is for files that will be edited in place.
        """
        self._make_folders()
        # A file reached through a linked folder must not be recorded under two names.
        real = lru_cache(maxsize=None)(os.path.realpath)
        for path in map(str, paths):
            folder, name = os.path.split(path)
            key = self.key(os.path.join(real(folder), name))
            if not is_script(key) and self._was_edited(key):
                raise RepairError(f"{key} was changed by someone else during the repair")
            if key not in self.manifest.files:
                self._record_folder(os.path.dirname(key))
                self.manifest.files[key] = self._save(self.path(key), copy=copy or key == CONDA_HISTORY)
            self._announce(key, contents.get(path, []))
        self.save_manifest()

    def forget(self, keys: Iterable[str]) -> None:
        """Drop files that were protected and have not changed after all. Their small copies stay unused."""
        for key in list(keys):
            del self.manifest.files[key]
            self.manifest.written.pop(key, None)

    def write_files(self, files: Mapping[Path, bytes]) -> None:
        """Replace files with what we have written ourselves."""
        contents = {}
        for path, data in files.items():
            key = self.key(path)
            contents[str(path)] = [content_of_blocks(os.fsdecode(data))] if is_script(key) else []
            # A script that has taken in the user's edit must not be put back whole.
            if not self._was_edited(key):
                contents[str(path)].append(content_of_bytes(data))
        self.protect(files, contents)
        for path, data in files.items():
            replace_content(path, data)

    def make_links(self, targets: Mapping[str, str]) -> None:
        """Make symbolic links at these paths. One that is there is replaced, but no file or folder is."""
        for path in targets:
            if os.path.exists(path) and not os.path.islink(path):
                raise RepairError(f"{path} is there already, and is no link")
        self.protect(targets, {path: [content_of_link(target)] for path, target in targets.items()})
        for path, target in targets.items():
            make_folder(os.path.dirname(path))
            Path(path).unlink(missing_ok=True)
            os.symlink(target, path)

    def record_installed(self) -> None:
        """The installer has ended well, so what could not be foreseen can now be read."""
        for key, contents in self.manifest.written.items():
            if UNFORESEEN in contents:
                contents.remove(UNFORESEEN)
                contents += filter(None, [content_of(self.path(key))])
        self.manifest.installing = False
        self.save_manifest()

    def holds_own(self, key: str) -> bool:
        """Whether the file at this path is as the repair found it, or as it wrote it."""
        path, saved = self.path(key), self.saved_copy(key)
        if saved and is_one_file(saved, path):
            return True
        written = self.manifest.written.get(key, [])
        if written and content_of(path) in written:
            return True
        # uv can install links into its cache in place of files.
        if os.path.islink(path) and content_of(os.path.realpath(path)) in written:
            return True
        return bool(saved and is_same(saved, path))

    def _was_edited(self, key: str) -> bool:
        """Whether someone else has changed a file since an earlier step of this repair."""
        journals = [journal for journal in (self, self.earlier) if journal and key in journal.manifest.files]
        if not journals or is_volatile(key) or stamp(self.path(key)) is None:
            return False
        for journal in journals:
            # What the later journal saved is no proof: it is what the earlier round left, or an edit of that.
            if journal is journals[-1] and journal.holds_own(key):
                return False
            if content_of(self.path(key)) in journal.manifest.written.get(key, []):
                return False
        return True

    def _announce(self, key: str, contents: Iterable[Content]) -> None:
        for content in contents:
            if content not in self.manifest.written.setdefault(key, []):
                self.manifest.written[key].append(content)

    def _make_folders(self) -> None:
        files = self.folder / "files"
        if not files.exists():
            make_folder(files)
            # A saved file may come from a folder that others cannot enter.
            wanted = permissions_of(files)
            set_permissions(
                files, wanted._replace(mode=wanted.mode & ~(0o007 if wanted.mode & 0o020 else 0o077))
            )

    def _record_folder(self, key: str) -> None:
        if key in self.manifest.folders or key == STATE_FOLDER:
            return
        path = self.path(key)
        exists = os.path.isdir(path)
        listing = None
        if exists:
            own, parents = permissions_of(path), permissions_of(os.path.dirname(path))
            owner = None if own[:2] == parents[:2] else (own.user, own.group)
            listing = Folder(own.mode, tuple(os.listdir(path)), owner)
        self.manifest.folders[key] = listing
        # Parents too, up to the prefix. Outside it, up to the first that exists.
        if not (exists and os.path.isabs(key)):
            self._record_folder(os.path.dirname(key))

    def _save(self, path: str | None, *, copy: bool = False) -> int | None:
        found = stamp(path) if path else None
        if path is None or found is None:
            return None
        number = self._last_number = self._last_number + 1
        (copy_file if copy else link_or_copy)(path, self._saved_path(number))
        size, _ = found
        self.manifest.size += size
        return number

    def _saved_path(self, number: int) -> str:
        return f"{self.folder}{os.sep}files{os.sep}{number}"

    def saved_copy(self, path: str) -> str | None:
        number = self.manifest.files.get(self.key(path))
        return None if number is None else self._saved_path(number)

    def put_back(self, path: str) -> None:
        """The saved copy stays, so that an interrupted restore can start again."""
        saved = self.saved_copy(path)
        if saved is None or is_one_file(saved, path):
            return
        make_folder(os.path.dirname(path))
        # By a rename, since half a copy would look like the user's change.
        spare = f"{saved}.tmp" if path.startswith(self._root) else f"{path}.cudadoctor-tmp"
        Path(spare).unlink(missing_ok=True)
        link_or_copy(saved, spare)
        try:
            os.replace(spare, path)  # on Windows, `move` would write into a file that is there
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
            shutil.move(spare, path)

    def permissions_of_folder(self, key: str) -> Permissions:
        """The permissions that the folder had, or for a new one, those of its parent."""
        wanted, before = permissions_of(os.path.dirname(self.path(key))), self.manifest.folders.get(key)
        if before is None:
            return wanted
        user, group = before.owner or (wanted.user, wanted.group)
        return Permissions(user, group, before.mode)

    def may_be_made_anew(self, key: str) -> bool:
        """Whether the folder is new, or held only the repair's paths, so that an installer can remove it."""
        before = self.manifest.folders.get(key)
        return before is None or all(self.records(os.path.join(key, name)) for name in before.names)

    def unlisted_paths(self) -> list[str]:
        """The keys of what has appeared in the recorded folders, and is in the journal under no name."""
        unlisted = []
        for key, before in self.manifest.folders.items():
            if not is_folder(self.path(key)):
                continue
            new_names = set(os.listdir(self.path(key)))
            if before:
                new_names.difference_update(before.names)
            for name in new_names:
                entry = os.path.join(key, name)
                if not self.records(entry) and entry != STATE_FOLDER:
                    unlisted.append(entry)
        return unlisted

    def records(self, key: str) -> bool:
        return key in self.manifest.files or key in self.manifest.folders

    def absorb(self, later: Journal) -> None:
        """Take over a later journal. Where both know a path, ours has its first state."""
        self._make_folders()
        for key in later.manifest.files:
            if key not in self.manifest.files:
                self.manifest.files[key] = self._save(later.saved_copy(key))
            self._announce(key, later.manifest.written.get(key, []))
        self.manifest.folders = later.manifest.folders | self.manifest.folders
        self.manifest.moves += later.manifest.moves
        self.manifest.left_alone += later.manifest.left_alone
        self.manifest.steps = later.manifest.steps
        self.save_manifest()
        later.discard()

    def own_history(self) -> str:
        saved, path = self.saved_copy(CONDA_HISTORY), self.path(CONDA_HISTORY)
        if self.manifest.history is None and saved and os.path.exists(path):
            return own_entries(path, saved, self.manifest)
        return self.manifest.history or ""

    def finish(self) -> None:
        self.manifest.history = self.own_history()
        self.save_manifest()
        (self.folder / UNFINISHED).replace(self.folder / FINISHED)

    def reopen(self) -> None:
        with suppress(FileNotFoundError):
            (self.folder / FINISHED).replace(self.folder / UNFINISHED)
        # The records that the migration drew on are about to be deleted.
        if self.is_migrated:
            self.save_manifest()

    def discard(self) -> None:
        """The manifest goes first: without it, nothing reads the saved files."""
        for name in (UNFINISHED, FINISHED):
            (self.folder / name).unlink(missing_ok=True)
        # An interrupt from here on must not start a restore from files that are half gone.
        self.manifest.files, self.manifest.folders = {}, {}
        shutil.rmtree(self.folder, ignore_errors=True)
        with suppress(OSError):
            self.folder.parent.rmdir()

    def save_manifest(self) -> None:
        replace_content(self.folder / UNFINISHED, to_json(self.manifest).encode())
