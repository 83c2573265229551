"""What the start-up hook means for an examination.

A change is saved for activation, and the hook stands in for it where it can. The hook is then judged in its
place, since that is all that a directly started Python gets.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from cudadoctor.discover.environment.patient import Patient
from cudadoctor.distributions.startup_hook import read_hook, variables_at_start
from cudadoctor.model.facts.environment import Environment, VariableChange, with_changes
from cudadoctor.model.options import Assumed


def assumed_changes(
    saved: Sequence[VariableChange], environment: Environment, assumed: Assumed
) -> Sequence[VariableChange]:
    hook = read_hook(environment) if saved and assumed == "unhooked" else None
    return [change for change in saved if change not in hook.replaces] if hook else saved


def with_startup_hook(patient: Patient, shell: Mapping[str, str]) -> Patient:
    """The patient once its hook has run, which is after any activation, wrapper or launcher."""
    environment, hook = patient.environment, read_hook(patient.environment)
    if hook is None:
        return patient
    direct = variables_at_start(shell, hook)
    repaired = variables_at_start(with_changes(shell, environment.pending, environment.platform), hook)
    pending = (
        change for change in environment.pending if direct.get(change.name) != repaired.get(change.name)
    )
    return replace(
        patient,
        environment=replace(environment, hook=hook, pending=tuple(pending)),
        variables=variables_at_start(patient.variables, hook),
    )
