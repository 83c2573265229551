"""What every format of `check` shares: its heading, its remarks, its badges and its tally."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, get_args

from cudadoctor.model.facts import Facts, KernelTest
from cudadoctor.model.facts.environment import Environment
from cudadoctor.model.facts.frameworks import Examined, Framework, TestStep
from cudadoctor.model.facts.libraries import LocatedFile
from cudadoctor.model.facts.roles import gpu_frameworks
from cudadoctor.model.findings import Check, Diagnosis, Finding
from cudadoctor.model.paths import file_name, is_windows_path
from cudadoctor.model.values import minor_series
from cudadoctor.report.terminal import Line, styled

_UNKNOWNS_SHOWN = 5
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
_EXTENTS: dict[Examined, str] = {"files only": "files read", "lock only": "versions read"}


def heading_parts(facts: Facts) -> list[str]:
    environment, driver = facts.environment, facts.driver
    parts = [_environment_name(environment), f"Python {minor_series(environment.python_version)}"]
    if facts.lock:
        parts.append(f"{facts.host.system} {environment.machine}")
    if driver.cuda or driver.version:
        parts.append(f"target driver {driver.label}" if facts.build else f"driver {driver.label}")
    elif facts.build and not driver.gpus:
        parts.append("GPU elsewhere")
    for label, count in Counter(gpu.label for gpu in driver.gpus).items():
        parts.append(f"{count} × {label}")
    return parts


def explanation(finding: Finding, diagnosis: Diagnosis) -> list[str]:
    effects = [f"also explains: {effect.message}" for effect in diagnosis.consequences(finding)]
    return [*finding.evidence, *effects]


def remarks(diagnosis: Diagnosis) -> Iterator[str]:
    facts = diagnosis.facts
    for gap in diagnosis.gaps:
        yield f"Incomplete: {gap}"
    if facts.build or gpu_frameworks(facts):
        return
    found = [counted(len(facts.packages), "package")]
    found += [framework.label for framework in facts.frameworks]
    found += [f"CUDA {toolkit.version} in {toolkit.root}" for toolkit in facts.toolkits if toolkit.version]
    yield f"It has {', '.join(found)}. If you meant another environment, name it with --env."


def unknowns(diagnosis: Diagnosis) -> list[str]:
    """Return a sentence for each reason why a check is unknown, first those that cost a tick."""
    gpu_users = gpu_frameworks(diagnosis.facts)
    checks = [check for check in diagnosis.checks if check.outcome == "unknown"]
    checks.sort(key=lambda check: check.subject not in gpu_users)
    by_reason: dict[str | None, list[Check]] = {}
    for check in checks:
        by_reason.setdefault(check.reason, []).append(check)

    sentences = []
    for reason, alike in by_reason.items():
        subjects = ", ".join(dict.fromkeys(check.subject for check in alike))
        sentences.append(f"Unknown for {subjects}: {reason} [{alike[0].rule}]")
    left_out = len(sentences) - _UNKNOWNS_SHOWN
    if left_out > 0:
        sentences[_UNKNOWNS_SHOWN:] = [f"Unknown for {counted(left_out, 'more reason')}: see --format json"]
    return sentences


def tally(diagnosis: Diagnosis) -> str:
    outcomes = Counter(check.outcome for check in diagnosis.checks)
    skipped_steps = skipped(diagnosis.facts)
    without_errors = "incomplete" if diagnosis.gaps else "no error"
    parts = [counted(len(diagnosis.errors), "error") if diagnosis.errors else without_errors]
    if diagnosis.warnings:
        parts.append(counted(len(diagnosis.warnings), "warning"))
    parts.append(f"{outcomes['pass']} checks passed")
    if outcomes["unknown"]:
        parts.append(f"{outcomes['unknown']} unknown")
    if skipped_steps and not (diagnosis.facts.lock or diagnosis.facts.quick):
        parts.append(f"{len(skipped_steps)} skipped")
    return " · ".join(parts)


def _environment_name(environment: Environment) -> str:
    """Return its path and what chose it. A path under the reader's folder is made relative."""
    name, here = environment.prefix, os.getcwd()
    if here != os.sep and name.startswith(here.rstrip(os.sep) + os.sep):
        name = os.path.join(".", os.path.relpath(name))
    if environment.kernel:
        return (
            f"{name} (kernel {environment.kernel.name})"
            if environment.kernel.name
            else f"{name} (this kernel)"
        )
    if environment.application:
        is_told = environment.chosen_by in ("--env", "./.venv", "this folder")
        return f"{name} ({environment.application.name}{'' if is_told else f', {environment.chosen_by}'})"
    return name if environment.chosen_by in ("--env", "--lock", name) else f"{name} ({environment.chosen_by})"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


class Badge(NamedTuple):
    mark: str  # a key of MARKS
    text: str


_COMPILED = Badge("pass", "test kernel compiled")


