"""What stops a change of files only on Windows: a program that has them open, or a path that is too long."""

from __future__ import annotations

import ctypes
import os
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from cudadoctor.model.values import first_and_rest

LONGEST_PATH = 259  # unless the machine has LongPathsEnabled
_PROGRAMS = (".dll", ".pyd", ".exe")
_GENERIC_WRITE, _SHARE_ALL, _OPEN_EXISTING, _SHARING_VIOLATION = 0x40000000, 7, 3, 32


def why_in_use(paths: Iterable[str]) -> str | None:
    """Which programs keep these files from being replaced, and what to do."""
    if sys.platform != "win32":
        return None
    held = sorted(path for path in set(paths) if path.lower().endswith(_PROGRAMS) and _is_held(path))
    if not held:
        return None
    names = first_and_rest([os.path.basename(held[0])], len(held))
    users = ", and by ".join(_users_of(held)) or "a program that may be another user's or the administrator's"
    return f"Windows cannot replace {names} while in use by {users}. Close that, and try again."


def why_too_long(paths: Iterable[str], scratch: Path) -> str | None:
    """A file that Python cannot reach could be neither saved in the journal nor taken back."""
    if sys.platform != "win32":
        return None
    longest = max((path for path in paths if not path.endswith(".pyc")), key=len, default="")
    if len(longest) <= LONGEST_PATH:
        return None
    with suppress(OSError):
        (scratch / ("x" * 255)).touch()
        return None
    return (
        f"{longest} is longer than the {LONGEST_PATH} characters that Windows allows here. Move the folder "
        f"to a path that is {len(longest) - LONGEST_PATH} shorter, or turn on Windows' LongPathsEnabled."
    )


def without_length_limit(folder: Path) -> Path:
    """The folder, spelt so that all in it can be removed. uv writes paths of any length."""
    if sys.platform != "win32":
        return folder
    return Path("\\\\?\\" + ("UNC" + str(folder)[1:] if folder.drive.startswith("\\\\") else str(folder)))


def _is_held(path: str) -> bool:
    """Whether Windows refuses to open it for writing. That also finds a process that we may not look into."""
    if sys.platform != "win32":
        return False
    kernel = ctypes.WinDLL("kernel32", use_last_error=True)
    handle = kernel.CreateFileW(
        path, ctypes.c_uint32(_GENERIC_WRITE), _SHARE_ALL, None, _OPEN_EXISTING, 0, None
    )
    if handle == -1:
        return ctypes.get_last_error() == _SHARING_VIOLATION
    kernel.CloseHandle(ctypes.c_void_p(handle))
    return False


def _users_of(held: Collection[str]) -> Iterator[str]:
    import psutil

    names = {os.path.basename(path).lower(): path for path in held}
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            mapped = ((each.path, os.path.basename(each.path).lower()) for each in process.memory_maps())
            # Not by its path: with uv, another environment's file can be a hard link to this one.
            if any(name in names and os.path.samefile(path, names[name]) for path, name in mapped):
                program, *arguments = process.cmdline() or [process.name()]
                yield f"process {process.pid} ({' '.join([os.path.basename(program), *arguments])})"
