"""Follow one framework's process as it loads one file after another. What is loaded first wins."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import NamedTuple

from cudadoctor.discover.loader.glibc import GlibcLoader, Trace
from cudadoctor.model.facts.libraries import SearchDir


class Link(NamedTuple):
    """One DT_NEEDED entry, and the file that answers it."""

    requester: str
    name: str
    path: str | None


class Process:
    def __init__(self, loader: GlibcLoader, parent: Process | None = None) -> None:
        self.loader = loader
        self.loaded: dict[str, str] = dict(parent.loaded) if parent else {}  # by name and by SONAME
        self.files: list[str] = list(parent.files) if parent else []
        self.came_through: dict[str, SearchDir] = dict(parent.came_through) if parent else {}
        self.refusals: dict[str, tuple[str, str]] = {}  # by name: the file and the loader's complaint
        if not parent:
            self._absorb(loader.at_start())

    def open(self, path: str) -> None:
        """As dlopen(path) would, except that what a failed load did find stays, to be judged."""
        if path in self.loaded.values():
            return
        elf = self.loader.elf(path)
        if not self._is_loadable(path) or not elf or elf.soname in self.loaded:
            return
        # Where all that it needs is loaded already, the loader has nothing to decide.
        is_settled = all(name in self.loaded for name in elf.needed)
        trace = Trace({path: path}) if is_settled else self.loader.trace([*self.files, path])
        traced = path in trace.loaded.values()
        self._absorb(trace)
        if trace.refusal:
            self.refusals[os.path.basename(trace.refusal[0])] = trace.refusal
        self._complete(path, traced=traced)
        for link in self.links(path):
            if link.path and link.path not in self.came_through:
                self.came_through[link.path] = self._place_of(link, path)

    def would_load(self, path: str) -> bool:
        trial = Process(self.loader, self)
        trial.open(path)
        return all(link.path for link in trial.links(path))

    def links(self, path: str) -> Iterator[Link]:
        """Every link that is reachable from a file, breadth first, as the loader takes them."""
        queue = [path]
        for requester in queue:
            elf = self.loader.elf(requester)
            for name in elf.needed if elf else ():
                found = self.loaded.get(name)
                yield Link(requester, name, found)
                if found and found not in queue:
                    queue.append(found)

    def _is_loadable(self, path: str) -> bool:
        elf = self.loader.elf(path)
        if not (elf and elf.complete):
            self.refusals.setdefault(os.path.basename(path), (path, "cut short" if elf else "not a library"))
        return bool(elf and elf.complete)

    def _complete(self, root: str, *, traced: bool) -> None:
        """A trace has no line for a second name of one file, and none at all past a damaged file."""
        tried: set[str] = set()
        while link := next((k for k in self.links(root) if not k.path and k.name not in tried), None):
            tried.add(link.name)
            path = self.loader.find(link.name, link.requester) or self.loader.find(link.name, root)
            if path and not traced:
                self.loaded[link.name] = path
                self._is_loadable(path)
            elif path and (twin := next((f for f in self.files if os.path.samefile(f, path)), None)):
                self.loaded[link.name] = twin

    def _place_of(self, link: Link, root: str) -> SearchDir:
        """A requester with no RUNPATH also inherits the RPATH of the file that loaded it."""
        assert link.path
        own, inherited = (self.loader.place_of(link.path, file) for file in (link.requester, root))
        elf = self.loader.elf(link.requester)
        return inherited if inherited.via == "RPATH" and not (elf and elf.runpath) else own

    def _absorb(self, trace: Trace) -> None:
        for name, path in trace.loaded.items():
            if path not in self.loaded.values() and not os.path.basename(path).startswith("ld-linux"):
                self.files.append(path)
            elf = self.loader.elf(path)
            for key in (name, elf.soname if elf else None):
                if key:
                    self.loaded.setdefault(key, path)
