"""The Visual C++ runtime that a package's DLLs get on Windows, and whether it serves them.

Microsoft asks for a runtime that is as new as the compiler, but most older ones work. So a runtime counts as
too old only where a DLL's imports show that it cannot.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from functools import cache

from msgspec.structs import replace

from cudadoctor.binaries.pe import file_version, imported_names, linker_version
from cudadoctor.discover.context import DiscoveryContext
from cudadoctor.discover.frameworks.load_order import LoadSimulation
from cudadoctor.discover.loader.process import Link, SimulatedProcess
from cudadoctor.discover.sysroot import is_under
from cudadoctor.distributions.startup_hook import libraries_before
from cudadoctor.model.facts.cpp_runtime import CppRuntime, Shortfall
from cudadoctor.model.facts.frameworks import Framework
from cudadoctor.model.facts.libraries import LocatedFile
from cudadoctor.model.values import release


class CppRuntimes:
    def __init__(self, context: DiscoveryContext) -> None:
        self._context, self._table = context, context.tables.host.cpp_runtime
        self._imports, self._linker = cache(imported_names), cache(linker_version)

    def is_part(self, name: str) -> bool:
        return bool(re.fullmatch(self._table.files, name))

    def of(self, framework: Framework, simulation: LoadSimulation) -> CppRuntime | None:
        links = list(dict.fromkeys(self._links(framework, simulation)))
        # A package that brings a copy loads it in its own way, and an import that passed has found them all.
        own = {
            os.path.basename(path).lower()
            for each in simulation.installed.own_packages
            for path in each.files
        }
        lacking = [] if framework.examined == "imported" else [link for link in links if not link.path]
        missing = [link for link in lacking if link.name.lower() not in own]
        if missing:
            names = tuple(dict.fromkeys(link.name.lower() for link in missing))
            return CppRuntime(missing[0].requester, missing=names)
        users = [link for link in links if link.path and link.name.lower() == self._table.library]
        if not (users and users[0].path):
            return None
        needers = [link.requester for link in users]
        place = simulation.process.place_of(users[0].path, needers[0])
        found = self._described(users[0].path).found_in(place)
        runtime = CppRuntime(needers[0], found=found)
        if shortfall := self._shortfall(found, needers):
            system = self._described(
                os.path.join(simulation.process.loader.system.folder, self._table.library)
            )
            is_better = system.version and not self._shortfall(system, needers)
            is_loose = not found.owner and found.folder == os.path.realpath(
                self._context.patient.environment.prefix
            )
            return replace(
                runtime, shortfall=shortfall, better=system if is_better else None, is_loose=is_loose
            )
        return replace(runtime, rivals=tuple(self._rivals(found, needers)))

    def _links(self, framework: Framework, simulation: LoadSimulation) -> Iterator[Link]:
        process = simulation.process
        files = [path for path, severity in simulation.reached.items() if severity == "error"]
        if framework.examined == "import failed" and not files:
            # Nothing says what it loads, and the import broke off before it could show that.
            process = SimulatedProcess(process.loader, process)
            files = [path for path in simulation.installed.distributions[0].files if path.endswith(".pyd")][
                :1
            ]
            for path in files:
                process.open(path)
        for path in files:
            for link in process.links(path):
                if self.is_part(link.name) and not self.is_part(os.path.basename(link.requester)):
                    yield link._replace(path=link.path or self._loaded_as(link.name, process))

    def _loaded_as(self, name: str, process: SimulatedProcess) -> str | None:
        return next((path for known, path in process.loaded.items() if known.lower() == name.lower()), None)

    def _described(self, path: str) -> LocatedFile:
        return replace(self._context.copies.describe(path), version=file_version(path))

    def _shortfall(self, runtime: LocatedFile, needers: list[str]) -> Shortfall | None:
        table, version = self._table, release(runtime.version)[:2]
        for needer in needers:
            built_with = self._linker(needer)
            if not version or version >= release(built_with) or not built_with:
                continue
            names = [
                n for dll, own in self._imports(needer).items() if dll.lower() == table.library for n in own
            ]
            if lacking := [
                name for name in names if name not in self._context.binaries.exports(runtime.path)
            ]:
                return Shortfall(runtime, needer, built_with, lacking[0])
            has_new_mutex = table.lock in names and table.old_mutex not in names
            if has_new_mutex and version < release(table.serves_new_mutex) <= release(built_with):
                return Shortfall(runtime, needer, built_with)
        return None

    def _rivals(self, found: LocatedFile, needers: list[str]) -> Iterator[Shortfall]:
        """Other packages' copies, which would serve this one too if their package were imported first."""
        environment = self._context.patient.environment
        site = environment.site_packages[0]
        for path in self._context.copies.recorded_as(lambda name: name.lower() == self._table.library):
            is_other = path != found.path and is_under(os.path.dirname(path), site)
            if is_other and (shortfall := self._shortfall(self._described(path), needers)):
                # delvewheel's folder is the module's name with .libs after it.
                module = os.path.relpath(path, site).partition(os.sep)[0].removesuffix(".libs")
                is_forestalled = found.path in libraries_before(module, environment.hook)
                if module.isidentifier() and not is_forestalled:
                    yield replace(shortfall, module=module)
