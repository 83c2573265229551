"""Run the live tests: the compile-and-run test, and one real operation in each framework."""

from __future__ import annotations

import os
from collections.abc import Sequence
from concurrent.futures import Executor, Future

from msgspec.structs import replace

from cudadoctor.discover.context import DiscoveryContext
from cudadoctor.discover.examination import Progress
from cudadoctor.discover.frameworks.known import InstalledFramework
from cudadoctor.discover.live.kernel_test import NO_GPU, USUAL_ARCHITECTURE, run_kernel_test, toolchains
from cudadoctor.discover.loader.base import Loader
from cudadoctor.discover.probing import Answer, Prober
from cudadoctor.discover.replies import Reply
from cudadoctor.model.facts import Facts, KernelTest, via
from cudadoctor.model.facts.frameworks import Framework, TestStep
from cudadoctor.model.facts.gaps import live_test_gap
from cudadoctor.model.facts.gpu_code import architecture_number
from cudadoctor.model.facts.libraries import NeededFile
from cudadoctor.model.facts.roles import gpu_frameworks

_SECONDS = 150  # a first import from a network file system, with no byte code


class LiveTests:
    """The frameworks' tests start at once, since an import is the slowest part of a check."""

    def __init__(
        self,
        installed: Sequence[InstalledFramework],
        facts: Facts,
        context: DiscoveryContext,
        prober: Prober,
        loader: Loader,
        pool: Executor,
    ) -> None:
        self._driver, self._context = facts.driver, context
        self._prober, self._loader, self._pool = prober, loader, pool
        # The frameworks' tests use the first GPU.
        self._on_gpu = facts.driver.started and not any(gpu.fault for gpu in facts.driver.gpus[:1])
        self._tests: dict[str, Future[Answer[Reply]]] = {}
        gpu_users = gpu_frameworks(facts)
        for one in installed:
            framework = one.framework
            if framework.name in gpu_users and framework.known and framework.backend != "cpu":
                self._tests[framework.name] = pool.submit(self._test_framework, one)

    def finish(self, facts: Facts, progress: Progress) -> Facts:
        progress("compiling and running a kernel")
        users = toolchains([f for f in facts.frameworks if f.name in self._tests], self._context.tables)
        running = {
            toolchain: self._pool.submit(
                run_kernel_test, toolchain, self._driver, self._context, self._prober
            )
            for toolchain in users
            if toolchain or self._driver.started
        }
        kernel_tests, gaps = [], list(facts.gaps)
        for toolchain, future in running.items():
            answer = future.result()
            kernel_tests.append(KernelTest(tuple(users[toolchain]), answer.steps))
            if answer.broke:
                gaps.append(live_test_gap(None, answer.broke))

        frameworks = []
        for framework in facts.frameworks:
            if framework.name not in self._tests:
                frameworks.append(framework)
                continue
            progress(f"trying {framework.name}")
            answer = self._tests[framework.name].result()
            frameworks.append(self._as_tested(framework, answer))
            if answer.broke:
                gaps.append(live_test_gap(framework.name, answer.broke))
        return replace(
            facts, frameworks=tuple(frameworks), kernel_tests=tuple(kernel_tests), gaps=tuple(gaps)
        )

    def _test_framework(self, installed: InstalledFramework) -> Answer[Reply]:
        patient = self._context.patient
        numbers = [architecture_number(gpu.capability) for gpu in self._driver.gpus if gpu.capability]
        return self._prober.ask(
            f"frameworks/{installed.spec.probe or 'module'}",
            Reply,
            patient.environment.python,
            patient.variables,
            _SECONDS,
            module=installed.framework.module,
            gpu=self._on_gpu and installed.framework.backend == "cuda",
            architecture=min([*numbers[:1], USUAL_ARCHITECTURE]),
        )

    def _as_tested(self, framework: Framework, answer: Answer[Reply]) -> Framework:
        """What the process really loaded outranks the prediction."""
        mapped = answer.reply.mapped
        left_out = () if self._on_gpu else (TestStep("its work on a GPU", "skip", NO_GPU),)
        undefined = [one for one in framework.unbound if os.path.realpath(one.requester.path) not in mapped]
        return replace(
            framework,
            steps=(*answer.steps, *left_out),
            needs=tuple(self._as_seen(need, mapped) for need in framework.needs),
            unbound=tuple(undefined),
        )

    def _as_seen(self, need: NeededFile, mapped: Sequence[str]) -> NeededFile:
        # A mapped file has its real name, such as libcublas.so.12.4.5 for libcublas.so.12.
        seen = [path for path in mapped if f"{os.path.basename(path)}.".startswith(f"{need.name}.")]
        as_predicted = need.found and os.path.realpath(need.found.path) in seen
        if not seen or as_predicted or need.other_major:
            return need
        place = replace(self._loader.place_of(seen[0], need.needed_by), via=via.LIVE_TEST)
        found = self._context.copies.describe(seen[0]).found_in(place)
        return replace(need, found=found, doubt=None, load_error=None)
