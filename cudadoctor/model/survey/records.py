"""The inventory beyond what diagnosis needs: every copy of every part of CUDA, used or not."""

from __future__ import annotations

from collections.abc import Iterator

from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.libraries import LocatedFile, NeededFile
from cudadoctor.model.paths import stem_of
from cudadoctor.model.values import Record, VersionText

PATHFINDER, LOADER, SHELL = "cuda-pathfinder", "the loader", "the shell"


class Lookup(Record, frozen=True):
    """One party's search for a file."""

    who: str  # a framework's name, PATHFINDER, LOADER or SHELL
    need: NeededFile
    needed: bool = True  # otherwise it is only where that party would look


class ComponentCopies(Record, frozen=True):
    """The copies of one component, or of one other library."""

    name: str
    title: str
    stem: str | None = None  # of its main file, where it has others: libcudnn
    copies: tuple[LocatedFile, ...] = ()
    lookups: tuple[Lookup, ...] = ()  # the searches besides those that the frameworks' needs give
    aliases: dict[str, str] = {}  # noqa: RUF012 - links, and the copy that each is another name of
    by_folder: dict[str, tuple[str, ...]] = {}  # noqa: RUF012 - the copies in each searched folder
    reported: dict[str, VersionText] = {}  # noqa: RUF012 - what the copies in use give as their version
    errors: dict[str, str] = {}  # noqa: RUF012 - or why they would not load

    def all_lookups(self, facts: Facts) -> Iterator[Lookup]:
        for framework in facts.frameworks:
            for need in framework.needs:
                if self.name in (need.component, need.name):
                    yield Lookup(framework.name, need)
        yield from self.lookups

    def is_main_file(self, path: str) -> bool:
        return self.stem in (None, stem_of(path))

    def main_lookups(self, facts: Facts) -> list[Lookup]:
        return [lookup for lookup in self.all_lookups(facts) if self.is_main_file(lookup.need.name)]

    def in_use(self, facts: Facts) -> dict[str, list[str]]:
        """Return the copies that win, and for whom. Where no framework gets one: the first that is found."""
        found = [(lookup, lookup.need.found) for lookup in self.main_lookups(facts) if lookup.need.found]
        needed = [(lookup, copy) for lookup, copy in found if lookup.needed]
        winners = needed or found[:1]
        users: dict[str, list[str]] = {}
        for lookup, copy in winners:
            users.setdefault(self.identity(copy.path), []).append(lookup.who)
        return users

    def identity(self, path: str) -> str:
        """Return the path under which `copies` lists that file."""
        return self.aliases.get(path, path)


class Nvrtc(Record, frozen=True):
    """What one NVRTC in use can do."""

    path: str
    architectures: tuple[int, ...] = ()
    lacks: tuple[str, ...] = ()  # the calls that cuda-bindings knows and it does not export
    bindings: VersionText | None = None
    error: str | None = None


class CupyDetail(Record, frozen=True):
    """Something that only CuPy can tell."""

    name: str
    value: str | None = None
    error: str | None = None


class Survey(Record, frozen=True):
    components: tuple[ComponentCopies, ...] = ()
    nvrtcs: tuple[Nvrtc, ...] = ()
    cupy: tuple[CupyDetail, ...] = ()
    hip_libraries: tuple[LocatedFile, ...] = ()
    distribution: str | None = None  # Debian GNU/Linux 12 (bookworm)

    def copies_of(self, name: str) -> ComponentCopies | None:
        return next((component for component in self.components if component.name == name), None)
