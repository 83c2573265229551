"""What every kind of lock file is read into."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, repeat
from typing import NamedTuple, TypeVar

from cudadoctor.errors import DoctorError
from cudadoctor.files import read_text
from cudadoctor.model.facts.environment import Environment
from cudadoctor.model.facts.packages import Manager
from cudadoctor.model.values import major_of, satisfies

# conda's names for them, which --platform takes.
PLATFORMS = {
    "linux-64": ("linux", "x86_64"),
    "linux-aarch64": ("linux", "aarch64"),
    "win-64": ("win32", "x86_64"),
}
_LATE_PATCH = 99  # stands for a series' newest release
T = TypeVar("T")


def subdir_of(platform: str, machine: str) -> str | None:
    return next((name for name, known in PLATFORMS.items() if known == (platform, machine)), None)


class Locked(NamedTuple):
    name: str
    version: str
    file: str
    line: int
    manager: Manager = "pip"
    build: str = ""  # conda's build string
    needs: tuple[str, ...] | None = None  # the names that it depends on; None where the file does not tell
    extras: tuple[str, ...] = ()  # those that a requirement asks of it
    indexes: tuple[str, ...] = ()  # where it may come from


class Selection(NamedTuple):
    """What one install takes from the lock."""

    label: str  # such as "extra gpu"; empty for what every install takes
    packages: tuple[Locked, ...]


class Lock(NamedTuple):
    environment: Environment  # the one that it was read for
    selections: tuple[Selection, ...]
    unpinned: tuple[str, ...] = ()


@dataclass(frozen=True)
class Target:
    subdir: str = "linux-64"
    python: str | None = None

    @property
    def platform(self) -> str:
        return PLATFORMS[self.subdir][0]

    def environment(self, path: str, requires_python: str = "") -> Environment:
        platform, machine = PLATFORMS[self.subdir]
        version = self._python(path, requires_python)
        return Environment(path, "", version, "venv", "--lock", platform, machine)

    def _python(self, path: str, allowed: str) -> str:
        """Return the declared Python; else the project's `.python-version`, the doctor's, or the lowest."""
        beside = read_text(os.path.join(os.path.dirname(path), ".python-version"), 256) or ""
        wanted = [*re.findall(r"3\.\d+(?:\.\d+)?", beside)[:1], f"3.{sys.version_info.minor}"]
        wanted += [f"3.{minor}" for minor in range(8, 30)]
        exact = re.findall(r"3\.\d+\.\d+", allowed)
        for series in [self.python] if self.python else wanted:
            full = series if series.count(".") == 2 else f"{series}.{_LATE_PATCH}"
            for version in (full, *(named for named in exact if named.startswith(f"{series}."))):
                if satisfies(version, allowed):
                    return version
        raise DoctorError(f"{path} is locked for Python {allowed}, and not for {self.python or 'Python 3'}")


def with_lines(entries: Iterable[T], lines: Iterable[int]) -> Iterator[tuple[T, int]]:
    return zip(entries, chain(lines, repeat(1)), strict=False)


def refuse_newer(path: str, version: object, known: int) -> None:
    """Raise DoctorError for a later major version. Within one, these formats only add keys."""
    if (major_of(str(version)) or 0) > known:
        raise DoctorError(
            f"{path} has the format version {version}, and this cudadoctor reads up to {known}. Upgrade "
            "cudadoctor, or export the lock as pinned requirements"
        )
