"""Read what Windows' loader reads of a DLL. The file is mapped, so only its tables are touched."""

from __future__ import annotations

import contextlib
import mmap
import os
import re
import struct
from collections.abc import Iterator
from typing import Any

import pefile

from cudadoctor.binaries.shared_object import Mention, SharedObject
from cudadoctor.files import open_regular

_EXPORTS, _IMPORTS = 0, 1
_EXPORT_NAMES = struct.Struct("<24xI4xI")  # their number, and the address of their table
_API_SET = re.compile(r"(api|ext)-ms-", re.IGNORECASE)  # names that Windows answers with no file
_SECTIONS = {b".nv_fatb": ".nv_fatbin"}  # a section's name has eight bytes
_FIXED_VERSION = re.compile(rb"\xbd\x04\xef\xfe\x00\x00\x01\x00(.{8})", re.DOTALL)  # VS_FIXEDFILEINFO
_UNREADABLE = (OSError, ValueError, struct.error, pefile.PEFormatError)


def read_pe(path: str) -> SharedObject | None:
    """The DLL's imports and sections, with its file name as its SONAME. None where it is no PE file."""
    try:
        with _opened(path) as pe:
            return _describe(pe, path)
    except _UNREADABLE:
        return None


def imported_names(path: str) -> dict[str, list[str]]:
    """The imported names, by the DLL that supplies them. Delayed ones are left out, as it loads without."""
    names = {}
    with contextlib.suppress(*_UNREADABLE), _opened(path) as pe:
        for entry in _imports(pe, import_dllnames_only=False):
            names[_text(entry.dll)] = [_text(symbol.name) for symbol in entry.imports if symbol.name]
    return names


def exported_names(path: str) -> frozenset[str]:
    """The exported names, read from their table: pefile's own list stops at 8,192, and torch has more."""
    with contextlib.suppress(*_UNREADABLE), _opened(path) as pe:
        for directory in pe.OPTIONAL_HEADER.DATA_DIRECTORY[_EXPORTS : _EXPORTS + 1]:
            if directory.VirtualAddress:
                count, table = _EXPORT_NAMES.unpack(pe.get_data(directory.VirtualAddress, _EXPORT_NAMES.size))
                addresses = struct.unpack(f"<{count}I", pe.get_data(table, 4 * count)) if count else ()
                # Cut as pefile cuts imported names, so that the two compare.
                names = (pe.get_string_at_rva(at, pefile.MAX_IMPORT_NAME_LENGTH) for at in addresses)
                return frozenset(map(_text, filter(None, names)))
    return frozenset()


def linker_version(path: str) -> str | None:
    """The release of MSVC that linked it, such as 14.42. Other linkers write a number of their own."""
    with contextlib.suppress(*_UNREADABLE), _opened(path) as pe:
        return f"{pe.OPTIONAL_HEADER.MajorLinkerVersion}.{pe.OPTIONAL_HEADER.MinorLinkerVersion}"
    return None


def file_version(path: str) -> str | None:
    """The version that Explorer shows. It searches the whole file, so ask only about a small one."""
    with contextlib.suppress(*_UNREADABLE), open_regular(path) as file:
        if fixed := _FIXED_VERSION.search(file.read()):
            minor, major, _, build = struct.unpack("<4H", fixed[1])
            return f"{major}.{minor}.{build}"
    return None


def mention_in_dll(name: str, path: str) -> Mention:
    """Whether the DLL exports or imports a name. It has no symbol versions."""
    if name in exported_names(path):
        return Mention(exports=("",))
    is_imported = any(name in names for names in imported_names(path).values())
    return Mention(imports=("",)) if is_imported else Mention()


@contextlib.contextmanager
def _opened(path: str) -> Iterator[Any]:
    # Our own mapping: pefile collects garbage on closing one, and Windows cannot replace a mapped file.
    with open_regular(path) as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        yield pefile.PE(data=content, fast_load=True)


def _describe(pe: Any, path: str) -> SharedObject:
    machine, size = pe.FILE_HEADER.Machine, os.path.getsize(path)
    spans = [(s.Name.rstrip(b"\0"), s.PointerToRawData, s.SizeOfRawData) for s in pe.sections]
    if len(spans) < pe.FILE_HEADER.NumberOfSections or any(at + length > size for _, at, length in spans):
        return SharedObject(machine, complete=False)
    needed = dict.fromkeys(_text(entry.dll) for entry in _imports(pe, import_dllnames_only=True))
    return SharedObject(
        machine,
        complete=True,
        soname=os.path.basename(path),
        needed=tuple(name for name in needed if not _API_SET.match(name)),
        sections={_SECTIONS.get(name) or _text(name): (at, length) for name, at, length in spans},
    )


def _imports(pe: Any, *, import_dllnames_only: bool) -> list[Any]:
    pe.parse_data_directories([_IMPORTS], import_dllnames_only=import_dllnames_only)
    return list(getattr(pe, "DIRECTORY_ENTRY_IMPORT", ()))


def _text(name: bytes) -> str:
    return name.decode(errors="replace")
