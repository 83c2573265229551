"""One symbol: who exports it, and who needs it."""

from __future__ import annotations

from cudadoctor.model.facts.libraries import LocatedFile
from cudadoctor.model.values import Record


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
