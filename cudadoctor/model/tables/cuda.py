"""What `rules/cuda` says about CUDA: releases, architectures, components and search orders."""

from __future__ import annotations

import re

from cudadoctor.model.facts.libraries import Kind
from cudadoctor.model.tables.frameworks import FrameworkSpec
from cudadoctor.model.values import Entry, Record, Severity, VersionText, release


class CudaRelease(Entry, frozen=True):
    cuda: VersionText
    driver: VersionText  # the first Linux driver that reports this CUDA version
    ptx: VersionText
    gcc: int | None = None  # the newest that nvcc accepts


class Architecture(Entry, frozen=True):
    capability: VersionText
    family: str
    first: VersionText  # the first toolkit that compiles for it
    last: VersionText | None = None
    jetson: bool = False
    gpus: tuple[str, ...] = ()

    def is_known_to(self, toolkit: str) -> bool:
        return release(self.first) <= release(toolkit)[:2] <= release(self.last or toolkit)


class ComponentRelease(Entry, frozen=True):
    """A component in one CUDA major."""

    file: str
    wheel: str | None = None
    folder: str | None = None  # under site-packages
    extra: str | None = None  # of the cuda-toolkit metapackage


class Component(Entry, frozen=True):
    name: str
    title: str
    pattern: str  # matches its files' names, in any version
    lines: dict[int, ComponentRelease] = {}  # noqa: RUF012
    kind: Kind = "library"
    compiles: bool = False
    conda: str | None = None
    debian: str | None = None  # for what only the system can supply
    toolkit: tuple[str, ...] = ("lib64", "lib", "targets/*/lib")
    toolkit_version: bool = False  # its version is the toolkit's
    family: str | None = None  # files of one family must come from one place
    symbols: str | None = None  # matches the names that it exports
    parts: dict[str, dict[str, Severity]] = {}  # noqa: RUF012 - the files that each file opens lazily
    code: tuple[str, ...] = ()  # the files whose GPU code shows which GPUs it supports
    version_symbol: str | None = None  # matches exported names whose groups are versions that it supports
    version_call: str | None = None

    def file_names(self, major: int | None) -> list[str]:
        """Its name in that CUDA major; for None, in every major, the newest first."""
        majors = sorted(self.lines, reverse=True) if major is None else [major]
        return list(dict.fromkeys(self.lines[m].file for m in majors if m in self.lines))


class SearchStep(Entry, frozen=True):
    via: str
    folders: tuple[str, ...] = ()
    loader: bool = False
    root: tuple[str, ...] = ()  # variables ($NAME) or folders; the first that is there becomes {root}
    final: bool = False  # where a root is there, the search ends here


class Search(Entry, frozen=True):
    steps: tuple[SearchStep, ...]
    majors: tuple[int, ...] = ()  # it takes any of these CUDA majors, in this order, whatever the build
    root_variable: str | None = None
    empty_is_set: bool = False

    @property
    def asks_loader(self) -> bool:
        return any(step.loader for step in self.steps)

    @property
    def sees_wheels(self) -> bool:
        return any(re.search("{(wheel|beside)}", folder) for step in self.steps for folder in step.folders)


class CudaTables(Record, frozen=True):
    releases: tuple[CudaRelease, ...]
    architectures: tuple[Architecture, ...]
    components: dict[str, Component]
    searches: dict[str, Search]
    profiles: tuple[FrameworkSpec, ...]
    variables: str  # matches the names of the variables that matter
    infrastructure: str  # matches the packages that only carry or bind CUDA
    wheels_only: str  # matches the packages whose makers publish no source to build from

    def component_of(self, file_name: str) -> Component | None:
        return next((c for c in self.components.values() if re.match(c.pattern, file_name)), None)

    def profile(self, name: str | None) -> FrameworkSpec | None:
        return next((profile for profile in self.profiles if profile.name == name), None)

    def architecture(self, capability: str | None) -> Architecture | None:
        return next((a for a in self.architectures if release(a.capability) == release(capability)), None)

    def cuda_release(self, version: str | None) -> CudaRelease | None:
        return next((r for r in self.releases if release(r.cuda) == release(version)[:2]), None)

    def wheel_major(self, package: str) -> int | None:
        """The CUDA major that an NVIDIA wheel's name stands for."""
        for component in self.components.values():
            for major, line in component.lines.items():
                if line.wheel == package:
                    return major
        return None

    @property
    def majors(self) -> list[int]:
        return sorted({release(r.cuda)[0] for r in self.releases})
