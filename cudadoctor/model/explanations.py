"""What `explain` knows about error messages, and what it concludes."""

from __future__ import annotations

from typing import Literal

from cudadoctor.model.findings import Finding
from cudadoctor.model.rules import Family
from cudadoctor.model.values import Entry, Record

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
