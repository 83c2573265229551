"""Import again under other variables, to learn whether the shell decides if a package works."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from cudadoctor.discover.environment.patient import Patient
from cudadoctor.discover.frameworks.known import InstalledFramework
from cudadoctor.discover.live.importer import Importer, WatchedImport
from cudadoctor.discover.sysroot import is_under
from cudadoctor.model.facts.driver import TIMED_OUT
from cudadoctor.model.facts.frameworks import Framework
from cudadoctor.model.facts.imports import Blame, BlameKind

_MOST_VARIABLES = 3


def with_variable_at_fault(
    framework: Framework,
    installed: InstalledFramework,
    group: Sequence[InstalledFramework],
    importer: Importer,
    patient: Patient,
) -> Framework:
    """The framework with the shell blamed, if it imports when activated or without a variable."""
    step = next(iter(framework.steps), None)
    if not (step and step.failed and step.blame) or TIMED_OUT in step.detail:
        return framework
    for kind, name, variables in _other_surroundings(installed, patient):
        if importer.works_alone(installed, group, variables):
            blame = Blame(kind, step.blame.package, variable=name, place=step.blame.place)
            return replace(framework, steps=(replace(step, blame=blame), *framework.steps[1:]))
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


def with_unactivated_failure(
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
