"""Repair an environment, and take a repair back. Nothing here prints or exits: a Listener is told."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from cudadoctor.apply.activation.shell_profiles import profile_lines
from cudadoctor.apply.consent import Searcher
from cudadoctor.apply.journal import store
from cudadoctor.apply.rounds import Repair
from cudadoctor.apply.search.rehearsal import Examiner
from cudadoctor.apply.system import treat_termination_as_interrupt
from cudadoctor.apply.system.workspace import lock_environment
from cudadoctor.apply.undo import clear_unfinished, undo_latest
from cudadoctor.discover.environment.interpreter import prefix_without_running
from cudadoctor.discover.gather import locate
from cudadoctor.errors import DoctorError
from cudadoctor.model.facts.environment import Environment
from cudadoctor.model.facts.variables import STATE_FOLDER
from cudadoctor.model.findings import Diagnosis
from cudadoctor.model.journal import JOURNALS, UNFINISHED_REPAIRS, SavedRepair
from cudadoctor.model.options import Options
from cudadoctor.model.plans import Plan
from cudadoctor.model.repairs import FixOutcome, Listener, ProfileLine, UndoOutcome
from cudadoctor.plan.alternatives import plans_in_order
from cudadoctor.workflows import check as workflow

# These two would find the very repair that is being verified.
_ABOUT_REPAIRS = ("repair-pending", "repair-unfinished")
_ABOUT_HOOKS = ("repair-lost",)  # an image gets none


def fix(options: Options, listener: Listener, *, image: bool = False) -> FixOutcome:
    """Diagnose, plan, ask, apply and verify. With `image`, leave no journal, cache or activation hook."""
    if options.snapshot:
        raise DoctorError("a snapshot cannot be repaired; add --dry-run to see the plan")
    options = _for_a_repair(options, image=image)
    repair = Repair(
        lambda: workflow.check(options), workflow.plan, listener, image, _searcher(options, image=image)
    )
    prefix, _ = _located(options.env)
    if not os.access(prefix, os.W_OK):
        if any(prefix.glob(UNFINISHED_REPAIRS)):
            raise DoctorError(f"a repair of {prefix} is unfinished; its owner must run `cudadoctor undo`")
        return repair.run(None)
    # Locked before the diagnosis, or another repair could leave our plan out of date.
    with lock_environment(str(prefix), listener.progress) as workspace:
        clear_unfinished(workspace, listener)
        return repair.run(workspace)


def proven_plan(diagnosis: Diagnosis, options: Options, progress: Callable[[str], None]) -> Plan:
    """Search and rehearse, and change nothing."""
    plan, environment = workflow.plan(diagnosis), diagnosis.facts.environment
    if options.snapshot:
        raise DoctorError("a snapshot's plan cannot be rehearsed; leave out --online")
    if not plan.automatic:
        return plan
    if not environment.writable:
        return replace(
            plan, tried=("It was not rehearsed, because the environment is read-only for this user.",)
        )
    with lock_environment(environment.prefix, progress) as workspace:
        return _searcher(_for_a_repair(options, image=False), image=False).proven(
            diagnosis, workspace, progress
        )


def _for_a_repair(options: Options, *, image: bool) -> Options:
    ignore = (*options.ignore, *_ABOUT_REPAIRS, *(_ABOUT_HOOKS if image else ()))
    return replace(options, build=options.build or image, ignore=ignore)


def _searcher(options: Options, *, image: bool) -> Searcher:
    # The activation scripts of a copy are those of its original.
    options = replace(options, ignore=(*options.ignore, *_ABOUT_HOOKS))
    examiner = Examiner(
        locate=lambda python, shell: locate(python, shell).environment,
        check=lambda python, shell: workflow.check(replace(options, env=python), shell=shell),
    )
    return Searcher(lambda found: plans_in_order(found, workflow.tables_for(found.facts)), examiner, image)


def roll_back_on_termination() -> None:
    """For a process that is all ours: a cancelled job or a closed terminal then acts as Ctrl-C does."""
    treat_termination_as_interrupt()


def overridden_profile_lines(plan: Plan, options: Options) -> tuple[ProfileLine, ...]:
    """The lines of shell profiles that set what the plan would override."""
    if options.snapshot:
        return ()  # its profiles are on another machine
    return profile_lines([step.variable for step in plan.steps if step.variable])


def undo(env: str | None, listener: Listener) -> UndoOutcome:
    """Take back the last repair that changed something, with all its rounds."""
    prefix, environment = _located(env)
    if not (prefix / STATE_FOLDER).is_dir():
        return UndoOutcome("nothing-to-undo")
    with lock_environment(str(prefix), listener.progress) as workspace:
        return undo_latest(workspace, listener, environment)


def saved_repairs(env: str | None) -> list[SavedRepair]:
    """What `undo` can take back, the newest first."""
    prefix, _ = _located(env)
    return [store.summary(journal) for journal in store.journals(prefix)]


def _located(env: str | None) -> tuple[Path, Environment | None]:
    try:
        environment = locate(env).environment
        return Path(environment.prefix), environment
    except DoctorError:
        # An interrupted installer may have left a Python that cannot start.
        prefix = Path(prefix_without_running(env, os.environ))
        if not (prefix / JOURNALS).is_dir():
            raise
        return prefix, None
