"""The live tests: the compile-and-run ladder, and one real operation a framework."""

from __future__ import annotations

import os
from collections.abc import Sequence
from concurrent.futures import Executor, Future

from msgspec.structs import replace

from cudadoctor.discover.context import DiscoveryContext, Progress
from cudadoctor.discover.frameworks.known import InstalledFramework
from cudadoctor.discover.live import kernel_test
from cudadoctor.discover.probing import Answer
from cudadoctor.model.facts import Facts, KernelTest
from cudadoctor.model.facts.frameworks import Framework, TestStep
from cudadoctor.model.facts.gpu_code import architecture_number
from cudadoctor.model.facts.libraries import NeededFile
from cudadoctor.model.facts.roles import gpu_frameworks

_SECONDS = 150  # a first import from a network file system, with no byte code


class LiveTests:
    """The frameworks' tests start at once, since an import is the slowest part of a check."""

    def __init__(
        self,
        candidates: Sequence[InstalledFramework],
        facts: Facts,
        context: DiscoveryContext,
        pool: Executor,
    ) -> None:
        self._driver, self._lab, self._pool = facts.driver, context, pool
        self._on_gpu = facts.driver.started and not any(gpu.fault for gpu in facts.driver.gpus[:1])
        gpu_users = gpu_frameworks(facts)
        self._tests: dict[str, Future[Answer]] = {
            candidate.framework.name: pool.submit(self._try, candidate)
            for candidate in candidates
            if candidate.framework.name in gpu_users
            and candidate.framework.known
            and candidate.framework.backend != "cpu"
        }

    def finish(self, facts: Facts, progress: Progress) -> Facts:
        users = kernel_test.toolchains([f for f in facts.frameworks if f.name in self._tests])
        chains = [chain for chain in users if chain or self._driver.started]
        progress("compiling and running a kernel")
        climbs = list(
            self._pool.map(lambda chain: kernel_test.run_kernel_test(chain, self._driver, self._lab), chains)
        )
        frameworks = tuple(self._tested(framework, progress) for framework in facts.frameworks)
        gaps = [f"the kernel test {answer.broke}" for answer in climbs if answer.broke]
        gaps += [
            f"the test of {name} {t.result().broke}" for name, t in self._tests.items() if t.result().broke
        ]
        ladders = tuple(
            KernelTest(tuple(users[c]), answer.rungs) for c, answer in zip(chains, climbs, strict=True)
        )
        return replace(facts, frameworks=frameworks, ladders=ladders, gaps=(*facts.gaps, *gaps))

    def _try(self, candidate: InstalledFramework) -> Answer:
        numbers = [architecture_number(gpu.capability) for gpu in self._driver.gpus if gpu.capability]
        return self._lab.prober.ask(
            f"frameworks/{candidate.profile.probe or 'module'}",
            self._lab.patient.environment.python,
            self._lab.patient.variables,
            _SECONDS,
            module=candidate.framework.module,
            gpu=self._on_gpu and candidate.framework.backend == "cuda",
            architecture=min([*numbers[:1], kernel_test.USUAL_ARCHITECTURE]),
        )

    def _tested(self, framework: Framework, progress: Progress) -> Framework:
        """What the process really loaded outranks the prediction."""
        if framework.name not in self._tests:
            return framework
        progress(f"trying {framework.name}")
        answer = self._tests[framework.name].result()
        mapped = answer.facts.get("mapped", [])
        left_out = () if self._on_gpu else (TestStep("its work on a GPU", "skip", kernel_test.NO_GPU),)
        return replace(
            framework,
            rungs=(*answer.rungs, *left_out),
            needs=tuple(self._as_seen(need, mapped) for need in framework.needs),
            unbound=tuple(u for u in framework.unbound if os.path.realpath(u.requester.path) not in mapped),
        )

    def _as_seen(self, need: NeededFile, mapped: list[str]) -> NeededFile:
        seen = [path for path in mapped if f"{os.path.basename(path)}.".startswith(f"{need.name}.")]
        if not seen or (need.found and (not need.fits or os.path.realpath(need.found.path) in seen)):
            return need
        place, copy = self._lab.loader.place_of(seen[0], need.needed_by), self._lab.copies.describe(seen[0])
        found = replace(copy, via="the live test", variable=place.variable, entry=place.entry)
        return replace(need, found=found, doubt=None, load_error=None)
