"""What every kind of lock file is read into."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from cudadoctor.distributions.requirements import marker_holds
from cudadoctor.errors import DoctorError
from cudadoctor.files import read_text
from cudadoctor.model.facts.environment import Environment
from cudadoctor.model.facts.packages import Manager
from cudadoctor.model.values import major_of, minor_series, satisfies

# conda's names for them, which --platform takes.
PLATFORMS = {
    "linux-64": ("linux", "x86_64"),
    "linux-aarch64": ("linux", "aarch64"),
    "win-64": ("win32", "x86_64"),
}
_LATE_PATCH = 99  # stands for a series' newest release
_PYTHONS = [f"3.{minor}" for minor in range(8, 30)]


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
    links: tuple[str, ...] = ()  # pages that may offer any build of it
    at_least: str = ""  # of a conda spec, the lowest version that it allows
    # A solver chose it, so another package's bound on it is met, or overridden on purpose.
    is_solved: bool = True
    is_constraint: bool = False  # it is installed only if something requires it


class Selection(NamedTuple):
    """What one install takes from the lock."""

    label: str  # such as "extra gpu"; empty for what every install takes
    packages: tuple[Locked, ...]
    adds_defaults_to: str | None = None  # it is the selection of that label, with the default groups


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

    def supported(self, path: str, requires_python: str, markers: Sequence[str]) -> Environment:
        """Return the environment for a lock that serves only those where one of the markers holds."""
        first = self.environment(path, requires_python)
        others = (Target(self.subdir, series).environment(path) for series in _PYTHONS if not self.python)
        for environment in chain([first], others):
            is_allowed = satisfies(environment.python_version, requires_python)
            if is_allowed and any(marker_holds(marker, environment) for marker in markers or [""]):
                return environment
        raise DoctorError(
            f"{path} is locked only for {'; '.join(markers)}, and not for {self.subdir} with Python "
            f"{minor_series(first.python_version)}. Name the target with --platform and --python"
        )

    def _python(self, path: str, allowed: str) -> str:
        """Return the declared Python; else the project's `.python-version`, the doctor's, or the lowest."""
        beside = read_text(os.path.join(os.path.dirname(path), ".python-version"), 256) or ""
        wanted = [*re.findall(r"3\.\d+(?:\.\d+)?", beside)[:1], f"3.{sys.version_info.minor}"]
        wanted += _PYTHONS
        exact = re.findall(r"3\.\d+\.\d+", allowed)
        for series in [self.python] if self.python else wanted:
            full = series if series.count(".") == 2 else f"{series}.{_LATE_PATCH}"
            for version in (full, *(named for named in exact if named.startswith(f"{series}."))):
                if satisfies(version, allowed):
                    return version
        raise DoctorError(f"{path} is locked for Python {allowed}, and not for {self.python or 'Python 3'}")


def not_locked_for(target: Target, path: str, subdirs: Iterable[str]) -> DoctorError:
    return DoctorError(
        f"{path} is locked for {', '.join(sorted(set(subdirs))) or 'no platform'}, and not for "
        f"{target.subdir}. Name the target's platform with --platform"
    )


def refuse_newer(path: str, version: object, known: int) -> None:
    """Raise DoctorError for a later major version. Within one, these formats only add keys."""
    if (major_of(str(version)) or 0) > known:
        raise DoctorError(
            f"{path} has the format version {version}, and this cudadoctor reads up to {known}. Upgrade "
            "cudadoctor, or export the lock as pinned requirements"
        )
