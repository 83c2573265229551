"""Look up one name among an ELF file's dynamic symbols, with its symbol versions."""

from __future__ import annotations

import os
import struct
from collections.abc import Callable, Iterator
from typing import NamedTuple

from cudadoctor.binaries.elf import Malformed, parse_elf, read_at
from cudadoctor.files import open_regular

_SYMBOL = struct.Struct("<IBxH16x")  # name, binding and type, section
_DEFINITION = struct.Struct("<4xH6xII")  # index, offset of its name's entry, offset of the next
_REQUIREMENT = struct.Struct("<2xH4xII")  # count of versions, offset of the first, offset of the next
_REQUIRED_VERSION = struct.Struct("<6xHII")  # index, name, offset of the next
_WEAK = 2
_INDEX_BITS = 0x7FFF
_MOST_VERSIONS = 4096


class Mention(NamedTuple):
    """The symbol versions under which a file has the name; an empty text stands for none."""

    exports: tuple[str, ...] = ()
    imports: tuple[str, ...] = ()


def mention_of(name: str, path: str) -> Mention:
    """A symbol version, such as GLIBCXX_3.4.30, counts as a name too."""
    try:
        with open_regular(path) as file:
            sections = parse_elf(file).sections
            return _mention(os.fsencode(name), lambda section: read_at(file, *sections.get(section, (0, 0))))
    except (OSError, Malformed, struct.error):
        return Mention()


def _mention(name: bytes, section: Callable[[str], bytes]) -> Mention:
    strings, wanted = section(".dynstr"), name + b"\0"
    if wanted not in strings:
        return Mention()
    required = dict(_required_versions(section(".gnu.version_r")))
    versions = required | dict(_defined_versions(section(".gnu.version_d")))
    indexes = section(".gnu.version")
    exports: list[str] = []
    imports = ["" for at in required.values() if strings.startswith(wanted, at)]
    for number, (at, info, home) in enumerate(_SYMBOL.iter_unpack(section(".dynsym"))):
        if strings.startswith(wanted, at) and (home or info >> 4 != _WEAK):
            index = int.from_bytes(indexes[2 * number : 2 * number + 2], "little") & _INDEX_BITS
            start = versions.get(index, 0) if index > 1 else 0
            version = strings[start : strings.find(b"\0", start)]
            (exports if home else imports).append("" if version == name else os.fsdecode(version))
    return Mention(tuple(exports), tuple(imports))


def _defined_versions(table: bytes) -> Iterator[tuple[int, int]]:
    for offset, (index, first, _) in _chain(table, _DEFINITION, 0):
        yield index, struct.unpack_from("<I", table, offset + first)[0]


def _required_versions(table: bytes) -> Iterator[tuple[int, int]]:
    for offset, (_, first, _) in _chain(table, _REQUIREMENT, 0):
        yield from ((index, name) for _, (index, name, _) in _chain(table, _REQUIRED_VERSION, offset + first))


def _chain(table: bytes, row: struct.Struct, offset: int) -> Iterator[tuple[int, tuple[int, ...]]]:
    """Rows whose last field leads to the next."""
    for _ in range(_MOST_VERSIONS if table else 0):
        fields = row.unpack_from(table, offset)
        yield offset, fields
        if not fields[-1]:
            return
        offset += fields[-1]
