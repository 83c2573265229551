"""The answer of `why` for a file: each party's search, place by place.

A party is a framework, cuda-pathfinder, the loader or the shell. Discovery recorded where each one looks and
what it gets (a Lookup), and which copies lie in which folder (ComponentCopies). This module only joins the
two: it lists the copies under each searched folder, and marks the one that wins. A winner that the search
order cannot account for, such as a preloaded file, gets a place of its own.

A new party is a Lookup made in discover/survey. A new thing to say about a search goes in `_remarks`.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from cudadoctor.model.facts import Facts, via
from cudadoctor.model.facts.libraries import LocatedFile, NeededFile
from cudadoctor.model.paths import file_name, stem_of
from cudadoctor.model.survey.answers import LookupResult, SearchedDir, WhyResult
from cudadoctor.model.survey.records import PATHFINDER, ComponentCopies, Lookup

_LOADER_STEPS = (via.RPATH, via.RUNPATH, via.LD_LIBRARY_PATH, via.SYSTEM)


def why_result(component: ComponentCopies, facts: Facts, file: str | None = None) -> WhyResult:
    """`file` picks one part of a library that has several."""
    stem = stem_of(file) if file and component.stem else component.stem
    lookups = [lookup for lookup in component.all_lookups(facts) if stem in (None, stem_of(lookup.need.name))]
    if stem == component.stem:
        lookups += _parts_from_elsewhere(component, facts, lookups)
    lookups.sort(key=lambda lookup: not lookup.needed)
    searches = tuple(_search(lookup, component, facts) for lookup in lookups)

    searched = set()
    for search in searches:
        for place in search.places:
            searched |= {copy.path for copy in place.copies}
    copies = tuple(copy for copy in component.copies if stem in (None, stem_of(copy.path)))
    unsearched = tuple(copy.path for copy in copies if copy.path not in searched)
    return WhyResult(component.title, searches, copies, unsearched)


def _parts_from_elsewhere(component: ComponentCopies, facts: Facts, main: Sequence[Lookup]) -> list[Lookup]:
    """The parts of a library that do not come from the folder of its main file."""
    main_folders = {lookup.who: lookup.need.found.folder for lookup in main if lookup.need.found}
    parts = []
    for lookup in component.all_lookups(facts):
        found = lookup.need.found
        is_beside_main = found and found.folder == main_folders.get(lookup.who)
        if lookup.needed and lookup not in main and not is_beside_main:
            parts.append(lookup)
    return parts


def _search(lookup: Lookup, component: ComponentCopies, facts: Facts) -> LookupResult:
    need, framework = lookup.need, facts.framework(lookup.who)
    return LookupResult(
        who=lookup.who,
        label=framework.label if framework else lookup.who,
        needed=lookup.needed,
        file=need.name,
        purpose=need.purpose,
        needed_by=need.needed_by,
        winner=need.found,
        places=tuple(_places(lookup, component)),
        remarks=tuple(_remarks(need)),
    )


def _places(lookup: Lookup, component: ComponentCopies) -> list[SearchedDir]:
    need, found = lookup.need, lookup.need.found
    copies = {}
    for copy in component.copies:
        if not component.stem or stem_of(copy.path) == stem_of(need.name):
            copies[copy.path] = copy
    places = _searched_places(need, copies, component)
    if found is None:
        return places

    winner = copies.get(component.identity(found.path), found)
    winning = _winning_place(found, winner, places)
    if winning is not None:
        places[winning] = replace(places[winning], winner=winner.path)
        return places
    extra = SearchedDir(_way_around_search(found), found.folder, found.variable, (winner,), winner.path)
    # cuda-pathfinder's own answer can come from a last resort that our tables lack.
    if lookup.who == PATHFINDER and not any(place.copies for place in places):
        return [*places, extra]
    return [extra, *places]


def _searched_places(
    need: NeededFile, copies: Mapping[str, LocatedFile], component: ComponentCopies
) -> list[SearchedDir]:
    """A folder that is searched twice shows only the first time."""
    places: dict[str, SearchedDir] = {}
    for place in need.searched:
        held = tuple(copies[path] for path in component.by_folder.get(place.folder, ()) if path in copies)
        places.setdefault(place.folder, SearchedDir(place.via, place.folder, place.variable, held, None))
    return list(places.values())


def _winning_place(found: LocatedFile, winner: LocatedFile, places: Sequence[SearchedDir]) -> int | None:
    """Its index. None where the file got in ahead of the search, as a preloaded one does."""
    holders = [index for index, place in enumerate(places) if winner in place.copies]
    if not holders or found.preloaded:
        return None
    for earlier in places[: holders[0]]:
        if any(copy.name == found.name for copy in earlier.copies):
            return None  # the search would have taken that one
    for index in holders:
        if places[index].via == found.via:
            return index
    return holders[0]


def _way_around_search(found: LocatedFile) -> str:
    if found.via in _LOADER_STEPS:
        return f"{via.LOADED_ALREADY}, by {found.via}"
    return found.via or via.LOADED_ALREADY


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
