"""The folders that a child must leave as they are. supervisor.py has the kernel see to that."""

from __future__ import annotations

import contextlib
import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from typing import Literal

from cudadoctor.model.facts.environment import Environment
from cudadoctor.model.values import Record

# What becomes of a write: it succeeds and is forgotten, it is refused, or the kernel does not hold it.
Isolation = Literal["overlay", "read-only", "none"]
# Each of these can move a part of the home folder elsewhere.
HOME_VARIABLES = (
    "XDG_CACHE_HOME",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_STATE_HOME",
    "HF_HOME",
    "MPLCONFIGDIR",
    "NUMBA_CACHE_DIR",
    "TORCH_EXTENSIONS_DIR",
    "TORCH_HOME",
    "TORCHINDUCTOR_CACHE_DIR",
    "TRITON_HOME",
)
_INSTALLERS_VARIABLES = ("UV_CACHE_DIR", "PIP_CACHE_DIR", "CONDA_PKGS_DIRS")
# CUDA writes to these, and talks to MPS and the persistence daemon through sockets in them.
_LEFT_ALONE = ("/", "/dev", "/dev/shm", "/proc", "/sys", "/run", "/var", "/tmp")


class Protection(Record, frozen=True):
    protected: tuple[str, ...] = ()
    writable: tuple[str, ...] = ()  # though they lie in those. The first is a scratch folder
    # It makes hard links between those, which cannot cross the mounts of an overlay. So Landlock comes first.
    links_files: bool = False

    def adding(self, protected: Iterable[str | None] = (), writable: Iterable[str] = ()) -> Protection:
        shared = (*_LEFT_ALONE, os.path.realpath(tempfile.gettempdir()))
        added = [folder for folder in _real_folders(protected) if folder not in shared]
        return Protection(
            tuple(dict.fromkeys([*self.protected, *added])),
            tuple(dict.fromkeys([*self.writable, *_real_folders(writable)])),
            self.links_files,
        )


def _real_folders(paths: Iterable[str | None]) -> list[str]:
    return [os.path.realpath(path) for path in paths if path and os.path.isdir(path)]


def users_folders(variables: Mapping[str, str]) -> Iterator[str | None]:
    """The home folder with the parts of it that lie elsewhere, and the current folder."""
    home = variables.get("HOME") or os.path.expanduser("~")
    yield from (home, os.curdir)
    yield from map(variables.get, (*HOME_VARIABLES, *_INSTALLERS_VARIABLES))
    # Under a quota, ~/.cache and its like are often links to a larger disk.
    with contextlib.suppress(OSError), os.scandir(home) as entries:
        yield from (entry.path for entry in entries if entry.name.startswith(".") and entry.is_symlink())


def folders_of(environment: Environment) -> Iterator[str | None]:
    """The environment, its project, and the sources of editable installs."""
    yield from (environment.prefix, environment.project.folder if environment.project else None)
    yield from (*environment.site_packages, *environment.sys_path)
