"""The sentences that every format of `check` shares: its heading, its remarks and its tally."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator

from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.environment import Environment
from cudadoctor.model.facts.roles import gpu_frameworks
from cudadoctor.model.findings import Check, Diagnosis, Finding
from cudadoctor.model.values import minor_series
from cudadoctor.report import live_tests

_UNKNOWNS_SHOWN = 5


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
    here = "A GPU is here, but no" if facts.gpu_meant else "There is no GPU here, and no"
    yield f"{here} installed package needs one."
    found = [f"{len(facts.packages)} packages"]
    found += [framework.label for framework in facts.frameworks]
    found += [f"CUDA {toolkit.version} in {toolkit.root}" for toolkit in facts.toolkits if toolkit.version]
    yield f"Found: {', '.join(found)}."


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
        sentences[_UNKNOWNS_SHOWN:] = [f"Unknown for {_counted(left_out, 'more reason')}: see --format json"]
    return sentences


def tally(diagnosis: Diagnosis) -> str:
    outcomes = Counter(check.outcome for check in diagnosis.checks)
    skipped_steps = live_tests.skipped(diagnosis.facts)
    without_errors = "incomplete" if diagnosis.gaps else "no error"
    parts = [_counted(len(diagnosis.errors), "error") if diagnosis.errors else without_errors]
    if diagnosis.warnings:
        parts.append(_counted(len(diagnosis.warnings), "warning"))
    parts.append(f"{outcomes['pass']} checks passed")
    if outcomes["unknown"]:
        parts.append(f"{outcomes['unknown']} unknown")
    if diagnosis.facts.lock:
        parts.append("nothing installed")
    elif diagnosis.facts.quick:
        parts.append("live tests skipped")
    elif skipped_steps:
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
    return name if environment.chosen_by in ("--env", "--lock", name) else f"{name} ({environment.chosen_by})"


def _counted(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"
