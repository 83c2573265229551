"""What one command gives the engine: an environment's lock, a function that diagnoses, and a listener."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Protocol

from msgspec.structs import replace

from cudadoctor.apply.system import treat_termination_as_interrupt
from cudadoctor.apply.system.workspace import Workspace, lock_environment
from cudadoctor.catalog import load_cuda_tables
from cudadoctor.discover.workers import locate
from cudadoctor.distributions.requirements import Dependency
from cudadoctor.errors import DoctorError
from cudadoctor.model.facts.environment import Environment
from cudadoctor.model.findings import Diagnosis, FaultKey
from cudadoctor.model.journal import UNFINISHED_REPAIRS
from cudadoctor.model.options import Options
from cudadoctor.model.plans import Plan
from cudadoctor.model.repairs import Listener, Progress
from cudadoctor.model.tables.cuda import CudaTables
from cudadoctor.repair.index import Resolver
from cudadoctor.repair.listed import with_refused_lines
from cudadoctor.repair.origins import with_local_builds
from cudadoctor.repair.planner import make_plan, plans_in_order
from cudadoctor.repair.planner.projects import with_project_commands
from cudadoctor.repair.planner.startup import one_to_repair
from cudadoctor.repair.undo import clear_unfinished, journal_home

# These two would find the very repair that is being verified.
_ABOUT_REPAIRS = ("repair-pending", "repair-unfinished")
# An image gets no hooks, and a copy has those of its original.
_ABOUT_HOOKS = ("repair-lost",)


class Diagnose(Protocol):
    def __call__(self, options: Options, *, shell: Mapping[str, str] = ...) -> Diagnosis: ...


@dataclass(frozen=True)
class Job:
    options: Options
    check: Diagnose
    listener: Listener
    workspace: Workspace
    image: bool = False  # leave no journal, cache or activation hook
    project: bool = False  # the project's manifest and lock file may change
    compile: bool = False  # the user has agreed to compiling
    keep: tuple[str, ...] = ()  # requirements that no repair may break
    leaves: frozenset[FaultKey] = frozenset()  # faults that are no business of this command

    def diagnose(self, *, quick: bool = False) -> Diagnosis:
        options = self._ignoring(*_ABOUT_REPAIRS, *(_ABOUT_HOOKS if self.image else ()))
        options = replace(options, quick=options.quick or quick)
        activated = self.check(options)
        if not activated.facts.environment.pending:
            return activated
        direct = self.check(replace(options, unrepaired=True))
        return one_to_repair(activated, direct, make_plan(direct, tables_for(direct)))

    def with_origins(self, diagnosis: Diagnosis) -> Diagnosis:
        """The diagnosis with what the index says of local builds and of missing requirements."""
        if self.workspace.lock and any(fault.additions for fault in self.to_repair(diagnosis).faults):
            self.listener.progress(Progress("asking"))
            resolver = Resolver(diagnosis.facts, self.workspace, self.image)
            diagnosis = with_refused_lines(diagnosis, resolver, tables_for(diagnosis))
        is_in_doubt = any(package.may_be_local_build for package in diagnosis.facts.packages)
        if not (is_in_doubt and self.workspace.lock and self.plans(diagnosis)[0].package_changes):
            return diagnosis
        return with_local_builds(diagnosis, Resolver(diagnosis.facts, self.workspace, self.image))

    def diagnose_rehearsal(self) -> Diagnosis:
        return self.check(self._ignoring(*_ABOUT_REPAIRS, *_ABOUT_HOOKS))

    def diagnose_copy(self, python: str, shell: Mapping[str, str]) -> Diagnosis:
        options = replace(self._ignoring(*_ABOUT_REPAIRS, *_ABOUT_HOOKS), env=python, kernel=None)
        return self.check(options, shell=shell)

    def shell(self) -> Mapping[str, str]:
        """The variables that the environment's Python starts from."""
        kernel = self.options.kernel
        return locate(self.options.env, kernel=kernel).variables if kernel else os.environ

    def plans(self, diagnosis: Diagnosis) -> list[Plan]:
        """The plan, and those to fall back on."""
        plans = plans_in_order(self.to_repair(diagnosis), tables_for(diagnosis))
        return [self.for_project(plan, diagnosis) for plan in plans]

    def to_repair(self, diagnosis: Diagnosis) -> Diagnosis:
        findings = (finding for finding in diagnosis.findings if finding.key not in self.leaves)
        return replace(diagnosis, findings=tuple(findings))

    def for_project(self, plan: Plan, diagnosis: Diagnosis) -> Plan:
        """The plan under this job's options. In a project that may not change, it has the tool's commands."""
        plan = self.with_options(plan)
        return plan if self.project else with_project_commands(plan, diagnosis.facts, tables_for(diagnosis))

    def with_options(self, plan: Plan) -> Plan:
        steps = []
        for step in plan.steps:
            if (change := step.packages) and change.manager == "pip":
                index = change.index and self.options.mirrored(change.index)
                kept = [Dependency(text).name + Dependency(text).specifier for text in self.keep]
                constraints = tuple(dict.fromkeys((*change.constraints, *kept)))
                command = step.command and tuple(
                    index if index and word == change.index else word for word in step.command
                )
                change = replace(change, index=index, constraints=constraints, may_build=step.is_requested)
                step = replace(step, action=change, command=command)
            steps.append(step)
        return replace(plan, steps=tuple(steps))

    def _ignoring(self, *rules: str) -> Options:
        # A saved change can harm a package that the hook leaves alone.
        return replace(self.options, ignore=(*self.options.ignore, *rules), activated=True)


@contextmanager
def open_job(
    options: Options,
    check: Diagnose,
    listener: Listener,
    *,
    image: bool = False,
    project: bool = False,
    dry_run: bool = False,
    compile: bool = False,
    keep: tuple[str, ...] = (),
) -> Iterator[Job]:
    """Lock the environment before the diagnosis, or another repair could leave the plan out of date."""
    if image and options.kernel:
        raise DoctorError("--image prints ENV lines, which reach every kernel; give --env and not --kernel")
    treat_termination_as_interrupt()
    prefix, environment = journal_home(options)
    if project and environment:
        require_project(environment)
    if not os.access(prefix, os.W_OK):
        if any(prefix.glob(UNFINISHED_REPAIRS)) and not dry_run:
            raise DoctorError(f"a repair of {prefix} is unfinished; its owner must run `cudadoctor undo`")
        yield Job(options, check, listener, Workspace(prefix, None), image, project, compile, keep)
        return
    with lock_environment(prefix, lambda: listener.progress(Progress("waiting"))) as workspace:
        if not dry_run:
            clear_unfinished(workspace, listener)
        yield Job(options, check, listener, workspace, image, project, compile, keep)


def require_project(environment: Environment) -> None:
    if not (environment.project and environment.project.folder):
        raise DoctorError(
            f"--project needs the uv, Poetry, PDM or pixi project of {environment.prefix}, and none was "
            "found. Run this in the project's folder, or leave the option out"
        )


def tables_for(diagnosis: Diagnosis) -> CudaTables:
    return load_cuda_tables(diagnosis.facts.environment.platform)
