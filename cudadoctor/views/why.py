"""Each party's search for a file, place by place: the answer of `why`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.libraries import LocatedFile, NeededFile
from cudadoctor.model.paths import file_name, stem_of
from cudadoctor.model.survey.answers import LookupResult, SearchedDir, WhyResult
from cudadoctor.model.survey.records import PATHFINDER, ComponentCopies, Lookup


def why_result(component_copies: ComponentCopies, facts: Facts, file: str | None = None) -> WhyResult:
    """`file` picks one part of a library that has several."""
    stem = stem_of(file) if file and component_copies.stem else component_copies.stem
    routes = [
        lookup for lookup in component_copies.all_lookups(facts) if stem in (None, stem_of(lookup.need.name))
    ]
    routes += _astray(component_copies, facts, routes) if stem == component_copies.stem else []
    searches = tuple(
        _search(lookup, component_copies, facts) for lookup in sorted(routes, key=lambda r: not r.needed)
    )
    seen = {copy.path for search in searches for stop in search.stops for copy in stop.copies}
    copies = tuple(copy for copy in component_copies.copies if stem in (None, stem_of(copy.path)))
    return WhyResult(
        component_copies.title, searches, copies, tuple(c.path for c in copies if c.path not in seen)
    )


def _astray(component_copies: ComponentCopies, facts: Facts, main: Sequence[Lookup]) -> list[Lookup]:
    """The parts of a library that do not come from the folder of its main file."""
    folders = {lookup.who: lookup.need.found.folder for lookup in main if lookup.need.found}
    parts = (lookup for lookup in component_copies.all_lookups(facts) if lookup.needed and lookup not in main)
    return [r for r in parts if not r.need.found or r.need.found.folder != folders.get(r.who)]


def _search(lookup: Lookup, component_copies: ComponentCopies, facts: Facts) -> LookupResult:
    need, framework = lookup.need, facts.framework(lookup.who)
    return LookupResult(
        who=lookup.who,
        label=framework.label if framework else lookup.who,
        needed=lookup.needed,
        file=need.name,
        purpose=need.purpose,
        needed_by=need.needed_by,
        winner=need.found,
        stops=_stops(lookup, component_copies),
        remarks=tuple(_remarks(need)),
    )


def _stops(lookup: Lookup, component_copies: ComponentCopies) -> tuple[SearchedDir, ...]:
    need = lookup.need
    copies = {
        c.path: c
        for c in component_copies.copies
        if not component_copies.stem or stem_of(c.path) == stem_of(need.name)
    }
    places = list({place.folder: place for place in reversed(need.searched)}.values())
    places.sort(key=need.searched.index)
    held = [
        [copies[path] for path in component_copies.by_folder.get(p.folder, ()) if path in copies]
        for p in places
    ]
    winner = need.found and copies.get(component_copies.identity(need.found.path), need.found)
    winning = _winning_place(need, winner, [place.via for place in places], held)
    stops = [
        SearchedDir(
            p.via, p.folder, p.variable, tuple(held[n]), winner.path if winner and n == winning else None
        )
        for n, p in enumerate(places)
    ]
    if need.found and winner and winning is None:
        extra = SearchedDir(
            _shortcut(need.found), need.found.folder, need.found.variable, (winner,), winner.path
        )
        # cuda-pathfinder's own answer can come from a last resort that our tables lack.
        stops.insert(len(stops) if lookup.who == PATHFINDER and not any(held) else 0, extra)
    return tuple(stops)


def _winning_place(
    need: NeededFile, winner: LocatedFile | None, steps: Sequence[str], held: Sequence[list[LocatedFile]]
) -> int | None:
    """None where the file got in ahead of the search, as a preloaded one does."""
    holders = [number for number, copies in enumerate(held) if winner in copies]
    if not (need.found and holders) or need.found.via == "LD_PRELOAD":
        return None
    rivals = (copy for copies in held[: holders[0]] for copy in copies if copy.name == need.found.name)
    if next(rivals, None):
        return None
    return next((number for number in holders if steps[number] == need.found.via), holders[0])


def _shortcut(found: LocatedFile) -> str:
    via = found.via or "loaded already"
    return f"loaded already, by {via}" if via in ("RPATH", "RUNPATH", "LD_LIBRARY_PATH", "system") else via


def _remarks(need: NeededFile) -> Iterator[str]:
    if need.doubt:
        yield f"unknown: {need.doubt}"
    elif not need.found:
        yield "no place has it" if not need.searched else "it is not found"
    if need.load_error:
        yield f"it does not load: {need.load_error}"
    if need.found and need.other_major:
        yield f"the winner is for CUDA {need.found.cuda_major}, and CUDA {need.cuda_major} is needed"
    if need.dead_end:
        state = "has no such file" if need.dead_end.exists else "does not exist"
        yield f"{need.dead_end.variable}={need.dead_end.value} ends the search, and that folder {state}"
    if need.recorded_by and not need.found:
        yield f"{need.recorded_by.label} lists {file_name(need.name)}, but the file is gone"
