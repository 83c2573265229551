"""Run the live tests: the compile-and-run test, and each GPU package's import and real operation."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor, Future

from msgspec.structs import replace

from cudadoctor.discover.context import DiscoveryContext
from cudadoctor.discover.frameworks.known import InstalledFramework
from cudadoctor.discover.frameworks.simulator import Simulator
from cudadoctor.discover.live.import_groups import import_groups
from cudadoctor.discover.live.importer import Importer, WatchedImport
from cudadoctor.discover.live.kernel_test import Toolchain, run_kernel_test, toolchains
from cudadoctor.discover.live.observed import Observation, with_seen_binaries, with_symbols_at_their_owner
from cudadoctor.discover.live.sharing import SharedGpus
from cudadoctor.discover.live.slow_ptx import with_slow_ptx_excused
from cudadoctor.discover.live.surroundings import with_unactivated_failure, with_variable_at_fault
from cudadoctor.discover.probing import Answer, Prober
from cudadoctor.discover.replies import Reply
from cudadoctor.discover.workplace import Progress
from cudadoctor.model.facts import Facts, KernelTest
from cudadoctor.model.facts.frameworks import Framework
from cudadoctor.model.facts.gaps import live_test_gap
from cudadoctor.model.facts.roles import gpu_frameworks

Watching = Future[dict[str, WatchedImport]]


class LiveTests:
    """The imports start at once, since they are the slowest part of a check."""

    def __init__(
        self,
        installed: Sequence[InstalledFramework],
        facts: Facts,
        context: DiscoveryContext,
        prober: Prober,
        pool: Executor,
    ) -> None:
        self._installed, self._facts, self._context = installed, facts, context
        self._prober, self._pool = prober, pool
        self._gpus = SharedGpus(facts.driver)
        self._importer = Importer(replace(facts, driver=self._gpus.driver), context, prober)
        self._groups = import_groups(installed, facts)
        variables, unactivated = context.patient.variables, context.patient.unactivated
        watch = self._watch
        self._watching = [pool.submit(watch, group, variables, use_gpu=True) for group in self._groups]
        self._unactivated: list[Watching] = []
        if unactivated is not None:
            self._unactivated = [
                pool.submit(watch, group, unactivated, use_gpu=False) for group in self._groups
            ]

    def _watch(
        self, group: Sequence[InstalledFramework], variables: Mapping[str, str], *, use_gpu: bool
    ) -> dict[str, WatchedImport]:
        with self._gpus.turn:
            return self._importer.watch(group, {**variables, **self._gpus.mask}, use_gpu=use_gpu)

    def finish(self, simulator: Simulator, progress: Progress) -> Facts:
        progress("compiling and running a kernel")
        kernel_tests, gaps = self._kernel_tests(simulator)
        watched: dict[str, WatchedImport] = {}
        for group, watching in zip(self._groups, self._watching, strict=True):
            more = f" and {len(group) - 1} more" if group[1:] else ""
            progress(f"trying {group[0].framework.name}{more}")
            watched |= watching.result()
        gaps += [
            live_test_gap(name, seen.answer.broke) for name, seen in watched.items() if seen.answer.broke
        ]

        progress("asking the loader")
        frameworks = self._with_surroundings(self._observed(watched, simulator))
        frameworks = [with_slow_ptx_excused(framework, self._gpus.driver) for framework in frameworks]
        used = {module for seen in watched.values() for module in seen.answer.reply.loaded}
        frameworks = [
            replace(framework, loaded_by_others=framework.module in used) for framework in frameworks
        ]
        frameworks = with_symbols_at_their_owner(frameworks, self._facts)
        gaps = [*self._facts.gaps, *gaps]
        return replace(self._facts, frameworks=tuple(frameworks), kernel_tests=kernel_tests, gaps=tuple(gaps))

    def _kernel_tests(self, simulator: Simulator) -> tuple[tuple[KernelTest, ...], list[str]]:
        driver, in_use = self._facts.driver, gpu_frameworks(self._facts)
        names = [framework.name for framework in self._facts.frameworks if framework.name in in_use]
        predicted = filter(None, map(simulator.prediction, names))
        gpu_builds = [framework for framework in predicted if framework.backend != "cpu"]
        users = toolchains(gpu_builds, self._context.tables)

        def run(toolchain: Toolchain) -> Answer[Reply]:
            with self._gpus.turn:
                return run_kernel_test(toolchain, driver, self._context, self._prober)

        running = {
            toolchain: self._pool.submit(run, toolchain) for toolchain in users if toolchain or driver.started
        }
        tests, gaps = [], []
        for toolchain, future in running.items():
            answer = future.result()
            tests.append(KernelTest(tuple(users[toolchain]), answer.steps))
            if answer.broke:
                gaps.append(live_test_gap(None, answer.broke))
        return tuple(tests), gaps

    def _observed(self, watched: dict[str, WatchedImport], simulator: Simulator) -> list[Framework]:
        inferred = [installed for installed in self._installed if installed.framework.inferred]
        simulator.start([installed for installed in inferred if installed.framework.name not in watched])
        for installed in inferred:
            if seen := watched.get(installed.framework.name):
                simulator.start_from_seen(
                    with_seen_binaries(installed, seen, self._context), seen.answer.reply.mapped
                )

        def observe(installed: InstalledFramework) -> Framework:
            name = installed.framework.name
            predicted = simulator.prediction(name)
            if name not in watched:
                assert predicted
                return predicted
            simulation, has_gpu = simulator.simulation(name), self._importer.has_gpu
            return Observation(
                simulation, watched[name], self._facts, self._context, has_gpu=has_gpu
            ).framework(predicted)

        return list(self._pool.map(observe, self._installed))

    def _with_surroundings(self, frameworks: list[Framework]) -> list[Framework]:
        patient, by_name = self._context.patient, {framework.name: framework for framework in frameworks}
        for group in self._groups:
            for installed in group:
                name = installed.framework.name
                by_name[name] = with_variable_at_fault(
                    by_name[name], installed, group, self._importer, patient
                )
        for watching in self._unactivated:
            for name, result in watching.result().items():
                by_name[name] = with_unactivated_failure(by_name[name], result, patient)
        return list(by_name.values())
