"""Fill in what an older snapshot lacks, where the field's default would be wrong.

Each step leaves a newer snapshot as it is, so all of them run on every one.
"""

from __future__ import annotations

from collections.abc import Sequence

from msgspec.structs import replace

from cudadoctor.model.facts.driver import Driver
from cudadoctor.model.facts.frameworks import TestStep
from cudadoctor.model.paths import stem_of
from cudadoctor.model.snapshot import Snapshot


def migrated(snapshot: Snapshot) -> Snapshot:
    facts, survey = snapshot.facts, snapshot.survey
    started = facts.driver.started
    facts = replace(
        facts,
        driver=_with_load_failure(facts.driver),
        frameworks=tuple(replace(f, steps=_framework_steps(f.steps, started)) for f in facts.frameworks),
        kernel_tests=tuple(replace(test, steps=_kernel_steps(test.steps)) for test in facts.kernel_tests),
    )
    # A DLL's stem once kept its version.
    components = tuple(replace(one, stem=one.stem and stem_of(one.stem)) for one in survey.components)
    return Snapshot(facts, replace(survey, components=components))


def _with_load_failure(driver: Driver) -> Driver:
    if (driver.failure or "").startswith(("loading the driver", "OSError")):
        return replace(driver, load_failed=True)
    return driver


def _framework_steps(steps: Sequence[TestStep], driver_started: bool) -> tuple[TestStep, ...]:
    return tuple(
        _with_gpu_use(step, driver_started and not step.name.startswith("import ")) for step in steps
    )


def _kernel_steps(steps: Sequence[TestStep]) -> tuple[TestStep, ...]:
    return tuple(_with_gpu_use(step, step.gpu is not None) for step in steps)


def _with_gpu_use(step: TestStep, on_gpu: bool) -> TestStep:
    return replace(step, on_gpu=on_gpu) if step.on_gpu is None and step.outcome != "skip" else step
