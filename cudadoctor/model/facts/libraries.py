"""Files that GPU packages need: libraries, headers, bitcode and tools."""

from __future__ import annotations

from typing import Literal

from msgspec.structs import replace

from cudadoctor.model.facts.packages import Package
from cudadoctor.model.facts.via import LD_PRELOAD, PRELOAD_FILE
from cudadoctor.model.paths import file_name, folder_of
from cudadoctor.model.values import Record, Severity, Unknown, VersionText, release

Kind = Literal["library", "bitcode", "headers", "tool"]


# Who should supply a symbol: a CUDA library, the framework that an add-on extends, the system, or any other
# library. The last is told only of a load that was seen to fail.
Supplier = Literal["cuda", "framework", "system", "library", "unknown"]


class LocatedFile(Record, frozen=True):
    """One file on disk."""

    path: str
    size: int = 0
    owner: Package | None = None
    version: VersionText | None = None
    cuda_major: int | None = None
    root: str | None = None  # the toolkit that holds it, in a layout that CUDA_HOME could name
    via: str | None = None  # the search step that finds it: RPATH, LD_LIBRARY_PATH, site-packages, ...
    variable: str | None = None  # the variable that steers the search here
    entry: str | None = None  # that variable's entry, as it is written
    # The entry also supplies a library that nothing else does, so dropping it would do harm.
    entry_shared: bool = False

    @property
    def folder(self) -> str:
        return folder_of(self.path)

    @property
    def name(self) -> str:
        return file_name(self.path)

    @property
    def preloaded(self) -> bool:
        return self.via in (LD_PRELOAD, PRELOAD_FILE)

    @property
    def label(self) -> str:
        """The path, and who put it there."""
        notes = []
        if self.owner:
            notes.append(self.owner.label)
        elif self.version:
            notes.append(f"version {self.version}")
        if self.variable:
            notes.append(f"through {self.variable}")
        elif self.via and not self.owner:
            notes.append(f"through {self.via}")
        return f"{self.path} ({', '.join(notes)})" if notes else self.path

    def found_in(self, place: SearchDir) -> LocatedFile:
        """The same file, marked with the step of the search that led to it."""
        return replace(self, via=place.via, variable=place.variable, entry=place.entry)


class SearchDir(Record, frozen=True):
    """A folder in a search order."""

    via: str
    folder: str
    variable: str | None = None
    entry: str | None = None


class DeadEnd(Record, frozen=True):
    """A variable that ends a search at a folder without the file."""

    variable: str
    value: str
    exists: bool  # the folder that it names


class NeededFile(Record, frozen=True):
    """A file that a framework links or opens, and the copy that it will get."""

    name: str  # the file's name, such as libcufft.so.11
    title: str  # cuFFT
    kind: Kind = "library"
    component: str | None = None  # in rules/cuda/components.yaml
    compiles: bool = False  # part of a compiler that runs at run time
    stakes: Severity = "error"  # how bad it is to go without
    purpose: str | None = None
    needed_by: str | None = None  # the binary that links or opens it
    cuda_major: int | None = None  # the CUDA major that it must belong to, where that matters
    minimum: VersionText | None = None
    searched: tuple[SearchDir, ...] = ()
    found: LocatedFile | None = None
    doubt: str | None = None  # why the search has no answer
    load_error: str | None = None  # the loader's refusal of the file that it found
    installed: LocatedFile | None = None  # a fitting copy that a package of the environment owns
    elsewhere: LocatedFile | None = None  # a fitting copy outside the environment
    others: tuple[LocatedFile, ...] = ()  # every copy that does not win, of any major
    recorded_by: Package | None = None  # a package that lists the file, though it is not there
    dead_end: DeadEnd | None = None
    path_variable: str | None = None  # a variable through which a folder can be added to the search
    root_variable: str | None = None  # a variable that can point the search at a toolkit
    sees_wheels: bool = True  # a wheel, once installed, would be found
    side_use: bool = False  # its faults are notes where the package only came as a dependency
    gpus: str = ""  # bounds on the compute capabilities that it is used for

    @property
    def resolved(self) -> bool | Unknown:
        return Unknown(self.doubt) if self.doubt else self.found is not None

    @property
    def unreachable(self) -> LocatedFile | None:
        """A copy that would do, though the search misses it; one outside, only where no wheel can help."""
        if self.found or self.doubt or self.recorded_by:
            return None
        return self.installed or (None if self.sees_wheels else self.elsewhere)

    @property
    def other_major(self) -> bool:
        """What was found is known to be for another CUDA major."""
        return bool(self.cuda_major and self.found and self.found.cuda_major not in (None, self.cuda_major))

    @property
    def same_name(self) -> bool:
        """The file that was found can stand in for the one that is needed, as far as the loader cares."""
        return bool(self.found and self.found.name.startswith(self.name))

    @property
    def displaced(self) -> bool:
        """The environment has its own copy, and different content wins."""
        return bool(self.found and self.installed and self.found.size != self.installed.size)

    @property
    def own_version(self) -> VersionText | None:
        """That of the environment's own copy, cut to compare with the found one's: 12.4.127 against 12.4."""
        if not (self.found and self.installed):
            return None
        precision = len(release(self.found.version)) or None
        return ".".join(map(str, release(self.installed.version)[:precision])) or None

    @property
    def looked_in(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(place.variable or place.via for place in self.searched))

    @property
    def other_majors(self) -> tuple[str, ...]:
        if self.cuda_major is None:
            return ()
        strangers = [copy for copy in self.others if copy.cuda_major not in (None, self.cuda_major)]
        return tuple(f"{copy.label} is for CUDA {copy.cuda_major}" for copy in strangers[:2])


class UndefinedSymbols(Record, frozen=True):
    """Symbols or symbol versions that a binary needs, and the library that will load lacks."""

    requester: LocatedFile
    symbols: tuple[str, ...]
    supplier: Supplier
    provider: LocatedFile | None = None
    component: str | None = None
    better: LocatedFile | None = None  # another copy of the provider, which has them
    stakes: Severity = "error"
    side_use: bool = False  # as for a need

    @property
    def library(self) -> str | None:
        return self.provider.name if self.provider else None

    @property
    def examples(self) -> str:
        rest = len(self.symbols) - 1
        return self.symbols[0] + (f" and {rest} more" if rest else "")


class Toolkit(Record, frozen=True):
    root: str
    origin: str  # wheels, conda, CUDA_HOME, CUDA_PATH, PATH, system or Debian
    version: VersionText | None = None
    nvcc: str | None = None
