"""The smallest change of variables that lets the environment's own copy of a library win."""

from __future__ import annotations

import zlib
from collections.abc import Iterator

from cudadoctor.model.actions import Action, EditPreloadFile, KeepImportable, SetVariable
from cudadoctor.model.facts import Facts, via
from cudadoctor.model.facts.environment import VariableChange
from cudadoctor.model.facts.libraries import LocatedFile, NeededFile
from cudadoctor.model.paths import path_under


def prefer_own(need: NeededFile, facts: Facts) -> Iterator[Action]:
    found, own = need.found, need.installed
    if not (found and own):
        return
    if found.via == via.USER_SITE:
        yield without_user_site(facts)
    elif found.variable == "PYTHONPATH":
        yield from drop_entry("PYTHONPATH", found.entry or "", facts)
    elif found.preloaded:
        yield from drop_preload(found, facts)
        yield from _without_its_folder(need, found, own, facts)
    elif need.path_variable and found.variable == need.path_variable:
        yield from _ahead_of(need.path_variable, found.entry or "", found, own, facts)
    elif need.path_variable and not (found.variable or found.owner):
        yield SetVariable(VariableChange("prepend", need.path_variable, own.folder))


def drop_preload(file: LocatedFile, facts: Facts) -> Iterator[Action]:
    """The end of a file's preload. A loaded library is not searched for, so no path or package would help."""
    if file.preloaded and file.variable:
        yield from drop_entry(file.variable, file.entry or "", facts)


def drop_entry(variable: str, entry: str, facts: Facts) -> Iterator[Action]:
    """The removal of an entry, and of every other one that names the same folder or file."""
    if variable == via.PRELOAD_FILE:
        yield EditPreloadFile(variable, entry)
        return
    groups = [same.entries for same in facts.same_entries if same.variable == variable]
    entries = next((group for group in groups if entry in group), (entry,))
    outside = facts.environment.outside_modules if variable == "PYTHONPATH" else ()
    lost = next((modules for modules in outside if modules.entry in entries), None)
    is_kept = lost and not lost.folder.endswith("-packages")  # another environment's are better gone
    for written in entries:
        yield SetVariable(
            VariableChange("drop", variable, written), lost.names if lost and not is_kept else ()
        )
    if lost and is_kept:
        name = f"cudadoctor-{zlib.crc32(ascii(lost.folder).encode()):08x}.pth"
        yield KeepImportable(lost.folder, lost.names, path_under(facts.environment.site_packages[0], name))


def without_user_site(facts: Facts) -> SetVariable:
    lost = next((modules.names for modules in facts.environment.outside_modules if modules.entry is None), ())
    return SetVariable(VariableChange("set", "PYTHONNOUSERSITE", "1"), lost)


def _without_its_folder(
    need: NeededFile, found: LocatedFile, own: LocatedFile, facts: Facts
) -> Iterator[Action]:
    """The change that keeps the search from coming to the same file first, once it is not preloaded."""
    place = next((place for place in need.searched if place.folder in (found.folder, own.folder)), None)
    if place and place.folder != own.folder and place.variable and place.variable == need.path_variable:
        yield from _ahead_of(place.variable, place.entry or "", found, own, facts)


def _ahead_of(
    variable: str, entry: str, found: LocatedFile, own: LocatedFile, facts: Facts
) -> Iterator[Action]:
    if found.entry_shared:
        yield SetVariable(VariableChange("prepend", variable, own.folder))
    else:
        yield from drop_entry(variable, entry, facts)
