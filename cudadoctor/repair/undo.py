"""`undo`: take back the latest repair, unless that would destroy what the user has done since."""

from __future__ import annotations

import os
from pathlib import Path

from msgspec.structs import replace

from cudadoctor.apply.journal import store
from cudadoctor.apply.journal.migrations import migrate
from cudadoctor.apply.journal.packages import JournalPackages
from cudadoctor.apply.journal.restore import restore
from cudadoctor.apply.journal.review import review
from cudadoctor.apply.system.failures import ConflictError
from cudadoctor.apply.system.windows_limits import why_in_use
from cudadoctor.apply.system.workspace import Workspace, lock_environment
from cudadoctor.discover.environment.interpreter import prefix_without_running
from cudadoctor.discover.workers import locate
from cudadoctor.errors import DoctorError
from cudadoctor.model.facts.environment import STATE_FOLDER, Environment
from cudadoctor.model.journal import JOURNALS, SavedRepair
from cudadoctor.model.options import Options
from cudadoctor.model.repairs import Listener, Progress, UndoOutcome


def undo(options: Options, listener: Listener) -> UndoOutcome:
    """Take back the last repair that changed something, with all its rounds."""
    prefix, environment = journal_home(options)
    if not (prefix / STATE_FOLDER).is_dir():
        return UndoOutcome("nothing-to-undo")
    with lock_environment(prefix, lambda: listener.progress(Progress("waiting"))) as workspace:
        return replace(undo_latest(workspace, listener, environment), of_a_kernel=bool(options.kernel))


def saved_repairs(options: Options) -> list[SavedRepair]:
    """The repairs that `undo` can take back, the newest first."""
    prefix, _ = journal_home(options)
    return [store.summary(journal) for journal in store.journals(prefix)]


def journal_home(options: Options) -> tuple[Path, Environment | None]:
    """The environment's prefix, and the environment itself unless its Python cannot start."""
    try:
        environment = locate(options.env, kernel=options.kernel).environment
        return Path(environment.prefix), environment
    except DoctorError:
        if options.kernel:
            raise
        # An interrupted installer may have left it so.
        prefix = Path(prefix_without_running(options.env, os.environ))
        if not (prefix / JOURNALS).is_dir():
            raise
        return prefix, None


def undo_latest(
    workspace: Workspace, listener: Listener, environment: Environment | None = None
) -> UndoOutcome:
    store.prune(workspace.prefix)
    journal = store.latest(workspace.prefix)
    if journal is None:
        return UndoOutcome("nothing-to-undo")
    repair = store.summary(journal)
    is_approved = False
    try:
        migrate(journal)
        allowed = review(journal)
        if allowed.conflicts:
            raise ConflictError(allowed.conflicts)
        if reason := why_in_use([*allowed.delete, *allowed.set_aside, *allowed.put_back]):
            return UndoOutcome("in-use", repair, (reason,))
        repair = replace(repair, unmet=tuple(JournalPackages(journal).unmet_after_undo(environment)))
        is_approved = listener.approves_undo(repair)
        if not is_approved:
            return UndoOutcome("declined", repair)
        notes = restore(journal)
        # A repair that was killed in a later round has two journals.
        first = None if repair.finished else store.latest(workspace.prefix)
        if first and not first.finished:
            journal = first
            migrate(first)
            notes += restore(first)
    except ConflictError as error:
        return UndoOutcome("refused", repair, error.reasons, str(journal.folder))
    except (OSError, KeyboardInterrupt) as error:
        if is_approved:
            return UndoOutcome("failed", repair, (str(error) or "It was interrupted.",), str(journal.folder))
        if isinstance(error, KeyboardInterrupt):
            raise
        raise DoctorError(f"cannot examine the repair, so nothing was changed: {error}") from error
    return UndoOutcome("restored", repair, notes=tuple(notes))


def clear_unfinished(workspace: Workspace, listener: Listener) -> None:
    """Take back an interrupted repair, since a new one must not build on it."""
    journal = store.latest(workspace.prefix)
    if journal is None or journal.finished:
        return
    outcome = undo_latest(workspace, listener)
    if outcome.state != "restored":
        why = f" ({'; '.join(outcome.reasons)})" if outcome.reasons else ""
        raise DoctorError(f"an interrupted repair has not been taken back{why}. Run `cudadoctor undo` first.")
    listener.progress(Progress("taken-back"))
    for note in outcome.notes:
        listener.progress(Progress("kept", note))
