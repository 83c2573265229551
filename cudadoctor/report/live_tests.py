"""The badges under the findings: the driver and the kernel test, then the packages by how each was tested.

A tick says that no fault was found. Where something could not be told, it gets "?".
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple, get_args

from cudadoctor.model.facts import Facts, KernelTest
from cudadoctor.model.facts.frameworks import Examined, Framework, TestStep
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
_LAST_GPU_STEP = "the numbers are right"  # of probes/kernel.py; step names are public, in JSON and snapshots


_OTHERS_NAMED = 3


class Badge(NamedTuple):
    mark: str  # a key of MARKS
    text: str


def driver_steps(facts: Facts) -> list[TestStep]:
    driver = facts.driver
    if facts.build:
        return [TestStep("the driver", "skip", "the GPU is elsewhere")]
    if not (driver.library or facts.gpu_meant or gpu_frameworks(facts)):
        return [TestStep("the driver", "skip", "no GPU is in use")]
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
    """Yield the badges of the driver and the live tests. A tick says that no fault was found."""
    facts = diagnosis.facts
    for step in driver_steps(facts):
        if step.outcome != "skip":
            yield Badge(step.outcome, step.name)
    if taken := max((gpu.context_mib or 0 for gpu in facts.driver.gpus), default=0):
        yield Badge("info", f"a context takes {taken} MiB")
    yield from _kernel_badges(facts.kernel_tests)
    for toolchain in facts.toolchains:
        yield from (Badge(step.outcome, step.name) for step in toolchain.steps)


def package_badges(diagnosis: Diagnosis) -> dict[Examined, list[Badge]]:
    """Return the badges by how each package was tested. Of those not meant for the GPU, few are named."""
    facts = diagnosis.facts
    gpu_users = gpu_frameworks(facts)
    rows: dict[Examined, list[Badge]] = {}
    for examined in get_args(Examined) if gpu_users or facts.build else ():
        members = [framework for framework in facts.frameworks if framework.examined == examined]
        row = [
            Badge(_framework_mark(member, diagnosis), member.label)
            for member in members
            if member.name in gpu_users
        ]
        others = [member.name for member in members if member.name not in gpu_users]
        if others:
            more = f" and {len(others) - _OTHERS_NAMED} more" if others[_OTHERS_NAMED:] else ""
            row.append(Badge("skip", f"notes only: {', '.join(others[:_OTHERS_NAMED])}{more}"))
        if row:
            rows[examined] = row
    return rows


def skipped(facts: Facts) -> list[TestStep]:
    steps = driver_steps(facts)
    for kernel_test in facts.kernel_tests:
        steps += kernel_test.steps
    for framework in facts.frameworks:
        steps += framework.steps
    return [step for step in steps if step.outcome == "skip"]


def _kernel_badges(kernel_tests: Sequence[KernelTest]) -> Iterator[Badge]:
    """Yield a badge for each step of compiling, then for each GPU. Each set of compilers has its own test."""
    compiling = []
    last_steps: dict[int, list[TestStep]] = {}  # by GPU: where each test stopped on it
    for kernel_test in kernel_tests:
        last_on_gpu = {}
        for step in kernel_test.steps:
            if step.outcome == "skip":
                continue
            if step.gpu is None:
                compiling.append(Badge(step.outcome, step.name))
            else:
                last_on_gpu[step.gpu] = step
        for gpu, step in last_on_gpu.items():
            last_steps.setdefault(gpu, []).append(step)

    yield from dict.fromkeys(compiling)
    for gpu, steps in last_steps.items():
        yield _gpu_badge(gpu, steps)


def _gpu_badge(gpu: int, last_steps: Sequence[TestStep]) -> Badge:
    for step in last_steps:
        if step.outcome == "fail" and step.busy:
            return Badge("warning", f"GPU {gpu} is busy")
        if step.outcome == "fail":
            return Badge("fail", f"{step.name} on GPU {gpu}")
    if all(step.name == _LAST_GPU_STEP for step in last_steps):
        return Badge("pass", f"kernel ran on GPU {gpu}")
    return Badge("unknown", f"kernel on GPU {gpu}")


def _framework_mark(framework: Framework, diagnosis: Diagnosis) -> str:
    severities = {finding.severity for finding in diagnosis.findings if finding.subject == framework.name}
    for severity in ("error", "warning"):
        if severity in severities:
            return severity
    outcomes = {check.outcome for check in diagnosis.checks if check.subject == framework.name}
    # A gap does not record whom it concerns, so it may concern any framework.
    if diagnosis.gaps or "unknown" in outcomes:
        return "unknown"
    parent = diagnosis.facts.framework(framework.extends)
    has_failed = any(tested and tested.examined == "import failed" for tested in (framework, parent))
    return "skip" if has_failed or framework.examined == "not examined" else "pass"
