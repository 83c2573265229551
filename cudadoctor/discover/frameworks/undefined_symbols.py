"""Symbols that a framework's binaries need and the files that will load do not have."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Literal

from msgspec.structs import replace

from cudadoctor.discover.context import DiscoveryContext
from cudadoctor.discover.frameworks.load_order import DRIVER_LIBRARY, LoadSimulation
from cudadoctor.model.facts.libraries import LocatedFile, UndefinedSymbols

_DRIVER_SYMBOL = re.compile(r"cu[A-Z](?!ile)|nvml[A-Z]")
_SYSTEM_VERSION = re.compile(r"(GLIBC|GLIBCXX|CXXABI|GCC)_")
_MOST_SYMBOLS = 200


def find_unbound(walk: LoadSimulation, context: DiscoveryContext) -> tuple[UndefinedSymbols, ...]:
    if not walk.reached:
        return ()
    trace = context.loader.trace(walk.process.files, bind=True)
    lacking: dict[tuple[str, str | None], list[str]] = defaultdict(list)
    for requester, version, provider in trace.versions:
        lacking[requester, provider].append(version)
    judged = {path for path in walk.reached if _has_every_library(path, walk)} - {path for path, _ in lacking}
    for requester, symbol in trace.symbols:
        if requester in judged and not _DRIVER_SYMBOL.match(symbol):
            lacking[requester, _provider(symbol, requester, walk, context)].append(symbol)
    return tuple(
        _unbound(requester, provider, tuple(dict.fromkeys(symbols))[:_MOST_SYMBOLS], walk, context)
        for (requester, provider), symbols in lacking.items()
        if requester in walk.reached and not DRIVER_LIBRARY.match(os.path.basename(provider or ""))
    )


def _has_every_library(path: str, walk: LoadSimulation) -> bool:
    """Where a whole library is missing, its symbols say nothing new."""
    return all(link.path or DRIVER_LIBRARY.match(link.name) for link in walk.process.links(path))


def _provider(symbol: str, requester: str, walk: LoadSimulation, context: DiscoveryContext) -> str | None:
    """The linked CUDA library whose names look like this one."""
    for link in walk.process.links(requester):
        component = context.copies.component_of(link.name)
        if component and component.symbols and re.match(component.symbols, symbol):
            return link.path
    return None


def _unbound(
    requester: str,
    provider: str | None,
    symbols: tuple[str, ...],
    walk: LoadSimulation,
    context: DiscoveryContext,
) -> UndefinedSymbols:
    component = context.copies.component_of(os.path.basename(provider)) if provider else None
    supplier: Literal["cuda", "framework", "system", "unknown"] = "unknown"
    if component:
        supplier = "cuda"
    elif _SYSTEM_VERSION.match(symbols[0]):
        supplier = "system"
    elif (parent := context.tables.profile(walk.candidate.framework.extends)) and parent.symbols:
        theirs = tuple(symbol for symbol in symbols if re.search(parent.symbols, symbol))
        supplier, symbols = ("framework", theirs) if theirs else (supplier, symbols)
    winner = _as_found(provider, requester, walk, context) if provider else None
    better = next(_with_symbol(winner, symbols[0], context), None) if winner else None
    stakes = walk.reached[requester]
    return UndefinedSymbols(
        context.copies.describe(requester),
        symbols,
        supplier,
        winner,
        component.name if component else None,
        better,
        stakes,
    )


def _as_found(path: str, requester: str, walk: LoadSimulation, context: DiscoveryContext) -> LocatedFile:
    for need in walk.needs.values():
        if need.found and need.found.path == path:
            return need.found
    place = walk.process.came_through.get(path) or context.loader.place_of(path, requester)
    return replace(
        context.copies.describe(path),
        via=place.via,
        variable=place.variable,
        entry=place.entry,
        entry_shared=True,
    )


def _with_symbol(provider: LocatedFile, symbol: str, context: DiscoveryContext) -> Iterator[LocatedFile]:
    """The environment's other copies of the provider that define the symbol. A version is a symbol too."""
    elf = context.loader.elf(provider.path)
    for path in context.copies.recorded.get((elf and elf.soname) or os.path.basename(provider.path), ()):
        if path != provider.path and symbol in context.loader.exports(path):
            yield context.copies.describe(path)
