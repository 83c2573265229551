"""Load libraries by their paths, so that a later search for their names gets these copies.

cudadoctor's start-up hook runs this just before the package that needs them is imported.
"""

from __future__ import annotations

import fnmatch
import os
import struct
import sys
from contextlib import suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_ELF_64, _SHT_DYNAMIC, _DT_NEEDED = b"\x7fELF\2", 6, 1
_HEADER = "<5s35xQ12xH2x"  # the magic, and the offset and number of the sections
_SECTION = "<4xI16xQQI20x"  # its type, offset, size and table of strings


def load(preloads: list[dict[str, Any]]) -> None:
    import ctypes

    if sys.platform == "win32":
        for folder in filter(os.path.isdir, (preload["folder"] for preload in preloads)):
            os.add_dll_directory(folder)
    for library in libraries(preloads):
        with suppress(OSError):
            ctypes.CDLL(library)


def libraries(preloads: list[dict[str, Any]]) -> list[str]:
    """The files that are still there, each after those that it links. A later repair's copy wins."""
    paths: dict[str, str] = {}
    wanted: list[str] = []
    for preload in preloads:
        folder = preload["folder"]
        names = sorted(os.listdir(folder)) if os.path.isdir(folder) else []
        paths.update((name, os.path.join(folder, name)) for name in names)
        wanted += [name for pattern in preload.get("names", ()) for name in fnmatch.filter(names, pattern)]
    ordered = []

    def add(name: str) -> None:
        path = paths.pop(name, "")
        if os.path.isfile(path):
            for linked in _linked_by(path):
                add(linked)
            ordered.append(path)

    for name in wanted:
        add(name)
    return ordered


def _linked_by(path: str) -> list[str]:
    """An ELF file's DT_NEEDED. The loader would seek those on LD_LIBRARY_PATH before the file's folder."""
    with suppress(OSError, ValueError, IndexError, struct.error), open(path, "rb") as file:

        def read(offset: int, size: int) -> bytes:
            file.seek(offset)
            return file.read(min(size, 1 << 16))

        magic, start, count = struct.unpack(_HEADER, read(0, 64))
        sections = list(struct.iter_unpack(_SECTION, read(start, count * 64))) if magic == _ELF_64 else []
        return [
            os.fsdecode(read(sections[strings][1] + value, 256).partition(b"\0")[0])
            for kind, offset, size, strings in sections
            if kind == _SHT_DYNAMIC
            for tag, value in struct.iter_unpack("<qQ", read(offset, size))
            if tag == _DT_NEEDED
        ]
    return []
