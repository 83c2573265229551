"""Look for a file in a package's own order, as rules/cuda/searches.yaml gives it."""

from __future__ import annotations

import glob
import itertools
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from cudadoctor.discover.environment.locate import Patient
from cudadoctor.discover.libraries.toolkits import nvcc_root
from cudadoctor.discover.loader.process import Process
from cudadoctor.files import matching
from cudadoctor.model.facts.libraries import DeadEnd, SearchDir
from cudadoctor.model.facts.variables import path_entries
from cudadoctor.model.tables.cuda import Component, Search, SearchStep

_NO_CHOICE = ("CONDA_PREFIX", "SYSTEMROOT")  # roots that no repair may change
_PLACEHOLDER = re.compile(r"\{(\w+)\}")


@dataclass(frozen=True)
class Result:
    searched: tuple[SearchDir, ...]  # the whole order, also past the winner
    path: str | None = None
    place: SearchDir | None = None
    dead_end: DeadEnd | None = None


@dataclass(frozen=True)
class Query:
    search: Search
    names: Sequence[str]  # alternatives, in order; they may be patterns
    component: Component | None
    majors: Sequence[int]
    requester: str | None


class Searcher:
    def __init__(self, patient: Patient, process: Process, package_folder: str) -> None:
        self._patient, self._process, self._package_folder = patient, process, package_folder

    def find(self, query: Query) -> Result:
        searched: list[SearchDir] = []
        hit = dead_end = None
        ended = False
        for step in query.search.steps:
            root = self._root(step, query.search)
            if (step.root and root is None) or (ended and not step.loader):
                continue
            if step.loader:
                searched += self._process.loader.order(query.requester)
                hit = hit or self._through_loader(query, step)
                continue
            places = list(self._places(step, query, root))
            searched += places
            hit = hit or self._first_file(places, query.names)
            if step.final and root:
                if not hit and root.variable:
                    dead_end = DeadEnd(root.variable, root.folder, os.path.isdir(root.folder))
                ended = True
        path, place = hit or (None, None)
        return Result(tuple(searched), path, place, None if hit else dead_end)

    def _through_loader(self, query: Query, step: SearchStep) -> tuple[str, SearchDir] | None:
        loader = self._process.loader
        for name in (name.rstrip(".*") for name in query.names):
            if path := self._process.loaded.get(name) or loader.find(name, query.requester):
                place = self._process.came_through.get(path) or loader.place_of(path, query.requester)
                via = place.via if step.via == "loader" else step.via
                return path, SearchDir(via, os.path.dirname(path), place.variable, place.entry)
        return None

    def _first_file(self, places: list[SearchDir], names: Sequence[str]) -> tuple[str, SearchDir] | None:
        for place, name in itertools.product(places, names):
            paths = matching(place.folder, name) if "*" in name else [os.path.join(place.folder, name)]
            if path := next(filter(os.path.isfile, paths), None):
                return self._process.loader.real.file(path), place
        return None

    def _root(self, step: SearchStep, search: Search) -> SearchDir | None:
        for choice in step.root:
            if not choice.startswith("$"):
                if os.path.isdir(choice):
                    return SearchDir(step.via, choice)
            elif (value := self._variable(choice[1:])) or (value == "" and search.empty_is_set):
                return SearchDir(step.via, value, choice[1:].partition(":")[0], value)
        return None

    def _variable(self, name: str) -> str | None:
        """NAME:--flag reads one flag of a variable that holds several."""
        name, _, flag = name.partition(":")
        value = self._patient.variables.get(name)
        return next(iter(re.findall(rf"{flag}=(\S+)", value or "")), None) if flag else value

    def _places(self, step: SearchStep, query: Query, root: SearchDir | None) -> Iterator[SearchDir]:
        steered = root if root and root.variable not in _NO_CHOICE else SearchDir("", "")
        for template in step.folders:
            keys = _PLACEHOLDER.findall(template)
            for values in itertools.product(*(self._values(key, query, root) for key in keys)):
                pattern = template.format(**dict(zip(keys, values, strict=True)))
                for folder in sorted(glob.glob(pattern)) if "*" in pattern else [_unescaped(pattern)]:
                    yield SearchDir(step.via, os.path.normpath(folder), steered.variable, steered.entry)

    def _values(self, key: str, query: Query, root: SearchDir | None) -> list[str]:
        """A placeholder's values, as patterns."""
        lines = query.component.lines if query.component else {}
        if key == "wheel":
            return list(dict.fromkeys(f for m in query.majors if m in lines and (f := lines[m].folder)))
        if key == "toolkit":
            return list(query.component.toolkit) if query.component else ["lib64", "lib"]
        if key == "beside":
            return [glob.escape(os.path.dirname(query.requester))] if query.requester else []
        folders = [root.folder or "."] if key == "root" and root else self._folders(key)
        return [glob.escape(folder) for folder in folders if folder]

    def _folders(self, key: str) -> Sequence[str | None]:
        environment = self._patient.environment
        if key == "nvcc":
            return [nvcc_root(self._patient)]
        if key == "cudart":
            return [self._runtime_root()]
        # cuda-pathfinder puts only a venv's own folder before the user site.
        sites, before_user = environment.site_packages, int(environment.kind == "venv")
        folders: dict[str, Sequence[str | None]] = {
            "site": [*sites[:before_user], environment.user_site, *sites[before_user:]],
            "sys_path": environment.sys_path,
            "package": [self._package_folder],
            "prefix": [environment.prefix],
            "conda": [environment.prefix] if environment.kind == "conda" else [],
            "include": [environment.include],
            "PATH": path_entries("PATH", self._patient.variables.get("PATH")),
        }
        return folders[key]

    def _runtime_root(self) -> str | None:
        path = next(
            filter(None, map(self._process.loader.find, ("libcudart.so.13", "libcudart.so.12"))), None
        )
        return path and re.sub(r"(/targets/[^/]+)?/lib(64)?$", "", os.path.dirname(path))


def _unescaped(pattern: str) -> str:
    return re.sub(r"\[([?\[])\]", r"\1", pattern)
