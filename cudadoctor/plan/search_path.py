"""The smallest change of variables that lets the environment's own copy of a library win."""

from __future__ import annotations

from collections.abc import Iterator

from cudadoctor.model.facts import Facts, via
from cudadoctor.model.facts.libraries import LocatedFile, NeededFile
from cudadoctor.model.facts.variables import VariableChange
from cudadoctor.plan.changes import Advice, Change


def prefer_own(need: NeededFile, facts: Facts) -> Iterator[Change]:
    found, own = need.found, need.installed
    if not (found and own):
        return
    if found.via == via.USER_SITE:
        yield VariableChange("set", "PYTHONNOUSERSITE", "1")
    elif found.variable == "PYTHONPATH":
        yield from drop_entry("PYTHONPATH", found.entry or "", facts)
    elif found.preloaded:
        yield from drop_preload(found, facts)
        yield from _without_its_folder(need, found, own, facts)
    elif need.path_variable and found.variable == need.path_variable:
        yield from _ahead_of(need.path_variable, found.entry or "", found, own, facts)
    elif need.path_variable and not (found.variable or found.owner):
        yield VariableChange("prepend", need.path_variable, own.folder)


def drop_preload(file: LocatedFile, facts: Facts) -> Iterator[Change]:
    """No search is made for a library that is loaded already, so neither a path nor a package helps."""
    if file.preloaded and file.variable:
        yield from drop_entry(file.variable, file.entry or "", facts)


def drop_entry(variable: str, entry: str, facts: Facts) -> Iterator[Change]:
    """With every other way in which the variable names the same thing."""
    if variable == via.PRELOAD_FILE:
        yield Advice(f"Take {entry} out of {variable}, which loads it into every program. That needs root.")
        return
    groups = [same.entries for same in facts.same_entries if same.variable == variable]
    for written in next((group for group in groups if entry in group), (entry,)):
        yield VariableChange("drop", variable, written)


def _without_its_folder(
    need: NeededFile, found: LocatedFile, own: LocatedFile, facts: Facts
) -> Iterator[Change]:
    """Once it is not preloaded, the search may still come to the same file first."""
    place = next((place for place in need.searched if place.folder in (found.folder, own.folder)), None)
    if place and place.folder != own.folder and place.variable and place.variable == need.path_variable:
        yield from _ahead_of(place.variable, place.entry or "", found, own, facts)


def _ahead_of(
    variable: str, entry: str, found: LocatedFile, own: LocatedFile, facts: Facts
) -> Iterator[Change]:
    if found.entry_shared:
        yield VariableChange("prepend", variable, own.folder)
    else:
        yield from drop_entry(variable, entry, facts)
