"""Take back the latest repair, unless that would destroy what the user has done since."""

from __future__ import annotations

from msgspec.structs import replace

from cudadoctor.apply.journal import store
from cudadoctor.apply.journal.migrations import migrate
from cudadoctor.apply.journal.packages import JournalPackages
from cudadoctor.apply.journal.restore import restore
from cudadoctor.apply.journal.review import review
from cudadoctor.apply.system.failures import ConflictError
from cudadoctor.apply.system.workspace import Workspace
from cudadoctor.errors import DoctorError
from cudadoctor.model.facts.environment import Environment
from cudadoctor.model.repairs import Listener, UndoOutcome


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
        conflicts = review(journal).conflicts
        if conflicts:
            raise ConflictError(conflicts)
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
    """A new repair must not build on a half-made one."""
    journal = store.latest(workspace.prefix)
    if journal is None or journal.finished:
        return
    outcome = undo_latest(workspace, listener)
    if outcome.state != "restored":
        why = f" ({'; '.join(outcome.reasons)})" if outcome.reasons else ""
        raise DoctorError(f"an interrupted repair has not been taken back{why}. Run `cudadoctor undo` first.")
    for line in ("Took back the interrupted repair", *outcome.notes):
        listener.progress(line)
