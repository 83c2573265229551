"""What discovery asks of a platform's dynamic loader.

glibc.py asks the real loader, and windows.py follows Windows' search orders by hand. A quirk of one
loader belongs in its module. Another platform needs a class with these members, and a line in gather.py.
"""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from cudadoctor.binaries.reader import BinaryReader
from cudadoctor.binaries.shared_object import SharedObject
from cudadoctor.discover.environment.patient import Patient
from cudadoctor.model.facts.environment import SameEntries
from cudadoctor.model.facts.libraries import SearchDir


@dataclass
class Trace:
    loaded: dict[str, str] = field(default_factory=dict)  # the paths, by the name that was asked for
    symbols: list[tuple[str, str]] = field(default_factory=list)  # the requester and what it lacks
    versions: list[tuple[str, str, str]] = field(default_factory=list)  # requester, version and provider
    refusal: tuple[str, str] | None = None  # a file that stopped the loader, and why


class Loader(Protocol):
    """A dynamic loader. A `requester` is the binary that asks for a library, or None for the interpreter."""

    system: SearchDir  # the system's own folders, as one step of a search
    path_variable: str  # adds a folder to the search for a bare name
    link_variable: str | None  # and to the search for what a binary links
    hazard: str | None  # why it cannot be asked any more

    @property
    def doubt(self) -> str | None:
        """Why its answers tell nothing here."""

    def read(self, path: str) -> SharedObject | None:
        """The binary, as far as it concerns this loader."""

    def at_start(self) -> Trace:
        """What the interpreter has loaded before any import."""

    def trace(self, files: Sequence[str], *, bind: bool = False) -> Trace:
        """What the interpreter would hold after opening `files`. `bind` also looks up every symbol."""

    def places(self, requester: str | None) -> list[SearchDir]:
        """The folders in which a bare name is looked for, as far as they can be listed."""

    def order(self, requester: str | None) -> tuple[SearchDir, ...]:
        """The whole search for a bare name."""

    def link_order(self, requester: str) -> tuple[SearchDir, ...]:
        """The whole search for what a binary links."""

    def find(self, name: str, requester: str | None = None) -> str | None:
        """What a bare name gives in a process that has not loaded it."""

    def place_of(self, path: str, requester: str | None) -> SearchDir:
        """The step of the search that leads to this file."""

    def unlisted_files(self, names: Sequence[str]) -> list[str]:
        """What it finds of these beyond `places`, even where an earlier folder hides that."""


def is_for_another_machine(path: str, python: str, binaries: BinaryReader) -> bool:
    """Whether the library is for another processor than the interpreter. A loader passes over it."""
    library, interpreter = binaries.read(path), binaries.read(os.path.realpath(python))
    return bool(library and interpreter and library.machine != interpreter.machine)


def with_origin(entry: str, binary: str) -> str:
    """An entry of the binary's RPATH or RUNPATH, with its folder in place of $ORIGIN."""
    origin = os.path.dirname(binary)
    return entry.replace("${ORIGIN}", "$ORIGIN").replace("$ORIGIN", origin)


def is_in_stubs(path: str) -> bool:
    """Whether the file lies in a toolkit's folder of libraries that serve only for linking."""
    return os.path.basename(os.path.dirname(path)) == "stubs"


def find_same_entries(patient: Patient, loader: Loader) -> Iterator[SameEntries]:
    """The entries of a path that are written differently and name one thing. A repair must drop them all."""
    for variable in (loader.path_variable, "LD_PRELOAD", "PYTHONPATH"):
        entries = list(dict.fromkeys(patient.path_entries(variable)))
        if len(entries) < 2:
            continue
        groups = defaultdict(list)
        for entry in entries:
            path = _preloaded_by(entry, loader) if variable == "LD_PRELOAD" else entry
            groups[os.path.normcase(os.path.realpath(path))].append(entry)
        yield from (SameEntries(variable, tuple(group)) for group in groups.values() if len(group) > 1)


def _preloaded_by(entry: str, loader: Loader) -> str:
    """The file that an entry of LD_PRELOAD loads. The trace has no line for a file's second name."""
    traced = loader.at_start().loaded.get(entry)
    return traced or (entry if "/" in entry else loader.find(entry) or entry)