def driver_steps(facts: Facts) -> list[TestStep]:
    driver = facts.driver
    if facts.build:
        return [TestStep("the driver", "skip", "the GPU is elsewhere")]
    if not (driver.library or facts.gpu_expected or gpu_frameworks(facts)):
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
    last = driver_steps(facts)[-1]
    if last.outcome != "skip":
        failure = "does not start" if last.name == "cuInit" else "does not load"
        yield Badge(last.outcome, "driver starts" if last.outcome == "pass" else f"driver {failure}")
    # Beside an error, a tick for compiling would seem to deny it.
    yield from (
        badge for badge in _kernel_badges(facts.kernel_tests) if badge != _COMPILED or not diagnosis.errors
    )
    for toolchain in facts.toolchains:
        yield from (Badge(step.outcome, step.name) for step in toolchain.steps)
    if taken := max((gpu.context_mib or 0 for gpu in facts.driver.gpus), default=0):
        yield Badge("info", f"each process takes {taken} MiB of GPU memory")


def package_badges(diagnosis: Diagnosis) -> dict[str, list[Badge]]:
    """Return the badges of the packages that are meant for the GPU, by how far each was tested."""
    facts = diagnosis.facts
    gpu_users = gpu_frameworks(facts)
    shown = [framework for framework in facts.frameworks if framework.name in gpu_users or framework.breaks]
    rows = {}
    for examined in get_args(Examined):
        if members := [framework for framework in shown if framework.examined == examined]:
            marks = {member.label: _framework_mark(member, diagnosis) for member in members}
            row = [Badge(mark, label + " (not tried)" * (mark == "skip")) for label, mark in marks.items()]
            rows[_EXTENTS.get(examined, examined)] = row
    return rows


def skipped(facts: Facts) -> list[TestStep]:
    steps = driver_steps(facts)
    for kernel_test in facts.kernel_tests:
        steps += kernel_test.steps
    for framework in facts.frameworks:
        steps += framework.steps
    return [step for step in steps if step.outcome == "skip"]


def _kernel_badges(kernel_tests: Sequence[KernelTest]) -> Iterator[Badge]:
    """Yield a badge for compiling, then for the GPUs. Each set of compilers has its own test."""
    compiling = []
    last_steps: dict[int, list[TestStep]] = {}  # by GPU: where each test stopped on it
    for kernel_test in kernel_tests:
        last_on_gpu = {}
        for step in kernel_test.steps:
            if step.outcome == "skip":
                continue
            if step.gpu is None:
                compiling.append(step)
            else:
                last_on_gpu[step.gpu] = step
        for gpu, step in last_on_gpu.items():
            last_steps.setdefault(gpu, []).append(step)

    if faulty := [step for step in compiling if step.outcome != "pass"]:
        tools = (
            Badge(step.outcome, f"compiling a test kernel with {step.name.split()[0]}") for step in faulty
        )
        yield from dict.fromkeys(tools)
    elif compiling:
        yield _COMPILED
    on_gpus = [_gpu_badge(gpu, steps) for gpu, steps in last_steps.items()]
    if len(on_gpus) > 1 and all(badge.mark == "pass" for badge in on_gpus):
        on_gpus = [Badge("pass", f"test kernel ran on {len(on_gpus)} GPUs")]
    yield from on_gpus


def _gpu_badge(gpu: int, last_steps: Sequence[TestStep]) -> Badge:
    for step in last_steps:
        if step.outcome == "fail" and step.busy:
            return Badge("warning", f"GPU {gpu} is busy")
        if step.outcome == "fail":
            return Badge("fail", f"test kernel failed on GPU {gpu}")
    if all(step.name == _LAST_GPU_STEP for step in last_steps):
        return Badge("pass", f"test kernel ran on GPU {gpu}")
    return Badge("unknown", f"test kernel on GPU {gpu}")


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


def origin(copy: LocatedFile) -> str:
    """Return who put the file there."""
    if copy.owner:
        return f"{copy.owner.manager} package {copy.owner.label}"
    version = f"version {copy.version}, " if copy.version else ""
    if copy.root in (None, "/usr", "/usr/local"):
        return f"{version}from no package of this environment"
    return f"{version}part of the toolkit in {copy.root}"


def shortened(lines: Iterable[Line], facts: Facts) -> Iterator[Line]:
    """Yield the lines with paths that start at site-packages, since the heading names the environment."""
    site = _site_of(facts)
    for line in lines:
        yield [(text.replace(site, file_name(site)), style) for text, style in map(styled, line)]


def without_site(text: str, facts: Facts) -> str:
    """Return the text with each path in site-packages starting at the package's own folder."""
    site = _site_of(facts)
    separator = "\\" if is_windows_path(site) else "/"
    return text.replace(site + separator, "")


def _site_of(facts: Facts) -> str:
    """Return site-packages, or where there is none, a text that is in no path."""
    folders = facts.environment.site_packages
    return folders[0] if folders else "\0"
