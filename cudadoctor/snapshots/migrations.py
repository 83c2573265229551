"""Fill in what an older snapshot lacks, where the field's default would be wrong.

Each step leaves a newer snapshot as it is, so all of them run on every one.
"""

from __future__ import annotations

from msgspec.structs import replace

from cudadoctor.model.facts import KernelTest
from cudadoctor.model.facts.driver import Driver
from cudadoctor.model.facts.frameworks import Framework, TestStep
from cudadoctor.model.paths import stem_of
from cudadoctor.model.snapshot import Snapshot


def migrated(snapshot: Snapshot) -> Snapshot:
    facts, survey = snapshot.facts, snapshot.survey
    frameworks = [_with_framework_gpu_use(framework, facts.driver) for framework in facts.frameworks]
    kernel_tests = [_with_kernel_gpu_use(kernel_test) for kernel_test in facts.kernel_tests]
    facts = replace(
        facts,
        driver=_with_load_failure(facts.driver),
        frameworks=tuple(frameworks),
        kernel_tests=tuple(kernel_tests),
    )
    # In an older snapshot, a DLL's stem has its version.
    components = tuple(replace(one, stem=one.stem and stem_of(one.stem)) for one in survey.components)
    return Snapshot(facts, replace(survey, components=components))


def _with_load_failure(driver: Driver) -> Driver:
    if (driver.failure or "").startswith(("loading the driver", "OSError")):
        return replace(driver, load_failed=True)
    return driver


def _with_framework_gpu_use(framework: Framework, driver: Driver) -> Framework:
    steps = []
    for step in framework.steps:
        steps.append(_with_gpu_use(step, driver.started and not step.name.startswith("import ")))
    return replace(framework, steps=tuple(steps))


def _with_kernel_gpu_use(kernel_test: KernelTest) -> KernelTest:
    steps = [_with_gpu_use(step, step.gpu is not None) for step in kernel_test.steps]
    return replace(kernel_test, steps=tuple(steps))


def _with_gpu_use(step: TestStep, on_gpu: bool) -> TestStep:
    return replace(step, on_gpu=on_gpu) if step.on_gpu is None and step.outcome != "skip" else step
