"""Who exports a symbol, who needs it, and whether the library that will load has it.

Every library of the environment is searched for the name. The exporters are listed with the other copies of
the same library, which lack it. Each importer is then opened in its framework's simulated process, to see
which copy it gets.
"""

from __future__ import annotations

import difflib
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial

from msgspec.structs import replace

from cudadoctor.discover.frameworks.load_order import LoadSimulation
from cudadoctor.discover.gather import Examination
from cudadoctor.discover.loader.process import SimulatedProcess
from cudadoctor.discover.survey.collect import hip_libraries
from cudadoctor.discover.survey.copies import copies_of_components, copies_of_library
from cudadoctor.files import first_names
from cudadoctor.model.facts.libraries import LocatedFile
from cudadoctor.model.paths import stem_of
from cudadoctor.model.survey import ComponentCopies, Counterpart, Exporter, Symbol, SymbolUser
from cudadoctor.model.tables.survey import SurveyTables


class SymbolSearch:
    def __init__(self, name: str, examination: Examination, survey_tables: SurveyTables) -> None:
        self._name, self._examination, self._survey_tables = name, examination, survey_tables
        self._context, self._simulations = examination.context, examination.simulations
        self._mention = cache(partial(self._context.binaries.mention, name))
        self._home = self._likely_library()

    def run(self) -> Symbol:
        files = self._files()
        exporters = self._exporters([path for path in files if self._mention(path).exports])
        users = tuple(self._users([path for path in files if self._mention(path).imports]))
        is_known = any(exporter.exports for exporter in exporters) or any(user.binaries for user in users)
        return Symbol(
            name=self._name,
            library=self._home.title if self._home else None,
            exporters=exporters,
            users=users,
            hip=self._counterpart(),
            nearest=() if is_known else self._nearest_names(exporters),
        )

    def _likely_library(self) -> ComponentCopies | None:
        """The library whose names look like this one. `cublass` is a slip, and no call of cuBLAS's."""
        for component in self._context.tables.components.values():
            prefix = re.match(component.symbols, self._name) if component.symbols else None
            if prefix and (prefix[0][-1].isupper() or self._name[prefix.end() :][:1].isupper()):
                return copies_of_components(
                    [component], self._examination, self._survey_tables, ask_pathfinder=False
                )[0]
        library = self._context.tables.host.driver.library_with_call(self._name)
        return copies_of_library(library, self._examination) if library else None

    def _loaded_files(self) -> list[str]:
        files = []
        for simulation in self._simulations:
            files += simulation.process.files
        return files

    def _files(self) -> list[str]:
        """The files to search, each once, under the name by which it is loaded."""
        paths = [*self._loaded_files(), *self._examination.loader.at_start().loaded.values()]
        if self._home:
            paths += [copy.path for copy in self._home.copies]
        for component in self._context.tables.components:
            paths += self._context.copies.paths_of(component)
        paths += filter(self._context.binaries.is_binary, self._context.packages.owners)
        return _distinct(paths)

    def _exporters(self, having: Sequence[str]) -> tuple[Exporter, ...]:
        """The files that export the symbol, with the other copies of the same libraries, which lack it."""
        home_stem = self._home.stem if self._home else None
        stems: set[str | None] = {stem_of(path) for path in having}
        stems = stems or {home_stem}
        paths = []
        if self._home:
            paths += [copy.path for copy in self._home.copies if {stem_of(copy.path), home_stem} & stems]
        paths += having
        paths += [path for path in self._loaded_files() if stem_of(path) in stems]
        paths += self._context.copies.recorded_as(lambda name: stem_of(name) in stems)

        described = {copy.path: copy for copy in self._home.copies} if self._home else {}
        exporters = []
        for path in _distinct(filter(os.path.isfile, paths)):
            copy = described.get(path) or self._context.copies.describe(path)
            exporters.append(_exporter(copy, self._mention(path).exports))
        return tuple(exporters)

    def _users(self, importers: Sequence[str]) -> Iterator[SymbolUser]:
        loaded = set(self._loaded_files())
        unloaded: dict[str, list[str]] = defaultdict(list)  # by the package that owns them
        for path in importers:
            if path not in loaded:
                owner = self._context.packages.owner(path)
                unloaded[owner.name if owner else path].append(path)

        for simulation in self._simulations:
            framework, own = simulation.installed.framework, self._own_files(simulation)
            binaries = [path for path in importers if path in own]
            for name in framework.variants:
                binaries += unloaded.pop(name, [])
            if binaries:
                yield self._linking_user(framework.name, binaries, simulation.process)
            elif self._home:
                yield from self._loading_user(framework.name, self._home)
        for name, binaries in unloaded.items():
            is_unused_copy = self._context.copies.component_of(os.path.basename(binaries[0]))
            if not is_unused_copy:
                yield self._linking_user(name, binaries, None)

    def _own_files(self, simulation: LoadSimulation) -> set[str]:
        """What it loads beyond the framework that it extends."""
        files = set(simulation.process.files)
        for other in self._simulations:
            if other.installed.framework.name == simulation.installed.framework.extends:
                files -= set(other.process.files)
        return files

    def _linking_user(self, who: str, binaries: Sequence[str], parent: SimulatedProcess | None) -> SymbolUser:
        requester, loader = binaries[0], self._examination.loader
        process = SimulatedProcess(loader, parent)
        process.open(requester)
        version = self._mention(requester).imports[0]
        linked = [link.path for link in process.links(requester) if link.path]
        providers = [
            path for path in (*linked, *process.files) if _binds(version, self._mention(path).exports)
        ]
        candidates = providers or [path for path in linked if self._should_have_it(path)]
        loads = None
        if candidates:
            place = (parent or loader).place_of(candidates[0], requester)
            loads = self._context.copies.describe(candidates[0]).found_in(place)
        return SymbolUser(who, tuple(binaries), version or None, loads, gets=bool(providers))

    def _should_have_it(self, path: str) -> bool:
        stem = stem_of(path)
        if self._home:
            return any(stem_of(copy.path) == stem for copy in self._home.copies)
        family = self._name.partition("_")[0] + "_"  # of a symbol version, such as GLIBCXX_3.4.30
        if family.isupper() and any(name.startswith(family) for name in self._context.binaries.exports(path)):
            return True
        others = self._context.copies.recorded_as(lambda name: stem_of(name) == stem)
        return any(self._mention(copy).exports for copy in (path, *others))

    def _loading_user(self, who: str, home: ComponentCopies) -> Iterator[SymbolUser]:
        """The framework as a user, if it opens the library. No table has the calls that it looks up."""
        lookups = home.all_lookups(self._examination.facts)
        needs = [lookup.need for lookup in lookups if lookup.who == who and lookup.needed]
        if not needs:
            return
        found = [need.found for need in needs if need.found]
        having = [copy for copy in found if self._mention(copy.path).exports]
        candidates = having or found
        yield SymbolUser(who, loads=candidates[0] if candidates else None, gets=bool(having))

    def _counterpart(self) -> Counterpart | None:
        counterpart = self._survey_tables.hip_counterpart(self._name)
        if counterpart is None:
            return None
        name, library = counterpart
        files = (library.file, library.also_in or library.file)
        copies = [
            c for c in hip_libraries(self._examination, self._survey_tables) if c.name.startswith(files)
        ]
        exporters = tuple(
            _exporter(copy, self._context.binaries.mention(name, copy.path).exports) for copy in copies
        )
        return Counterpart(name, library.title, exporters)

    def _nearest_names(self, exporters: Sequence[Exporter]) -> tuple[str, ...]:
        names: set[str] = set()
        for exporter in exporters:
            names |= self._context.binaries.exports(exporter.copy.path)
        return tuple(difflib.get_close_matches(self._name, sorted(names), 3, 0.8))


def _distinct(paths: Iterable[str]) -> list[str]:
    """Each file under the first of its names."""
    return list(dict.fromkeys(first_names(paths).values()))


def _exporter(copy: LocatedFile, versions: Sequence[str]) -> Exporter:
    bare = replace(copy, via=None, variable=None, entry=None)
    return Exporter(bare, bool(versions), tuple(filter(None, versions)))


def _binds(wanted: str, exported: Sequence[str]) -> bool:
    """Whether an import finds its symbol version. An empty text stands for none, which goes with any."""
    return bool(exported) and (not wanted or wanted in exported or "" in exported)
