"""Decide what a restore may do with each path. Nothing is changed here.

A file may be deleted or replaced only if it holds what the repair found there or wrote there. An activation
script that holds more keeps the user's part, and loses only our blocks. Any other change is a conflict, and
one conflict stops the whole restore: half of one package and half of another would work for nobody.

An interrupted installer leaves two more kinds of file. One that it was writing is cut short at a block's end,
and is deleted. One that it made up as it went, and that no record vouches for yet, is set aside.
"""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field
from functools import cached_property

from cudadoctor.apply.journal import blocks
from cudadoctor.apply.journal.conda_history import CONDA_HISTORY, without_entries
from cudadoctor.apply.journal.packages import JournalPackages
from cudadoctor.apply.journal.record import Journal, is_volatile
from cudadoctor.apply.system.files import (
    content_of,
    files_in,
    is_as_recorded,
    is_folder,
    is_same,
    size_in,
    stamp,
)
from cudadoctor.files import names_in
from cudadoctor.model.facts.environment import STATE_FOLDER
from cudadoctor.model.facts.packages import canonical
from cudadoctor.model.journal import UNFORESEEN

_SMALLEST_BLOCK = 1024
_NAMED_CONFLICTS = 5
# pip sets packages aside under ~name; uv writes through .tmpXXXXXX; conda and mamba keep backups.
_TEMPORARY = re.compile(r"(^|/)(~|\.tmp\w{6}(/|$)|\.condatmp)|\.(c~|conda_trash|mamba_trash)$")
_BOOKKEEPING = re.compile(
    r"^conda-meta/(.*\.lock|mamba_trash\.txt)$|\.dist-info/([A-Z]+\w{8}\.tmp|\.tmp\w{6})$"
)
_WHEEL_DATA = re.compile(r"([^/]+?)-\d[^/]*\.data(/|$)")


@dataclass
class Review:
    """What a restore will do with each file, by absolute path."""

    delete: list[str] = field(default_factory=list)  # a folder among them goes only if it is empty
    set_aside: list[str] = field(default_factory=list)
    put_back: list[str] = field(default_factory=list)
    rewrite: dict[str, bytes] = field(default_factory=dict)
    conflicts: list[str] = field(default_factory=list)


def review(journal: Journal) -> Review:
    packages = JournalPackages(journal)
    result = Review(conflicts=packages.moved_since())
    if result.conflicts:
        return result
    for key in journal.manifest.files:
        _review_file(key, packages, result)
    result.delete += [path for path in Leftovers(journal).paths() if path not in packages.later_files]
    result.conflicts += _obstacles(journal, result)
    if len(result.conflicts) > _NAMED_CONFLICTS:
        result.conflicts[_NAMED_CONFLICTS:] = [f"and {len(result.conflicts) - _NAMED_CONFLICTS} more files"]
    return result


def _review_file(key: str, packages: JournalPackages, result: Review) -> None:
    journal = packages.journal
    path, saved = journal.path(key), journal.saved_copy(key)
    exists = stamp(path) is not None
    if saved and not os.path.lexists(saved):
        result.conflicts.append(f"the saved copy of {key} is gone")
    elif not exists:
        result.put_back += [path] if saved else []
    elif key == CONDA_HISTORY and saved:
        result.rewrite[path] = without_entries(path, journal.own_history())
    elif path in packages.later_files:
        if saved and not is_same(saved, path):
            result.conflicts.append(f"{key} now belongs to {packages.later_files[path].package.label}")
    elif is_volatile(key) or journal.holds_own(key) or _is_installers(key, packages):
        (result.put_back if saved else result.delete).append(path)
    elif UNFORESEEN in journal.manifest.written.get(key, []):
        result.set_aside.append(path)
        result.put_back += [path] if saved else []
    elif blocks.is_script(key) and _has_only_our_blocks(key, journal):
        script = blocks.with_blocks_of(blocks.script_text(saved), blocks.script_text(path))
        if script or saved:
            result.rewrite[path] = os.fsencode(script)
        else:
            result.delete.append(path)
    elif key.startswith(os.path.join(STATE_FOLDER, ".tmp-")):
        result.delete.append(path)
    elif saved or key in journal.manifest.written:
        result.conflicts.append(f"{key} has changed since the repair")


