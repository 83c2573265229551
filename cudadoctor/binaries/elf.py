"""Read what the loader reads of a 64-bit ELF file, without touching the rest: libraries run to gigabytes."""

from __future__ import annotations

import os
import struct
from dataclasses import dataclass, field
from typing import BinaryIO

from cudadoctor.files import open_regular

_MAGIC = b"\x7fELF\x02\x01"
_HEADER = struct.Struct("<16xHH12xQQ6xHHHHH")
_SEGMENT = struct.Struct("<I4xQQ8xQ16x")
_SECTION = struct.Struct("<I20xQQ24x")
_DYNAMIC = struct.Struct("<qQ")
_SYMBOL = struct.Struct("<IBxH16x")
_PT_LOAD, _PT_DYNAMIC = 1, 2
_DT_NEEDED, _DT_STRTAB, _DT_SONAME, _DT_RPATH, _DT_RUNPATH = 1, 5, 14, 15, 29
_MAX_TABLE = 64 << 20
_MAX_STRING = 1 << 16
_MAX_TAGS = 4096


class Malformed(ValueError):
    """The bytes are not what the format promises."""


@dataclass(frozen=True)
class SharedObject:
    machine: int
    complete: bool  # every loaded segment lies inside the file
    soname: str | None = None
    needed: tuple[str, ...] = ()
    rpath: tuple[str, ...] = ()
    runpath: tuple[str, ...] = ()
    sections: dict[str, tuple[int, int]] = field(default_factory=dict)  # offset and size


def read_at(file: BinaryIO, offset: int, size: int) -> bytes:
    if size > _MAX_TABLE or not 0 <= offset < 1 << 40:
        raise Malformed("a table is out of bounds")
    file.seek(offset)
    return file.read(size)


def read_elf(path: str) -> SharedObject | None:
    """None for a file that cannot be read, or is no 64-bit little-endian ELF."""
    try:
        with open_regular(path) as file:
            return parse_elf(file)
    except (OSError, Malformed):
        return None


def parse_elf(file: BinaryIO) -> SharedObject:
    head = read_at(file, 0, _HEADER.size)
    if len(head) < _HEADER.size or not head.startswith(_MAGIC):
        raise Malformed("not a 64-bit little-endian ELF file")
    _, machine, segments_at, sections_at, _, segment_count, _, section_count, names_index = _HEADER.unpack(
        head
    )
    segments = _table(file, _SEGMENT, segments_at, segment_count)
    size = file.seek(0, os.SEEK_END)
    if len(segments) < segment_count or any(s[1] + s[3] > size for s in segments if s[0] == _PT_LOAD):
        return SharedObject(machine, complete=False)
    tags = _string_tags(file, segments)
    return SharedObject(
        machine,
        complete=True,
        soname=next(iter(tags[_DT_SONAME]), None),
        needed=tuple(tags[_DT_NEEDED]),
        rpath=tuple(entry for text in tags[_DT_RPATH] for entry in text.split(":")),
        runpath=tuple(entry for text in tags[_DT_RUNPATH] for entry in text.split(":")),
        sections=_sections(file, sections_at, section_count, names_index),
    )


def dynamic_symbols(path: str, *, defined: bool) -> frozenset[str]:
    """The names that a file exports, or else those that it imports. Empty where it cannot be read."""
    try:
        with open_regular(path) as file:
            sections = parse_elf(file).sections
            offset, size = sections.get(".dynsym", (0, 0))
            names = read_at(file, *sections.get(".dynstr", (0, 0)))
            symbols = _table(file, _SYMBOL, offset, size // _SYMBOL.size)
    except (OSError, Malformed):
        return frozenset()
    return frozenset(_text(names, at) for at, _, section in symbols if at and bool(section) == defined)


def _table(file: BinaryIO, row: struct.Struct, offset: int, count: int) -> list[tuple[int, ...]]:
    data = read_at(file, offset, count * row.size)
    return list(row.iter_unpack(data[: len(data) - len(data) % row.size]))


def _text(table: bytes, offset: int) -> str:
    end = table.find(b"\0", offset, offset + _MAX_STRING)
    return table[offset : max(end, offset)].decode(errors="surrogateescape")


def _string_tags(file: BinaryIO, segments: list[tuple[int, ...]]) -> dict[int, list[str]]:
    tags: dict[int, list[str]] = {_DT_NEEDED: [], _DT_SONAME: [], _DT_RPATH: [], _DT_RUNPATH: []}
    _, offset, _, size = next((s for s in segments if s[0] == _PT_DYNAMIC), (0, 0, 0, 0))
    entries = _table(file, _DYNAMIC, offset, min(size // _DYNAMIC.size, _MAX_TAGS))
    address = next((value for tag, value in entries if tag == _DT_STRTAB), -1)
    holders = [s for s in segments if s[0] == _PT_LOAD and s[2] <= address < s[2] + s[3]]
    for tag, value in entries if holders else ():
        if tag == 0:
            break
        if tag in tags:
            start = holders[0][1] + address - holders[0][2] + value
            tags[tag].append(
                _text(read_at(file, start, 256), 0) or _text(read_at(file, start, _MAX_STRING), 0)
            )
    return tags


def _sections(file: BinaryIO, offset: int, count: int, names_index: int) -> dict[str, tuple[int, int]]:
    rows = _table(file, _SECTION, offset, count)
    if names_index >= len(rows):
        return {}
    names = read_at(file, *rows[names_index][1:])
    return {_text(names, name): (start, size) for name, start, size in rows}
