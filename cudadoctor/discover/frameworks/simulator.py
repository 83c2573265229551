"""Run the frameworks' simulations side by side, and complete each one's record from its simulation."""

from __future__ import annotations

import os
from collections.abc import Sequence
from concurrent.futures import Executor, Future, wait

from msgspec.structs import replace

from cudadoctor.binaries.fatbin import gfx_targets, read_gpu_code
from cudadoctor.discover.context import DiscoveryContext
from cudadoctor.discover.frameworks.known import InstalledFramework
from cudadoctor.discover.frameworks.load_order import LoadSimulation
from cudadoctor.discover.frameworks.requirements import find_requirements
from cudadoctor.discover.frameworks.undefined_symbols import find_undefined_symbols
from cudadoctor.discover.libraries.versions import VersionQuery
from cudadoctor.discover.loader.base import Loader
from cudadoctor.model.facts.frameworks import Framework
from cudadoctor.model.facts.gpu_code import GpuCode
from cudadoctor.model.facts.libraries import NeededFile, UndefinedSymbols
from cudadoctor.model.facts.packages import EDITABLE
from cudadoctor.model.tables.cuda import CudaTables
from cudadoctor.model.tables.frameworks import FrameworkSpec
from cudadoctor.model.values import minor_series, release, satisfies


class Simulator:
    def __init__(
        self, context: DiscoveryContext, loader: Loader, versions: VersionQuery, pool: Executor
    ) -> None:
        self._context, self._loader, self._versions, self._pool = context, loader, versions, pool
        self._simulations: dict[str, Future[LoadSimulation]] = {}
        self._undefined: dict[str, Future[tuple[UndefinedSymbols, ...]]] = {}
        self._described: dict[str, Future[Framework]] = {}

    def start(self, installed: Sequence[InstalledFramework]) -> None:
        """Start the new simulations. Frameworks go before their add-ons, which wait for them."""
        installed = [entry for entry in installed if entry.framework.name not in self._described]
        for entry in sorted(installed, key=lambda entry: bool(entry.starts_from)):
            self._simulations[entry.framework.name] = self._pool.submit(self._simulate, entry, ())
        for name in (entry.framework.name for entry in installed):
            self._undefined[name] = self._pool.submit(self._find_undefined, name)
            self._described[name] = self._pool.submit(self._describe, name)

    def start_from_seen(self, installed: InstalledFramework, mapped: Sequence[str]) -> None:
        """Start a simulation from the files that a real import had loaded."""
        self._simulations[installed.framework.name] = self._pool.submit(self._simulate, installed, mapped)

    def wait_for_simulations(self) -> None:
        wait(self._simulations.values())

    def simulation(self, name: str) -> LoadSimulation:
        return self._simulations[name].result()

    def prediction(self, name: str) -> Framework | None:
        """The framework's record as predicted. None unless `start` was given the framework."""
        return self._described[name].result() if name in self._described else None

    def _simulate(self, installed: InstalledFramework, mapped: Sequence[str]) -> LoadSimulation:
        parent = self._simulations.get(installed.starts_from or "")
        simulation = LoadSimulation(
            installed, self._context, self._loader, self._versions, parent.result() if parent else None
        )
        simulation.process.assume_loaded(mapped)
        # Without its framework an add-on lacks every library, and that says nothing new.
        return simulation if installed.spec.extends and not parent else simulation.run()

    def _find_undefined(self, name: str) -> tuple[UndefinedSymbols, ...]:
        return find_undefined_symbols(self.simulation(name), self._context)

    def _describe(self, name: str) -> Framework:
        """The framework's record. Its files are read while the loader binds their symbols."""
        described = _describe_without_symbols(self.simulation(name), self._context)
        return replace(described, unbound=self._undefined[name].result())


def describe_framework(simulation: LoadSimulation, context: DiscoveryContext) -> Framework:
    described = _describe_without_symbols(simulation, context)
    return replace(described, unbound=find_undefined_symbols(simulation, context))


def _describe_without_symbols(simulation: LoadSimulation, context: DiscoveryContext) -> Framework:
    """The framework's record, but for its undefined symbols, which need a further trace."""
    installed = simulation.installed
    framework, spec = installed.framework, installed.spec
    essential = list(spec.files)
    if framework.known:
        essential.append(f"{spec.module.replace('.', '/')}/__init__.py")
    essential_paths = [os.path.normpath(os.path.join(installed.folder, name)) for name in essential]

    needs = tuple(simulation.described_needs())
    own_code = installed.own_files(*spec.code)
    code = _gpu_code(own_code, needs, context) if framework.backend == "cuda" else ()
    return replace(
        framework,
        cuda=framework.cuda or _cuda_from_libraries(spec, needs) or _cuda_from_ptx(code, context.tables),
        gfx=gfx_targets(own_code) if framework.backend == "rocm" else (),
        needs=needs,
        binaries=(*simulation.binaries, *essential_paths),
        code=code,
        requirements=find_requirements(installed, context),
        uncompiled=_is_uncompiled(installed, context),
    )


def _is_uncompiled(installed: InstalledFramework, context: DiscoveryContext) -> bool:
    """Whether it is an add-on that cannot do without its binaries, and whose install has none at all."""
    framework, spec = installed.framework, installed.spec
    if not spec.extends or framework.inferred or framework.package.irreplaceable == EDITABLE:
        return False
    vital = [load for load in spec.loads if load.files and load.severity == "error"]
    patterns = [file for load in vital if satisfies(framework.version, load.versions) for file in load.files]
    recorded = [path for owner in installed.own_packages for path in owner.files]
    return (
        bool(patterns)
        and not installed.own_files(*patterns)
        and not any(map(context.binaries.is_binary, recorded))
    )


def _cuda_from_libraries(spec: FrameworkSpec, needs: Sequence[NeededFile]) -> str | None:
    """The newest CUDA among the libraries that it will use, for a package built for none in particular."""
    found = {need.component: need.found for need in needs if need.found}
    copies = [found[name] for name in spec.cuda_from if name in found]
    versions = [minor_series(copy.version) or str(copy.cuda_major) for copy in copies if copy.cuda_major]
    return max(versions, key=lambda version: release(version)[0], default=None)


def _cuda_from_ptx(code: Sequence[GpuCode], tables: CudaTables) -> str | None:
    """The CUDA release that wrote its PTX, for a package that carries its runtime inside."""
    written: set[str] = set()
    for binary in code:
        if binary.component is None:
            for group in binary.containers:
                written.update(image.ptx for image in group.images)
    return next((row.cuda for row in reversed(tables.releases) if row.ptx in written), None)


def _gpu_code(
    own_files: Sequence[str], needs: Sequence[NeededFile], context: DiscoveryContext
) -> tuple[GpuCode, ...]:
    code = [read_gpu_code(path, context.binaries.read) for path in own_files]
    for need in needs:
        if need.found and need.component and need.name in context.tables.components[need.component].code:
            library = read_gpu_code(need.found.path, context.binaries.read)
            code.append(replace(library, component=need.component))
    return tuple(binary for binary in code if binary.containers or binary.doubt)
