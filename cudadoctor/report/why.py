"""The report of `why`, as text."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.libraries import LocatedFile
from cudadoctor.model.survey.answers import LookupResult, SearchedDir, WhyResult
from cudadoctor.model.survey.symbols import Counterpart, Exporter, Symbol, SymbolUser
from cudadoctor.report.live_tests import MARKS
from cudadoctor.report.paths import origin
from cudadoctor.report.terminal import Line

_BINARIES_SHOWN = 3


def why_lines(answer: WhyResult) -> Iterator[Line]:
    count = len(answer.copies)
    yield []
    yield [(answer.title, "bold"), f": {count or 'no'} {'copies' if count > 1 else 'copy'} here"]
    if not any(search.needed for search in answer.searches):
        yield ["No installed package is known to need it."]
    for search in answer.searches:
        yield []
        yield from _search(search)
    if unsearched := [copy for copy in answer.copies if copy.path in answer.unsearched]:
        yield []
        yield [("Where none of them looks", "bold")]
        for copy in unsearched:
            yield ["  ", copy.path, (f"  {origin(copy)}", "dim")]


def _search(search: LookupResult) -> Iterator[Line]:
    purpose = f", for {search.purpose}" if search.purpose else ""
    yield [(search.label, "bold"), f" needs {search.file}{purpose}" if search.needed else " would look in"]
    if search.needed_by:
        yield [("  asked for by ", "dim"), (search.needed_by, "dim")]
    column = max((len(stop.via) for stop in search.stops), default=0) + 2
    for number, stop in enumerate(search.stops, 1):
        style = "" if stop.copies else "dim"
        variable = f"  ({stop.variable})" if stop.variable not in (None, stop.via) else ""
        yield [(f"  {number:>2}  {stop.via.ljust(column)}{stop.folder}{variable}", style)]
        for copy in stop.copies:
            yield [" " * (6 + column), *_verdict(copy, stop, search)]
    for remark in search.remarks:
        yield ["  ", MARKS["fail" if search.needed else "skip"], f" {remark}"]


def _verdict(copy: LocatedFile, stop: SearchedDir, search: LookupResult) -> Line:
    if copy.path != stop.winner and any(copy.path == other.winner for other in search.stops):
        return [("the winner again, through a link", "dim")]
    verdict = ("wins ", "bold green") if copy.path == stop.winner else ("loses", "yellow")
    return [
        verdict,
        f"  {copy.name if copy.folder == stop.folder else copy.path}",
        (f"  {origin(copy)}", "dim"),
    ]


def symbol_lines(symbol: Symbol, facts: Facts) -> Iterator[Line]:
    yield []
    yield [(symbol.name, "bold"), f" belongs to {symbol.library}" if symbol.library else ""]
    yield []
    yield from _exporters("Exported by", symbol.exporters, "No installed library exports it.")
    if symbol.nearest:
        yield [f"The nearest names are {', '.join(symbol.nearest)}."]
    yield []
    yield [("Needed by", "bold")] if symbol.users else ["No installed package links it."]
    for user in symbol.users:
        framework = facts.framework(user.who)
        yield from _user(user, framework.label if framework else user.who)
    if symbol.hip and (symbol.hip.exporters or not symbol.nearest):
        yield []
        yield from _counterpart(symbol.hip)


def _exporters(title: str, exporters: Sequence[Exporter], otherwise: str) -> Iterator[Line]:
    yield [(title, "bold")] if any(exporter.exports for exporter in exporters) else [otherwise]
    for exporter in exporters:
        versions = f"; symbol version {', '.join(exporter.versions)}" if exporter.versions else ""
        verdict = ("has it  ", "green") if exporter.exports else ("lacks it", "yellow")
        yield ["  ", verdict, f"  {exporter.copy.path}", (f"  {origin(exporter.copy)}{versions}", "dim")]


def _user(user: SymbolUser, label: str) -> Iterator[Line]:
    mark = MARKS["pass" if user.gets else "fail" if user.binaries else "warning"]
    version = f" at symbol version {user.version}" if user.version else ""
    yield [
        "  ",
        mark,
        f" {label} ",
        f"links it{version}" if user.binaries else "does not link it, but may look it up at run time",
    ]
    yield from ([(f"      in {path}", "dim")] for path in user.binaries[:_BINARIES_SHOWN])
    if len(user.binaries) > _BINARIES_SHOWN:
        yield [(f"      and {len(user.binaries) - _BINARIES_SHOWN} more", "dim")]
    if user.loads:
        yield [f"      loads {user.loads.label}, which {'has' if user.gets else 'lacks'} it"]
    else:
        yield ["      loads no library that has it"]


def _counterpart(hip: Counterpart) -> Iterator[Line]:
    yield [("In HIP", "bold"), f" it would be {hip.name}, of {hip.library}"]
    if not hip.exporters:
        yield [f"  no copy of {hip.library} is installed, so whether it has the call is unknown"]
    _, *rows = _exporters("", hip.exporters, "")
    yield from rows
