"""Everything that each framework's process loads, also what is no part of CUDA."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from cudadoctor.discover.context import DiscoveryContext
from cudadoctor.discover.frameworks.known import known_candidates
from cudadoctor.discover.frameworks.load_order import LoadSimulation
from cudadoctor.discover.frameworks.unlisted import linking_candidates
from cudadoctor.discover.survey.copies import file_stock
from cudadoctor.discover.survey.searches import found_at, plain_routes
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.libraries import LocatedFile, NeededFile
from cudadoctor.model.survey.records import ComponentCopies, Lookup


def walk_all(context: DiscoveryContext) -> list[LoadSimulation]:
    known = list(known_candidates(context))
    walks: dict[str, LoadSimulation] = {}
    for candidate in sorted(
        [*known, *linking_candidates(known, context)], key=lambda c: bool(c.framework.extends)
    ):
        walks[candidate.framework.name] = LoadSimulation(
            candidate, context, walks.get(candidate.framework.extends or "")
        ).run()
    return list(walks.values())


def library_names(walks: Sequence[LoadSimulation], context: DiscoveryContext) -> list[str]:
    """Those that a framework links come first, then those that packages record."""
    elves = (context.loader.elf(path) for walk in walks for path in walk.process.files)
    linked = [name for elf in elves if elf for name in elf.needed]
    return list(
        dict.fromkeys(
            [*linked, *(name for name in context.copies.recorded if context.loader.is_binary(name))]
        )
    )


def linked_stock(
    name: str, walks: Sequence[LoadSimulation], facts: Facts, context: DiscoveryContext
) -> ComponentCopies:
    routes, [plain] = list(_linking_routes(name, walks, context)), plain_routes([name], None, context)
    if name == context.loader.driver_library:  # most open it by name, so no link shows it
        others = (
            f for f in facts.frameworks if f.backend == "cuda" and f.name not in {r.who for r in routes}
        )
        routes += [Lookup(framework.name, replace(plain.need, purpose="the GPU")) for framework in others]
    return file_stock(name, [*routes, plain], facts, context)


def as_loaded(
    path: str, requester: str | None, walk: LoadSimulation | None, context: DiscoveryContext
) -> LocatedFile:
    place = walk.process.came_through.get(path) if walk else None
    return found_at(path, place or context.loader.place_of(path, requester), context)


def _linking_routes(
    name: str, walks: Sequence[LoadSimulation], context: DiscoveryContext
) -> Iterator[Lookup]:
    for walk in walks:
        links = (link for binary in walk.reached for link in walk.process.links(binary) if link.name == name)
        if name not in walk.needs and (link := next(links, None)):
            found = as_loaded(link.path, link.requester, walk, context) if link.path else None
            searched = context.loader.link_order(link.requester)
            need = NeededFile(name, name, needed_by=link.requester, searched=searched, found=found)
            yield Lookup(walk.candidate.framework.name, need)
