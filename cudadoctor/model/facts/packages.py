"""Installed packages, and what is wrong with their files."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Literal

from cudadoctor.model.values import Record, Severity, VersionText, Visible, first_and_rest

Manager = Literal["pip", "conda"]
CONDA_CUDA_PIN = "cuda-version"  # the conda package whose version holds all the others to one CUDA release
ANY_VERSION = "*"  # of a package that an environment.yml names with no single series
# Some of the reasons why a package is irreplaceable.
EDITABLE = "an editable install"
FROM_A_FILE = "installed from a file or URL"
FROM_AN_INDEXES_SOURCE = "built from source"
VENDORS_BUILD = "a vendor's own build"


@lru_cache(maxsize=4096)
def canonical(name: str) -> str:
    """Return a pip package's name as indexes compare it (PEP 503)."""
    return re.sub(r"[-_.]+", "-", name).lower()


class Package(Record, frozen=True):
    name: Visible[str]  # In lower case and with hyphens for pip; as it stands for conda
    version: Visible[VersionText]  # Its version
    manager: Visible[Manager]  # `pip` or `conda`
    location: Visible[str]  # Its site-packages folder, or conda's prefix
    build: Visible[str] = ""  # conda's build string
    irreplaceable: Visible[str | None] = None  # Why it could not be had again, such as `an editable install`
    requires: Visible[tuple[str, ...]] = ()  # Its requirements, as written. Kept only for frameworks
    required_by: Visible[tuple[str, ...]] = ()  # The installed packages that depend on it
    pinned: Visible[bool] = False  # One of those takes no other version
    # Another version, whose record is still there though this one's files have replaced its own
    overwrote: Visible[str | None] = None
    line: int | None = None  # it is only locked, on this line of the file that `location` names
    from_makers: bool = False  # it is only locked, and the file names an index of one kind of build
    # How it came, where only its makers or another compile could give it again, and no index
    off_index: str | None = None
    may_be_local_build: bool = False  # only the index can tell whether it has this wheel

    @property
    def label(self) -> Visible[str]:
        """Its name and version."""
        return f"{self.name} {self.version}"


class Arrival(Record, frozen=True):
    """A package that a run of an installer brought, and that is still there."""

    name: str
    version: str
    requested: bool = False  # the user is known to have named it
    replaced: str | None = None  # the version before it, which only conda records


class InstallRun(Record, frozen=True):
    age: int  # seconds before the examination, so that a replay needs no clock
    arrivals: tuple[Arrival, ...]


class Damage(Record, frozen=True):
    """A package's recorded files that are gone, empty or cut short."""

    package: Visible[Package]  # The package that records the files
    files: Visible[tuple[str, ...]]  # The first few of them
    state: Visible[str]  # Of the first: `gone`, `empty` or `cut short`
    count: Visible[int]  # How many there are
    needed_by: Visible[tuple[str, ...]] = ()  # The frameworks that cannot do without one of them

    @property
    def listing(self) -> Visible[str]:
        """The files in words, and how many more there are."""
        return first_and_rest(self.files, self.count)


class Overlap(Record, frozen=True):
    """Two packages that record different content for the same files."""

    wanted: Visible[Package]  # The package whose files should be on disk
    intruder: Visible[Package]  # The other package that records them
    files: Visible[tuple[str, ...]]  # The largest of the shared libraries and tools
    count: Visible[int]  # How many there are
    overwritten: Visible[bool]  # The intruder's files are on disk
    needed_by: Visible[tuple[str, ...]] = ()  # The frameworks that need the wanted package
    intruder_needed_by: Visible[tuple[str, ...]] = ()  # The frameworks that need the intruder

    @property
    def listing(self) -> Visible[str]:
        """The files in words, and how many more there are."""
        return first_and_rest(self.files, self.count)

    @property
    def on_disk(self) -> Visible[Package | None]:
        """The package whose files are on disk; absent in a lock file."""
        if self.wanted.line:
            return None
        return self.intruder if self.overwritten else self.wanted


class Requirement(Record, frozen=True):
    """What a framework asks of another Python package."""

    name: Visible[str]  # The package that is required
    specifier: Visible[str]  # The bounds, such as `>=1.2,<2`
    installed: Visible[Package | None]  # That package, if it is installed
    met: Visible[bool]  # It is installed, within the bounds
    # The severity of breaking it. Absent for a bound that is not known to matter
    severity: Visible[Severity | None] = None
    reason: Visible[str | None] = None  # For a bound that the metadata does not declare, why it holds
    source: Visible[str | None] = None  # Where it can be had, if the usual index has only a placeholder
