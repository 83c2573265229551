"""A repair's progress and its questions, on the terminal."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from cudadoctor.errors import DoctorError
from cudadoctor.expressions.templates import listed
from cudadoctor.model.actions import VersionChange
from cudadoctor.model.findings import Diagnosis
from cudadoctor.model.journal import SavedRepair
from cudadoctor.model.plans import Plan, Step
from cudadoctor.model.repairs import Progress
from cudadoctor.report import terminal
from cudadoctor.report.diagnosis import finding_lines
from cudadoctor.report.download_bar import DownloadBar
from cudadoctor.report.plan import install_plan_lines, move_lines, plan_lines, step_lines, tried_lines
from cudadoctor.report.steps import description, progress_text
from cudadoctor.report.terminal import Line
from cudadoctor.report.undo import saved_repair_lines


@dataclass
class Prompts:
    yes: bool
    format: str
    _last: Diagnosis | None = None  # of the last plan that was shown
    _stage: Progress | None = None
    _bar: DownloadBar | None = None

    @property
    def is_unattended(self) -> bool:
        return self.yes

    def describe(self, step: Step) -> str:
        return terminal.public(description(step))

    def progress(self, progress: Progress) -> None:
        if progress.stage == "downloading":
            self._bar = (self._bar or DownloadBar(progress)).moved_to(progress)
        elif progress != self._stage:
            terminal.show([[(progress_text(progress), "dim")]], sys.stderr)
        self._stage = progress

    def approves_plan(self, plan: Plan, diagnosis: Diagnosis) -> bool:
        if self._last is None:
            is_requested = any(step.is_requested for step in plan.steps)
            lines = install_plan_lines(diagnosis, plan) if is_requested else plan_lines(diagnosis, plan)
        else:
            lines = _other_plan(plan) if self._last is diagnosis else _further_plan(diagnosis, plan)
        self._last = diagnosis
        return self._ask([*lines, []], "Apply this plan?")

    def approves_moves(self, moves: tuple[VersionChange, ...]) -> bool:
        return self._ask([["This step needs other packages to move:"], *move_lines(moves)], "Move them?")

    def approves_compiling(self, requirements: Sequence[str]) -> bool:
        if not sys.stdin.isatty():
            return False
        text = (
            f"No wheel of {listed(requirements)} fits. Compiling can take long, and may download a toolkit."
        )
        return self._ask([[], *terminal.paragraph(text)], "Compile?")

    def approves_undo(self, repair: SavedRepair) -> bool:
        which = "this repair" if repair.finished else "this interrupted repair"
        return self._ask(saved_repair_lines(repair), f"Take {which} back?")

    def mention_lost_output(self) -> None:
        """Say that output was lost. The exit status stays, since it tells what became of the environment."""
        if failure := terminal.take_output_failure():
            terminal.complain(failure)

    def _ask(self, lines: Iterable[Line], question: str) -> bool:
        terminal.show(lines, sys.stdout if self.format == "text" else sys.stderr)
        if self.yes:
            return True
        if failure := terminal.take_output_failure():
            raise DoctorError(f"{failure}. Nobody can agree to what was not shown; add --yes to go ahead")
        if not sys.stdin.isatty():
            raise DoctorError("there is no terminal to ask on, so nothing was changed; add --yes to go ahead")
        terminal.write(f"{question} [y/N] ", sys.stderr)
        try:
            return sys.stdin.buffer.readline().strip().lower() in (b"y", b"yes")
        except OSError:  # the terminal has gone
            return False


def _further_plan(diagnosis: Diagnosis, plan: Plan) -> Iterator[Line]:
    yield []
    is_requested = any(step.is_requested for step in plan.steps)
    yield ["Next:" if is_requested else "Still to repair:"]
    for finding in () if is_requested else diagnosis.faults:
        yield from finding_lines(finding)
    yield from tried_lines(plan.tried)
    yield from _steps(plan)


def _other_plan(plan: Plan) -> Iterator[Line]:
    yield from tried_lines(plan.tried)
    yield from (
        [],
        ["This plan worked in the rehearsal instead:" if plan.proven else "This can be done instead:"],
    )
    yield from _steps(plan)


def _steps(plan: Plan) -> Iterator[Line]:
    for number, step in enumerate(plan.automatic, 1):
        yield from step_lines(number, step)
