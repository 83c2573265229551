"""Who needs a library, tool or symbol, where each of them looks, and which copy wins."""

from __future__ import annotations

import sys

from cudadoctor.catalog.cuda_tables import load_cuda_tables
from cudadoctor.catalog.survey_tables import load_survey_tables
from cudadoctor.discover.examination import Examination
from cudadoctor.discover.gather import discovery_session
from cudadoctor.discover.survey.copies import copies_of_components
from cudadoctor.discover.survey.linked import copies_of_library, library_names
from cudadoctor.discover.survey.symbols import SymbolSearch
from cudadoctor.discover.workplace import Progress
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.libraries import NeededFile
from cudadoctor.model.options import Options
from cudadoctor.model.snapshot import Snapshot
from cudadoctor.model.survey.answers import WhyResult
from cudadoctor.model.survey.records import ComponentCopies
from cudadoctor.model.survey.symbols import Symbol
from cudadoctor.snapshots import load_snapshot
from cudadoctor.views.why import cleaned, component_named, library_named, unknown_name, why_result
from cudadoctor.workflows.check import tables_for


def why(text: str, options: Options, progress: Progress) -> tuple[Facts, WhyResult | Symbol]:
    name = cleaned(text)
    if options.snapshot:
        recorded = load_snapshot(options.snapshot)
        return recorded.facts, _from_snapshot(name, recorded)
    tables = load_cuda_tables(sys.platform)
    with discovery_session(options, tables, progress, live_tests=False) as examination:
        progress(f"looking for {name[:40]}")
        return examination.facts, _component(name, examination) or _library_or_symbol(name, examination)


def _component(name: str, examination: Examination) -> WhyResult | None:
    named = component_named(name, examination.context.tables)
    if named is None:
        return None
    component, file = named
    exact = file if file and ".so." in file else None
    [copies] = copies_of_components([component], examination, load_survey_tables(), file=exact)
    return why_result(copies, examination.facts, file)


def _library_or_symbol(name: str, examination: Examination) -> WhyResult | Symbol:
    tables, libraries = examination.context.tables, library_names(examination)
    is_on_system = examination.context.binaries.is_binary(name) and examination.loader.find(name)
    file = library_named(name, [*libraries, name] if is_on_system else libraries, tables)
    if file:
        return why_result(copies_of_library(file, examination), examination.facts)
    symbol = SymbolSearch(name, examination, load_survey_tables()).run()
    if symbol.library or symbol.exporters or symbol.users:
        return symbol
    raise unknown_name(name, tables, libraries)


def _from_snapshot(name: str, recorded: Snapshot) -> WhyResult:
    facts, tables = recorded.facts, tables_for(recorded.facts)
    if named := component_named(name, tables):
        component, file = named
        copies = recorded.survey.copies_of(component.name) or ComponentCopies(component.name, component.title)
        return why_result(copies, facts, file)

    needs: dict[str, NeededFile] = {}
    for framework in facts.frameworks:
        needs |= {need.name: need for need in framework.needs}
    need = needs.get(library_named(name, list(needs), tables) or "")
    if need is None:
        raise unknown_name(name, tables, needs, "; a snapshot records only CUDA's parts, and no symbols")
    files = tuple(filter(None, (need.found, *need.others)))
    return why_result(ComponentCopies(need.name, need.name, copies=files), facts)
