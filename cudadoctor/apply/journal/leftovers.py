"""The files that no package announced, and that are the repair's all the same.

These are byte code, and an installer's temporary files. A name alone proves little, since users call their
own files `notes.tmp` too. So a temporary file must also be empty, or hold what the repair saved or announced.
"""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from functools import cached_property

from cudadoctor.apply.journal.record import Journal, is_volatile
from cudadoctor.apply.system.contents import content_of
from cudadoctor.apply.system.files import files_in, is_folder, is_same, stamp
from cudadoctor.files import names_in
from cudadoctor.model.facts.packages import canonical

# pip sets packages aside under ~name; uv writes through .tmpXXXXXX; conda and mamba keep backups.
_TEMPORARY = re.compile(r"(^|/)(~|\.tmp\w{6}(/|$)|\.condatmp)|\.(c~|conda_trash|mamba_trash)$")
_BOOKKEEPING = re.compile(
    r"^conda-meta/(.*\.lock|mamba_trash\.txt)$|\.dist-info/([A-Z]+\w{8}\.tmp|\.tmp\w{6})$"
)
_WHEEL_DATA = re.compile(r"([^/]+?)-\d[^/]*\.data(/|$)")


@dataclass
class Leftovers:
    journal: Journal

    def paths(self) -> list[str]:
        """Files, and folders that go if they are empty then."""
        found = self._byte_code()
        for key in self.journal.unlisted_paths():
            path = self.journal.path(key)
            if self._is_leftover(key):
                found += filter(self._is_ours, files_in(path) if is_folder(path) else [path])
                found += [folder for folder, _, _ in os.walk(path) if not os.path.islink(path)]
        return found

    def _byte_code(self) -> list[str]:
        """Of the modules that the repair wrote, where their folder of byte code was there before."""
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
        """uv unpacks a wheel's data folder beside the package, and then moves its files."""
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
