"""Take back the latest repair, unless that would destroy what the user has done since."""

from __future__ import annotations

from cudadoctor.apply.journal import store
from cudadoctor.apply.journal.restore import conflicts, restore
from cudadoctor.apply.system.workspace import Workspace
from cudadoctor.errors import DoctorError
from cudadoctor.model.repairs import Listener, UndoOutcome


def undo_latest(workspace: Workspace, listener: Listener) -> UndoOutcome:
    store.prune(workspace.prefix)
    journal = store.latest(workspace.prefix)
    if journal is None:
        return UndoOutcome("nothing-to-undo")
    repair = store.summary(journal)
    reasons = conflicts(journal)
    if reasons:
        return UndoOutcome("refused", repair, tuple(reasons), str(journal.folder))
    if not listener.approves_undo(repair):
        return UndoOutcome("declined", repair)
    try:
        restore(journal)
        # A repair that was killed in a later round has two journals.
        first = None if repair.finished else store.latest(workspace.prefix)
        if first and not first.finished:
            reasons = conflicts(first)
            if reasons:
                return UndoOutcome("refused", repair, tuple(reasons), str(first.folder))
            restore(first)
    except OSError as error:
        return UndoOutcome("failed", repair, (str(error),), str(journal.folder))
    return UndoOutcome("restored", repair)


def clear_unfinished(workspace: Workspace, listener: Listener) -> None:
    """A new repair must not build on a half-made one."""
    journal = store.latest(workspace.prefix)
    if journal is None or journal.finished:
        return
    outcome = undo_latest(workspace, listener)
    if outcome.state != "restored":
        why = f" ({'; '.join(outcome.reasons)})" if outcome.reasons else ""
        raise DoctorError(f"an interrupted repair has not been taken back{why}. Run `cudadoctor undo` first.")
    listener.progress("Took back the interrupted repair")
