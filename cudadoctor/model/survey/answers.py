"""The answers of `info`, `why` and `diff`. report/json_survey.py says which fields are public."""

from __future__ import annotations

from typing import Literal

from cudadoctor.model.facts.driver import Gpu
from cudadoctor.model.facts.libraries import LocatedFile, Toolkit
from cudadoctor.model.facts.packages import Package
from cudadoctor.model.survey.records import CupyDetail, Nvrtc
from cudadoctor.model.values import Record, VersionText


class SearchedDir(Record, frozen=True):
    """One place in a search order."""

    via: str
    folder: str
    variable: str | None
    copies: tuple[LocatedFile, ...]
    winner: str | None  # the path of the copy that is taken from here


class LookupResult(Record, frozen=True):
    who: str
    label: str
    needed: bool  # otherwise it is only where that party would look
    file: str
    purpose: str | None
    needed_by: str | None
    winner: LocatedFile | None
    places: tuple[SearchedDir, ...]
    remarks: tuple[str, ...]


class WhyResult(Record, frozen=True):
    title: str
    searches: tuple[LookupResult, ...]
    copies: tuple[LocatedFile, ...]
    unsearched: tuple[str, ...]  # the copies that lie where no one looks


class Winner(Record, frozen=True):
    copy: LocatedFile
    users: tuple[str, ...]
    reported: VersionText | None  # the library's own answer
    error: str | None


class ComponentInfo(Record, frozen=True):
    """One of CUDA's libraries, tools or files."""

    name: str
    title: str
    winners: tuple[Winner, ...]
    losers: tuple[LocatedFile, ...]
    missed_by: tuple[str, ...]  # the frameworks that need it and find none


class FrameworkInfo(Record, frozen=True):
    """A framework, and what it is built for."""

    name: str
    package: Package
    backend: str
    built_for: VersionText | None


class InfoResult(Record, frozen=True):
    environment: str
    os: str
    python: VersionText
    python_packages: dict[str, VersionText | None]
    platform: Literal["CUDA", "ROCm"] | None
    driver_version: VersionText | None
    driver_cuda: VersionText | None
    driver_path: str | None
    driver_error: str | None
    gpus: tuple[Gpu, ...]
    cuda_root: str | None
    nvcc: str | None
    include_folders: tuple[str, ...]
    toolkits: tuple[Toolkit, ...]
    rocm_root: str | None
    rocm_version: VersionText | None
    hipcc: str | None
    rocm_libraries: tuple[LocatedFile, ...]
    frameworks: tuple[FrameworkInfo, ...]
    libraries: tuple[ComponentInfo, ...]
    nvrtc: tuple[Nvrtc, ...]
    cupy: tuple[CupyDetail, ...]
    packages: tuple[Package, ...]  # those that carry or bind CUDA
    variables: dict[str, str]
    incomplete: tuple[str, ...]


class Difference(Record, frozen=True):
    topic: str
    name: str
    matters: bool  # it can break CUDA
    baseline: str | None
    value: str | None


class Group(Record, frozen=True):
    """Snapshots that are equal."""

    snapshots: tuple[str, ...]
    status: str  # of `check`
    differences: tuple[Difference, ...]  # from the baseline, the most serious first


class Comparison(Record, frozen=True):
    groups: tuple[Group, ...]  # the baseline, then the odd ones out
    unreadable: tuple[str, ...] = ()

    @property
    def matters(self) -> bool:
        return any(difference.matters for group in self.groups for difference in group.differences)
