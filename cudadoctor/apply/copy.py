"""A copy of an environment to rehearse in. Its files are hard links, so it costs little time and no space.

That is safe because repairs and installers replace files, and never write into one, and because the kernel
holds the imports. Where something else may write into a file, only byte code and large binaries are linked.
"""

from __future__ import annotations

import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar, cast

import msgspec

from cudadoctor.apply.journal.conda_history import CONDA_HISTORY
from cudadoctor.apply.system.files import copy_with_times
from cudadoctor.files import read_bytes
from cudadoctor.model.facts.environment import STATE_FOLDER

_WRITTEN_IN_PLACE = (CONDA_HISTORY, "etc" + os.sep)
_MOST_COPIED = 200 << 20
_LARGE = 1 << 20
_BINARY_MARKS = (b"\x7fELF", b"MZ", b"!<ar")
T = TypeVar("T")


class NoCopyError(Exception):
    """Why there can be no cheap and separate copy."""


@dataclass(frozen=True)
class Copy:
    spellings: tuple[str, ...]  # of the original's prefix
    prefix: Path

    def relocated(self, value: T) -> T:
        """The text or record, naming the copy wherever it named the original."""
        if isinstance(value, str):
            original = "|".join(map(re.escape, self.spellings))
            return cast(
                T, re.sub(rf"(?<![\w./-])(?:{original})(?![\w.-])", lambda _: str(self.prefix), value)
            )
        if isinstance(value, tuple):
            return cast(T, tuple(map(self.relocated, value)))
        if isinstance(value, msgspec.Struct):
            fields = msgspec.structs.asdict(value)
            return type(value)(**{name: self.relocated(field) for name, field in fields.items()})
        return value


def make_copy(prefix: str, target: Path, *, only_binaries: bool) -> Copy:
    original = os.path.realpath(prefix)
    copy = Copy((prefix, original), target)
    copied = 0
    folders = [""]
    try:
        for folder in folders:
            os.mkdir(os.path.join(target, folder))
            for entry in os.scandir(os.path.join(original, folder)):
                name = os.path.join(folder, entry.name)
                if entry.is_symlink():
                    _copy_link(entry, name, original, copy)
                elif entry.is_dir():
                    folders += [] if _is_left_out(name) else [name]
                elif entry.is_file() and name != ".lock":  # uv makes and removes that one meanwhile
                    if _is_never_linked(name) or (only_binaries and not _is_only_replaced(entry)):
                        copy_with_times(entry.path, target / name)
                    else:
                        copied += _link_or_copy(entry, os.path.join(target, name), _MOST_COPIED - copied)
    except OSError as error:
        raise NoCopyError(f"{error.filename}: {error.strerror}") from error
    return copy


def _is_left_out(name: str) -> bool:
    """A conda installation's base holds its cache and its other environments."""
    return name in (STATE_FOLDER, "pkgs", "envs")


def _is_never_linked(name: str) -> bool:
    # Windows may refuse to remove a link to a DLL that is loaded, and this very Python may be running us.
    is_pythons_own = sys.platform == "win32" and os.path.dirname(name) in ("", "DLLs")
    return is_pythons_own or name.startswith(_WRITTEN_IN_PLACE)


def _copy_link(entry: os.DirEntry[str], name: str, original: str, copy: Copy) -> None:
    leads_outside = not Path(os.path.realpath(entry.path)).is_relative_to(original)
    if leads_outside and entry.is_dir() and ("-packages" in name or os.sep not in name):
        raise NoCopyError(f"{name} is a link to a folder outside it, which a copy would share")
    destination = os.readlink(entry.path)
    if leads_outside and not os.path.isabs(destination):
        destination = os.path.join(os.path.dirname(entry.path), destination)
    else:
        destination = copy.relocated(destination)
    os.symlink(destination, copy.prefix / name)


def _is_only_replaced(entry: os.DirEntry[str]) -> bool:
    """Byte code, or a large binary. Nothing writes into those."""
    if entry.name.endswith(".pyc"):
        return True
    return entry.stat().st_size >= _LARGE and read_bytes(entry.path, 0, 4).startswith(_BINARY_MARKS)


def _link_or_copy(entry: os.DirEntry[str], path: str, allowance: int) -> int:
    """The bytes that it took."""
    try:
        os.link(entry.path, path)
        return 0
    except OSError:
        if entry.stat().st_size > allowance:
            raise NoCopyError("its files cannot be linked") from None
    copy_with_times(entry.path, path)
    return entry.stat().st_size
