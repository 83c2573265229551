"""List the GPU code in a binary from its fatbin headers alone.

The section holds containers, about one for each source file. A container holds entries: a cubin or a PTX
text for one architecture. Only the headers are read, since the code itself runs to gigabytes.
"""

from __future__ import annotations

import struct
from collections import Counter
from collections.abc import Callable, Iterator
from typing import BinaryIO

from cudadoctor.binaries.elf import read_elf
from cudadoctor.binaries.shared_object import Malformed, SharedObject, read_at
from cudadoctor.files import open_regular
from cudadoctor.model.facts.gpu_code import Containers, GpuCode, Image

SECTION = ".nv_fatbin"
_MAGIC = 0xBA55ED50
_CONTAINER = struct.Struct("<IHHQ")  # magic, version, header size, size of the entries
_ENTRY = struct.Struct("<HHIQ8xHHI8xQ")  # kind, _, header size, payload size, minor, major, arch, flags
_PTX, _CUBIN = 1, 2
_SUFFIXES = {0x100000: "a", 0x200000: "f"}
_ALIGNMENT = 8
_MAX_PADDING = 1 << 16


def read_gpu_code(path: str, read: Callable[[str], SharedObject | None] = read_elf) -> GpuCode:
    """The file's fatbin containers: none where it holds no GPU code, and a `doubt` where it is unreadable."""
    binary = read(path)
    if not (binary and binary.complete):
        return GpuCode(path, (), doubt=f"{path} cannot be read as a library")
    try:
        with open_regular(path) as file:
            return GpuCode(path, parse_fatbins(file, *binary.sections.get(SECTION, (0, 0))))
    except (OSError, Malformed) as error:
        return GpuCode(path, (), doubt=f"the GPU code in {path} cannot be read: {error}")


def parse_fatbins(file: BinaryIO, start: int, size: int) -> tuple[Containers, ...]:
    counts = Counter(frozenset(_entries(file, *span)) for span in _containers(file, start, start + size))
    groups = []
    for entries, count in counts.items():
        if entries:
            groups.append(Containers(count, tuple(sorted(Image(*entry) for entry in entries))))
    return tuple(groups)


def _containers(file: BinaryIO, offset: int, end: int) -> Iterator[tuple[int, int]]:
    last = offset
    while offset + _CONTAINER.size <= end:
        magic, _, header_size, size = _unpack(file, _CONTAINER, offset)
        if magic == _MAGIC and header_size >= _CONTAINER.size:
            yield offset + header_size, min(offset + header_size + size, end)
            last = offset = offset + header_size + size
        elif offset - last > _MAX_PADDING:
            raise Malformed("no fatbin container where one should start")
        else:
            offset += _ALIGNMENT - offset % _ALIGNMENT


def _entries(file: BinaryIO, offset: int, end: int) -> Iterator[tuple[int, str, str]]:
    while offset + _ENTRY.size <= end:
        kind, _, header_size, size, minor, major, architecture, flags = _unpack(file, _ENTRY, offset)
        if header_size < _ENTRY.size:
            raise Malformed("a fatbin entry is shorter than its header")
        if kind in (_PTX, _CUBIN):
            suffix = next((letter for bit, letter in _SUFFIXES.items() if flags & bit), "")
            yield architecture, suffix, f"{major}.{minor}" if kind == _PTX else ""
        offset += header_size + size


def _unpack(file: BinaryIO, layout: struct.Struct, offset: int) -> tuple[int, ...]:
    data = read_at(file, offset, layout.size)
    if len(data) < layout.size:
        raise Malformed("the file ends inside a fatbin")
    return layout.unpack(data)
