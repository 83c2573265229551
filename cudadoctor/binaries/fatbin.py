"""List the GPU code in a binary from its headers alone, since the code itself runs to gigabytes.

CUDA's section holds containers, about one for each source file. A container holds entries: a cubin or a PTX
text for one architecture. HIP's holds offload bundles, each with a table of its targets; the source for those
is Clang's OffloadBundler.h and its "Clang Offload Bundler" page.
"""

from __future__ import annotations

import re
import struct
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import BinaryIO

from cudadoctor.binaries.elf import parse_elf, read_elf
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
_HIP_SECTION = ".hip_fatbin"
_PLAIN, _COMPRESSED = b"__CLANG_OFFLOAD_BUNDLE__", b"CCOB"
# By the format's version: the method and the whole size. Version 1 has no size.
_COMPRESSED_HEADERS = {2: struct.Struct("<6xHI12x"), 3: struct.Struct("<6xHQ16x")}
_BUNDLE_ENTRY = struct.Struct("<QQQ")  # the code's offset and size, and the length of its name
_ZLIB, _ZSTD = 0, 1
_BUNDLE_ALIGNMENT = 4096
_TABLE = 16384  # enough for two hundred targets
_BLOCK = 1 << 18  # more than zstd needs to give its first bytes
# There is a bundle for each source file. A few are for one family only, so the first alone could mislead.
_SAMPLE = 64
_TARGET = re.compile(r"amdhsa-[a-z]*-(gfx[\d-]+generic|gfx[0-9a-f]{3,4}|amdgcnspirv)")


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


def gfx_targets(paths: Iterable[str]) -> tuple[str, ...]:
    """The AMD targets in the files. An unreadable one adds none, since half a list raises a false alarm."""
    targets = []
    for path in paths:
        targets += _gfx_targets_in(path)
    return tuple(dict.fromkeys(targets))


def _gfx_targets_in(path: str) -> list[str]:
    try:
        with open_regular(path) as file:
            bundles = _bundles(file, *parse_elf(file).sections.get(_HIP_SECTION, (0, 0)))
            return _TARGET.findall(" ".join(" ".join(names) for names in islice(bundles, _SAMPLE)))
    except (OSError, Malformed, struct.error, zlib.error):
        return []


def _bundles(file: BinaryIO, start: int, size: int) -> Iterator[list[str]]:
    at = 0
    while at < size:
        data = read_at(file, start + at, min(size - at, _BLOCK))
        if not data.startswith((_PLAIN, _COMPRESSED)):
            return
        table, length = _unpacked(data) if data.startswith(_COMPRESSED) else (data, 0)
        entries = list(bundle_entries(table))
        yield [name for name, _ in entries]
        at += length or max((end for _, end in entries), default=1) or 1
        at += -at % _BUNDLE_ALIGNMENT


def bundle_entries(table: bytes) -> Iterator[tuple[str, int]]:
    """Each entry's name, and where its code ends."""
    if not table.startswith(_PLAIN):
        raise Malformed("not an offload bundle")
    at = len(_PLAIN) + 8
    for _ in range(int.from_bytes(table[len(_PLAIN) : at], "little")):
        if at + _BUNDLE_ENTRY.size > len(table):
            raise Malformed("a bundle's table is cut short")
        offset, size, length = _BUNDLE_ENTRY.unpack_from(table, at)
        at += _BUNDLE_ENTRY.size + length
        if at > len(table):
            raise Malformed("a bundle's table is cut short")
        yield table[at - length : at].decode(errors="replace"), offset + size


def _unpacked(data: bytes) -> tuple[bytes, int]:
    """The start of a compressed bundle, and its size on disk."""
    header = _COMPRESSED_HEADERS.get(int.from_bytes(data[4:6], "little"))
    method, length = header.unpack_from(data) if header else (None, 0)
    if not header or method not in (_ZLIB, _ZSTD):
        raise Malformed("a bundle is compressed in an unknown way")
    packed = data[header.size : length]
    if method == _ZLIB:
        return zlib.decompressobj().decompress(packed, _TABLE), length
    return _unzstd(packed), length


def _unzstd(packed: bytes) -> bytes:
    import zstandard

    try:
        return zstandard.ZstdDecompressor(max_window_size=1 << 31).stream_reader(packed).read(_TABLE)
    except zstandard.ZstdError as error:
        raise Malformed(str(error)) from None
