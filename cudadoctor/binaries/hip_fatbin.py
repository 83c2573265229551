"""List the AMD GPUs that a binary has code for, from the tables of its offload bundles.

Source: Clang's OffloadBundler.h and its "Clang Offload Bundler" page.
"""

from __future__ import annotations

import re
import struct
import zlib
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import BinaryIO

from cudadoctor.binaries.elf import parse_elf
from cudadoctor.binaries.shared_object import Malformed, read_at
from cudadoctor.files import open_regular

SECTION = ".hip_fatbin"
_PLAIN, _COMPRESSED = b"__CLANG_OFFLOAD_BUNDLE__", b"CCOB"
# By the format's version: the method and the whole size. Version 1 has no size.
_COMPRESSED_HEADERS = {2: struct.Struct("<6xHI12x"), 3: struct.Struct("<6xHQ16x")}
_ENTRY = struct.Struct("<QQQ")  # the code's offset and size, and the length of its name
_ZLIB, _ZSTD = 0, 1
_ALIGNMENT = 4096
_TABLE = 16384  # enough for two hundred targets
_BLOCK = 1 << 18  # more than zstd needs to give its first bytes
# There is a bundle for each source file. A few are for one family only, so the first alone could mislead.
_SAMPLE = 64
_TARGET = re.compile(r"amdhsa-[a-z]*-(gfx[\d-]+generic|gfx[0-9a-f]{3,4}|amdgcnspirv)")


def gfx_targets(paths: Iterable[str]) -> tuple[str, ...]:
    """The AMD targets in the files. An unreadable one adds none, since half a list raises a false alarm."""
    targets = []
    for path in paths:
        targets += _read(path)
    return tuple(dict.fromkeys(targets))


def _read(path: str) -> list[str]:
    try:
        with open_regular(path) as file:
            bundles = _bundles(file, *parse_elf(file).sections.get(SECTION, (0, 0)))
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
        at += -at % _ALIGNMENT


def bundle_entries(table: bytes) -> Iterator[tuple[str, int]]:
    """Each entry's name, and where its code ends."""
    if not table.startswith(_PLAIN):
        raise Malformed("not an offload bundle")
    at = len(_PLAIN) + 8
    for _ in range(int.from_bytes(table[len(_PLAIN) : at], "little")):
        if at + _ENTRY.size > len(table):
            raise Malformed("a bundle's table is cut short")
        offset, size, length = _ENTRY.unpack_from(table, at)
        at += _ENTRY.size + length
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
