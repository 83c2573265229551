"""Follow one framework's process as it opens one file after another.

A process holds one library of each name, and the first that is loaded serves every later request. One trace
of all the files would miss that, since preloads are all mapped before any dependency. So each `open` traces
the new file behind everything that is loaded so far.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from cudadoctor.binaries.shared_object import SharedObject
from cudadoctor.discover.loader.base import Loader, Trace
from cudadoctor.model.facts import via
from cudadoctor.model.facts.libraries import SearchDir


class Link(NamedTuple):
    """One DT_NEEDED entry or DLL import, and the file that answers it."""

    requester: str
    name: str
    path: str | None


class SimulatedProcess:
    def __init__(self, loader: Loader, parent: SimulatedProcess | None = None) -> None:
        """Start as a copy of `parent`, or else as the bare interpreter."""
        self.loader = loader
        self.loaded: dict[str, str] = dict(parent.loaded) if parent else {}  # by name and by SONAME
        self.files: list[str] = list(parent.files) if parent else []
        self.came_through: dict[str, SearchDir] = dict(parent.came_through) if parent else {}
        self.seen: set[str] = set()  # the files that a real process had loaded
        self.refusals: dict[str, tuple[str, str]] = {}  # by name: the file and the loader's complaint
        if not parent:
            self._absorb(loader.at_start())

    def open(self, path: str) -> None:
        """Load a file as dlopen would, except that what a failed load did find stays, to be judged."""
        if path in self.loaded.values():
            return
        binary = self._loadable(path)
        if binary is None or binary.soname in self.loaded:
            return
        # Where all that it needs is loaded already, the loader has nothing to decide.
        is_settled = all(name in self.loaded for name in binary.needed)
        trace = Trace({path: path}) if is_settled else self.loader.trace([*self.files, path])
        self._absorb(trace)
        if trace.refusal:
            self.refusals[os.path.basename(trace.refusal[0])] = trace.refusal
        self._complete(path, traced=path in trace.loaded.values())
        for link in self.links(path):
            if link.path and link.path not in self.came_through:
                self.came_through[link.path] = self._first_place(link.path, link.requester, path)

    def assume_loaded(self, paths: Iterable[str]) -> None:
        """Take over what a real process had mapped. The loader knows those files by their SONAME."""
        for path in paths:
            binary = self.loader.read(path)
            if binary is None or path in self.loaded.values() or binary.soname in self.loaded:
                continue
            name = binary.soname or os.path.basename(path)
            link = os.path.join(os.path.dirname(path), name)
            known_as = link if os.path.exists(link) and os.path.samefile(link, path) else path
            self.loaded[binary.soname or known_as] = known_as
            self.seen.add(known_as)
            if name.startswith("lib"):  # nothing links a Python module, so a trace can do without those
                self.files.append(known_as)

    def would_load(self, path: str) -> bool:
        trial = SimulatedProcess(self.loader, self)
        trial.open(path)
        return all(link.path for link in trial.links(path))

    def links(self, path: str) -> Iterator[Link]:
        """Every link that is reachable from a file, breadth first, as the loader takes them."""
        queue, queued = [path], {path}
        for requester in queue:
            binary = self.loader.read(requester)
            if binary is None:
                continue
            for name in binary.needed:
                found = self.loaded.get(name)
                yield Link(requester, name, found)
                if found and found not in queued:
                    queue.append(found)
                    queued.add(found)

    def place_of(self, path: str, requester: str | None) -> SearchDir:
        """The step of the search that brought the file in, or that would for this requester."""
        place = self.came_through.get(path) or self.loader.place_of(path, requester)
        if path in self.seen and place == self.loader.system:
            return SearchDir(via.LIVE_TEST, os.path.dirname(path))
        return place

    def _loadable(self, path: str) -> SharedObject | None:
        """The binary, if it is whole. Any other file is noted among the refusals."""
        binary = self.loader.read(path)
        if binary and binary.complete:
            return binary
        self.refusals.setdefault(os.path.basename(path), (path, "cut short" if binary else "not a library"))
        return None

    def _complete(self, root: str, *, traced: bool) -> None:
        """Answer the links that a trace omits: a file's second name, and everything past a damaged file."""
        tried: set[str] = set()
        # Each answer can bring new links, so the walk starts again.
        while link := self._first_unanswered(root, tried):
            tried.add(link.name)
            path = self.loader.find(link.name, link.requester) or self.loader.find(link.name, root)
            if path is None:
                continue
            if not traced:
                self.loaded[link.name] = path
                self._loadable(path)
                continue
            for file in self.files:
                if os.path.samefile(file, path):
                    self.loaded[link.name] = file
                    break

    def _first_unanswered(self, root: str, tried: set[str]) -> Link | None:
        return next((link for link in self.links(root) if not link.path and link.name not in tried), None)

    def _first_place(self, path: str, requester: str, root: str) -> SearchDir:
        """The step that leads to a file. A requester with no RUNPATH inherits the RPATH of `root`."""
        inherited, binary = self.loader.place_of(path, root), self.loader.read(requester)
        if inherited.via == via.RPATH and not (binary and binary.runpath):
            return inherited
        return self.loader.place_of(path, requester)

    def _absorb(self, trace: Trace) -> None:
        for name, path in trace.loaded.items():
            if path not in self.loaded.values() and not os.path.basename(path).startswith("ld-linux"):
                self.files.append(path)
            self.loaded.setdefault(name, path)
            binary = self.loader.read(path)
            if binary and binary.soname:
                self.loaded.setdefault(binary.soname, path)
