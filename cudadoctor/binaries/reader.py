"""The binaries of one platform, each read once."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import cache

from cudadoctor.binaries.elf import exported_symbols, mention_of, read_elf
from cudadoctor.binaries.shared_object import Mention, SharedObject
from cudadoctor.model.values import Record


class BinaryReader(Record, frozen=True):
    read: Callable[[str], SharedObject | None]  # None for a file that cannot be read, or is of another format
    exports: Callable[[str], frozenset[str]]
    mention: Callable[[str, str], Mention]  # how a symbol, the first argument, stands in a file
    is_binary: Callable[[str], bool]  # judged by the path alone


def binary_reader(platform: str) -> BinaryReader:
    if platform == "win32":
        from cudadoctor.binaries import pe  # pefile is installed only there

        return BinaryReader(cache(pe.read_pe), cache(pe.exported_names), pe.mention_in_dll, _is_dll)
    return BinaryReader(cache(read_elf), exported_symbols, mention_of, _is_shared_library)


def _is_dll(path: str) -> bool:
    return path.lower().endswith((".dll", ".pyd"))


def _is_shared_library(path: str) -> bool:
    return path.endswith(".so") or ".so." in os.path.basename(path)