def _is_installers(key: str, packages: JournalPackages) -> bool:
    """Whether it is the work of an installer that we did not see to its end."""
    journal = packages.journal
    if not journal.manifest.installing:
        return False
    path, written = journal.path(key), journal.manifest.written.get(key, [])
    size, _ = stamp(path) or (0, 0)
    if size % _SMALLEST_BLOCK == 0 and any(size < (size_in(content) or 0) for content in written):
        return True
    if UNFORESEEN in written and (size == 0 or os.path.dirname(key).endswith(".dist-info")):
        return True
    return any(is_as_recorded(path, recorded) for recorded in packages.moved_files.get(path, []))


def _has_only_our_blocks(key: str, journal: Journal) -> bool:
    script, saved = blocks.script_text(journal.path(key)), blocks.script_text(journal.saved_copy(key))
    if blocks.has_stray_marker(script):
        return False
    known = [*journal.manifest.written.get(key, []), *map(blocks.content_of_blocks, (saved, ""))]
    return blocks.content_of_blocks(script) in known


def _obstacles(journal: Journal, result: Review) -> list[str]:
    """The user's files that stand where a folder must come back, or in a folder where a file must."""
    leaving = {*result.delete, *result.set_aside}
    in_the_way = []
    for path in filter(is_folder, result.put_back):
        in_the_way += files_in(path)
    for key, before in journal.manifest.folders.items():
        path = journal.path(key)
        if before and os.path.lexists(path) and not os.path.isdir(path):
            in_the_way.append(path)
    return [f"{journal.key(path)} is in the way" for path in in_the_way if path not in leaving]


@dataclass
class Leftovers:
    """The files that no package announced, and that are the repair's all the same.

    These are byte code, and an installer's temporary files. A name proves little, since users call their own
    files `notes.tmp` too. So a temporary file must also be empty, or hold what the repair saved or announced.
    """

    journal: Journal

    def paths(self) -> list[str]:
        """The files to delete, and the folders that go if they are empty then."""
        found = self._byte_code()
        for key in self.journal.unlisted_paths():
            path = self.journal.path(key)
            if self._is_leftover(key):
                found += filter(self._is_ours, files_in(path) if is_folder(path) else [path])
                found += [folder for folder, _, _ in os.walk(path) if not os.path.islink(path)]
        return found

    def _byte_code(self) -> list[str]:
        """The byte code of the modules that the repair wrote, where its folder was there before."""
        found = []
        for key, before in self.journal.manifest.folders.items():
            cache = os.path.join(key, "__pycache__")
            for name in (
                names_in(self.journal.path(cache)) if before and "__pycache__" in before.names else []
            ):
                source = os.path.join(key, name.partition(".")[0] + ".py")
                entry = os.path.join(cache, name)
                if (
                    source in self.journal.manifest.written
                    and is_volatile(entry)
                    and not self.journal.records(entry)
                ):
                    found.append(self.journal.path(entry))
        return found

    def _is_leftover(self, key: str) -> bool:
        folder, name = os.path.split(key)
        if name == "__pycache__" or is_volatile(key):
            return True
        if name.startswith(".tmp-") and os.path.join(folder, name.removeprefix(".tmp-")) in self._keys:
            return True
        text = key.replace(os.sep, "/")
        return self.journal.manifest.installing and bool(
            _TEMPORARY.search(text) or _BOOKKEEPING.search(text) or self._is_wheel_data(text)
        )

    def _is_ours(self, path: str) -> bool:
        key = self.journal.key(path).replace(os.sep, "/")
        if is_volatile(key) or _BOOKKEEPING.search(key) or self._is_wheel_data(key):
            return True
        if os.path.basename(key).startswith(".tmp-"):
            return True
        if not _TEMPORARY.search(key):
            return False
        size, _ = stamp(path) or (0, 0)
        if size == 0 or any(is_same(saved, path) for saved in self._saved_by_size.get(size, [])):
            return True
        return content_of(path) in self._announced

    def _is_wheel_data(self, key: str) -> bool:
        """Whether it is in a wheel's data folder, which uv unpacks beside the package and then moves."""
        match = _WHEEL_DATA.search(key)
        return bool(match and any(canonical(match[1]) == move.name for move in self.journal.manifest.moves))

    @property
    def _keys(self) -> dict[str, int | None]:
        return self.journal.manifest.files

    @cached_property
    def _announced(self) -> set[str]:
        return set().union(*self.journal.manifest.written.values())

    @cached_property
    def _saved_by_size(self) -> dict[int, list[str]]:
        by_size: dict[int, list[str]] = {}
        for saved in filter(None, map(self.journal.saved_copy, self._keys)):
            size, _ = stamp(saved) or (0, 0)
            by_size.setdefault(size, []).append(saved)
        return by_size
