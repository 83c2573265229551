"""Everything that each framework's process loads, also what is no part of CUDA."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec.structs import replace

from cudadoctor.discover.examination import Examination
from cudadoctor.discover.frameworks.load_order import LoadSimulation
from cudadoctor.discover.loader.process import Link
from cudadoctor.discover.survey.copies import copies_of_file, plain_lookup
from cudadoctor.model.facts.libraries import NeededFile
from cudadoctor.model.survey.records import ComponentCopies, Lookup


def library_names(examination: Examination) -> list[str]:
    """The names of all libraries: those that a framework links, then those that packages record."""
    names: list[str] = []
    for simulation in examination.simulations:
        for path in simulation.process.files:
            binary = examination.loader.read(path)
            if binary:
                names += binary.needed
    names += filter(examination.context.binaries.is_binary, examination.context.copies.recorded)
    return list(dict.fromkeys(names))


def copies_of_library(name: str, examination: Examination) -> ComponentCopies:
    lookups = list(_linking_lookups(name, examination))
    plain = plain_lookup([name], None, examination)
    assert plain
    if name == examination.context.tables.host.driver.library:  # most open it by name, so no link shows it
        linking = {lookup.who for lookup in lookups}
        for framework in examination.facts.frameworks:
            if framework.backend == "cuda" and framework.name not in linking:
                lookups.append(Lookup(framework.name, replace(plain.need, purpose="the GPU")))
    return copies_of_file(name, [*lookups, plain], examination)


def _linking_lookups(name: str, examination: Examination) -> Iterator[Lookup]:
    """A lookup for each framework that links the library, and has no need that records it."""
    for simulation in examination.simulations:
        link = None if name in simulation.needs else _first_link(name, simulation)
        if link is None:
            continue
        found = None
        if link.path:
            place = simulation.process.place_of(link.path, link.requester)
            found = examination.context.copies.describe(link.path).found_in(place)
        searched = examination.loader.link_order(link.requester)
        need = NeededFile(name, name, needed_by=link.requester, searched=searched, found=found)
        yield Lookup(simulation.installed.framework.name, need)


def _first_link(name: str, simulation: LoadSimulation) -> Link | None:
    for binary in simulation.reached:
        for link in simulation.process.links(binary):
            if link.name == name:
                return link
    return None
