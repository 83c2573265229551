"""The rules, and the results of their examples."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cudadoctor.model.rules import Rule
from cudadoctor.model.values import Outcome
from cudadoctor.report.json_output import SCHEMA
from cudadoctor.report.terminal import Line


class Trial(NamedTuple):
    rule: Rule
    number: int
    expected: Outcome
    got: Outcome

    @property
    def failed(self) -> bool:
        return self.got != self.expected


def rules_lines(rules: Sequence[Rule]) -> Iterator[Line]:
    column = max((len(rule.id) for rule in rules), default=0) + 2
    for rule in sorted(rules, key=lambda rule: (rule.family, rule.id)):
        origin = "" if rule.built_in else f"  {rule.path}"
        yield [(rule.id.ljust(column), "bold"), rule.family.ljust(22), rule.severity, (origin, "dim")]


def rules_document(rules: Sequence[Rule]) -> dict[str, object]:
    keys = ("id", "family", "severity", "for_each", "message", "why", "built_in")
    return {"schema": SCHEMA, "rules": [{key: getattr(rule, key) for key in keys} for rule in rules]}


def trials_lines(rules: Sequence[Rule], trials: Sequence[Trial]) -> Iterator[Line]:
    failed = [trial for trial in trials if trial.failed]
    for rule, number, expected, got in failed:
        yield [("✗ ", "bold red"), f"{rule.path}: example {number} of {rule.id} is {got}, not {expected}"]
    for rule in rules:
        if not rule.examples:
            yield [("! ", "yellow"), f"{rule.path}: {rule.id} has no example"]
    held = f"{len(trials) - len(failed)} of {len(trials)} examples hold"
    yield [f"{len(rules)} valid rule{'s' * (len(rules) != 1)} · {held}"]


def trials_document(trials: Sequence[Trial]) -> dict[str, object]:
    rows = [{"rule": t.rule.id, "example": t.number, "expected": t.expected, "got": t.got} for t in trials]
    return {"schema": SCHEMA, "examples": rows}
