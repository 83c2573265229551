"""The installers' settings that forbid a plan. They are looked for before any of its steps is taken."""

from __future__ import annotations

import os

from cudadoctor.apply.installers.change import backend_class
from cudadoctor.distributions.installers import installer_for
from cudadoctor.errors import DoctorError
from cudadoctor.model.facts.environment import Environment
from cudadoctor.model.plans import Plan


def refuse_forbidden(plan: Plan, environment: Environment) -> None:
    for change in (step.packages for step in plan.automatic if step.packages):
        installer = installer_for(change.manager, environment)
        reason = installer and backend_class(installer.name).refusal(change, environment, os.environ)
        if reason:
            raise DoctorError(f"{reason} This plan was not applied.")
