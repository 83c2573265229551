"""Every copy of a library or tool, and the searched folders that hold them."""

from __future__ import annotations

import dataclasses
import os
import re
from collections.abc import Callable, Iterable, Sequence

from msgspec.structs import replace

from cudadoctor.discover.context import DiscoveryContext
from cudadoctor.discover.loader.glibc import PATH_VARIABLE, SYSTEM, GlibcLoader
from cudadoctor.files import names_in
from cudadoctor.model.facts import Facts
from cudadoctor.model.survey.records import ComponentCopies, Lookup, stem_of
from cudadoctor.model.tables.cuda import Component


def system_files(names: Sequence[str], context: DiscoveryContext) -> list[str]:
    """What the loader's cache and default folders hold of these, even where an earlier folder hides it."""
    if context.loader.doubt:
        return []
    variables = {k: v for k, v in context.patient.variables.items() if k not in (PATH_VARIABLE, "LD_PRELOAD")}
    loader = GlibcLoader(dataclasses.replace(context.patient, variables=variables), context.prober)
    loaded, tagged = loader.trace(names).loaded, {place.folder for place in loader.places(None)}
    return [loaded[name] for name in names if name in loaded and os.path.dirname(loaded[name]) not in tagged]


def component_stock(
    component: Component,
    routes: Iterable[Lookup],
    system: Sequence[str],
    facts: Facts,
    context: DiscoveryContext,
) -> ComponentCopies:
    stem = next(map(stem_of, component.file_names(None)), None)
    component_copies = ComponentCopies(component.name, component.title, stem, routes=tuple(routes))
    known = [copy.path for copy in context.copies.of(component.name)]
    return _filled(component_copies, re.compile(component.pattern).match, known, system, facts, context)


def file_stock(
    name: str, routes: Iterable[Lookup], facts: Facts, context: DiscoveryContext
) -> ComponentCopies:
    """For a library that is no part of CUDA's toolkit, such as libstdc++ or the driver's."""
    is_one = re.compile(re.escape(name.partition(".so")[0]) + r"(\.so[.\d]*)?$").match
    known = [path for file, paths in context.copies.recorded.items() if is_one(file) for path in paths]
    return _filled(
        ComponentCopies(name, name, routes=tuple(routes)),
        is_one,
        known,
        system_files([name], context),
        facts,
        context,
    )


def _filled(
    component_copies: ComponentCopies,
    is_one: Callable[[str], object],
    known: Sequence[str],
    system: Sequence[str],
    facts: Facts,
    context: DiscoveryContext,
) -> ComponentCopies:
    needs = [lookup.need for lookup in component_copies.all_lookups(facts)]
    held = {
        folder: [
            context.loader.real.file(os.path.join(folder, name)) for name in names_in(folder) if is_one(name)
        ]
        for folder in dict.fromkeys(place.folder for need in needs for place in need.searched)
    }
    held[SYSTEM.folder] = [path for path in system if is_one(os.path.basename(path))]
    winners = {need.found.path: need.found for need in reversed(needs) if need.found}
    paths = [*reversed(winners), *known, *(path for paths in held.values() for path in paths)]
    identities = _identities(filter(os.path.isfile, paths))
    copies = [
        winners.get(path) or context.copies.describe(path) for path in dict.fromkeys(identities.values())
    ]
    holdings = {f: tuple(dict.fromkeys(identities[p] for p in held[f] if p in identities)) for f in held}
    return replace(
        component_copies,
        copies=tuple(copies),
        aliases={path: identities[path] for path in winners if identities.get(path, path) != path},
        holdings={folder: paths for folder, paths in holdings.items() if paths},
    )


def _identities(paths: Iterable[str]) -> dict[str, str]:
    """For each path, the first that names the same file."""
    first: dict[str, str] = {}
    return {path: first.setdefault(os.path.realpath(path), path) for path in paths}
