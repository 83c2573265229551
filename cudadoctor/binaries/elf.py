"""Read a 64-bit ELF file's links and dynamic symbols, and not the rest: libraries run to gigabytes."""

from __future__ import annotations

import contextlib
import os
import struct
from collections.abc import Callable, Iterator
from typing import BinaryIO, NamedTuple

from cudadoctor.binaries.shared_object import Malformed, Mention, SharedObject, read_at
from cudadoctor.files import open_regular

_MAGIC = b"\x7fELF\x02\x01"
_HEADER = struct.Struct("<16xHH12xQQ6xHHHHH")
_SEGMENT = struct.Struct("<I4xQQ8xQ16x")
_SECTION = struct.Struct("<I20xQQ24x")
_DYNAMIC = struct.Struct("<qQ")
_PT_LOAD, _PT_DYNAMIC = 1, 2
_DT_NEEDED, _DT_STRTAB, _DT_SONAME, _DT_RPATH, _DT_RUNPATH = 1, 5, 14, 15, 29
_MAX_STRING = 1 << 16
_MAX_SECTION_NAME = 256
_MAX_TAGS = 4096
_SYMBOL = struct.Struct("<IBxHQ8x")  # name, binding and type, section, address
_DEFINITION = struct.Struct("<4xH6xII")  # index, offset of its name's entry, offset of the next
_REQUIREMENT = struct.Struct("<2xH4xII")  # count of versions, offset of the first, offset of the next
_REQUIRED_VERSION = struct.Struct("<6xHII")  # index, name, offset of the next
_WEAK = 2
_INDEX_BITS = 0x7FFF
_MOST_VERSIONS = 4096


class _Segment(NamedTuple):
    kind: int
    offset: int
    address: int
    size: int


def read_elf(path: str) -> SharedObject | None:
    """The file's links, tags and sections. None where it is unreadable, or no 64-bit little-endian ELF."""
    try:
        with open_regular(path) as file:
            return parse_elf(file)
    except (OSError, Malformed):
        return None


def parse_elf(file: BinaryIO) -> SharedObject:
    head = read_at(file, 0, _HEADER.size)
    if len(head) < _HEADER.size or not head.startswith(_MAGIC):
        raise Malformed("not a 64-bit little-endian ELF file")
    fields = _HEADER.unpack(head)
    _, machine, segments_at, sections_at, _, segment_count, _, section_count, names_index = fields

    segments = _segments(file, segments_at, segment_count)
    file_size = file.seek(0, os.SEEK_END)
    ends = [segment.offset + segment.size for segment in segments if segment.kind == _PT_LOAD]
    if len(segments) < segment_count or max(ends, default=0) > file_size:
        return SharedObject(machine, complete=False)

    tags = _string_tags(file, segments)
    return SharedObject(
        machine,
        complete=True,
        soname=tags[_DT_SONAME][0] if tags[_DT_SONAME] else None,
        needed=tuple(tags[_DT_NEEDED]),
        rpath=_path_list(tags[_DT_RPATH]),
        runpath=_path_list(tags[_DT_RUNPATH]),
        sections=_sections(file, sections_at, section_count, names_index),
    )


def read_at_address(file: BinaryIO, address: int, size: int) -> bytes:
    """The bytes that the loader would map at an address, if any. `parse_elf` must have accepted the file."""
    _, _, segments_at, _, _, segment_count, *_ = _HEADER.unpack(read_at(file, 0, _HEADER.size))
    offset = _file_offset(address, _segments(file, segments_at, segment_count))
    return b"" if offset is None else read_at(file, offset, size)


def _segments(file: BinaryIO, offset: int, count: int) -> list[_Segment]:
    return [_Segment(*row) for row in _table(file, _SEGMENT, offset, count)]


def _table(file: BinaryIO, row: struct.Struct, offset: int, count: int) -> list[tuple[int, ...]]:
    data = read_at(file, offset, count * row.size)
    return list(row.iter_unpack(data[: len(data) - len(data) % row.size]))


def string_at(table: bytes, offset: int) -> str:
    end = table.find(b"\0", offset, offset + _MAX_STRING)
    return table[offset : max(end, offset)].decode(errors="surrogateescape")


def _path_list(texts: list[str]) -> tuple[str, ...]:
    return tuple(":".join(texts).split(":")) if texts else ()


def _string_tags(file: BinaryIO, segments: list[_Segment]) -> dict[int, list[str]]:
    tags: dict[int, list[str]] = {_DT_NEEDED: [], _DT_SONAME: [], _DT_RPATH: [], _DT_RUNPATH: []}
    dynamic = next((segment for segment in segments if segment.kind == _PT_DYNAMIC), None)
    if dynamic is None:
        return tags
    entries = _table(file, _DYNAMIC, dynamic.offset, min(dynamic.size // _DYNAMIC.size, _MAX_TAGS))
    strings_address = next((value for tag, value in entries if tag == _DT_STRTAB), -1)
    strings_at = _file_offset(strings_address, segments)
    if strings_at is None:
        return tags
    for tag, value in entries:
        if tag == 0:
            break
        if tag in tags:
            start = strings_at + value
            # Nearly every string is short, so a short read comes first.
            text = string_at(read_at(file, start, 256), 0) or string_at(read_at(file, start, _MAX_STRING), 0)
            tags[tag].append(text)
    return tags


def _file_offset(address: int, segments: list[_Segment]) -> int | None:
    for segment in segments:
        if segment.kind == _PT_LOAD and segment.address <= address < segment.address + segment.size:
            return segment.offset + address - segment.address
    return None


def _sections(file: BinaryIO, offset: int, count: int, names_index: int) -> dict[str, tuple[int, int]]:
    rows = _table(file, _SECTION, offset, count)
    if names_index >= len(rows):
        return {}
    names = read_at(file, *rows[names_index][1:]).decode("latin-1")
    return {names[at : at + _MAX_SECTION_NAME].partition("\0")[0]: (start, size) for at, start, size in rows}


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
