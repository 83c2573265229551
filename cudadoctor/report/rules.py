"""The rules, and the results of their examples, as text."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from cudadoctor.model.explanations import ExampleResult
from cudadoctor.model.rules import Rule
from cudadoctor.report.terminal import Line


def rules_lines(rules: Sequence[Rule]) -> Iterator[Line]:
    column = max((len(rule.id) for rule in rules), default=0) + 2
    for rule in sorted(rules, key=lambda rule: (rule.family, rule.id)):
        origin = "" if rule.built_in else f"  {rule.path}"
        yield [(rule.id.ljust(column), "bold"), rule.family.ljust(22), rule.severity, (origin, "dim")]


def examples_lines(rules: Sequence[Rule], results: Sequence[ExampleResult]) -> Iterator[Line]:
    failed = [result for result in results if result.failed]
    for result in failed:
        example = f"{result.rule.path}: example {result.number} of {result.rule.id}"
        yield [("✗ ", "bold red"), f"{example} is {result.got}, not {result.expected}"]
    for rule in rules:
        if not rule.examples:
            yield [("! ", "yellow"), f"{rule.path}: {rule.id} has no example"]
    valid = "1 valid rule" if len(rules) == 1 else f"{len(rules)} valid rules"
    yield [f"{valid} · {len(results) - len(failed)} of {len(results)} examples hold"]
