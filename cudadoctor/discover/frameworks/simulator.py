"""Run the frameworks' simulations side by side. An add-on starts from its framework's process."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import Executor, Future, wait

from msgspec.structs import replace

from cudadoctor.discover.context import DiscoveryContext
from cudadoctor.discover.frameworks.describe import describe_without_symbols
from cudadoctor.discover.frameworks.known import InstalledFramework
from cudadoctor.discover.frameworks.load_order import LoadSimulation
from cudadoctor.discover.frameworks.undefined_symbols import find_undefined_symbols
from cudadoctor.discover.libraries.versions import VersionQuery
from cudadoctor.discover.loader.base import Loader
from cudadoctor.model.facts.frameworks import Framework
from cudadoctor.model.facts.libraries import UndefinedSymbols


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
        described = describe_without_symbols(self.simulation(name), self._context)
        return replace(described, unbound=self._undefined[name].result())
