"""Files that GPU packages need: libraries, headers, bitcode and tools."""

from __future__ import annotations

from typing import Literal

from msgspec.structs import replace

from cudadoctor.model.facts.packages import Package
from cudadoctor.model.facts.via import LD_PRELOAD, PRELOAD_FILE
from cudadoctor.model.paths import file_name, folder_of
from cudadoctor.model.values import Record, Severity, Unknown, VersionText, Visible, release

Kind = Literal["library", "bitcode", "headers", "tool"]


# Who should supply a symbol: a CUDA library, the framework that an add-on extends, the system, or any other
# library. The last is told only of a load that was seen to fail.
Supplier = Literal["cuda", "framework", "system", "library", "unknown"]


class LocatedFile(Record, frozen=True):
    """One file on disk."""

    path: Visible[str]  # Its whole path
    size: Visible[int] = 0  # In bytes
    owner: Visible[Package | None] = None  # The package of this environment that it belongs to
    version: Visible[VersionText | None] = None  # Its version, where that could be read
    cuda_major: Visible[int | None] = None  # The CUDA major that it is for, where that could be read
    root: Visible[str | None] = None  # The toolkit that holds it, as CUDA_HOME would name it
    # The step of the search that finds it, such as `RPATH`, `LD_LIBRARY_PATH` or `system`
    via: Visible[str | None] = None
    variable: Visible[str | None] = None  # The variable that steers the search to it, or `/etc/ld.so.preload`
    entry: Visible[str | None] = None  # That variable's entry, as it is written
    # That entry also supplies a library that nothing else does, so it must stay
    entry_shared: Visible[bool] = False

    @property
    def folder(self) -> Visible[str]:
        """The folder that holds it."""
        return folder_of(self.path)

    @property
    def name(self) -> Visible[str]:
        """Its name without the folder."""
        return file_name(self.path)

    @property
    def preloaded(self) -> Visible[bool]:
        """Whether `LD_PRELOAD` or `/etc/ld.so.preload` loads it ahead of any search."""
        return self.via in (LD_PRELOAD, PRELOAD_FILE)

    @property
    def label(self) -> Visible[str]:
        """Its path, and who put it there."""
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
        """Return the same file, marked with the step of the search that led to it."""
        return replace(self, via=place.via, variable=place.variable, entry=place.entry)


class SearchDir(Record, frozen=True):
    """A folder in a search order."""

    via: Visible[str]  # The step of the search
    folder: Visible[str]  # The folder
    variable: Visible[str | None] = None  # The variable that names it
    entry: Visible[str | None] = None  # That variable's entry, as it is written


class DeadEnd(Record, frozen=True):
    """A variable that ends a search at a folder without the file."""

    variable: Visible[str]  # The variable that ends the search
    value: Visible[str]  # Its value
    exists: Visible[bool]  # The folder that it names is there


