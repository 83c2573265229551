"""Every copy of a library or tool, and which of them each party's search finds."""

from __future__ import annotations

import importlib.util
import itertools
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from msgspec.structs import replace

from cudadoctor.discover.context import DiscoveryContext
from cudadoctor.discover.frameworks.load_order import LoadSimulation
from cudadoctor.discover.gather import Examination
from cudadoctor.discover.libraries.search import Query, Searcher
from cudadoctor.discover.loader.process import Link, SimulatedProcess
from cudadoctor.discover.probing import PathfinderReply
from cudadoctor.files import first_names, names_in
from cudadoctor.model.facts.libraries import LocatedFile, NeededFile
from cudadoctor.model.paths import stem_of
from cudadoctor.model.survey import LOADER, PATHFINDER, SHELL, ComponentCopies, Lookup
from cudadoctor.model.tables.cuda import Component, Search
from cudadoctor.model.tables.survey import SurveyTables
from cudadoctor.model.values import release

_PATHFINDER_SECONDS = 60
_OLDEST_PYTHON = (3, 10)  # that cuda-pathfinder runs on


def copies_of_components(
    components: Sequence[Component],
    examination: Examination,
    survey_tables: SurveyTables,
    *,
    ask_pathfinder: bool = True,
    file: str | None = None,
) -> list[ComponentCopies]:
    """Each component's copies and lookups. `file` is a name to ask the loader for, in place of the usual."""
    names = {component.name: [file] if file else component.file_names(None) for component in components}
    library_names = []
    for component in components:
        if component.kind == "library":
            library_names += [name for name in names[component.name] if "*" not in name]
    on_system = examination.loader.unlisted_files(library_names)
    ask = ask_pathfinder and not examination.versions.quick  # it loads what it finds
    pathfinder = _pathfinder_lookups(components, examination, survey_tables, ask=ask)

    found = []
    for component in components:
        lookups = [
            pathfinder.get(component.name),
            *_on_demand_lookups(component, examination, survey_tables),
            _plain_lookup(names[component.name], component, examination),
        ]
        usual_names = component.file_names(None)
        stem = stem_of(usual_names[0]) if usual_names else None
        empty = ComponentCopies(component.name, component.title, stem, lookups=tuple(filter(None, lookups)))
        known = examination.context.copies.paths_of(component.name)
        found.append(_filled(empty, re.compile(component.pattern), known, on_system, examination))
    return found


def _copies_of_file(name: str, lookups: Iterable[Lookup], examination: Examination) -> ComponentCopies:
    """The copies of a library that is no part of CUDA's toolkit, such as libstdc++ or the driver's."""
    pattern = re.compile(re.escape(name.partition(".so")[0]) + r"(\.so[.\d]*)?$")
    known = examination.context.copies.recorded_as(pattern.match)
    on_system = examination.loader.unlisted_files([name])
    return _filled(
        ComponentCopies(name, name, lookups=tuple(lookups)), pattern, known, on_system, examination
    )


def _filled(
    empty: ComponentCopies,
    pattern: re.Pattern[str],
    known: Sequence[str],
    on_system: Sequence[str],
    examination: Examination,
) -> ComponentCopies:
    needs = [lookup.need for lookup in empty.all_lookups(examination.facts)]
    in_folder = _in_searched_folders(needs, pattern, examination.context)
    system_files = [path for path in on_system if pattern.match(os.path.basename(path))]
    in_folder.setdefault(examination.loader.system.folder, []).extend(system_files)
    winners: dict[str, LocatedFile] = {}
    for need in needs:
        if need.found:
            winners.setdefault(need.found.path, need.found)

    # Links give a file several names. It goes by the first, which is the winner's where it wins.
    paths = [*winners, *known, *itertools.chain.from_iterable(in_folder.values())]
    first_name = first_names(filter(os.path.isfile, paths))
    distinct = dict.fromkeys(first_name.values())
    by_folder = {}
    for folder, files in in_folder.items():
        held = tuple(dict.fromkeys(first_name[path] for path in files if path in first_name))
        if held:
            by_folder[folder] = held
    return replace(
        empty,
        copies=tuple(winners.get(path) or examination.versions.describe(path) for path in distinct),
        aliases={path: first_name[path] for path in winners if first_name.get(path, path) != path},
        by_folder=by_folder,
    )


def _in_searched_folders(
    needs: Sequence[NeededFile], pattern: re.Pattern[str], context: DiscoveryContext
) -> dict[str, list[str]]:
    files: dict[str, list[str]] = {}
    for need in needs:
        for place in need.searched:
            if place.folder not in files:
                names = filter(pattern.match, names_in(place.folder))
                files[place.folder] = [context.copies.real.file(os.path.join(place.folder, n)) for n in names]
    return files


def _plain_lookup(
    names: Sequence[str], component: Component | None, examination: Examination
) -> Lookup | None:
    """What the loader gives for a library's bare name, or the shell for a tool's."""
    kind = component.kind if component else "library"
    if not names or kind not in ("library", "tool"):
        return None
    who, search_name = (SHELL, "path") if kind == "tool" else (LOADER, "loader")
    search = examination.context.tables.searches[search_name]
    return Lookup(who, _searched(names, component, search, examination), needed=False)


