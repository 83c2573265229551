"""The records that diagnosis makes by joining facts, for rules to be stated over."""

from __future__ import annotations

from cudadoctor.model.facts.frameworks import Framework
from cudadoctor.model.facts.libraries import LocatedFile, NeededFile
from cudadoctor.model.tables.cuda import Architecture
from cudadoctor.model.values import Record, Unknown, VersionText, release


class Run(Record, frozen=True):
    build: bool
    quick: bool
    lock: bool
    gpu_meant: bool
    driver_needed: bool
    gpu_users: tuple[str, ...]
    cuda_users: tuple[str, ...]
    unversioned_driver_users: tuple[str, ...]
    cuda_majors: tuple[int, ...]
    driver_ptx: VersionText | None


class Rival(Record, frozen=True):
    """Another framework that loads a different file under the same name. The first import wins."""

    framework: Framework
    copy: LocatedFile


class Split(Record, frozen=True):
    """Two files of one library family."""

    title: str
    own: NeededFile  # the one that is nearest to the environment's own
    other: NeededFile

    @property
    def own_release(self) -> VersionText | Unknown:
        return _release_of(self.own)

    @property
    def other_release(self) -> VersionText | Unknown:
        return _release_of(self.other)

    @property
    def versions_known(self) -> bool:
        return isinstance(self.own_release, str) and isinstance(self.other_release, str)


class Fit(Record, frozen=True):
    """Whether a binary holds code for a GPU."""

    path: str
    title: str
    component: str | None
    targets: str
    runs: bool | Unknown
    ptx: VersionText | None = None


class GfxFit(Record, frozen=True):
    """Whether a ROCm build holds code for the AMD GPUs."""

    served: tuple[str, ...]
    unserved: tuple[str, ...]
    native: bool
    stand_in: str | None


class Compiler(Record, frozen=True):
    """What compiles a framework's kernels for a GPU at run time."""

    need: NeededFile
    architecture: Architecture | None
    target: Architecture | None


def _release_of(need: NeededFile) -> VersionText | Unknown:
    """A wheel's version has a build number that a file's name lacks, so three numbers count."""
    numbers = release(need.found.version if need.found else None)[:3]
    return ".".join(map(str, numbers)) or Unknown(f"the version of {need.name} could not be read")
