"""Repair a damaged case, ask the real library again, and take the repair back."""

import json
import time
from dataclasses import dataclass

from benchmarks.accuracy import judge
from benchmarks.accuracy.cases import Case
from benchmarks.accuracy.copies import disposable
from benchmarks.accuracy.store import BuildError
from benchmarks.accuracy.trees import Noted


@dataclass(frozen=True)
class Attempt:
    case: Case
    state: str  # as fix gives it
    seconds: float
    moves: list[str]
    works: bool
    changed: list[str]  # the paths that differ after fix
    not_restored: list[str]  # and after undo

    @property
    def worse(self):
        return not self.works and bool(self.changed)


def attempt(store, command, case):
    with disposable(store, case) as patient, store.path("repairs", f"{case.name}.txt").open("w") as log:

        def keep(title, *texts):
            print(f"== {title}", *texts, sep="\n", file=log, flush=True)

        noted = Noted(patient.folder, case.patient.folder)
        started = time.perf_counter()
        fixed = patient.run(*command, "fix", "--yes", "--build", "--format", "json", online=True)
        seconds = time.perf_counter() - started
        keep(f"fix: exit {fixed.returncode}", fixed.stderr, fixed.stdout)
        changed = noted.differences()
        verdict = _verdict(store, case, patient)
        keep(f"judge: {verdict.outcome}", verdict.output)
        undone = patient.run(*command, "undo", "--yes")
        keep(f"undo: exit {undone.returncode}", undone.stderr, undone.stdout)
        not_restored = noted.differences()
        keep("not restored", *not_restored)
    state, moves = _said(fixed)
    return Attempt(case, state, seconds, moves, verdict.outcome == judge.WORKS, changed, not_restored)


def _verdict(store, case, patient):
    try:
        return judge.ask(store, case.install, patient)
    except BuildError as error:
        return judge.Verdict(judge.BROKEN, str(error), [])


def _said(fixed):
    try:
        outcome = json.loads(fixed.stdout)
    except ValueError:
        return f"exit {fixed.returncode}", []
    moves = [f"{move['name']} {move['old'] or '-'} → {move['new'] or '-'}" for move in outcome["moves"]]
    return outcome["state"], moves
