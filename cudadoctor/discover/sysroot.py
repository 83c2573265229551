"""The system's own files, such as /proc, /dev and /usr/local/cuda. Where one is absent, it reads as empty."""

from __future__ import annotations

import os

from cudadoctor.files import matching, read_text

ROOT = os.sep  # tests stage a machine in a folder


def located(path: str) -> str:
    return os.path.join(ROOT, path.lstrip("/"))


def is_under(path: str, folder: str) -> bool:
    """Whether `path` is `folder` or lies in it. Both must have their links resolved alike."""
    return (path + os.sep).startswith(folder.rstrip(os.sep) + os.sep)


def exists(path: str) -> bool:
    return os.path.exists(located(path))


def text(path: str) -> str:
    return (read_text(located(path)) or "").strip()


def paths(pattern: str) -> list[str]:
    return ["/" + os.path.relpath(path, ROOT) for path in matching(ROOT, pattern.lstrip("/"))]
