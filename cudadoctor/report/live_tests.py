"""The live tests, rung by rung."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.frameworks import Framework, TestStep
from cudadoctor.model.facts.roles import gpu_frameworks
from cudadoctor.model.findings import Diagnosis

MARKS = {
    "pass": ("✓", "green"),
    "fail": ("✗", "bold red"),
    "skip": ("-", "dim"),
    "unknown": ("?", "yellow"),
    "error": ("✗", "bold red"),
    "warning": ("!", "bold yellow"),
    "info": ("i", "cyan"),
}
Badge = tuple[str, str]  # a key of MARKS, and its text


def driver_steps(facts: Facts) -> list[TestStep]:
    driver = facts.driver
    if facts.build or not (driver.library or facts.gpu_meant or gpu_frameworks(facts)):
        return [TestStep("the driver", "skip", "the GPU is elsewhere" if facts.build else "no GPU is in use")]
    if not driver.library and (facts.amd_only or driver.doubt):
        return [TestStep("the driver", "skip", driver.doubt or "the GPU is AMD's")]
    if not driver.library or driver.load_failed:
        return [TestStep("the driver loads", "fail", driver.failure or "its library is not found")]
    detail = driver.failure or (f"error {driver.init_error}" if driver.init_error else "")
    return [
        TestStep("the driver loads", "pass"),
        TestStep("cuInit", "pass" if driver.started else "fail", detail),
    ]


def badges(diagnosis: Diagnosis) -> Iterator[Badge]:
    facts = diagnosis.facts
    yield from ((step.outcome, step.name) for step in driver_steps(facts) if step.outcome != "skip")
    steps = [step for ladder in facts.kernel_tests for step in ladder.steps if step.outcome != "skip"]
    yield from dict.fromkeys((step.outcome, step.name) for step in steps if step.gpu is None)
    for gpu in dict.fromkeys(step.gpu for step in steps if step.gpu is not None):
        yield _gpu_badge(gpu, [step for step in steps if step.gpu == gpu])
    gpu_users = gpu_frameworks(facts)
    yield from (_framework_badge(f, diagnosis) for f in facts.frameworks if f.name in gpu_users)


def skipped(facts: Facts) -> list[TestStep]:
    steps = driver_steps(facts) + [step for ladder in facts.kernel_tests for step in ladder.steps]
    steps += [step for framework in facts.frameworks for step in framework.steps]
    return [step for step in steps if step.outcome == "skip"]


def _gpu_badge(gpu: int | None, steps: Sequence[TestStep]) -> Badge:
    failed = next((step for step in steps if step.outcome == "fail"), None)
    if failed and failed.busy:
        return "warning", f"GPU {gpu} is busy"
    return ("fail", f"{failed.name} on GPU {gpu}") if failed else ("pass", f"kernel ran on GPU {gpu}")


def _framework_badge(framework: Framework, diagnosis: Diagnosis) -> Badge:
    severities = {finding.severity for finding in diagnosis.findings if finding.subject == framework.name}
    return next((s for s in ("error", "warning") if s in severities), "pass"), framework.label
