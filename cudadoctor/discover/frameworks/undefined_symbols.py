"""Symbols that a framework's binaries need and the files that will load do not have.

One last trace, with every symbol bound, names them. Each is then put down to who should supply it: the CUDA
library whose names look like it, the system, or the framework that an add-on extends.
"""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from cudadoctor.discover.context import DiscoveryContext
from cudadoctor.discover.frameworks.load_order import LoadSimulation
from cudadoctor.discover.loader.process import SimulatedProcess
from cudadoctor.model.facts.libraries import LocatedFile, Supplier, UndefinedSymbols
from cudadoctor.model.tables.hosts import DriverTable

_SYSTEM_VERSION = re.compile(r"(GLIBC|GLIBCXX|CXXABI|GCC)_")
_MOST_SYMBOLS = 200
_LEAST_IN_COMMON = 4


def find_undefined_symbols(
    simulation: LoadSimulation, context: DiscoveryContext
) -> tuple[UndefinedSymbols, ...]:
    process, driver = simulation.process, context.tables.host.driver
    if not any(path not in process.seen for path in simulation.reached):
        return ()
    trace = process.loader.trace(process.files, bind=True)

    lacking: dict[tuple[str, str | None], list[str]] = defaultdict(list)  # by requester and provider
    for requester, version, provider in trace.versions:
        lacking[requester, provider].append(version)
    # Where a whole library or a whole symbol version is missing, single symbols say nothing new.
    judged = {path for path in simulation.reached if _has_every_library(path, process, driver)}
    judged -= {requester for requester, _ in lacking} | process.seen
    for requester, symbol in trace.symbols:
        if requester in judged and not driver.library_with_call(symbol):
            library = _provider(symbol, requester, process, context)
            if library is None and _frameworks_own([symbol], simulation, context):
                library = _shadowing_library(symbol, requester, process, context)
            lacking[requester, library].append(symbol)

    for requester in simulation.seen_failing:
        unclaimed = lacking.get((requester, None))
        if unclaimed and not _frameworks_own(unclaimed, simulation, context):
            nearest = _nearest_provider(unclaimed[0], requester, process, context)
            lacking[requester, nearest] += lacking.pop((requester, None))

    found = []
    for (requester, library), symbols in lacking.items():
        if requester in simulation.reached and not driver.owns_file(os.path.basename(library or "")):
            distinct = tuple(dict.fromkeys(symbols))[:_MOST_SYMBOLS]
            found.append(_described(requester, library, distinct, simulation, context))
    return tuple(found)


def _has_every_library(path: str, process: SimulatedProcess, driver: DriverTable) -> bool:
    return all(link.path or driver.owns_file(link.name) for link in process.links(path))


def _provider(
    symbol: str, requester: str, process: SimulatedProcess, context: DiscoveryContext
) -> str | None:
    """The linked CUDA library whose names look like this one."""
    for link in process.links(requester):
        component = context.copies.component_of(link.name)
        if component and component.symbols and re.match(component.symbols, symbol):
            return link.path
    return None


def _shadowing_library(
    symbol: str, requester: str, process: SimulatedProcess, context: DiscoveryContext
) -> str | None:
    """The linked library that loads in place of the environment's own copy, which has the symbol."""
    paths = (link.path for link in process.links(requester) if link.path)
    return next((path for path in paths if _copy_with_symbol(path, symbol, context)), None)


def _nearest_provider(
    symbol: str, requester: str, process: SimulatedProcess, context: DiscoveryContext
) -> str | None:
    """Of the libraries that it links, the one that exports the most similar name."""
    likeness = {}
    for link in process.links(requester):
        if link.requester == requester and link.path:
            names = context.binaries.exports(link.path)
            starts = [os.path.commonprefix([symbol, name]) for name in names]  # noqa: RUF071 - not paths
            likeness[link.path] = max(map(len, starts), default=0)
    least = _LEAST_IN_COMMON + (len("_ZNK") if symbol.startswith("_Z") else symbol.count("_", 0, 2))
    return max((path for path in likeness if likeness[path] >= least), key=likeness.__getitem__, default=None)


def _frameworks_own(
    symbols: Sequence[str], simulation: LoadSimulation, context: DiscoveryContext
) -> tuple[str, ...]:
    """The symbols that the framework of an add-on should supply."""
    parent = context.tables.framework(simulation.installed.framework.extends)
    if not (parent and parent.symbols):
        return ()
    return tuple(symbol for symbol in symbols if re.search(parent.symbols, symbol))


def _described(
    requester: str,
    provider: str | None,
    symbols: tuple[str, ...],
    simulation: LoadSimulation,
    context: DiscoveryContext,
) -> UndefinedSymbols:
    names = _names_of(provider, context) if provider else []
    component = next(filter(None, map(context.copies.component_of, names)), None)
    parents_own = _frameworks_own(symbols, simulation, context)
    better = _copy_with_symbol(provider, symbols[0], context) if provider else None
    supplier: Supplier = "unknown"
    if component:
        supplier = "cuda"
    elif _SYSTEM_VERSION.match(symbols[0]):
        supplier = "system"
    elif parents_own and not better:
        supplier, symbols = "framework", parents_own
    elif provider and (parents_own or requester in simulation.seen_failing):
        supplier = "library"
    return UndefinedSymbols(
        requester=context.copies.describe(requester),
        symbols=symbols,
        supplier=supplier,
        provider=_as_found(provider, requester, simulation, context) if provider else None,
        component=component.name if component else None,
        better=better,
        severity=simulation.reached[requester],
        side_use=requester in simulation.side_uses,
    )


def _names_of(library: str, context: DiscoveryContext) -> list[str]:
    """The library's file name, which may be anything where it is preloaded, and then its SONAME."""
    binary = context.binaries.read(library)
    return [os.path.basename(library), *([binary.soname] if binary and binary.soname else [])]


def _as_found(
    path: str, requester: str, simulation: LoadSimulation, context: DiscoveryContext
) -> LocatedFile:
    for need in simulation.needs.values():
        if need.found and need.found.path == path:
            return need.found
    copy = context.copies.describe(path).found_in(simulation.process.place_of(path, requester))
    return replace(copy, entry_shared=True)


def _copy_with_symbol(provider: str, symbol: str, context: DiscoveryContext) -> LocatedFile | None:
    """Another copy of the provider in the environment that has the symbol. A version is a symbol too."""
    for path in context.copies.recorded.get(_names_of(provider, context)[-1], ()):
        if path != provider and symbol in context.binaries.exports(path):
            return context.copies.describe(path)
    return None
