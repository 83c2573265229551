"""An ELF file's dynamic symbols: all that it exports, a variable's value, or one name's symbol versions."""

from __future__ import annotations

import contextlib
import os
import struct
from collections.abc import Callable, Iterator

from cudadoctor.binaries.elf import parse_elf, read_at_address, string_at
from cudadoctor.binaries.shared_object import Malformed, Mention, read_at
from cudadoctor.files import open_regular

_SYMBOL = struct.Struct("<IBxHQ8x")  # name, binding and type, section, address
_DEFINITION = struct.Struct("<4xH6xII")  # index, offset of its name's entry, offset of the next
_REQUIREMENT = struct.Struct("<2xH4xII")  # count of versions, offset of the first, offset of the next
_REQUIRED_VERSION = struct.Struct("<6xHII")  # index, name, offset of the next
_WEAK = 2
_INDEX_BITS = 0x7FFF
_MOST_VERSIONS = 4096


def exported_symbols(path: str) -> frozenset[str]:
    """The names that the file defines. Empty where it cannot be read."""
    try:
        with _section_reader(path) as section:
            strings, symbols = section(".dynstr"), _symbols(section)
    except (OSError, Malformed):
        return frozenset()
    return frozenset(string_at(strings, at) for at, _, defined_in, _ in symbols if at and defined_in)


def exported_data(path: str, name: str, size: int) -> bytes:
    """The first bytes of an exported variable. Empty where there is none."""
    wanted = os.fsencode(name) + b"\0"
    with contextlib.suppress(OSError, Malformed), _section_reader(path) as section:
        strings = section(".dynstr")
        for at, _, defined_in, address in _symbols(section):
            if defined_in and strings.startswith(wanted, at):
                with open_regular(path) as file:
                    return read_at_address(file, address, size)
    return b""


def mention_of(name: str, path: str) -> Mention:
    """How the file exports and imports a name. A symbol version, such as GLIBCXX_3.4.30, is a name too."""
    try:
        with _section_reader(path) as section:
            return _mention(name, section)
    except (OSError, Malformed, struct.error):
        return Mention()


@contextlib.contextmanager
def _section_reader(path: str) -> Iterator[Callable[[str], bytes]]:
    with open_regular(path) as file:
        sections = parse_elf(file).sections
        yield lambda name: read_at(file, *sections.get(name, (0, 0)))


def _symbols(section: Callable[[str], bytes]) -> Iterator[tuple[int, ...]]:
    table = section(".dynsym")
    return _SYMBOL.iter_unpack(table[: len(table) - len(table) % _SYMBOL.size])


def _mention(name: str, section: Callable[[str], bytes]) -> Mention:
    strings, wanted = section(".dynstr"), os.fsencode(name) + b"\0"
    if wanted not in strings:
        return Mention()
    required = dict(_required_versions(section(".gnu.version_r")))
    versions = required | dict(_defined_versions(section(".gnu.version_d")))
    indexes = section(".gnu.version")

    exports: list[str] = []
    imports = ["" for at in required.values() if strings.startswith(wanted, at)]
    for number, (at, info, defined_in, _) in enumerate(_symbols(section)):
        is_weak_import = not defined_in and info >> 4 == _WEAK
        if is_weak_import or not strings.startswith(wanted, at):
            continue
        index = int.from_bytes(indexes[2 * number : 2 * number + 2], "little") & _INDEX_BITS
        version = string_at(strings, versions.get(index, 0)) if index > 1 else ""
        if version == name:
            version = ""
        if defined_in:
            exports.append(version)
        else:
            imports.append(version)
    return Mention(tuple(exports), tuple(imports))


def _defined_versions(table: bytes) -> Iterator[tuple[int, int]]:
    for offset, (index, first, _) in _chain(table, _DEFINITION, 0):
        yield index, struct.unpack_from("<I", table, offset + first)[0]


def _required_versions(table: bytes) -> Iterator[tuple[int, int]]:
    for offset, (_, first, _) in _chain(table, _REQUIREMENT, 0):
        for _, (index, name, _) in _chain(table, _REQUIRED_VERSION, offset + first):
            yield index, name


def _chain(table: bytes, row: struct.Struct, offset: int) -> Iterator[tuple[int, tuple[int, ...]]]:
    """Rows whose last field leads to the next."""
    if not table:
        return
    for _ in range(_MOST_VERSIONS):
        fields = row.unpack_from(table, offset)
        yield offset, fields
        if not fields[-1]:
            return
        offset += fields[-1]
