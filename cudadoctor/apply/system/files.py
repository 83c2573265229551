"""What a file holds, and operations that never write into one: it may be a hard link into a cache."""

from __future__ import annotations

import base64
import hashlib
import os
import shutil
import stat
import zlib
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from cudadoctor.apply.system.permissions import make_folder, permissions_of, set_permissions
from cudadoctor.distributions.metadata import Recorded
from cudadoctor.model.facts.environment import Environment
from cudadoctor.model.journal import UNCHANGED, UNFORESEEN, Content, Stamp


# A file's content is known by its size and CRC-32. That must notice an edit, not withstand a forger. A wheel
# states it for each member, and it reads gigabytes several times faster than a cryptographic hash.
def content(size: int, checksum: int) -> Content:
    return f"{size}:{checksum:08x}"


def content_of_bytes(data: bytes) -> Content:
    return content(len(data), zlib.crc32(data))


def content_of_link(target: str) -> Content:
    return f"link:{target}"


def size_in(described: Content) -> int | None:
    size = described.partition(":")[0]
    return int(size) if size.isdecimal() else None


def content_of(path: str) -> Content | None:
    """What the path holds, in short. None where there is nothing, or a folder."""
    try:
        status = os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    if stat.S_ISLNK(status.st_mode):
        return content_of_link(os.readlink(path))
    if stat.S_ISREG(status.st_mode):
        return _read(path, status.st_ino, status.st_size, status.st_ctime_ns)
    return None if stat.S_ISDIR(status.st_mode) else "special"


def content_in_place_of(path: str, target: str) -> Content:
    """The content of a file that is about to be installed at the target.

    A reinstall from a cache of hard links brings the very file that is there, which needs no reading.
    """
    try:
        status = os.lstat(path)
        if stat.S_ISREG(status.st_mode) and os.path.samestat(status, os.lstat(target)):
            return f"{status.st_size}:{UNCHANGED}"
    except (FileNotFoundError, NotADirectoryError):
        pass
    return content_of(path) or UNFORESEEN


def is_as_recorded(path: str, recorded: Recorded) -> bool:
    """Whether a file has the SHA-256 that its package records."""
    if not (recorded.digest and os.path.isfile(path)):
        return False
    digest = hashlib.sha256()
    for block in _blocks(path):
        digest.update(block)
    as_pip_writes_it = "sha256=" + base64.urlsafe_b64encode(digest.digest()).decode().rstrip("=")
    return recorded.digest in (as_pip_writes_it, digest.hexdigest())


@lru_cache(maxsize=1 << 17)
def _read(path: str, *state: int) -> Content:
    """The content, cached since `undo` looks twice. Any write moves the change time, which is in `state`."""
    size = checksum = 0
    for block in _blocks(path):
        size += len(block)
        checksum = zlib.crc32(block, checksum)
    return content(size, checksum)


def _blocks(path: str) -> Iterator[bytes]:
    with open(path, "rb", buffering=0) as file:
        while block := file.read(1 << 20):
            yield block


def link_or_copy(source: str, target: str) -> None:
    try:
        os.link(source, target, follow_symlinks=False)
    except OSError:
        # Another file system, one without hard links, or another user's file.
        copy_file(source, target)


def copy_with_times(source: str, target: str | Path) -> None:
    """As `shutil.copy2`, which on Windows calls a function that Wine lacks."""
    shutil.copyfile(source, target, follow_symlinks=False)
    shutil.copystat(source, target, follow_symlinks=False)


def copy_file(source: str, target: str) -> None:
    copy_with_times(source, target)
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
    """The size and modification time of a file or link. None where there is neither."""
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
    """The files at any depth, with links to folders, which are not followed."""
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
