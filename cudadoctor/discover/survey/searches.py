"""Searches that no framework's needs record: cuda-pathfinder's, the loader's and the shell's."""

from __future__ import annotations

import importlib.util
import os
from collections.abc import Iterator, Sequence
from functools import partial

from msgspec.structs import replace

from cudadoctor.discover.examination import Examination
from cudadoctor.discover.libraries.search import Query, Searcher
from cudadoctor.discover.loader.process import SimulatedProcess
from cudadoctor.discover.replies import PathfinderReply
from cudadoctor.model.facts.libraries import NeededFile
from cudadoctor.model.survey.records import LOADER, PATHFINDER, SHELL, Lookup
from cudadoctor.model.tables.cuda import Component, Search
from cudadoctor.model.tables.survey import SurveyTables
from cudadoctor.model.values import release

_SECONDS = 60
_OLDEST_PYTHON = (3, 10)  # that cuda-pathfinder runs on


def plain_lookup(
    names: Sequence[str], component: Component | None, examination: Examination
) -> Lookup | None:
    """What the loader gives for a library's bare name, or the shell for a tool's."""
    kind = component.kind if component else "library"
    if not names or kind not in ("library", "tool"):
        return None
    who, search_name = (SHELL, "path") if kind == "tool" else (LOADER, "loader")
    search = examination.context.tables.searches[search_name]
    return Lookup(who, _searched(names, component, search, examination), needed=False)


def on_demand_lookups(
    component: Component, examination: Examination, survey_tables: SurveyTables
) -> Iterator[Lookup]:
    for entry in survey_tables.on_demand:
        framework = examination.facts.framework(entry.framework)
        if framework and component.name in entry.components and not framework.need(component.name):
            search = examination.context.tables.searches[entry.search]
            need = _searched(component.file_names(None), component, search, examination)
            yield Lookup(framework.name, need, needed=False)


def pathfinder_lookups(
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
        answer = ask(patient.variables, _SECONDS, folder=folder, wanted=wanted)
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
