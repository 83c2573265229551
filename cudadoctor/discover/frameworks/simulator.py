"""Run the frameworks' simulations side by side. An add-on starts from its framework's process."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import Executor, Future

from cudadoctor.discover.context import DiscoveryContext
from cudadoctor.discover.frameworks.describe import describe_framework
from cudadoctor.discover.frameworks.known import InstalledFramework
from cudadoctor.discover.frameworks.load_order import LoadSimulation
from cudadoctor.discover.libraries.versions import VersionQuery
from cudadoctor.discover.loader.base import Loader
from cudadoctor.model.facts.frameworks import Framework


class Simulator:
    def __init__(
        self, context: DiscoveryContext, loader: Loader, versions: VersionQuery, pool: Executor
    ) -> None:
        self._context, self._loader, self._versions, self._pool = context, loader, versions, pool
        self._simulations: dict[str, Future[LoadSimulation]] = {}
        self._described: dict[str, Future[Framework]] = {}

    def start(self, installed: Sequence[InstalledFramework]) -> None:
        """Frameworks are queued before their add-ons, so none waits in vain."""
        for one in sorted(installed, key=lambda one: bool(one.starts_from)):
            self._simulations[one.framework.name] = self._pool.submit(self._simulate, one, ())
        for one in installed:
            self._described[one.framework.name] = self._pool.submit(self._describe, one.framework.name)

    def start_from_seen(self, installed: InstalledFramework, mapped: Sequence[str]) -> None:
        """With the files that a real import had loaded."""
        self._simulations[installed.framework.name] = self._pool.submit(self._simulate, installed, mapped)

    def simulation(self, name: str) -> LoadSimulation:
        return self._simulations[name].result()

    def prediction(self, name: str) -> Framework | None:
        """None unless `start` had it."""
        return self._described[name].result() if name in self._described else None

    def _simulate(self, installed: InstalledFramework, mapped: Sequence[str]) -> LoadSimulation:
        parent = self._simulations.get(installed.starts_from or "")
        simulation = LoadSimulation(
            installed, self._context, self._loader, self._versions, parent.result() if parent else None
        )
        simulation.process.assume_loaded(mapped)
        # Without its framework an add-on lacks every library, and that says nothing new.
        return simulation if installed.spec.extends and not parent else simulation.run()

    def _describe(self, name: str) -> Framework:
        return describe_framework(self.simulation(name), self._context)
