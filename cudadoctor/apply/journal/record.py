"""Record the state of every path before a repair touches it.

`protect` saves a file as a hard link, which costs no space, lists its folder, and writes the manifest. Only
then may the path change, and only by being replaced: a write in place would reach the link. A path keeps the
first state that was recorded for it. The folders' listings show later what appeared unannounced.

To record something more, add a field with a default to `Manifest`, since old journals must still open. Fill
it here, merge it in `absorb`, and act on it in restore.py.
"""

from __future__ import annotations

import os
import shutil
import stat
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

from cudadoctor.apply.system.files import is_folder, is_same, link_or_copy, remove, replace_content, stamp
from cudadoctor.json_text import to_json
from cudadoctor.model.facts.variables import STATE_FOLDER
from cudadoctor.model.journal import FINISHED, UNFINISHED, Folder, Manifest

# conda appends to it in place, which would reach a hard link.
CONDA_HISTORY = os.path.join("conda-meta", "history")


@dataclass
class Journal:
    prefix: Path
    folder: Path
    manifest: Manifest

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

    def protect(self, paths: Iterable[str | Path]) -> None:
        """Once this returns, the paths may change: their first state is on disk."""
        (self.folder / "files").mkdir(parents=True, exist_ok=True)
        # A file reached through a linked folder must not be recorded under two names.
        real = lru_cache(maxsize=None)(os.path.realpath)
        for folder, name in map(os.path.split, paths):
            key = self.key(os.path.join(real(folder), name))
            if key not in self.manifest.files:
                self._record_folder(os.path.dirname(key))
                self.manifest.files[key] = self._save(self.path(key), copy=key == CONDA_HISTORY)
        self._write()

    def _record_folder(self, key: str) -> None:
        if key in self.manifest.folders or key == STATE_FOLDER:
            return
        path = self.path(key)
        exists = os.path.isdir(path)
        listing = None
        if exists:
            listing = Folder(stat.S_IMODE(os.stat(path).st_mode), tuple(os.listdir(path)))
        self.manifest.folders[key] = listing
        # Parents too, up to the prefix. Outside it, up to the first that exists.
        if not (exists and os.path.isabs(key)):
            self._record_folder(os.path.dirname(key))

    def _save(self, path: str | None, *, copy: bool = False) -> int | None:
        found = stamp(path) if path else None
        if path is None or found is None:
            return None
        number = len(self.manifest.files)
        if copy:
            shutil.copy2(path, self._saved_path(number))
        else:
            link_or_copy(path, self._saved_path(number))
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
        if saved and not is_same(saved, path):
            remove(path)
            os.makedirs(os.path.dirname(path), exist_ok=True)
            link_or_copy(saved, path)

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

    def record_unlisted_paths(self) -> None:
        """Count as the repair's own what no package announced, such as the work of a link script."""
        # Each new folder shows its content on the next pass.
        while entries := self.unlisted_paths():
            for entry in entries:
                if is_folder(self.path(entry)):
                    self.manifest.folders[entry] = None
                else:
                    self.manifest.files[entry] = None

    def absorb(self, later: Journal) -> None:
        """Take over a later journal. Where both know a path, ours has its first state."""
        for key in later.manifest.files:
            if key not in self.manifest.files:
                self.manifest.files[key] = self._save(later.saved_copy(key))
        self.manifest.folders = later.manifest.folders | self.manifest.folders
        self.manifest.moves += later.manifest.moves
        self.manifest.steps = later.manifest.steps
        self._write()
        later.discard()

    def finish(self) -> None:
        self.manifest.left = {key: stamp(self.path(key)) for key in self.manifest.files}
        saved = self.saved_copy(CONDA_HISTORY)
        if saved:
            added = (self.prefix / CONDA_HISTORY).read_bytes()[os.path.getsize(saved) :]
            self.manifest.history = os.fsdecode(added)
        self._write()
        (self.folder / UNFINISHED).replace(self.folder / FINISHED)

    def reopen(self) -> None:
        with suppress(FileNotFoundError):
            (self.folder / FINISHED).replace(self.folder / UNFINISHED)

    def discard(self) -> None:
        """The manifest goes first: without it, nothing reads the saved files."""
        for name in (UNFINISHED, FINISHED):
            (self.folder / name).unlink(missing_ok=True)
        # An interrupt from here on must not start a restore from files that are half gone.
        self.manifest.files, self.manifest.folders = {}, {}
        shutil.rmtree(self.folder, ignore_errors=True)
        with suppress(OSError):
            self.folder.parent.rmdir()

    def _write(self) -> None:
        replace_content(self.folder / UNFINISHED, to_json(self.manifest).encode())
