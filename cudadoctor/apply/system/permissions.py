"""Give what a repair makes the owner, group and mode that the environment has, whoever runs it.

Only root can give a file away, and only a member can give it to a group. What is not allowed is left out.
"""

from __future__ import annotations

import os
import shutil
import stat
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

_SHARED_READ = 0o044


class Permissions(NamedTuple):
    user: int
    group: int
    mode: int

    @property
    def of_a_file_in_it(self) -> Permissions:
        return self._replace(mode=self.mode & 0o666)


def permissions_of(path: str | Path) -> Permissions:
    status = os.stat(path)
    return Permissions(status.st_uid, status.st_gid, stat.S_IMODE(status.st_mode))


def set_permissions(path: str | Path, wanted: Permissions) -> None:
    """Set them on a folder, a symbolic link, or a file that has no other name."""
    if sys.platform == "win32":
        return  # a new file takes its folder's access list
    status = os.lstat(path)
    if (status.st_uid, status.st_gid) != (wanted.user, wanted.group):
        with suppress(OSError):
            os.lchown(path, wanted.user if os.geteuid() == 0 else -1, wanted.group)
    if not stat.S_ISLNK(status.st_mode) and stat.S_IMODE(status.st_mode) != wanted.mode:
        with suppress(PermissionError):
            os.chmod(path, wanted.mode)


def make_folder(path: str | Path) -> None:
    """Make the folder and its missing parents, each like the folder that holds it."""
    if os.path.isdir(path):
        return
    parent = os.path.dirname(path)
    make_folder(parent)
    Path(path).mkdir(exist_ok=True)
    set_permissions(path, permissions_of(parent))


def conform_file(path: str, usual: Permissions, spare: Path) -> None:
    """Make a package's file like the `usual` one. A hard link is replaced by a copy, made at `spare`."""
    status = os.lstat(path)
    wanted = usual._replace(mode=_mode_like(usual.mode, status.st_mode))
    if stat.S_ISLNK(status.st_mode) or status.st_nlink == 1:
        set_permissions(path, wanted)
    elif _is_worth_a_copy(status, wanted):
        shutil.copy2(path, spare)
        set_permissions(spare, wanted)
        spare.replace(path)


def _mode_like(usual: int, mode: int) -> int:
    """The owner's rights are the package's choice. Others get those of them that they usually have."""
    owner = mode >> 6 & 0o7
    allowed = usual | (usual & _SHARED_READ) >> 2
    return owner << 6 | (owner << 3 | owner) & allowed


def _is_worth_a_copy(status: os.stat_result, wanted: Permissions) -> bool:
    if sys.platform == "win32":
        return False
    if os.geteuid() == 0:
        is_foreign = (status.st_uid, status.st_gid) != (wanted.user, wanted.group)
    else:
        is_foreign = status.st_gid != wanted.group and wanted.group in (os.getegid(), *os.getgroups())
    # Not for a surplus right to write: many conda packages give it to the group.
    return is_foreign or bool(wanted.mode & ~status.st_mode or status.st_mode & ~wanted.mode & _SHARED_READ)