def _on_demand_lookups(
    component: Component, examination: Examination, survey_tables: SurveyTables
) -> Iterator[Lookup]:
    for entry in survey_tables.on_demand:
        framework = examination.facts.framework(entry.framework)
        if framework and component.name in entry.components and not framework.need(component.name):
            search = examination.context.tables.searches[entry.search]
            need = _searched(component.file_names(None), component, search, examination)
            yield Lookup(framework.name, need, needed=False)


def _pathfinder_lookups(
    components: Sequence[Component], examination: Examination, survey_tables: SurveyTables, *, ask: bool
) -> dict[str, Lookup]:
    """cuda-pathfinder's lookups by component, from our tables. With `ask`, it names the winner itself."""
    module = importlib.util.find_spec("cuda") and importlib.util.find_spec("cuda.pathfinder")
    if (
        not (module and module.origin)
        or release(examination.facts.environment.python_version) < _OLDEST_PYTHON
    ):
        return {}
    tables = examination.context.tables
    searches = survey_tables.pathfinder_files | {
        "library": tables.searches["pathfinder"],
        "headers": tables.searches["pathfinder-headers"],
    }
    needs, wanted = {}, []
    for component in components:
        if component.name in survey_tables.pathfinder:
            names = component.file_names(None)
            needs[component.name] = _searched(names, component, searches[component.kind], examination)
            wanted.append((component.name, component.kind, survey_tables.pathfinder[component.name]))
    if ask:
        folder = os.path.dirname(os.path.dirname(module.origin))
        for name, hit, error in _pathfinder_answers(wanted, folder, examination):
            if error:
                needs[name] = replace(needs[name], load_error=error)
            else:
                needs[name] = _as_answered(needs[name], hit, examination)
    return {name: Lookup(PATHFINDER, need, needed=False) for name, need in needs.items()}


def _searched(
    names: Sequence[str], component: Component | None, search: Search, examination: Examination
) -> NeededFile:
    context = examination.context
    searcher = Searcher(context.patient, context.tables, SimulatedProcess(examination.loader), "")
    result = searcher.find(
        Query(search, names, component, search.majors or context.tables.majors[::-1], None)
    )
    found = None
    if result.path and result.place:
        found = examination.versions.describe(result.path).found_in(result.place)
    name = found.name if found else names[0].rstrip("*")
    title = component.title if component else name
    return NeededFile(name, title, searched=result.searched, found=found, dead_end=result.dead_end)


def _pathfinder_answers(
    wanted: Sequence[tuple[str, str, str]], folder: str, examination: Examination
) -> Iterator[tuple[str, tuple[str, str | None] | None, str | None]]:
    """Each component, with its hit or its error. One that crashes the child costs only its own answer."""
    patient = examination.context.patient
    ask = partial(examination.prober.ask, "pathfinder", PathfinderReply, patient.environment.python)
    while wanted:
        answer = ask(patient.variables, _PATHFINDER_SECONDS, folder=folder, wanted=wanted)
        if not answer.steps:
            for name, _, _ in wanted:
                yield name, None, f"cuda-pathfinder {answer.broke}"
            return
        for step in answer.steps:
            yield step.name, answer.reply.found.get(step.name), step.summary or None
        wanted = wanted[len(answer.steps) :]


def _as_answered(
    predicted: NeededFile, hit: tuple[str, str | None] | None, examination: Examination
) -> NeededFile:
    if hit is None:
        return replace(predicted, found=None)
    path, found_via = examination.context.copies.real.file(hit[0]), hit[1]
    if predicted.found and os.path.realpath(predicted.found.path) == os.path.realpath(path):
        return replace(predicted, found=replace(predicted.found, via=found_via or predicted.found.via))
    found = replace(examination.versions.describe(path), via=found_via or PATHFINDER)
    return replace(predicted, name=found.name, found=found)


def library_names(examination: Examination) -> list[str]:
    """The names of all libraries: those that a framework links, then those that packages record."""
    names: list[str] = []
    for simulation in examination.simulations:
        for path in simulation.process.files:
            binary = examination.loader.read(path)
            if binary:
                names += binary.needed
    names += filter(examination.context.binaries.is_binary, examination.context.copies.recorded)
    return list(dict.fromkeys(names))


def copies_of_library(name: str, examination: Examination) -> ComponentCopies:
    lookups = list(_linking_lookups(name, examination))
    plain = _plain_lookup([name], None, examination)
    assert plain
    if name == examination.context.tables.host.driver.library:  # most open it by name, so no link shows it
        linking = {lookup.who for lookup in lookups}
        for framework in examination.facts.frameworks:
            if framework.backend == "cuda" and framework.name not in linking:
                lookups.append(Lookup(framework.name, replace(plain.need, purpose="the GPU")))
    return _copies_of_file(name, [*lookups, plain], examination)


def _linking_lookups(name: str, examination: Examination) -> Iterator[Lookup]:
    """A lookup for each framework that links the library, and has no need that records it."""
    for simulation in examination.simulations:
        link = None if name in simulation.needs else _first_link(name, simulation)
        if link is None:
            continue
        found = None
        if link.path:
            place = simulation.process.place_of(link.path, link.requester)
            found = examination.context.copies.describe(link.path).found_in(place)
        searched = examination.loader.link_order(link.requester)
        need = NeededFile(name, name, needed_by=link.requester, searched=searched, found=found)
        yield Lookup(simulation.installed.framework.name, need)


def _first_link(name: str, simulation: LoadSimulation) -> Link | None:
    for binary in simulation.reached:
        for link in simulation.process.links(binary):
            if link.name == name:
                return link
    return None
