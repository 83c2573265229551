"""File operations that never write into an existing file, which may be a hard link into a cache."""

from __future__ import annotations

import os
import shutil
import stat
from pathlib import Path

from cudadoctor.apply.system.contents import content_of
from cudadoctor.apply.system.permissions import make_folder, permissions_of, set_permissions
from cudadoctor.model.facts.environment import Environment
from cudadoctor.model.journal import Stamp


def link_or_copy(source: str, target: str) -> None:
    try:
        os.link(source, target, follow_symlinks=False)
    except OSError:
        # Another file system, one without hard links, or another user's file.
        copy_file(source, target)


def copy_file(source: str, target: str) -> None:
    shutil.copy2(source, target, follow_symlinks=False)
    if not os.path.islink(source):
        set_permissions(target, permissions_of(source))


def temporary_path(path: Path) -> Path:
    return path.with_name(f".tmp-{path.name}")


def replace_content(path: Path, content: bytes) -> None:
    make_folder(path.parent)
    wanted = permissions_of(path) if path.exists() else permissions_of(path.parent).of_a_file_in_it
    temporary = temporary_path(path)
    temporary.unlink(missing_ok=True)
    with temporary.open("xb") as file:
        set_permissions(temporary, wanted)
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    temporary.replace(path)


def stamp(path: str) -> Stamp | None:
    """None where there is no file or link."""
    try:
        status = os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return None if stat.S_ISDIR(status.st_mode) else (status.st_size, status.st_mtime_ns)


def is_same(saved: str, path: str) -> bool:
    """Whether both hold the same."""
    then, now = stamp(saved), stamp(path)
    if then is None or now is None or then[0] != now[0]:
        return False
    return is_one_file(saved, path) or content_of(saved) == content_of(path)


def is_one_file(first: str, second: str) -> bool:
    return os.path.lexists(second) and os.path.samestat(os.lstat(first), os.lstat(second))


def is_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def files_in(folder: str | Path) -> list[str]:
    """At any depth, with links to folders, which are not followed."""
    files = []
    for parent, folders, names in os.walk(folder):
        links = [name for name in folders if os.path.islink(os.path.join(parent, name))]
        files += [os.path.join(parent, name) for name in (*names, *links)]
    return files


def path_under(folder: Path | str, name: str) -> str:
    return os.path.normpath(f"{folder}{os.sep}{name}")


def sites_of(environment: Environment) -> list[str]:
    """The folders that hold its Python packages. The first is where packages are installed."""
    folders = list(environment.site_packages)
    if environment.user_site:
        folders.append(environment.user_site)
    return list(dict.fromkeys(map(os.path.realpath, folders)))
