"""What the name given to `why` stands for, and the answer for a file: each party's search, place by place.

A party is a framework, cuda-pathfinder, the loader or the shell. Discovery recorded where each one looks and
what it gets (a Lookup), and which copies lie in which folder (ComponentCopies). `why_result` only joins the
two: it lists the copies under each searched folder, and marks the one that wins. A winner that the search
order cannot account for, such as a preloaded file, gets a place of its own.

A new party is a Lookup made in discover/survey. A new thing to say about a search goes in `_remarks`.
"""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from cudadoctor.errors import DoctorError
from cudadoctor.model.facts import Facts, via
from cudadoctor.model.facts.libraries import LocatedFile, NeededFile
from cudadoctor.model.paths import file_name, stem_of
from cudadoctor.model.survey import PATHFINDER, ComponentCopies, Lookup, LookupResult, SearchedDir, WhyResult
from cudadoctor.model.tables.cuda import Component, CudaTables

MAX_LENGTH = 4096  # mangled names run long
_LOADER_STEPS = (via.RPATH, via.RUNPATH, via.LD_LIBRARY_PATH, via.SYSTEM)


def cleaned(text: str) -> str:
    """Return the name without what people paste with it: quotes, a folder, or a symbol version."""
    if len(text) > MAX_LENGTH:
        raise DoctorError(f"a name may have {MAX_LENGTH} characters at most")
    unquoted = text.strip(" \t\r\n'\"`:,\ufeff")
    last_part = re.split(r"[/\\]", unquoted)[-1]
    name = re.split(r"@|, version ", last_part)[0]
    if not name:
        raise DoctorError("give the name of a library, tool or symbol, such as cublas, nvcc or nvrtcGetCUBIN")
    return name


def component_named(name: str, tables: CudaTables) -> tuple[Component, str | None] | None:
    """Return the component, and the very file where the name is a file's."""
    for component in tables.components.values():
        if name.lower() in _spellings(component):
            return component, None
    for spelling in (name, name.lower(), f"{name}.so", f"lib{name}.so"):
        if owner := tables.component_of(spelling):
            return owner, spelling
    if ".so" in name.lower():
        for file in _usual_files(tables):
            if file.lower().startswith(name.lower()):
                return component_named(file, tables)
    return None


def library_named(name: str, known: Sequence[str], tables: CudaTables) -> str | None:
    """Return the file among `known` or the driver's, in any letter case, with or without lib and .so."""
    driver, lowered = tables.host.driver, name.lower()
    if lowered in driver.spellings:
        return driver.spellings[lowered]
    files = [driver.library, driver.management_library, driver.unversioned, *known]
    exact = [file for file in files if file.lower() == lowered]
    starts = (f"{lowered}.so", f"lib{lowered}.so", f"{lowered}.dll")
    matches = exact or [file for file in files if file.lower().startswith(starts)]
    return matches[0] if matches else None


def unknown_name(name: str, tables: CudaTables, others: Iterable[str], also: str = "") -> DoctorError:
    driver, components = tables.host.driver, list(tables.components)
    files = [file for file in _usual_files(tables) if "*" not in file]
    known = (*others, driver.library, driver.management_library, *files, *components)
    by_lowered = {spelling.lower(): spelling for spelling in known}
    nearest = [by_lowered[match] for match in difflib.get_close_matches(name.lower()[:200], by_lowered, 3)]
    hint = "the nearest names are" if nearest else "the parts of CUDA are"
    return DoctorError(
        f"no library, tool or symbol here is called {name[:200]!r}{also}\n"
        f"{hint} {', '.join(nearest or components)}"
    )


def _usual_files(tables: CudaTables) -> list[str]:
    files = []
    for component in tables.components.values():
        files += component.file_names(None)
    return files


def _spellings(component: Component) -> set[str]:
    stems = [stem_of(file) for file in component.file_names(None)]
    names = (component.name, component.title, component.title.removeprefix("the "), *stems)
    return {name.lower() for name in names}


def why_result(component: ComponentCopies, facts: Facts, file: str | None = None) -> WhyResult:
    """Return every party's search for a component. `file` picks one part of a library that has several."""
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
    """Return the parts of a library that do not come from the folder of its main file."""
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
    """Return the folders in search order. One that is searched twice shows only the first time."""
    places: dict[str, SearchedDir] = {}
    for place in need.searched:
        held = tuple(copies[path] for path in component.by_folder.get(place.folder, ()) if path in copies)
        places.setdefault(place.folder, SearchedDir(place.via, place.folder, place.variable, held, None))
    return list(places.values())


def _winning_place(found: LocatedFile, winner: LocatedFile, places: Sequence[SearchedDir]) -> int | None:
    """Return the index of the winner's place, or None if it got in before the search, as by a preload."""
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
