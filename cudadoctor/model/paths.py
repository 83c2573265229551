"""Paths and path lists of the examined machine, which for a snapshot need not be of this machine's kind."""

from __future__ import annotations

import ntpath
import posixpath
import re

_WINDOWS_ROOT = re.compile(r"[A-Za-z]:[\\/]|\\\\")


def is_windows_path(path: str) -> bool:
    """Return whether it starts like one. The facts hold absolute paths, so that is enough."""
    return bool(_WINDOWS_ROOT.match(path))


def file_name(path: str) -> str:
    return ntpath.basename(path) if is_windows_path(path) else posixpath.basename(path)


def folder_of(path: str) -> str:
    return ntpath.dirname(path) if is_windows_path(path) else posixpath.dirname(path)


def path_under(folder: str, relative: str) -> str:
    """Return the joined path. `relative` is written with forward slashes, as in the tables."""
    if is_windows_path(folder):
        return ntpath.join(folder, ntpath.normpath(relative))
    return posixpath.join(folder, relative)


def stem_of(path: str) -> str:
    """Return a name less its version: libcudnn_ops for libcudnn_ops.so.9, cublas64 for cublas64_12.dll."""
    name = file_name(path)
    if ".so" in name:
        return name.partition(".so")[0]
    return re.split(r"\.|_\d", name)[0]


def list_separator(platform: str) -> str:
    """Return what separates the entries of a variable such as PATH."""
    return ";" if platform == "win32" else ":"


def is_under(path: str, folder: str) -> bool:
    """Whether the path is that folder, or lies in it."""
    return path == folder or path.startswith(path_under(folder, "x").removesuffix("x"))
