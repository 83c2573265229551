"""`snapshot`, `info`, `why` and `diff`. Nothing here prints, exits or changes anything."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from cudadoctor.catalog import load_cuda_tables, load_rules
from cudadoctor.catalog.survey_tables import load_survey_tables
from cudadoctor.diagnose import diagnose
from cudadoctor.discover.context import DiscoveryContext, Progress
from cudadoctor.discover.gather import discovery_session
from cudadoctor.discover.survey.collect import stocks_of, take_survey
from cudadoctor.discover.survey.linked import library_names, linked_stock, walk_all
from cudadoctor.discover.survey.symbols import SymbolSearch
from cudadoctor.errors import DoctorError
from cudadoctor.files import matching
from cudadoctor.model.facts import Facts
from cudadoctor.model.options import Options
from cudadoctor.model.snapshot import Snapshot
from cudadoctor.model.survey.answers import Comparison, InfoResult, WhyResult
from cudadoctor.model.survey.records import ComponentCopies
from cudadoctor.model.survey.symbols import Symbol
from cudadoctor.snapshots import load_snapshot
from cudadoctor.snapshots.redaction import without_secret
from cudadoctor.views import why_names
from cudadoctor.views.diff import Machine, grouped
from cudadoctor.views.diff_keys import diff_table
from cudadoctor.views.info import info_result
from cudadoctor.views.why import why_result


def snapshot(options: Options, progress: Progress, *, live_tests: bool = True) -> Snapshot:
    if options.snapshot:
        return load_snapshot(options.snapshot)
    with discovery_session(
        options if live_tests else replace(options, quick=True), load_cuda_tables(), progress
    ) as (
        facts,
        context,
    ):
        progress("taking the inventory")
        return Snapshot(facts, take_survey(facts, load_survey_tables(), context, quick=options.quick))


def info(options: Options, progress: Progress) -> tuple[Facts, InfoResult]:
    taken = snapshot(options, progress, live_tests=False)
    variables = {name: without_secret(name, value) for name, value in taken.facts.variables.items()}
    facts = replace(taken.facts, variables=variables)
    return facts, info_result(replace(taken, facts=facts), load_cuda_tables(), load_survey_tables())


def why(text: str, options: Options, progress: Progress) -> tuple[Facts, WhyResult | Symbol]:
    name, tables = why_names.cleaned(text), load_cuda_tables()
    if options.snapshot:
        recorded = load_snapshot(options.snapshot)
        return recorded.facts, _recorded_whereabouts(name, recorded)
    with discovery_session(replace(options, quick=True), tables, progress) as (facts, context):
        progress(f"looking for {name[:40]}")
        if named := why_names.component_named(name, tables):
            component, file = named
            exact = file if file and ".so." in file else None
            [component_copies] = stocks_of(
                [component], facts, load_survey_tables(), context, quick=options.quick, file=exact
            )
            return facts, why_result(component_copies, facts, file)
        return facts, _library_or_symbol(name, facts, context)


def _library_or_symbol(name: str, facts: Facts, context: DiscoveryContext) -> WhyResult | Symbol:
    walks = walk_all(context)
    libraries = library_names(walks, context)
    on_system = [name] if ".so" in name and context.loader.find(name) else []
    if file := why_names.library_named(name, [*libraries, *on_system]):
        return why_result(linked_stock(file, walks, facts, context), facts)
    symbol = SymbolSearch(name, walks, facts, load_survey_tables(), context).run()
    if symbol.library or symbol.exporters or symbol.users:
        return symbol
    raise why_names.unknown_name(name, context.tables, libraries)


def _recorded_whereabouts(name: str, recorded: Snapshot) -> WhyResult:
    facts, tables = recorded.facts, load_cuda_tables()
    if named := why_names.component_named(name, tables):
        component, file = named
        component_copies = recorded.survey.component_copies(component.name) or ComponentCopies(
            component.name, component.title
        )
        return why_result(component_copies, facts, file)
    needed = {need.name: need for framework in facts.frameworks for need in framework.needs}
    if need := needed.get(why_names.library_named(name, list(needed)) or ""):
        copies = tuple(filter(None, (need.found, *need.others)))
        return why_result(ComponentCopies(need.name, need.name, copies=copies), facts)
    raise why_names.unknown_name(
        name, tables, needed, "; a snapshot records only CUDA's parts, and no symbols"
    )


def diff(paths: Sequence[str], options: Options) -> Comparison:
    """Among many, a file that cannot be read does not hide the rest: its node may be the dead one."""
    files = [
        file
        for path in paths
        for file in (matching(path, "*.[jJ][sS][oO][nN]") if os.path.isdir(path) else [path])
    ]
    if len(files) < 2:
        raise DoctorError(f"diff needs two snapshots or more, and got {len(files)}")
    unreadable: list[str] = []
    groups = grouped(_machines(files, options, unreadable))
    if len(files) - len(unreadable) < 2:
        raise DoctorError("\n".join(unreadable))
    return Comparison(groups, tuple(unreadable))


def _machines(files: Sequence[str], options: Options, unreadable: list[str]) -> Iterator[Machine]:
    rules, tables = load_rules(options.rules, options.ignore), load_cuda_tables()
    for file in files:
        try:
            recorded = load_snapshot(file)
        except DoctorError as error:
            unreadable.append(str(error))
            continue
        diagnosis = diagnose(recorded.facts, rules, tables)
        yield Machine(file, diagnosis.status, diff_table(diagnosis, recorded.survey, tables))
