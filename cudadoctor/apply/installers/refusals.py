"""What forbids a plan: an environment that is not ours to change, or a setting of its installer."""

from __future__ import annotations

import os
from collections.abc import Iterator

from cudadoctor.apply.installers.base import may_break_system_packages
from cudadoctor.apply.installers.change import backend_class, on_disk
from cudadoctor.apply.system.windows_limits import why_in_use
from cudadoctor.apply.system.workspace import Workspace
from cudadoctor.distributions.installers import installer_for
from cudadoctor.distributions.requirements import written_name
from cudadoctor.errors import DoctorError
from cudadoctor.model.facts.environment import Environment
from cudadoctor.model.plans import Plan


def refuse_unless_ours(plan: Plan, environment: Environment, workspace: Workspace) -> None:
    if environment.kernel and not environment.writable and any(step.variable for step in plan.automatic):
        raise DoctorError(
            f"{environment.prefix} is read-only for this user, so nothing was changed. "
            f"With --dry-run, `fix` prints what to put in {environment.kernel.file}."
        )
    if workspace.lock is None or not environment.writable:
        raise DoctorError(
            f"{environment.prefix} is read-only for this user, so nothing was changed. "
            "`cudadoctor fix --dry-run --format shell` prints the repair for its owner to run, and its "
            "variable changes work in your own shell. Or make an environment of your own and repair that."
        )
    changes_wheels = any(step.packages and step.packages.manager == "pip" for step in plan.automatic)
    if changes_wheels and environment.externally_managed and not may_break_system_packages(environment):
        raise DoctorError(
            f"{environment.python} is managed by the system's package manager (PEP 668), so nothing was "
            "changed. Work in a virtual environment (`python3 -m venv .venv`), or set "
            "PIP_BREAK_SYSTEM_PACKAGES=1 if this Python is yours to change, as in an image."
        )
    # Now, and not only after a download of gigabytes.
    if reason := why_in_use(_files_replaced_by(plan, environment, workspace)):
        raise DoctorError(f"{reason} This plan was not applied.")


def _files_replaced_by(plan: Plan, environment: Environment, workspace: Workspace) -> Iterator[str]:
    names: set[str] = set()
    for change in plan.package_changes:
        names.update(map(written_name, change.named) if change.action == "reinstall" else change.movable)
    for package in on_disk(workspace, environment) if names else ():
        if package.name in names:
            yield from package.all_files()


def refuse_forbidden(plan: Plan, environment: Environment) -> None:
    for change in plan.package_changes:
        installer = installer_for(change.manager, environment)
        reason = installer and backend_class(installer.name).refusal(change, environment, os.environ)
        if reason:
            raise DoctorError(f"{reason} This plan was not applied.")
