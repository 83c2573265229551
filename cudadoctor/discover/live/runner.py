"""Run the live tests: the compile-and-run test, and each GPU package's import and real operation.

They take turns on the GPUs where they must. A failed import is tried again under other variables, to learn
whether the shell decides if the package works.
"""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor, Future, wait

from msgspec.structs import replace

from cudadoctor.discover.context import DiscoveryContext
from cudadoctor.discover.environment.patient import Patient
from cudadoctor.discover.frameworks.known import InstalledFramework
from cudadoctor.discover.frameworks.simulator import Simulator
from cudadoctor.discover.live.dependents import with_broken_dependents
from cudadoctor.discover.live.importer import Importer, WatchedImport, import_groups
from cudadoctor.discover.live.kernel_test import Toolchain, run_kernel_test, toolchains
from cudadoctor.discover.live.observed import (
    Observation,
    with_seen_binaries,
    with_slow_ptx_excused,
    with_symbols_at_their_owner,
)
from cudadoctor.discover.probing import Answer, Prober, Reply
from cudadoctor.discover.sysroot import is_under
from cudadoctor.discover.workers import Progress
from cudadoctor.model.facts import KERNEL_TEST, Facts, Gap, KernelTest
from cudadoctor.model.facts.driver import TEST_MIB, Driver, Gpu
from cudadoctor.model.facts.frameworks import Blame, BlameKind, Framework
from cudadoctor.model.facts.roles import gpu_frameworks

Watching = Future[dict[str, WatchedImport]]
_MOST_VARIABLES = 3
_SECONDS_BETWEEN_REPORTS = 0.25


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
        progress("trying a test kernel")
        kernel_tests, gaps = self._kernel_tests(simulator)
        watched: dict[str, WatchedImport] = {}
        while wait([*self._watching, *self._unactivated], _SECONDS_BETWEEN_REPORTS).not_done:
            modules = ", ".join(dict.fromkeys(self._prober.modules_under_test()))
            progress(f"waiting for {modules or 'Python to start'}")
        for watching in self._watching:
            watched |= watching.result()
        for name, seen in watched.items():
            if seen.answer.broke:
                gaps.append(Gap(f"the test of {name} {seen.answer.broke}", name))

        progress("tracing the libraries that each package loads")
        frameworks = self._with_surroundings(self._observed(watched, simulator))
        frameworks = [with_slow_ptx_excused(framework, self._gpus.driver) for framework in frameworks]
        used = {module for seen in watched.values() for module in seen.answer.reply.loaded}
        frameworks = [
            replace(framework, loaded_by_others=framework.module in used) for framework in frameworks
        ]
        frameworks = with_symbols_at_their_owner(frameworks, self._facts)
        gaps = [*self._facts.gaps, *gaps]
        facts = replace(
            self._facts, frameworks=tuple(frameworks), kernel_tests=kernel_tests, gaps=tuple(gaps)
        )
        return with_broken_dependents(facts, self._importer, self._context)

    def _kernel_tests(self, simulator: Simulator) -> tuple[tuple[KernelTest, ...], list[Gap]]:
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
                gaps.append(Gap(f"the kernel test {answer.broke}", KERNEL_TEST))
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
                by_name[name] = _with_variable_at_fault(
                    by_name[name], installed, group, self._importer, patient
                )
        for watching in self._unactivated:
            for name, result in watching.result().items():
                by_name[name] = _with_unactivated_failure(by_name[name], result, patient)
        return list(by_name.values())


class SharedGpus:
    def __init__(self, driver: Driver) -> None:
        gpu, entry = _chosen_gpu(driver)
        # JAX and TensorFlow open every GPU that they see, so the packages' tests are shown one.
        self.mask = {"CUDA_VISIBLE_DEVICES": entry} if entry is not None else {}
        # The packages' tests use the first GPU of this list.
        self.driver = replace(driver, gpus=tuple(sorted(driver.gpus, key=lambda other: other is not gpu)))
        at_once = _tests_at_once(driver)
        # Held for as long as a process that may open a GPU runs.
        self.turn: contextlib.AbstractContextManager[object] = (
            threading.Semaphore(at_once) if at_once else contextlib.nullcontext()
        )


