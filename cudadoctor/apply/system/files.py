"""File operations that never write into an existing file, which may be a hard link into a cache."""

from __future__ import annotations

import filecmp
import os
import shutil
import stat
from collections.abc import Iterable
from pathlib import Path

from cudadoctor.model.facts.environment import Environment
from cudadoctor.model.journal import Stamp


def link_or_copy(source: str, target: str) -> None:
    try:
        os.link(source, target, follow_symlinks=False)
    except OSError:
        # Another file system, one without hard links, or another user's file.
        shutil.copy2(source, target, follow_symlinks=False)


def temporary_path(path: Path) -> Path:
    return path.with_name(f".tmp-{path.name}")


def replace_content(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = temporary_path(path)
    with temporary.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    if path.exists():
        shutil.copymode(path, temporary)
    temporary.replace(path)


def stamp(path: str) -> Stamp | None:
    """None where there is no file or link."""
    try:
        status = os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return None if stat.S_ISDIR(status.st_mode) else (status.st_size, status.st_mtime_ns)


def is_same(saved: str, path: str) -> bool:
    """Whether the saved file is still in place. Size and time alone can agree by chance."""
    if stamp(saved) != stamp(path):
        return False
    if os.path.samestat(os.lstat(saved), os.lstat(path)):
        return True
    return not (os.path.islink(saved) or os.path.islink(path)) and filecmp.cmp(saved, path, shallow=False)


def is_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def remove(path: str) -> None:
    if is_folder(path):
        shutil.rmtree(path)
    elif os.path.lexists(path):
        os.unlink(path)


def paths_under(folder: Path | str, names: Iterable[str]) -> list[str]:
    return [os.path.normpath(f"{folder}{os.sep}{name}") for name in names]


def sites_of(environment: Environment) -> list[str]:
    """The folders that hold its Python packages. The first is where packages are installed."""
    folders = list(environment.site_packages)
    if environment.user_site:
        folders.append(environment.user_site)
    return list(dict.fromkeys(map(os.path.realpath, folders)))
