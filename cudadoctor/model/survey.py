"""The inventory of every copy of CUDA's parts, used or not, and the answers of `info`, `why` and `diff`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal

from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.driver import Gpu
from cudadoctor.model.facts.libraries import LocatedFile, NeededFile, Toolkit
from cudadoctor.model.facts.packages import Package
from cudadoctor.model.paths import stem_of
from cudadoctor.model.values import Record, VersionText

PATHFINDER, LOADER, SHELL = "cuda-pathfinder", "the loader", "the shell"
KIND = "cudadoctor snapshot"
# A new field with a default needs no new number: readers skip the fields that they do not know.
SCHEMA = 2


class Lookup(Record, frozen=True):
    """One party's search for a file."""

    who: str  # a framework's name, PATHFINDER, LOADER or SHELL
    need: NeededFile
    needed: bool = True  # otherwise it is only where that party would look


class ComponentCopies(Record, frozen=True):
    """The copies of one component, or of one other library."""

    name: str
    title: str
    stem: str | None = None  # of its main file, where it has others: libcudnn
    copies: tuple[LocatedFile, ...] = ()
    lookups: tuple[Lookup, ...] = ()  # the searches besides those that the frameworks' needs give
    aliases: dict[str, str] = {}  # noqa: RUF012 - links, and the copy that each is another name of
    by_folder: dict[str, tuple[str, ...]] = {}  # noqa: RUF012 - the copies in each searched folder
    reported: dict[str, VersionText] = {}  # noqa: RUF012 - what the copies in use give as their version
    errors: dict[str, str] = {}  # noqa: RUF012 - or why they would not load

    def all_lookups(self, facts: Facts) -> Iterator[Lookup]:
        for framework in facts.frameworks:
            for need in framework.needs:
                if self.name in (need.component, need.name):
                    yield Lookup(framework.name, need)
        yield from self.lookups

    def is_main_file(self, path: str) -> bool:
        return self.stem in (None, stem_of(path))

    def main_lookups(self, facts: Facts) -> list[Lookup]:
        return [lookup for lookup in self.all_lookups(facts) if self.is_main_file(lookup.need.name)]

    def in_use(self, facts: Facts) -> dict[str, list[str]]:
        """Return the copies that win, and for whom. Where no framework gets one: the first that is found."""
        found = [(lookup, lookup.need.found) for lookup in self.main_lookups(facts) if lookup.need.found]
        needed = [(lookup, copy) for lookup, copy in found if lookup.needed]
        winners = needed or found[:1]
        users: dict[str, list[str]] = {}
        for lookup, copy in winners:
            users.setdefault(self.identity(copy.path), []).append(lookup.who)
        return users

    def identity(self, path: str) -> str:
        """Return the path under which `copies` lists that file."""
        return self.aliases.get(path, path)


class Nvrtc(Record, frozen=True):
    """What one NVRTC in use can do."""

    path: str
    architectures: tuple[int, ...] = ()
    lacks: tuple[str, ...] = ()  # the calls that cuda-bindings knows and it does not export
    bindings: VersionText | None = None
    error: str | None = None


class CupyDetail(Record, frozen=True):
    """Something that only CuPy can tell."""

    name: str
    value: str | None = None
    error: str | None = None


class Survey(Record, frozen=True):
    components: tuple[ComponentCopies, ...] = ()
    nvrtcs: tuple[Nvrtc, ...] = ()
    cupy: tuple[CupyDetail, ...] = ()
    hip_libraries: tuple[LocatedFile, ...] = ()
    distribution: str | None = None  # Debian GNU/Linux 12 (bookworm)

    def copies_of(self, name: str) -> ComponentCopies | None:
        return next((component for component in self.components if component.name == name), None)


class Exporter(Record, frozen=True):
    """A library that exports the symbol, or is of the kind that should."""

    copy: LocatedFile
    exports: bool
    versions: tuple[str, ...] = ()  # ELF symbol versions


class SymbolUser(Record, frozen=True):
    who: str
    binaries: tuple[str, ...] = ()  # those that link the symbol; without any, it only loads the library
    version: str | None = None  # the symbol version that the first of them asks for
    loads: LocatedFile | None = None  # the library that it will get
    gets: bool = False


class Counterpart(Record, frozen=True):
    """The call in HIP."""

    name: str
    library: str
    exporters: tuple[Exporter, ...] = ()


class Symbol(Record, frozen=True):
    name: str
    library: str | None = None  # the part of CUDA whose names look like it
    exporters: tuple[Exporter, ...] = ()
    users: tuple[SymbolUser, ...] = ()
    hip: Counterpart | None = None
    nearest: tuple[str, ...] = ()  # where nothing exports or needs it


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


class Snapshot(Record, frozen=True):
    facts: Facts
    survey: Survey = Survey()
