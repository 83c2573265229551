"""The steps of `snapshot`, `info`, `why` and `diff`, which survey an environment or read its snapshot."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from cudadoctor.catalog import load_rules
from cudadoctor.catalog.built_in import load_cuda_tables
from cudadoctor.catalog.on_demand import load_survey_tables
from cudadoctor.diagnose import diagnose
from cudadoctor.discover.gather import Examination, discovery_session
from cudadoctor.discover.survey.collect import take_survey
from cudadoctor.discover.survey.copies import copies_of_components, copies_of_library, library_names
from cudadoctor.discover.survey.symbols import SymbolSearch
from cudadoctor.discover.workers import Progress
from cudadoctor.errors import DoctorError
from cudadoctor.files import matching
from cudadoctor.model.credentials import without_secret
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.libraries import NeededFile
from cudadoctor.model.options import Options
from cudadoctor.model.survey import Comparison, ComponentCopies, InfoResult, Snapshot, Symbol, WhyResult
from cudadoctor.snapshots import load_snapshot
from cudadoctor.views.diff import Machine, diff_table, grouped
from cudadoctor.views.info import info_result
from cudadoctor.views.why import cleaned, component_named, library_named, unknown_name, why_result
from cudadoctor.workflows.check import tables_for


def snapshot(options: Options, progress: Progress, *, live_tests: bool = True) -> Snapshot:
    if options.snapshot:
        return load_snapshot(options.snapshot)
    tables = load_cuda_tables(sys.platform)
    with discovery_session(options, tables, progress, live_tests=live_tests) as examination:
        progress("taking the inventory")
        return Snapshot(examination.facts, take_survey(examination, load_survey_tables()))


def info(options: Options, progress: Progress) -> tuple[Facts, InfoResult]:
    taken = snapshot(options, progress, live_tests=False)
    variables = {name: without_secret(name, value) for name, value in taken.facts.variables.items()}
    facts = replace(taken.facts, variables=variables)
    return facts, info_result(replace(taken, facts=facts), tables_for(facts), load_survey_tables())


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


def diff(paths: Sequence[str], options: Options) -> Comparison:
    """Compare snapshots.

    Among many, an unreadable one does not hide the rest: its node may be the dead one.
    """
    files = []
    for path in paths:
        files += matching(path, "*.[jJ][sS][oO][nN]") if os.path.isdir(path) else [path]
    if len(files) < 2:
        raise DoctorError(f"diff needs two snapshots or more, and got {len(files)}")
    unreadable: list[str] = []
    groups = grouped(_machines(files, options, unreadable))
    if len(files) - len(unreadable) < 2:
        raise DoctorError("\n".join(unreadable))
    return Comparison(groups, tuple(unreadable))


def _machines(files: Sequence[str], options: Options, unreadable: list[str]) -> Iterator[Machine]:
    """Yield one machine at a time, so that a thousand snapshots need not fit in memory together."""
    rules = load_rules(options.rules, options.ignore)
    for file in files:
        try:
            recorded = load_snapshot(file)
        except DoctorError as error:
            unreadable.append(str(error))
            continue
        tables = tables_for(recorded.facts)
        diagnosis = diagnose(recorded.facts, rules, tables)
        yield Machine(file, diagnosis.status, diff_table(diagnosis, recorded.survey, tables))
