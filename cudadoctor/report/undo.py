"""Saved repairs, and how `undo` ended."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from cudadoctor.model.journal import SavedRepair
from cudadoctor.model.options import Options
from cudadoctor.model.repairs import UndoOutcome
from cudadoctor.report.commands import own_command, to_paste
from cudadoctor.report.json_output import SCHEMA, move_document
from cudadoctor.report.plan import size_text
from cudadoctor.report.terminal import Line


def saved_repair_lines(repair: SavedRepair) -> Iterator[Line]:
    when, state = repair.started[:16].replace("T", " "), "" if repair.finished else " · interrupted"
    yield [(f"Repair {repair.number}", "bold"), f" · {when} · {size_text(repair.size)} kept for undo{state}"]
    yield from (["  " + step] for step in repair.steps)
    if repair.unmet:
        yield [("Packages that were installed since would lose a requirement:", "yellow")]
        yield from (["  " + sentence] for sentence in repair.unmet)


def saved_repairs_lines(repairs: Sequence[SavedRepair]) -> Iterator[Line]:
    if not repairs:
        yield ["No repair is on record."]
    for repair in repairs:
        yield from saved_repair_lines(repair)


def undo_lines(outcome: UndoOutcome, options: Options) -> Iterator[Line]:
    is_partial = outcome.state == "restored" and outcome.notes
    yield [("The repair is taken back, but for this:", "yellow") if is_partial else _HEADLINES[outcome.state]]
    yield from (["  " + sentence] for sentence in (*outcome.reasons, *_notes(outcome)))
    if outcome.state == "refused":
        yield [f"To keep the repair, delete its record: {outcome.folder}"]
        yield from to_paste(
            "Or revert those changes or move the files away, and run:", own_command("undo", options)
        )
    if outcome.state == "failed":
        yield from to_paste("Remove the cause, and run:", own_command("undo", options))
    if outcome.state == "restored" and outcome.repair and outcome.repair.changes_variables:
        yield ["A shell that has activated the repair keeps its variables: open a new one."]


def _notes(outcome: UndoOutcome) -> tuple[str, ...]:
    if outcome.of_a_kernel and outcome.state == "restored":
        return (*outcome.notes, "Shut a running kernel down, and start it again.")
    return outcome.notes


_HEADLINES = {
    "restored": ("The environment is as it was before that repair.", "green"),
    "nothing-to-undo": ("Nothing to undo.", ""),
    "declined": ("Nothing was changed.", ""),
    "refused": ("Nothing was changed, because undoing the repair could lose later work:", "bold red"),
    "in-use": ("Nothing was changed, because the repair's files are in use:", "bold red"),
    "failed": ("The undo is unfinished:", "bold red"),
}


def undo_document(outcome: UndoOutcome) -> dict[str, object]:
    repair = _saved_repair_document(outcome.repair) if outcome.repair else None
    return {
        "schema": SCHEMA,
        "state": outcome.state,
        "repair": repair,
        "reasons": outcome.reasons,
        "notes": _notes(outcome),
        "unmet": outcome.repair.unmet if outcome.repair else (),
    }


def saved_repairs_document(repairs: Sequence[SavedRepair]) -> dict[str, object]:
    return {"schema": SCHEMA, "repairs": [_saved_repair_document(repair) for repair in repairs]}


def _saved_repair_document(repair: SavedRepair) -> dict[str, object]:
    return {
        "number": repair.number,
        "started": repair.started,
        "finished": repair.finished,
        "steps": repair.steps,
        "moves": [move_document(move) for move in repair.moves],
        "size": repair.size,
        "changes_variables": repair.changes_variables,
    }
