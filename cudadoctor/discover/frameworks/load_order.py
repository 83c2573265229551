"""Simulate what a framework loads, and record the copy that answers each need.

A framework's file in rules/frameworks has a list, `loads`, in the order in which the package acts. Each
entry is played against a SimulatedProcess, where whatever was loaded first wins:

- `files` are the package's own binaries. Each is opened, and every CUDA library that it links, directly or
  not, becomes a need.
- `components` and `names` are files that it opens by name. Each is looked up by the entry's `search`, and
  becomes a need. A library that is found is opened too, and its links and its parts become needs in turn.
  The build tells a component's file name where it can, and the table where it cannot.
- A `preload` opens what it finds and records no need, since going without is no fault.

What our own start-up hook loads comes before them all.
Files that no entry reaches are never judged, because optional plug-ins would raise false alarms.

A package's new habit is usually a new entry in its YAML. A new kind of entry needs a field on `Load`, in
model/tables/frameworks.py, and a branch here.
"""

from __future__ import annotations

import itertools
import os
import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from cudadoctor.binaries import fatbin
from cudadoctor.discover.context import DiscoveryContext
from cudadoctor.discover.frameworks.alternatives import completed_copy, with_alternatives
from cudadoctor.discover.frameworks.known import InstalledFramework
from cudadoctor.discover.frameworks.opened_names import (
    carries,
    name_in_build,
    opened_for_work,
    unbundled_name,
)
from cudadoctor.discover.frameworks.requirements import minimum_of
from cudadoctor.discover.libraries.search import Query, Searcher, SearchResult
from cudadoctor.discover.libraries.versions import VersionQuery
from cudadoctor.discover.loader.base import Loader, with_origin
from cudadoctor.discover.loader.process import Link, SimulatedProcess
from cudadoctor.discover.sysroot import is_under
from cudadoctor.distributions.startup_hook import libraries_before
from cudadoctor.model.facts import via
from cudadoctor.model.facts.libraries import DeadEnd, LocatedFile, NeededFile, SearchDir
from cudadoctor.model.tables.cuda import Component
from cudadoctor.model.tables.frameworks import Load
from cudadoctor.model.values import Severity, major_of, milder, minor_series, satisfies

if TYPE_CHECKING:
    from cudadoctor.discover.loader.glibc_log import FailedLoad


class _NamedFile(NamedTuple):
    """A file that is opened by name."""

    component: Component | None
    names: list[str]  # alternatives, in order


