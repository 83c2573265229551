"""The report of `why`, as text."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.libraries import LocatedFile
from cudadoctor.model.survey import (
    Counterpart,
    Exporter,
    LookupResult,
    SearchedDir,
    Symbol,
    SymbolUser,
    WhyResult,
)
from cudadoctor.report.summary import MARKS, origin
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
    unsearched = [copy for copy in answer.copies if copy.path in answer.unsearched]
    if unsearched:
        yield []
        yield [("Where none of them looks", "bold")]
        for copy in unsearched:
            yield ["  ", copy.path, (f"  {origin(copy)}", "dim")]


def _search(search: LookupResult) -> Iterator[Line]:
    purpose = f", for {search.purpose}" if search.purpose else ""
    yield [(search.label, "bold"), f" needs {search.file}{purpose}" if search.needed else " would look in"]
    if search.needed_by:
        yield [("  asked for by ", "dim"), (search.needed_by, "dim")]
    column = max((len(place.via) for place in search.places), default=0) + 2
    for number, place in enumerate(search.places, 1):
        style = "" if place.copies else "dim"
        variable = f"  ({place.variable})" if place.variable not in (None, place.via) else ""
        yield [(f"  {number:>2}  {place.via.ljust(column)}{place.folder}{variable}", style)]
        for copy in place.copies:
            yield [" " * (6 + column), *_verdict(copy, place, search)]
    for remark in search.remarks:
        yield ["  ", MARKS["fail" if search.needed else "skip"], f" {remark}"]


def _verdict(copy: LocatedFile, place: SearchedDir, search: LookupResult) -> Line:
    wins_here = copy.path == place.winner
    if not wins_here and any(copy.path == other.winner for other in search.places):
        return [("the winner again, through a link", "dim")]
    verdict = ("wins ", "bold green") if wins_here else ("loses", "yellow")
    name = copy.name if copy.folder == place.folder else copy.path
    return [verdict, f"  {name}", (f"  {origin(copy)}", "dim")]


def symbol_lines(symbol: Symbol, facts: Facts) -> Iterator[Line]:
    yield []
    yield [(symbol.name, "bold"), f" belongs to {symbol.library}" if symbol.library else ""]
    yield []
    is_exported = any(exporter.exports for exporter in symbol.exporters)
    yield [("Exported by", "bold")] if is_exported else ["No installed library exports it."]
    yield from _exporters(symbol.exporters)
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


def _exporters(exporters: Sequence[Exporter]) -> Iterator[Line]:
    for exporter in exporters:
        versions = f"; symbol version {', '.join(exporter.versions)}" if exporter.versions else ""
        verdict = ("has it  ", "green") if exporter.exports else ("lacks it", "yellow")
        yield ["  ", verdict, f"  {exporter.copy.path}", (f"  {origin(exporter.copy)}{versions}", "dim")]


def _user(user: SymbolUser, label: str) -> Iterator[Line]:
    if user.binaries:
        version = f" at symbol version {user.version}" if user.version else ""
        use, mark_without_it = f"links it{version}", "fail"
    else:
        use, mark_without_it = "does not link it, but may look it up at run time", "warning"
    yield ["  ", MARKS["pass" if user.gets else mark_without_it], f" {label} {use}"]
    for path in user.binaries[:_BINARIES_SHOWN]:
        yield [(f"      in {path}", "dim")]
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
    yield from _exporters(hip.exporters)
