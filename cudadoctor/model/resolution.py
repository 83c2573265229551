"""What `resolve` found."""

from __future__ import annotations

from cudadoctor.model.facts.packages import Package
from cudadoctor.model.findings import Diagnosis
from cudadoctor.model.plans import Step
from cudadoctor.model.values import Record


class Resolution(Record, frozen=True):
    diagnosis: Diagnosis  # of the set that fits; where none does, of the last one that was tried
    fits: bool
    wanted: tuple[Package, ...] = ()  # those that were asked for, and those that had to be held
    reasons: tuple[str, ...] = ()  # why each newer set does not fit
    obstacle: str | None = None  # which requirement rules everything out
    lowest_driver: str | None = None  # with which the requirements could be met
    download: int | None = None  # bytes
    steps: tuple[Step, ...] = ()  # the commands that install it
    requirements: tuple[str, ...] = ()  # the lines of a file that pins the whole set
    notes: tuple[str, ...] = ()