class NeededFile(Record, frozen=True):
    """A file that a framework links or opens, and the copy that it will get."""

    name: Visible[str]  # The file's name, such as `libcufft.so.11`
    title: Visible[str]  # What people call it, such as `cuFFT`
    kind: Visible[Kind] = "library"  # `library`, `bitcode`, `headers` or `tool`
    component: Visible[str | None] = None  # Its name in `rules/cuda/components.yaml`
    compiles: Visible[bool] = False  # It is part of a compiler that the framework runs
    severity: Visible[Severity] = "error"  # The worst severity of going without it
    purpose: Visible[str | None] = None  # What it is needed for
    needed_by: Visible[str | None] = None  # The binary that links or opens it
    cuda_major: Visible[int | None] = None  # The CUDA major that it must be for. Absent where any will do
    minimum: Visible[VersionText | None] = None  # The oldest version that will do
    searched: Visible[tuple[SearchDir, ...]] = ()  # The whole search order
    found: Visible[LocatedFile | None] = None  # The copy that the framework gets
    doubt: Visible[str | None] = None  # Why the search has no answer
    load_error: Visible[str | None] = None  # The loader's refusal of the copy that it found
    installed: Visible[LocatedFile | None] = None  # A fitting copy that a package of the environment owns
    elsewhere: Visible[LocatedFile | None] = None  # A fitting copy outside the environment
    others: Visible[tuple[LocatedFile, ...]] = ()  # Every copy that does not win, of any major
    recorded_by: Visible[Package | None] = None  # A package that lists the file, though it is gone
    dead_end: Visible[DeadEnd | None] = None  # A variable that ends the search at a folder without the file
    path_variable: Visible[str | None] = None  # A variable that can add a folder to the search
    root_variable: Visible[str | None] = None  # A variable that can point the search at a toolkit
    sees_wheels: Visible[bool] = True  # A wheel, once installed, would be found
    side_use: Visible[bool] = False  # Its faults are notes where the package only came as a dependency
    gpus: str = ""  # bounds on the compute capabilities that it is used for

    @property
    def resolved(self) -> Visible[bool | Unknown]:
        """Whether a copy is found. Unknown where the loader could not be asked."""
        return Unknown(self.doubt) if self.doubt else self.found is not None

    @property
    def unreachable(self) -> Visible[LocatedFile | None]:
        """A copy that would do, though the search misses it; one outside, only where no wheel can help."""
        if self.found or self.doubt or self.recorded_by:
            return None
        return self.installed or (None if self.sees_wheels else self.elsewhere)

    @property
    def other_major(self) -> Visible[bool]:
        """Whether the found copy is known to be for another major. Never unknown."""
        return bool(self.cuda_major and self.found and self.found.cuda_major not in (None, self.cuda_major))

    @property
    def same_name(self) -> Visible[bool]:
        """Whether the found copy has the name that was asked for."""
        return bool(self.found and self.found.name.startswith(self.name))

    @property
    def displaced(self) -> Visible[bool]:
        """Whether the environment has its own copy, and a different one wins."""
        return bool(self.found and self.installed and self.found.size != self.installed.size)

    @property
    def own_version(self) -> Visible[VersionText | None]:
        """`installed.version`, cut to as many numbers as `found.version` has."""
        if not (self.found and self.installed):
            return None
        precision = len(release(self.found.version)) or None
        return ".".join(map(str, release(self.installed.version)[:precision])) or None

    @property
    def looked_in(self) -> Visible[tuple[str, ...]]:
        """The steps of the search order, by name."""
        return tuple(dict.fromkeys(place.variable or place.via for place in self.searched))

    @property
    def other_majors(self) -> Visible[tuple[str, ...]]:
        """Up to two losing copies that are for another major, in words."""
        if self.cuda_major is None:
            return ()
        strangers = [copy for copy in self.others if copy.cuda_major not in (None, self.cuda_major)]
        return tuple(f"{copy.label} is for CUDA {copy.cuda_major}" for copy in strangers[:2])


class UndefinedSymbols(Record, frozen=True):
    """Symbols or symbol versions that a binary needs, and the library that will load lacks."""

    requester: Visible[LocatedFile]  # The binary that needs them
    symbols: Visible[tuple[str, ...]]  # The symbols or symbol versions
    # Who should supply them: `cuda`, `framework`, `system`, another `library`, or `unknown`
    supplier: Visible[Supplier]
    provider: Visible[LocatedFile | None] = None  # The library that loads and lacks them
    component: Visible[str | None] = None  # Its name in `rules/cuda/components.yaml`
    better: Visible[LocatedFile | None] = None  # Another copy of it, which has them
    severity: Visible[Severity] = "error"  # The worst severity of going without the binary
    side_use: bool = False  # as for a need

    @property
    def library(self) -> Visible[str | None]:
        """The file name of `provider`."""
        return self.provider.name if self.provider else None

    @property
    def examples(self) -> Visible[str]:
        """The first symbol, and how many more there are."""
        rest = len(self.symbols) - 1
        return self.symbols[0] + (f" and {rest} more" if rest else "")


class Toolkit(Record, frozen=True):
    root: str
    origin: str  # wheels, conda, CUDA_HOME, CUDA_PATH, PATH, system or Debian
    version: VersionText | None = None
    nvcc: str | None = None
