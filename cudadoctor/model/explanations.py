"""What `explain` knows about error messages, what it concludes, and what `rules test` finds."""

from __future__ import annotations

from typing import Literal

from cudadoctor.model.findings import Finding
from cudadoctor.model.rules import Family, Rule
from cudadoctor.model.values import Entry, Outcome, Record

Api = Literal["cuda", "nvml"]


class Code(Entry, frozen=True):
    api: Api
    code: int
    text: str
    rules: tuple[str, ...]


class Harmless(Entry, frozen=True):
    id: str
    pattern: str
    why: str


class Messages(Record, frozen=True):
    order: tuple[Family, ...]
    rare: str
    codes: tuple[Code, ...]
    harmless: tuple[Harmless, ...]
    names: dict[Api, dict[int, tuple[str, ...]]]


class NamedError(Record, frozen=True):
    api: Api
    code: int
    names: tuple[str, ...]


class Cause(Record, frozen=True):
    rule: str
    family: Family
    why: str
    line: str  # of the log
    finding: Finding | None = None  # where this environment confirms it


class Explanation(Record, frozen=True):
    causes: tuple[Cause, ...]  # the likeliest first
    errors: tuple[NamedError, ...] = ()
    examined: str | None = None  # the prefix of the environment in which the causes were looked for


class ExampleResult(Record, frozen=True):
    rule: Rule
    number: int  # from 1
    expected: Outcome
    got: Outcome

    @property
    def failed(self) -> bool:
        return self.got != self.expected