class LoadSimulation:
    """One framework's simulated loading. `run` fills in `needs`, `binaries` and `reached`."""

    def __init__(
        self,
        installed: InstalledFramework,
        context: DiscoveryContext,
        loader: Loader,
        versions: VersionQuery,
        parent: LoadSimulation | None = None,
    ) -> None:
        self.installed = installed
        self.process: SimulatedProcess = SimulatedProcess(loader, parent.process if parent else None)
        self.needs: dict[str, NeededFile] = {}  # by file name
        self.binaries: list[str] = []  # its own files that it cannot do without
        self.reached: dict[str, Severity] = {}  # the files that it really uses, and how much each matters
        self.side_uses: set[str] = set()  # those of its own files that serve one
        self.seen_failing: set[str] = set()  # the files that a real import tried, and could not load
        self._context, self._tables, self._loader, self._versions = context, context.tables, loader, versions
        self._inherited: set[str] = set(parent.reached) if parent else set()
        self._is_drivers = cache(context.tables.host.driver.owns_file)
        self._major = major_of(installed.framework.cuda)
        self._searcher = Searcher(context.patient, context.tables, self.process, installed.folder)

    def run(self) -> LoadSimulation:
        for path in libraries_before(self.installed.spec.module, self._context.patient.environment.hook):
            self.process.came_through.setdefault(path, SearchDir(via.STARTUP_HOOK, os.path.dirname(path)))
            self.process.open(path)
        loads = [load for load in self.installed.spec.loads if self._is_for_this_build(load)]
        for load, following in itertools.pairwise([*loads, Load()]):
            if not self._happens(load, following):
                continue
            for path in self.installed.own_files(*load.files):
                self._open_own_file(path, load)
            for wanted in self._wanted(load):
                self._open_by_name(wanted, load, self._requester(load))
        return self

    def retrace(self, failed: FailedLoad, severity: Severity) -> None:
        """Play a load that a real import tried in vain, to find what stopped it and what else is there."""
        load = Load(severity=severity)
        if failed.path is None:
            component = self._context.copies.component_of(failed.name)
            self._open_by_name(_NamedFile(component, [failed.name]), load, failed.caller)
            return
        self.seen_failing.add(failed.path)
        self.reached.pop(failed.path, None)
        self._open_own_file(failed.path, load)
        if failed.requester:
            self.seen_failing.add(failed.requester)
            self.reached[failed.requester] = severity

    def described_needs(self) -> Iterator[NeededFile]:
        """The needs with their bounds and their other copies. No load depends on those, so they can wait."""
        for need in list(self.needs.values()):
            need = replace(need, minimum=minimum_of(need, self.installed, self._context))
            need = with_alternatives(need, self._context, self._versions)
            has_no_source = not (need.found or need.elsewhere or need.sees_wheels)
            if need.needed_by and need.path_variable and has_no_source:
                need = replace(need, sees_wheels=self._looks_in_wheels(need, need.needed_by))
            yield need

    def _is_for_this_build(self, load: Load) -> bool:
        framework = self.installed.framework
        if not load.files and framework.backend != "cuda":
            return False
        is_for_its_manager = load.manager in (None, framework.package.manager)
        return is_for_its_manager and satisfies(framework.version, load.versions)

    def _happens(self, load: Load, following: Load) -> bool:
        if load.preload == "rescue":
            return not all(map(self.process.would_load, self.installed.own_files(*following.files)))
        versions = {need.component: need.found.version for need in self.needs.values() if need.found}
        for component, bounds in load.only_with.items():
            if versions.get(component) and not satisfies(versions[component], bounds):
                return False
        return True

    def _requester(self, load: Load) -> str | None:
        files = self.installed.own_files(load.opened_by) if load.opened_by else []
        return files[0] if files else None

    def _wanted(self, load: Load) -> Iterator[_NamedFile]:
        for component_name in load.components:
            component = self._tables.components[component_name]
            own_name = name_in_build(component, self._requester(load), self.installed, self._context)
            if own_name and own_name not in component.file_names(self._major):
                yield _NamedFile(component, [own_name])
                continue
            if self._major is not None and self._major not in component.releases:
                continue
            names = []
            for major in self._majors(load):
                names += component.file_names(major)
            yield _NamedFile(component, list(dict.fromkeys(names)))
        for alternatives in load.names:
            usual = [name for name in alternatives.split("|") if not name.startswith("$")]
            forced = self._forced_program(alternatives, load)
            yield _NamedFile(self._tables.component_of(usual[0]), [forced.value] if forced else usual)

    def _forced_program(self, alternatives: str, load: Load) -> DeadEnd | None:
        """The program that a variable names in place of the usual ones, as in `$CC|gcc`."""
        if not alternatives.startswith("$"):
            return None
        variable = alternatives[1:].partition("|")[0]
        program = self._context.patient.variables.get(variable, "").partition(" ")[0]
        is_passed_over = load.falls_back and not os.path.isfile(program)
        return DeadEnd(variable, program, exists=False) if program and not is_passed_over else None

    def _majors(self, load: Load) -> list[int]:
        """The CUDA majors whose files the search takes, in order."""
        search = self._tables.searches[load.search]
        if search.majors:
            return list(search.majors)
        return [self._major] if self._major else self._tables.majors[::-1]

    def _open_own_file(self, path: str, load: Load) -> None:
        if load.severity == "error":
            self.binaries.append(path)
        if load.is_side_use:
            self.side_uses.add(path)
        if os.path.exists(path) and self._context.binaries.is_binary(path):
            self.process.open(path)
            self._follow_links(path, load)
            self._open_late_names(path, load)

    def _open_late_names(self, path: str, load: Load) -> None:
        """Open what a binary asks for only at first use, as it and the package's libraries behind it show."""
        own = {os.path.basename(file) for owner in self.installed.own_packages for file in owner.files}
        links = [link.path for link in self.process.links(path) if link.path and link.name in own]
        for binary in dict.fromkeys([path, *links]):
            name = unbundled_name(os.path.basename(binary))
            component = self._context.copies.component_of(name)
            if component and name != os.path.basename(binary):
                # auditwheel bundles what is linked, and so leaves out a library's parts.
                late = [(component, *part) for part in component.parts_of(name, None)]
            elif component or self.installed.framework.known:
                continue
            else:
                named = opened_for_work(binary, self._context)
                late = [(each, name, self._severity_without(each, binary)) for each, name in named]
            for wanted, name, severity in late:
                if not carries(self.installed, name):
                    use = Load(
                        severity=milder(severity, load.severity),
                        purpose=f"its first use of {wanted.title}",
                        side_use=load.side_use or not self.installed.framework.known,
                    )
                    self._open_by_name(_NamedFile(wanted, [name]), use, binary)

    def _severity_without(self, component: Component, opener: str) -> Severity:
        """A name alone may be that of an option. Kernels, a requirement or a copy here show its use."""
        binary, wheels = self._context.binaries.read(opener), {r.wheel for r in component.releases.values()}
        required = (each.name for owner in self.installed.own_packages for each in owner.dependencies)
        is_used = (
            (binary and fatbin.SECTION in binary.sections)
            or wheels.intersection(required)
            or self._context.copies.paths_of(component.name)
        )
        return "error" if is_used else "info"

    def _open_by_name(self, wanted: _NamedFile, load: Load, requester: str | None) -> None:
        is_library = wanted.component is None or wanted.component.kind == "library"
        result = self._search(wanted, load, requester)
        if is_library:
            result = self._open_library(result, wanted, load, requester)
        if load.preload or (load.optional and not result.path and not result.dead_end):
            return

        search = self._tables.searches[load.search]
        need = replace(
            self._need(self._name_of(wanted, load, result), wanted.component, load, requester, result),
            path_variable=self._loader.path_variable if search.asks_loader else None,
            root_variable=search.root_variable,
            sees_wheels=search.sees_wheels,
        )
        if need.cuda_major and self.installed.framework.inferred:
            named_major = self._context.copies.major_by_name(need.name)
            need = replace(need, cuda_major=named_major or need.cuda_major)
        for forced in filter(None, (self._forced_program(names, load) for names in load.names)):
            if need.found:
                need = replace(need, found=replace(need.found, via=None, variable=forced.variable))
        self._add(need, load)
        if is_library and result.path:
            self._follow_links(result.path, load)

    def _search(self, wanted: _NamedFile, load: Load, requester: str | None) -> SearchResult:
        search = self._tables.searches[load.search]
        result = self._searcher.find(
            Query(search, wanted.names, wanted.component, self._majors(load), requester)
        )
        if result.path:
            return result
        for alternatives in load.names:
            if forced := self._forced_program(alternatives, load):
                return SearchResult(result.searched, dead_end=forced)
        return result

    def _open_library(
        self, result: SearchResult, wanted: _NamedFile, load: Load, requester: str | None
    ) -> SearchResult:
        """Open the library, and return the result. One loaded already wins, unless a preload gives a path."""
        loaded = [self.process.loaded[name] for name in wanted.names if name in self.process.loaded]
        if loaded and not (load.preload and result.path):
            result = SearchResult(result.searched, loaded[0], self.process.place_of(loaded[0], requester))
        if result.path and result.place:
            self.process.came_through.setdefault(result.path, result.place)
            self.process.open(result.path)
        return result

    def _name_of(self, wanted: _NamedFile, load: Load, result: SearchResult) -> str:
        """The name in the framework's own major; for one that takes any major, the name that was found."""
        found_name = os.path.basename(result.path or "")
        if self._major is None and found_name in wanted.names:
            return found_name
        usual = wanted.component.file_names(self._major) if wanted.component and load.components else []
        return next((name for name in usual if name in wanted.names), wanted.names[0]).rstrip(".*")

    def _follow_links(self, path: str, load: Load) -> None:
        if path in self.reached:
            return
        self.reached[path] = load.severity
        for link in list(self.process.links(path)):  # a list, since adding a need can load more
            if link.requester in self._inherited or self._is_drivers(link.name):
                continue
            self.reached.setdefault(link.requester, load.severity)
            self._add_link(link, load, path)

    def _add_link(self, link: Link, load: Load, opened: str) -> None:
        component = self._context.copies.component_of(link.name)
        # A library that is not CUDA's matters only where it fails, and where no preload can be unknown to us.
        fails = link.path is None or link.name in self.process.refusals
        is_sure = opened in self.seen_failing or not self.installed.framework.inferred
        if component is None and not (fails and is_sure):
            return
        searched = self._loader.link_order(link.requester)
        place = self.process.place_of(link.path, link.requester) if link.path else None
        need = self._need(
            link.name, component, load, link.requester, SearchResult(searched, link.path, place)
        )
        # The name tells best: a package's binaries can be for several majors, or for one that is not known.
        is_unsure = self.installed.framework.inferred or not need.cuda_major
        named_major = self._context.copies.major_by_name(link.name) if is_unsure else None
        if named_major or need.cuda_major:
            # A CUDA library links those of its own major, whatever the framework's.
            requesters_major = self._context.copies.describe(link.requester).cuda_major
            need = replace(need, cuda_major=named_major or requesters_major or need.cuda_major)
        # Many files link the same library, and only the first one's search is recorded.
        sees_wheels = need.name not in self.needs and self._looks_in_wheels(need, link.requester)
        self._add(replace(need, path_variable=self._loader.link_variable, sees_wheels=sees_wheels), load)

    def _looks_in_wheels(self, need: NeededFile, requester: str) -> bool:
        """Whether the loader would find the need's wheel, once that is installed in this environment."""
        sites, real = self._context.patient.environment.sys_path, self._context.copies.real
        built_in = [place.folder for place in need.searched if not place.variable]
        if binary := self._loader.read(requester):
            # RPATH and RUNPATH name the wheels' folders even where those are not there yet.
            built_in += [real.folder(with_origin(tag, requester)) for tag in binary.rpath + binary.runpath]
        nvidia_folders = [real.folder(os.path.join(site, "nvidia")) for site in sites]
        if any(is_under(folder, nvidia) for folder in built_in for nvidia in nvidia_folders):
            return True
        # A variable's entry leads to one wheel, and says nothing of the others.
        releases = self._tables.components[need.component].releases if need.component else {}
        release = releases.get(need.cuda_major or 0)
        if not (release and release.folder):
            return False
        wheel_folders = {real.folder(os.path.join(site, release.folder)) for site in sites}
        return any(place.folder in wheel_folders for place in need.searched)

    def _need(
        self, name: str, component: Component | None, load: Load, requester: str | None, result: SearchResult
    ) -> NeededFile:
        need = NeededFile(
            name=name,
            title=name,
            severity=load.severity,
            purpose=load.purpose,
            side_use=load.is_side_use,
            gpus=load.gpus,
            needed_by=requester,
            searched=result.searched,
            dead_end=result.dead_end,
        )
        if component:
            need = replace(
                need,
                title=component.title,
                kind=component.kind,
                component=component.name,
                compiles=component.compiles,
                cuda_major=self._major if component.releases and not load.any_major else None,
            )
        for title, pattern in self._tables.imports.media_libraries.items():
            if re.match(pattern, name):
                need = replace(need, title=title, side_use=True)
        if result.path and result.place:
            refusal = self.process.refusals.get(os.path.basename(result.path))
            found = self._versions.describe(result.path).found_in(result.place)
            return replace(need, found=found, load_error=refusal[1] if refusal else None)
        asked_loader = self._loader.system in result.searched
        return replace(need, doubt=self._loader.doubt if asked_loader else None)

    def _add(self, need: NeededFile, load: Load) -> None:
        earlier = self.needs.get(need.name)
        if earlier:
            if earlier.gpus != need.gpus:
                earlier = self.needs[need.name] = replace(earlier, gpus="")
            if need.severity == "error":
                side_use = earlier.side_use and need.side_use
                self.needs[need.name] = replace(earlier, severity="error", side_use=side_use)
            return
        if need.found:
            need = replace(need, found=completed_copy(need.found, self._context, self._versions))
        self.needs[need.name] = need
        if need.found and need.component and not need.other_major and not need.load_error:
            self._open_parts(need.found, self._tables.components[need.component], load)

    def _open_parts(self, library: LocatedFile, component: Component, load: Load) -> None:
        """Open the files that a library opens by name when it is first used."""
        for name, severity in component.parts_of(library.name, minor_series(library.version)):
            part = Load(
                search="parts",
                severity=milder(severity, load.severity),
                purpose=load.purpose,
                side_use=load.side_use,
            )
            self._open_by_name(
                _NamedFile(self._context.copies.component_of(name), [name]), part, library.path
            )
