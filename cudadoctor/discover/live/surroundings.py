"""Import again under other variables, to learn whether the shell decides if a package works."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from cudadoctor.discover.environment.patient import Patient
from cudadoctor.discover.frameworks.known import InstalledFramework
from cudadoctor.discover.live.importer import Importer, WatchedImport
from cudadoctor.model.facts.frameworks import Framework
from cudadoctor.model.facts.imports import Blame

_MOST_VARIABLES = 3


def with_variable_at_fault(
    framework: Framework,
    one: InstalledFramework,
    group: Sequence[InstalledFramework],
    importer: Importer,
    patient: Patient,
) -> Framework:
    """Where its import fails, and works without a variable that bears its name."""
    step = next(iter(framework.steps), None)
    if not (step and step.failed and step.blame) or "did not return" in step.detail:
        return framework
    own = one.spec.variables or rf"{re.escape(framework.module.partition('.')[0].upper())}_\w+"
    for name in [name for name in patient.variables if re.fullmatch(own, name)][:_MOST_VARIABLES]:
        without = {key: value for key, value in patient.variables.items() if key != name}
        if importer.works_alone(one, group, without):
            blame = Blame("variable", step.blame.package, variable=name, place=step.blame.place)
            return replace(framework, steps=(replace(step, blame=blame), *framework.steps[1:]))
    return framework


def with_unactivated_failure(
    framework: Framework, unactivated: WatchedImport | None, patient: Patient
) -> Framework:
    """It is a fault only where `python` in the user's shell is this environment's."""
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
    return bool(python and os.path.realpath(python).startswith(os.path.join(os.path.realpath(prefix), "")))
