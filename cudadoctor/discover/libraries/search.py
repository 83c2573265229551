"""Look for a file in a package's own order, as rules/cuda/searches.yaml gives it.

A search is a list of steps, and the first that has the file wins. A step either asks the loader, or lists
folders as templates such as `{site}/{wheel}`. A step with a `root` applies only where that variable or
folder is there, and if it is `final`, no later folder is tried. The later steps are listed all the same,
since `why` shows the whole order.

A new order needs only YAML. A new placeholder needs a line in `_values`, and one at the top of that file.
"""

from __future__ import annotations

import glob
import itertools
import os
import re
from collections.abc import Iterator, Sequence

from cudadoctor.discover import sysroot
from cudadoctor.discover.environment.patient import Patient
from cudadoctor.discover.libraries.copies import nvcc_root
from cudadoctor.discover.loader.process import SimulatedProcess
from cudadoctor.files import RealPaths, matching
from cudadoctor.model.facts.libraries import DeadEnd, SearchDir
from cudadoctor.model.tables.cuda import Component, CudaTables, Search, SearchStep
from cudadoctor.model.values import Record

_NO_CHOICE = ("CONDA_PREFIX", "SYSTEMROOT", "PROGRAMFILES")  # roots that no repair may change
_PLACEHOLDER = re.compile(r"\{(\w+)\}")


class SearchResult(Record, frozen=True):
    searched: tuple[SearchDir, ...]  # the whole order, also past the winner
    path: str | None = None
    place: SearchDir | None = None
    dead_end: DeadEnd | None = None


class Query(Record, frozen=True):
    search: Search
    names: Sequence[str]  # alternatives, in order; they may be patterns
    component: Component | None
    majors: Sequence[int]
    requester: str | None


class Searcher:
    def __init__(
        self, patient: Patient, tables: CudaTables, process: SimulatedProcess, package_folder: str
    ) -> None:
        self._patient, self._tables = patient, tables
        self._process, self._package_folder = process, package_folder
        self._real = RealPaths()

    def find(self, query: Query) -> SearchResult:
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
                ended = True
                if not hit and root.variable:
                    dead_end = DeadEnd(root.variable, root.folder, os.path.isdir(root.folder))
        if hit:
            return SearchResult(tuple(searched), *hit)
        return SearchResult(tuple(searched), dead_end=dead_end)

    def _through_loader(self, query: Query, step: SearchStep) -> tuple[str, SearchDir] | None:
        for pattern in query.names:
            name = pattern.rstrip(".*")
            path = self._process.loaded.get(name) or self._process.loader.find(name, query.requester)
            if path:
                place = self._process.place_of(path, query.requester)
                label = place.via if step.via == "loader" else step.via
                return path, SearchDir(label, os.path.dirname(path), place.variable, place.entry)
        return None

    def _first_file(self, places: list[SearchDir], names: Sequence[str]) -> tuple[str, SearchDir] | None:
        for place, name in itertools.product(places, names):
            paths = matching(place.folder, name) if "*" in name else [os.path.join(place.folder, name)]
            for path in paths:
                if os.path.isfile(path):
                    return self._real.file(path), place
        return None

    def _root(self, step: SearchStep, search: Search) -> SearchDir | None:
        for choice in step.root:
            if choice.startswith("$"):
                name, _, flag = choice[1:].partition(":")
                value = self._variable(name, flag)
                if value or (value == "" and search.empty_is_set):
                    return SearchDir(step.via, value, name, value)
            elif os.path.isdir(folder := _on_this_machine(choice)):
                return SearchDir(step.via, folder)
        return None

    def _variable(self, name: str, flag: str) -> str | None:
        """A variable's value, or for $NAME:--flag the value of one flag in it."""
        value = self._patient.variables.get(name)
        if not flag:
            return value
        match = re.search(rf"{flag}=(\S+)", value or "")
        return match[1] if match else None

    def _places(self, step: SearchStep, query: Query, root: SearchDir | None) -> Iterator[SearchDir]:
        variable, entry = None, None
        if root and root.variable not in _NO_CHOICE:
            variable, entry = root.variable, root.entry
        for template in map(_on_this_machine, step.folders):
            keys = _PLACEHOLDER.findall(template)
            choices = [self._values(key, query, root) for key in keys]
            for values in itertools.product(*choices):
                pattern = template.format(**dict(zip(keys, values, strict=True)))
                folders = sorted(glob.glob(pattern)) if "*" in pattern else [_unescaped(pattern)]
                for folder in folders:
                    yield SearchDir(step.via, os.path.normpath(folder), variable, entry)

    def _values(self, key: str, query: Query, root: SearchDir | None) -> list[str]:
        """A placeholder's values, as glob patterns."""
        if key == "wheel":
            releases = query.component.releases if query.component else {}
            taken = [releases[major] for major in query.majors if major in releases]
            wheel_folders = [release.folder for release in taken]
            if query.search.knows_earlier_folders:
                wheel_folders += [release.earlier_folder for release in taken]
            return list(dict.fromkeys(filter(None, wheel_folders)))
        if key == "toolkit":
            return list(query.component.toolkit) if query.component else ["lib64", "lib"]
        if key == "beside":
            return [glob.escape(os.path.dirname(query.requester))] if query.requester else []
        if key == "root" and root:
            folders = (
                self._patient.path_entries(root.variable)
                if query.search.root_is_list and root.variable
                else [root.folder]
            )
            return [glob.escape(folder or ".") for folder in folders]
        return [glob.escape(folder) for folder in self._folders(key) if folder]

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
            "PATH": self._patient.path_entries("PATH"),
        }
        return folders[key]

    def _runtime_root(self) -> str | None:
        for name in self._tables.toolkits.anchors:
            if path := self._process.loader.find(name):
                return re.sub(r"(/targets/[^/]+)?/lib(64)?$", "", os.path.dirname(path))
        return None


def _on_this_machine(folder: str) -> str:
    return sysroot.located(folder) if folder.startswith("/") else folder


def _unescaped(pattern: str) -> str:
    return re.sub(r"\[([?\[])\]", r"\1", pattern)
