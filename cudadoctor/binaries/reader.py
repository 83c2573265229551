"""The binaries of one platform, each read once."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import cache

from cudadoctor.binaries.elf import exported_symbols, mention_of, read_elf
from cudadoctor.binaries.shared_object import Mention, SharedObject
from cudadoctor.binaries.strings import library_names
from cudadoctor.model.values import Record


class BinaryReader(Record, frozen=True):
    read: Callable[[str], SharedObject | None]  # None for a file that cannot be read, or is of another format
    exports: Callable[[str], frozenset[str]]
    mention: Callable[[str, str], Mention]  # how a symbol, the first argument, stands in a file
    is_binary: Callable[[str], bool]  # judged by the path alone
    library_names: Callable[[str], frozenset[str]]  # those among its texts, which it may open as it runs


def binary_reader(platform: str) -> BinaryReader:
    if platform == "win32":
        from cudadoctor.binaries import pe  # pefile is installed only there

        exports = cache(pe.exported_names)
        return BinaryReader(cache(pe.read_pe), exports, pe.mention_in_dll, _is_dll, lambda _: frozenset())
    read = cache(read_elf)

    @cache
    def names(path: str) -> frozenset[str]:
        binary = read(path)
        return library_names(path, binary) if binary else frozenset()

    return BinaryReader(read, exported_symbols, mention_of, _is_shared_library, names)


def _is_dll(path: str) -> bool:
    return path.lower().endswith((".dll", ".pyd"))


def _is_shared_library(path: str) -> bool:
    return path.endswith(".so") or ".so." in os.path.basename(path)
