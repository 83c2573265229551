"""Every copy of a library or tool, and the searched folders that hold them."""

from __future__ import annotations

import itertools
import os
import re
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from cudadoctor.discover.context import DiscoveryContext
from cudadoctor.discover.examination import Examination
from cudadoctor.discover.survey.searches import on_demand_lookups, pathfinder_lookups, plain_lookup
from cudadoctor.files import first_names, names_in
from cudadoctor.model.facts.libraries import LocatedFile, NeededFile
from cudadoctor.model.paths import stem_of
from cudadoctor.model.survey.records import ComponentCopies, Lookup
from cudadoctor.model.tables.cuda import Component
from cudadoctor.model.tables.survey import SurveyTables


def copies_of_components(
    components: Sequence[Component],
    examination: Examination,
    survey_tables: SurveyTables,
    *,
    ask_pathfinder: bool = True,
    file: str | None = None,
) -> list[ComponentCopies]:
    """Each component's copies and lookups. `file` is a name to ask the loader for, in place of the usual."""
    names = {component.name: [file] if file else component.file_names(None) for component in components}
    library_names = []
    for component in components:
        if component.kind == "library":
            library_names += [name for name in names[component.name] if "*" not in name]
    on_system = examination.loader.unlisted_files(library_names)
    ask = ask_pathfinder and not examination.versions.quick  # it loads what it finds
    pathfinder = pathfinder_lookups(components, examination, survey_tables, ask=ask)

    found = []
    for component in components:
        lookups = [
            pathfinder.get(component.name),
            *on_demand_lookups(component, examination, survey_tables),
            plain_lookup(names[component.name], component, examination),
        ]
        usual_names = component.file_names(None)
        stem = stem_of(usual_names[0]) if usual_names else None
        empty = ComponentCopies(component.name, component.title, stem, lookups=tuple(filter(None, lookups)))
        known = examination.context.copies.paths_of(component.name)
        found.append(_filled(empty, re.compile(component.pattern), known, on_system, examination))
    return found


def copies_of_file(name: str, lookups: Iterable[Lookup], examination: Examination) -> ComponentCopies:
    """The copies of a library that is no part of CUDA's toolkit, such as libstdc++ or the driver's."""
    pattern = re.compile(re.escape(name.partition(".so")[0]) + r"(\.so[.\d]*)?$")
    known = examination.context.copies.recorded_as(pattern.match)
    on_system = examination.loader.unlisted_files([name])
    return _filled(
        ComponentCopies(name, name, lookups=tuple(lookups)), pattern, known, on_system, examination
    )


def _filled(
    empty: ComponentCopies,
    pattern: re.Pattern[str],
    known: Sequence[str],
    on_system: Sequence[str],
    examination: Examination,
) -> ComponentCopies:
    needs = [lookup.need for lookup in empty.all_lookups(examination.facts)]
    in_folder = _in_searched_folders(needs, pattern, examination.context)
    system_files = [path for path in on_system if pattern.match(os.path.basename(path))]
    in_folder.setdefault(examination.loader.system.folder, []).extend(system_files)
    winners: dict[str, LocatedFile] = {}
    for need in needs:
        if need.found:
            winners.setdefault(need.found.path, need.found)

    # Links give a file several names. It goes by the first, which is the winner's where it wins.
    paths = [*winners, *known, *itertools.chain.from_iterable(in_folder.values())]
    first_name = first_names(filter(os.path.isfile, paths))
    distinct = dict.fromkeys(first_name.values())
    by_folder = {}
    for folder, files in in_folder.items():
        held = tuple(dict.fromkeys(first_name[path] for path in files if path in first_name))
        if held:
            by_folder[folder] = held
    return replace(
        empty,
        copies=tuple(winners.get(path) or examination.versions.describe(path) for path in distinct),
        aliases={path: first_name[path] for path in winners if first_name.get(path, path) != path},
        by_folder=by_folder,
    )


def _in_searched_folders(
    needs: Sequence[NeededFile], pattern: re.Pattern[str], context: DiscoveryContext
) -> dict[str, list[str]]:
    files: dict[str, list[str]] = {}
    for need in needs:
        for place in need.searched:
            if place.folder not in files:
                names = filter(pattern.match, names_in(place.folder))
                files[place.folder] = [context.copies.real.file(os.path.join(place.folder, n)) for n in names]
    return files
