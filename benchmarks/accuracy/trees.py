"""Note every file, link and mode of a hard-linked copy, and later tell which of them differ."""

import filecmp
import hashlib
import os
import stat
from dataclasses import dataclass
from pathlib import Path

LEFT_OUT = ("__pycache__", ".cudadoctor")


@dataclass(frozen=True)
class Entry:
    mode: int
    target: str | None = None  # of a link
    inode: int | None = None  # of a file
    stamp: tuple[int, int] | None = None  # its size and modification time
    shared: bool = False


def _entries(root):
    found, folders = {}, [str(root)]
    for folder in folders:
        for item in os.scandir(folder):
            if item.name in LEFT_OUT or item.name.endswith(".pyc"):
                continue
            info = item.stat(follow_symlinks=False)
            if stat.S_ISLNK(info.st_mode):
                entry = Entry(info.st_mode, os.readlink(item.path))
            elif stat.S_ISDIR(info.st_mode):
                entry = Entry(info.st_mode)
                folders.append(item.path)
            else:
                stamp = info.st_size, info.st_mtime_ns
                entry = Entry(info.st_mode, None, info.st_ino, stamp, info.st_nlink > 1)
            found[item.path[len(folders[0]) + 1 :]] = entry
    return found


def _digest(path):
    return hashlib.sha256(Path(path).read_bytes()).digest()


class Noted:
    """`original` holds the content of each file that `copy` shares with it, so those are not read now."""

    def __init__(self, copy, original):
        self._copy, self._original = copy, original
        self._entries = _entries(copy)
        own = (name for name, entry in self._entries.items() if entry.inode and not entry.shared)
        self._digests = {name: _digest(copy / name) for name in own}

    def differences(self):
        now = _entries(self._copy)
        return sorted(name for name in {*now, *self._entries} if not self._same(name, now.get(name)))

    def _same(self, name, new):
        old = self._entries.get(name)
        if not (old and new) or (old.mode, old.target) != (new.mode, new.target):
            return False
        if name in self._digests:
            return self._digests[name] == _digest(self._copy / name)
        if old.inode == new.inode:
            # A write in place has changed the original too, so only the stamp can tell.
            return old.stamp == new.stamp
        return filecmp.cmp(self._copy / name, self._original / name, shallow=False)
