"""Walk through what a framework loads, and record the copy that answers each need."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from msgspec.structs import replace

from cudadoctor.discover.context import DiscoveryContext
from cudadoctor.discover.frameworks.alternatives import with_alternatives
from cudadoctor.discover.frameworks.known import InstalledFramework
from cudadoctor.discover.frameworks.requirements import minimum_of
from cudadoctor.discover.libraries.search import Query, Result, Searcher
from cudadoctor.discover.loader.process import Link, Process
from cudadoctor.model.facts.libraries import DeadEnd, NeededFile, SearchDir
from cudadoctor.model.tables.cuda import Component
from cudadoctor.model.tables.frameworks import Load
from cudadoctor.model.values import Severity, major_of, milder, minor_series, satisfies

# The driver's libraries are the host's, and have rules of their own.
DRIVER_LIBRARY = re.compile(
    r"lib(cuda|nvidia-[\w-]+|nvcuvid)\.so|(?i:nv(cuda|ml|cuvid|api64|encodeapi64)\.dll)"
)


class LoadSimulation:
    def __init__(
        self, candidate: InstalledFramework, context: DiscoveryContext, parent: LoadSimulation | None = None
    ) -> None:
        self.candidate, self._lab = candidate, context
        self.process: Process = Process(context.loader, parent.process if parent else None)
        self.needs: dict[str, NeededFile] = {}
        self.binaries: list[str] = []
        self.reached: dict[str, Severity] = {}  # the files that it really uses, and how much each matters
        self._inherited: set[str] = set(parent.reached) if parent else set()
        self._major = major_of(candidate.framework.cuda)
        self._searcher = Searcher(context.patient, self.process, candidate.folder)

    def run(self) -> LoadSimulation:
        package, on_cuda = self.candidate.framework.package, self.candidate.framework.backend == "cuda"
        loads = [
            load
            for load in self.candidate.profile.loads
            if satisfies(package.version, load.versions)
            and load.manager in (None, package.manager)
            and (load.files or on_cuda)
        ]
        for load, following in zip(loads, [*loads[1:], Load()], strict=False):
            if not self._happens(load, following):
                continue
            for path in self._files(load):
                self._open_own(path, load)
            for component, names in self._wanted(load):
                self._look_up(component, names, load, self._requester(load))
        return self

    def _happens(self, load: Load, following: Load) -> bool:
        if load.preload == "rescue":
            return not all(map(self.process.would_load, self._files(following)))
        versions = {need.component: need.found.version for need in self.needs.values() if need.found}
        return all(
            not versions.get(name) or satisfies(versions[name], wanted)
            for name, wanted in load.only_with.items()
        )

    def _files(self, load: Load) -> list[str]:
        return [path for pattern in load.files for path in self.candidate.own_files(pattern)]

    def _requester(self, load: Load) -> str | None:
        return next(iter(self.candidate.own_files(load.opened_by)), None) if load.opened_by else None

    def _wanted(self, load: Load) -> Iterator[tuple[Component | None, list[str]]]:
        tables = self._lab.tables
        for component in (tables.components[name] for name in load.components):
            names = [name for major in self._majors(load) for name in component.file_names(major)]
            if self._major is None or self._major in component.lines:
                yield component, list(dict.fromkeys(names))
        for name in load.names:
            choices = [choice for choice in name.split("|") if not choice.startswith("$")]
            forced = self._forced(name)
            yield tables.component_of(choices[0]), [forced.value] if forced else choices

    def _forced(self, names: str) -> DeadEnd | None:
        """The program that a variable names in place of the usual ones, as CC does."""
        variable = names[1:].partition("|")[0] if names.startswith("$") else ""
        program = self._lab.patient.variables.get(variable, "").partition(" ")[0]
        return DeadEnd(variable, program, exists=False) if program else None

    def _majors(self, load: Load) -> list[int]:
        search = self._lab.tables.searches[load.search]
        return list(search.majors) or ([self._major] if self._major else self._lab.tables.majors[::-1])

    def _open_own(self, path: str, load: Load) -> None:
        if load.stakes == "error":
            self.binaries.append(path)
        if os.path.exists(path) and self._lab.loader.is_binary(path):
            self.process.open(path)
            self._follow(path, load)

    def _look_up(
        self, component: Component | None, names: list[str], load: Load, requester: str | None
    ) -> None:
        search = self._lab.tables.searches[load.search]
        result = self._searcher.find(Query(search, names, component, self._majors(load), requester))
        if not result.path and (forced := next(filter(None, map(self._forced, load.names)), None)):
            result = Result(result.searched, dead_end=forced)
        is_library = not component or component.kind == "library"
        loaded = next(filter(None, map(self.process.loaded.get, names)), None)
        if is_library and loaded and not (load.preload and result.path):
            result = Result(result.searched, loaded, self._came_through(loaded, requester))
        if is_library and result.path and result.place:
            self.process.came_through.setdefault(result.path, result.place)
            self.process.open(result.path)
        if load.preload or (load.optional and not result.path and not result.dead_end):
            return
        name = (component.file_names(self._major) if component and load.components else names)[0]
        if self._major is None and result.path and os.path.basename(result.path) in names:
            name = os.path.basename(result.path)
        need = replace(
            self._need(name.rstrip(".*"), component, load, requester, result),
            path_variable=self._lab.loader.path_variable if search.asks_loader else None,
            root_variable=search.root_variable,
            sees_wheels=search.sees_wheels,
        )
        self._add(need, load)
        if is_library and result.path:
            self._follow(result.path, load)

    def _came_through(self, path: str, requester: str | None) -> SearchDir:
        return self.process.came_through.get(path) or self._lab.loader.place_of(path, requester)

    def _follow(self, path: str, load: Load) -> None:
        if path in self.reached:
            return
        self.reached[path] = load.stakes
        for link in list(self.process.links(path)):
            if link.requester not in self._inherited and not DRIVER_LIBRARY.match(link.name):
                self.reached.setdefault(link.requester, load.stakes)
                self._link(link, load)

    def _link(self, link: Link, load: Load) -> None:
        component = self._lab.copies.component_of(link.name)
        path, is_refused = link.path, link.name in self.process.refusals
        if component is None and ((path and not is_refused) or not self.candidate.framework.known):
            return
        searched = self._lab.loader.link_order(link.requester)
        result = Result(searched, path, self._came_through(path, link.requester) if path else None)
        need = self._need(link.name, component, load, link.requester, result)
        folders = " ".join(place.folder for place in searched) + " ".join(self._tags(link.requester))
        variable = self._lab.loader.link_variable
        # A CUDA library links those of its own major, whatever the framework's.
        if need.cuda_major and (theirs := self._lab.copies.describe(link.requester).cuda_major):
            need = replace(need, cuda_major=theirs)
        self._add(replace(need, path_variable=variable, sees_wheels="nvidia" in folders), load)

    def _tags(self, path: str) -> tuple[str, ...]:
        elf = self._lab.loader.elf(path)
        return (*elf.rpath, *elf.runpath) if elf else ()

    def _need(
        self, name: str, component: Component | None, load: Load, requester: str | None, result: Result
    ) -> NeededFile:
        found = None
        if result.path and (place := result.place):
            copy = self._lab.copies.describe(result.path)
            found = replace(copy, via=place.via, variable=place.variable, entry=place.entry)
        refusal = self.process.refusals.get(os.path.basename(result.path or ""))
        return NeededFile(
            name=name,
            title=component.title if component else name,
            kind=component.kind if component else "library",
            component=component.name if component else None,
            compiles=bool(component and component.compiles),
            stakes=load.stakes,
            purpose=load.purpose,
            needed_by=requester,
            cuda_major=self._major if component and component.lines and not load.any_major else None,
            searched=result.searched,
            found=found,
            doubt=self._lab.loader.doubt
            if not found and self._lab.loader.system in result.searched
            else None,
            load_error=refusal and refusal[1],
            dead_end=result.dead_end,
        )

    def _add(self, need: NeededFile, load: Load) -> None:
        earlier = self.needs.get(need.name)
        if earlier:
            self.needs[need.name] = replace(earlier, stakes="error") if need.stakes == "error" else earlier
            return
        need = replace(need, minimum=minimum_of(need, self.candidate, self._lab.tables))
        self.needs[need.name] = need = with_alternatives(need, self._lab)
        if need.found and need.component and need.fits and not need.load_error:
            self._open_parts(need, load)

    def _open_parts(self, need: NeededFile, load: Load) -> None:
        """The files that a library opens by name when it is first used."""
        assert need.found and need.component
        series = minor_series(need.found.version)
        for owner, parts in self._lab.tables.components[need.component].parts.items():
            for name, stakes in parts.items() if os.path.basename(need.found.path).startswith(owner) else ():
                if series or "{" not in name:
                    part = Load(search="parts", stakes=milder(stakes, load.stakes), purpose=load.purpose)
                    name = name.format(series=series, digits=(series or "").replace(".", ""))
                    self._look_up(self._lab.copies.component_of(name), [name], part, need.found.path)
