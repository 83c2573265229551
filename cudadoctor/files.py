"""Look at the patient's files. One that cannot be read costs one fact, so these never raise."""

from __future__ import annotations

import contextlib
import glob
import mmap
import os
import re
import stat
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import BinaryIO

_MAX_TEXT = 64 << 20


@contextlib.contextmanager
def open_regular(path: str) -> Iterator[BinaryIO]:
    """Open a regular file, and raise OSError for any other, since opening a FIFO would wait for ever."""
    if not stat.S_ISREG(os.stat(path).st_mode):
        raise OSError(f"{path} is not a regular file")
    with open(path, "rb", buffering=0) as file:
        yield file


def read_text(path: str, limit: int = _MAX_TEXT) -> str | None:
    try:
        with open_regular(path) as file:
            # Files under /proc report no size, and read() sets aside as much as it is asked for.
            size = min(limit, os.fstat(file.fileno()).st_size or 1 << 20)
            return file.read(size).decode(errors="surrogateescape")
    except OSError:
        return None


def groups_in_file(path: str, pattern: str) -> list[str] | None:
    """Return the groups that took part in the first match, or None. The file may have any size."""
    try:
        with open_regular(path) as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            match = re.search(pattern.encode(), content)
            if match is None:
                return None
            return [group.decode(errors="replace") for group in match.groups() if group]
    except (OSError, ValueError):
        return None


def read_bytes(path: str, offset: int, size: int) -> bytes:
    with contextlib.suppress(OSError), open_regular(path) as file:
        file.seek(offset)
        return file.read(size)
    return b""


def names_in(folder: str) -> list[str]:
    with contextlib.suppress(OSError):
        return sorted(os.listdir(folder))
    return []


def size_of(path: str) -> int | None:
    with contextlib.suppress(OSError):
        return os.stat(path).st_size
    return None


def matching(folder: str, pattern: str) -> list[str]:
    """Return the paths under `folder`, which is no pattern, that match `pattern`."""
    return sorted(glob.glob(os.path.join(glob.escape(folder), pattern.replace("/", os.sep))))


def first_names(paths: Iterable[str]) -> dict[str, str]:
    """Return, for each path, the first that names the same file."""
    first: dict[str, str] = {}
    real = RealPaths()
    return {path: first.setdefault(real.target(path), path) for path in paths}


class RealPaths:
    """Resolves the links in a path's folders, but keeps the file's own name, by which it is asked for."""

    def __init__(self) -> None:
        self.folder = lru_cache(maxsize=None)(os.path.realpath)

    def file(self, path: str) -> str:
        folder, name = os.path.split(path)
        return os.path.join(self.folder(folder), name)

    def target(self, path: str) -> str:
        """Return what os.path.realpath would for a file, with each folder resolved only once."""
        return os.path.realpath(path) if os.path.islink(path) else self.file(path)
