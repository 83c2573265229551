"""Turn a snapshot of schema 1 into today's records. This is the only code that knows its keys."""

from __future__ import annotations

import re
from typing import Any

import msgspec
from msgspec.structs import replace

from cudadoctor.model.facts import KERNEL_TEST, KernelTest
from cudadoctor.model.facts.driver import Driver
from cudadoctor.model.facts.frameworks import Framework, TestStep
from cudadoctor.model.paths import stem_of
from cudadoctor.model.survey import Snapshot

# Wherever they stand: the keys that are not ours are paths and variables' names.
RENAMED_KEYS = {
    "file_stakes": "file_severity",
    "holdings": "by_folder",
    "ladders": "kernel_tests",
    "meant": "check_for",
    "routes": "lookups",
    "rungs": "steps",
    "stakes": "severity",
    "stocks": "components",
}


def from_schema_1(document: dict[str, Any]) -> Snapshot:
    """Return the snapshot, with the values that the first release did not record."""
    snapshot = msgspec.convert(_renamed(document), Snapshot)
    facts, survey = snapshot.facts, snapshot.survey
    facts = replace(
        facts,
        driver=_with_time_outs(_with_load_failure(facts.driver)),
        frameworks=tuple(_with_framework_gpu_use(framework, facts.driver) for framework in facts.frameworks),
        kernel_tests=tuple(_with_kernel_gpu_use(kernel_test) for kernel_test in facts.kernel_tests),
    )
    # The first release left the version in a DLL's stem.
    components = tuple(replace(part, stem=part.stem and stem_of(part.stem)) for part in survey.components)
    return Snapshot(facts, replace(survey, components=components))


def _renamed(value: Any) -> Any:
    if isinstance(value, dict) and isinstance(value.get("gaps"), list):
        value = value | {"gaps": [_gap(sentence) for sentence in value["gaps"]]}
    if isinstance(value, dict):
        return {RENAMED_KEYS.get(key, key): _renamed(item) for key, item in value.items()}
    return [_renamed(item) for item in value] if isinstance(value, list) else value


def _gap(sentence: object) -> dict[str, object]:
    """Return a gap's record. Schema 1 has only the sentence, which names any live test."""
    named = re.match(r"the (?:test of (\S+)|kernel test)", str(sentence))
    return {"message": sentence, "live_test": named and (named[1] or KERNEL_TEST)}


def _with_time_outs(driver: Driver) -> Driver:
    gpus = tuple(replace(gpu, timed_out="did not return" in (gpu.fault or "")) for gpu in driver.gpus)
    return replace(driver, gpus=gpus, start_timed_out="did not return" in (driver.failure or ""))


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
