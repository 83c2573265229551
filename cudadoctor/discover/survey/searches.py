"""Searches that no framework's needs record: cuda-pathfinder's, the loader's and the shell's."""

from __future__ import annotations

import importlib.util
import os
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from cudadoctor.discover.context import DiscoveryContext
from cudadoctor.discover.libraries.search import Query, Searcher
from cudadoctor.discover.loader.process import Process
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.libraries import LocatedFile, NeededFile, SearchDir
from cudadoctor.model.survey.records import LOADER, PATHFINDER, SHELL, Lookup
from cudadoctor.model.tables.cuda import Component, Search
from cudadoctor.model.tables.survey import SurveyTables
from cudadoctor.model.values import release

_SECONDS = 60
_OLDEST_PYTHON = (3, 10)  # that cuda-pathfinder runs on


def searched_need(
    names: Sequence[str], component: Component | None, search: Search, context: DiscoveryContext
) -> NeededFile:
    searcher = Searcher(context.patient, Process(context.loader), "")
    result = searcher.find(
        Query(search, names, component, search.majors or context.tables.majors[::-1], None)
    )
    found = found_at(result.path, result.place, context) if result.path and result.place else None
    name = found.name if found else names[0].rstrip("*")
    title = component.title if component else name
    return NeededFile(name, title, searched=result.searched, found=found, dead_end=result.dead_end)


def found_at(path: str, place: SearchDir, context: DiscoveryContext) -> LocatedFile:
    return replace(context.copies.describe(path), via=place.via, variable=place.variable, entry=place.entry)


def plain_routes(
    names: Sequence[str], component: Component | None, context: DiscoveryContext
) -> Iterator[Lookup]:
    """What dlopen gives for a bare name, or the shell for a command."""
    kind = component.kind if component else "library"
    if names and kind in ("library", "tool"):
        who, search = (SHELL, "path") if kind == "tool" else (LOADER, "loader")
        yield Lookup(
            who, searched_need(names, component, context.tables.searches[search], context), needed=False
        )


def on_demand_routes(
    component: Component, facts: Facts, survey_tables: SurveyTables, context: DiscoveryContext
) -> Iterator[Lookup]:
    for entry in survey_tables.on_demand:
        framework = facts.framework(entry.framework)
        if framework and component.name in entry.components and not framework.need(component.name):
            need = searched_need(
                component.file_names(None), component, context.tables.searches[entry.search], context
            )
            yield Lookup(framework.name, need, needed=False)


def pathfinder_routes(
    components: Sequence[Component], survey_tables: SurveyTables, context: DiscoveryContext, *, ask: bool
) -> dict[str, Lookup]:
    """Its order comes from our tables. With `ask`, the winner comes from cuda-pathfinder itself."""
    spec = importlib.util.find_spec("cuda") and importlib.util.find_spec("cuda.pathfinder")
    if not (spec and spec.origin) or release(context.patient.environment.python_version) < _OLDEST_PYTHON:
        return {}
    searches = survey_tables.pathfinder_files | {
        "library": context.tables.searches["pathfinder"],
        "headers": context.tables.searches["pathfinder-headers"],
    }
    known = [component for component in components if component.name in survey_tables.pathfinder]
    needs = {c.name: searched_need(c.file_names(None), c, searches[c.kind], context) for c in known}
    wanted = [(c.name, c.kind, survey_tables.pathfinder[c.name]) for c in known] if ask else []
    for name, hit, error in _answers(wanted, os.path.dirname(os.path.dirname(spec.origin)), context):
        needs[name] = (
            replace(needs[name], load_error=error) if error else _as_answered(needs[name], hit, context)
        )
    return {name: Lookup(PATHFINDER, need, needed=False) for name, need in needs.items()}


def _answers(
    wanted: Sequence[tuple[str, str, str]], folder: str, context: DiscoveryContext
) -> Iterator[tuple[str, Sequence[str] | None, str | None]]:
    """A library that crashes the child costs only its own answer: the rest are asked again."""
    python, variables = context.patient.environment.python, context.patient.variables
    while wanted:
        answer = context.prober.ask("pathfinder", python, variables, _SECONDS, folder=folder, wanted=wanted)
        if not answer.rungs:
            yield from ((name, None, f"cuda-pathfinder {answer.broke}") for name, *_ in wanted)
            return
        yield from ((step.name, answer.facts.get(step.name), step.summary or None) for step in answer.rungs)
        wanted = wanted[len(answer.rungs) :]


def _as_answered(predicted: NeededFile, hit: Sequence[str] | None, context: DiscoveryContext) -> NeededFile:
    if hit is None:
        return replace(predicted, found=None)
    path, via = context.loader.real.file(hit[0]), hit[1]
    if predicted.found and os.path.realpath(predicted.found.path) == os.path.realpath(path):
        return replace(predicted, found=replace(predicted.found, via=via or predicted.found.via))
    found = replace(context.copies.describe(path), via=via or PATHFINDER)
    return replace(predicted, name=found.name, found=found)