def _chosen_gpu(driver: Driver) -> tuple[Gpu | None, str | None]:
    """The first GPU that opens, and its entry for CUDA_VISIBLE_DEVICES, where one must and can be chosen."""
    if driver.started and not driver.usable:
        return None, ""  # some imports open a GPU of their own accord
    if not (driver.started and driver.count > 1):
        return None, None
    gpu = driver.usable[0]
    entries = driver.mask.visible if driver.mask else tuple(map(str, range(driver.count)))
    listed = driver.nvml.gpus if driver.nvml else ()
    # Beside MIG or a lost GPU, it is not known which GPU an index stands for.
    has_gaps = any(row.mig is not None or row.error for row in listed)
    entry = entries[gpu.index] if len(entries) == driver.count else None
    if entry is None or (has_gaps and not entry.startswith(("GPU-", "MIG-"))):
        entry = next((row.uuid for row in listed if row.uuid and row.uuid == gpu.uuid), None)
    return (gpu, entry) if entry else (None, None)


def _tests_at_once(driver: Driver) -> int | None:
    """How many tests fit in half of the free memory: at least one, and None for any number."""
    if not driver.started:
        return None
    if any(gpu.compute_mode == "exclusive" for gpu in driver.usable):
        return 1
    sizes = [size for gpu in driver.usable if (size := gpu.free_mib or gpu.memory_mib)]
    return max(1, min(sizes) // 2 // TEST_MIB) if sizes else None


def _with_variable_at_fault(
    framework: Framework,
    installed: InstalledFramework,
    group: Sequence[InstalledFramework],
    importer: Importer,
    patient: Patient,
) -> Framework:
    """The framework with the shell blamed, if it imports when activated or without a variable."""
    step = next((step for step in framework.steps if step.outcome != "pass"), None)
    if not (step and step.failed and step.blame) or step.timed_out:
        return framework
    # The second try uses no GPU, so it would not repeat every later step.
    if step is not framework.steps[0] and (step.on_gpu is not False or step.blame.kind):
        return framework
    for kind, name, variables in _other_surroundings(installed, patient):
        if importer.works_alone(installed, group, variables):
            blame = Blame(kind, step.blame.package, variable=name, place=step.blame.place)
            steps = (replace(each, blame=blame) if each is step else each for each in framework.steps)
            return replace(framework, steps=tuple(steps))
    return framework


def _other_surroundings(
    installed: InstalledFramework, patient: Patient
) -> Iterator[tuple[BlameKind, str | None, Mapping[str, str]]]:
    """The variables to try, each with the blame that success shows and the one variable that differs."""
    if patient.activated:
        yield "activation", "CONDA_PREFIX", patient.variables | {"CONDA_PREFIX": patient.environment.prefix}
        yield "activation", None, patient.activated
    own = (
        installed.spec.variables or rf"{re.escape(installed.framework.module.partition('.')[0].upper())}_\w+"
    )
    for name in [name for name in patient.variables if re.fullmatch(own, name)][:_MOST_VARIABLES]:
        yield "variable", name, {key: value for key, value in patient.variables.items() if key != name}


def _with_unactivated_failure(
    framework: Framework, unactivated: WatchedImport | None, patient: Patient
) -> Framework:
    """The framework with what fails unactivated. It is a fault only if the shell's `python` is its own."""
    failure = unactivated.failure if unactivated else None
    passed = [step.name for step in framework.steps if step.outcome == "pass"]
    if failure is None or failure.name not in passed or framework.failed:
        return framework
    step = replace(
        failure,
        name=f"{failure.name}, with the environment not activated",
        blame=Blame("activation", framework.package),
        side_use=not _is_on_path(patient.environment.prefix, patient.unactivated or {}),
    )
    return replace(framework, steps=(*framework.steps, step))


def _is_on_path(prefix: str, variables: Mapping[str, str]) -> bool:
    python = shutil.which("python", path=variables.get("PATH"))
    return bool(python and is_under(os.path.realpath(python), os.path.realpath(prefix)))
