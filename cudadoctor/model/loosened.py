"""What `resolve --loosen` found."""

from __future__ import annotations

from cudadoctor.model.repairs import Resolution
from cudadoctor.model.values import Record


class MovedPin(Record, frozen=True):
    name: str
    old: str  # the requirement, or an index's line
    new: str | None  # None where it has to go
    file: str | None  # None on the command line
    fault: str | None = None  # why it does not fit the machine. Otherwise it only follows other pins
    conflicts: tuple[str, ...] = ()  # the other pins that the solver names against it
    refusal: str | None = None  # the solver's words, where it names none
    build: str | None = None  # the labelled version that fits, which the pin alone may not get


class Loosened(Record, frozen=True):
    resolution: Resolution  # of the moved pins; where no move helps, of the pins as they are
    moves: tuple[MovedPin, ...] = ()
    diff: tuple[str, ...] = ()  # the lines of a unified diff
    hashed_files: tuple[str, ...] = ()  # whose hashes must be made again
