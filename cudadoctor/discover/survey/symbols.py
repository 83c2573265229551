"""Who exports a symbol, who needs it, and whether the library that will load has it."""

from __future__ import annotations

import difflib
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial

from msgspec.structs import replace

from cudadoctor.binaries.elf import dynamic_symbols
from cudadoctor.binaries.elf_symbols import mention_of
from cudadoctor.discover.context import DiscoveryContext
from cudadoctor.discover.frameworks.load_order import LoadSimulation
from cudadoctor.discover.loader.process import Process
from cudadoctor.discover.survey.collect import stocks_of
from cudadoctor.discover.survey.hip import hip_libraries
from cudadoctor.discover.survey.linked import as_loaded, linked_stock
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.libraries import LocatedFile
from cudadoctor.model.survey.records import ComponentCopies, stem_of
from cudadoctor.model.survey.symbols import Counterpart, Exporter, Symbol, SymbolUser
from cudadoctor.model.tables.survey import SurveyTables

_DRIVER_CALLS = {"cu[A-Z](?!ile)": "libcuda.so.1", "nvml[A-Z]": "libnvidia-ml.so.1"}


class SymbolSearch:
    def __init__(
        self,
        name: str,
        walks: Sequence[LoadSimulation],
        facts: Facts,
        survey_tables: SurveyTables,
        context: DiscoveryContext,
    ) -> None:
        self._name, self._walks, self._facts, self._lore, self._lab = (
            name,
            walks,
            facts,
            survey_tables,
            context,
        )
        self._mention = cache(partial(mention_of, name))
        self._stock = self._home()

    def run(self) -> Symbol:
        files = self._files()
        exporters = self._exporters([self._lab.copies.describe(p) for p in files if self._mention(p).exports])
        users = tuple(self._users([path for path in files if self._mention(path).imports]))
        is_known = any(exporter.exports for exporter in exporters) or any(user.binaries for user in users)
        nearest = () if is_known else self._nearest(exporter.copy.path for exporter in exporters)
        return Symbol(
            self._name,
            self._stock.title if self._stock else None,
            exporters,
            users,
            self._counterpart(),
            nearest,
        )

    def _home(self) -> ComponentCopies | None:
        """The library whose names look like this one. `cublass` is a slip, and no call of cuBLAS's."""
        for component in self._lab.tables.components.values():
            match = component.symbols and re.match(component.symbols, self._name)
            if match and (match[0][-1].isupper() or self._name[match.end() :][:1].isupper()):
                return stocks_of([component], self._facts, self._lore, self._lab, quick=True)[0]
        file = next((file for pattern, file in _DRIVER_CALLS.items() if re.match(pattern, self._name)), None)
        return linked_stock(file, self._walks, self._facts, self._lab) if file else None

    def _files(self) -> list[str]:
        """Each once, under the name by which it is loaded."""
        copies = [copy for name in self._lab.tables.components for copy in self._lab.copies.of(name)]
        paths = [
            *(path for walk in self._walks for path in walk.process.files),
            *self._lab.loader.at_start().loaded.values(),
            *(copy.path for copy in (*(self._stock.copies if self._stock else ()), *copies)),
            *(path for path in self._lab.inventory.owners if ".so" in os.path.basename(path)),
        ]
        return list(reversed({os.path.realpath(path): path for path in reversed(paths)}.values()))

    def _exporters(self, having: Sequence[LocatedFile]) -> tuple[Exporter, ...]:
        """With the other copies of the same libraries, which lack it."""
        stems: set[str | None] = {stem_of(copy.path) for copy in having}
        stems = stems or {self._stock.stem if self._stock else None}
        recorded = (
            p for name, paths in self._lab.copies.recorded.items() if stem_of(name) in stems for p in paths
        )
        loaded = (p for walk in self._walks for p in walk.process.files if stem_of(p) in stems)
        same = (
            [c for c in self._stock.copies if {stem_of(c.path), self._stock.stem} & stems]
            if self._stock
            else []
        )
        copies = [*same, *having, *map(self._lab.copies.describe, (*loaded, *recorded))]
        distinct = {
            os.path.realpath(copy.path): copy for copy in reversed(copies) if os.path.isfile(copy.path)
        }
        return tuple(
            _exporter(copy, self._mention(copy.path).exports) for copy in reversed(distinct.values())
        )

    def _users(self, importers: Sequence[str]) -> Iterator[SymbolUser]:
        by_owner: dict[str, list[str]] = defaultdict(list)
        for path in importers:
            owner = self._lab.inventory.owner(path)
            if not any(path in walk.process.files for walk in self._walks):
                by_owner[owner.package.name if owner else path].append(path)
        for walk in self._walks:
            framework = walk.candidate.framework
            parents = (w for w in self._walks if w.candidate.framework.name == framework.extends)
            own = set(walk.process.files).difference(*(parent.process.files for parent in parents))
            loaded = [path for path in importers if path in own]
            if binaries := loaded + [path for name in framework.variants for path in by_owner.pop(name, [])]:
                yield self._linking_user(framework.name, binaries, walk)
            elif self._stock:
                yield from self._loading_user(walk, self._stock)
        for name, binaries in by_owner.items():
            if not self._lab.copies.component_of(os.path.basename(binaries[0])):  # a copy that nothing loads
                yield self._linking_user(name, binaries, None)

    def _linking_user(self, who: str, binaries: Sequence[str], walk: LoadSimulation | None) -> SymbolUser:
        process = Process(self._lab.loader, walk.process if walk else None)
        process.open(binaries[0])
        version = self._mention(binaries[0]).imports[0]
        linked = [link.path for link in process.links(binaries[0]) if link.path]
        having = (
            p for p in (*linked, *process.files) if (got := self._mention(p).exports) and _binds(version, got)
        )
        provider = next(having, None)
        path = provider or next(filter(self._should_have, linked), None)
        loads = as_loaded(path, binaries[0], walk, self._lab) if path else None
        return SymbolUser(who, tuple(binaries), version or None, loads, provider is not None)

    def _should_have(self, path: str) -> bool:
        if self._stock:
            return stem_of(path) in {stem_of(copy.path) for copy in self._stock.copies}
        others = (
            p
            for name, paths in self._lab.copies.recorded.items()
            if stem_of(name) == stem_of(path)
            for p in paths
        )
        family = self._name.partition("_")[0] + "_"  # of a symbol version, such as GLIBCXX_3.4.30
        is_version = family.isupper() and any(
            n.startswith(family) for n in dynamic_symbols(path, defined=True)
        )
        return is_version or any(self._mention(other).exports for other in (path, *others))

    def _loading_user(self, walk: LoadSimulation, component_copies: ComponentCopies) -> Iterator[SymbolUser]:
        """A framework that opens the library looks its calls up by name, and no table records which."""
        who = walk.candidate.framework.name
        needs = [
            lookup.need
            for lookup in component_copies.all_lookups(self._facts)
            if lookup.who == who and lookup.needed
        ]
        found = [need.found for need in needs if need.found]
        having = [copy for copy in found if self._mention(copy.path).exports]
        if needs:
            yield SymbolUser(who, loads=next(iter(having or found), None), gets=bool(having))

    def _counterpart(self) -> Counterpart | None:
        if not (counterpart := self._lore.hip_counterpart(self._name)):
            return None
        name, library = counterpart
        installed = hip_libraries(self._facts, self._lore, self._lab)
        files = (library.file, library.also_in or library.file)
        copies = [copy for copy in installed if copy.name.startswith(files)]
        return Counterpart(
            name, library.title, tuple(_exporter(c, mention_of(name, c.path).exports) for c in copies)
        )

    def _nearest(self, paths: Iterable[str]) -> tuple[str, ...]:
        names = {name for path in paths for name in dynamic_symbols(path, defined=True)}
        return tuple(difflib.get_close_matches(self._name, sorted(names), 3, 0.8))


def _exporter(copy: LocatedFile, versions: Sequence[str]) -> Exporter:
    bare = replace(copy, via=None, variable=None, entry=None)
    return Exporter(bare, bool(versions), tuple(filter(None, versions)))


def _binds(wanted: str, exported: Sequence[str]) -> bool:
    return not wanted or wanted in exported or "" in exported
