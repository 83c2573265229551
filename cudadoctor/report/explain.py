"""The answers of `explain`."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

import msgspec

from cudadoctor.model.explanations import Cause, Explanation
from cudadoctor.model.rules import Rule
from cudadoctor.report.json_output import SCHEMA
from cudadoctor.report.terminal import Line, wrapped

_MOST_IN_FULL = 4


def explanation_document(explanation: Explanation) -> dict[str, object]:
    causes = [
        {"rule": c.rule, "family": c.family, "confirmed": c.finding is not None, "why": c.why, "line": c.line}
        for c in explanation.causes
    ]
    return {"schema": SCHEMA, "causes": causes, "errors": msgspec.to_builtins(explanation.errors)}


def explanation_lines(explanation: Explanation, examined: str | None) -> Iterator[Line]:
    for error in explanation.errors:
        yield [(f"{error.api.upper()} error {error.code}", "bold"), f" is {' or '.join(error.names)}."]
    faults = [cause for cause in explanation.causes if cause.family != "harmless"]
    harmless = [cause for cause in explanation.causes if cause.family == "harmless"]
    if not explanation.causes:
        by_program = "That error comes from the program or its data, not from the environment."
        yield [by_program if explanation.errors else "No cause in a CUDA environment is known for this text."]
    for line, causes in itertools.groupby([*faults[:_MOST_IN_FULL], *harmless], key=lambda cause: cause.line):
        yield from ([(f"> {part}", "dim")] for part in wrapped(line, 2))
        for cause in causes:
            yield []
            yield from _cause_lines(cause)
        yield []
    if rest := faults[_MOST_IN_FULL:]:
        yield from ([line] for line in wrapped(f"Less likely: {', '.join(cause.rule for cause in rest)}."))
    if any(cause.finding for cause in faults):
        yield [f"Confirmed in {examined}. For the repair: ", ("cudadoctor fix --dry-run", "bold")]
    elif faults:
        seen = f"{examined} confirms none of these." if examined else "No environment could be examined."
        yield from ([line] for line in wrapped(f"{seen} Run this where the error happened."))


def _cause_lines(cause: Cause) -> Iterator[Line]:
    if cause.finding:
        mark, text = ("✗ confirmed ", "bold red"), [cause.finding.message, *cause.finding.evidence]
    else:
        mark, text = (
            ("✓ harmless ", "green") if cause.family == "harmless" else ("? possible ", "yellow"),
            [cause.why],
        )
    yield [mark, (cause.rule, "bold"), (f"  [{cause.family}]", "dim")]
    yield from (["    ", part] for paragraph in text for part in wrapped(paragraph, 4))


def rule_document(rule: Rule) -> dict[str, object]:
    cause = Cause(rule.id, rule.family, rule.why, "")
    return explanation_document(Explanation((cause,))) | {
        "rule": msgspec.to_builtins(msgspec.structs.replace(rule, path=""))
    }


def rule_lines(rule: Rule) -> Iterator[Line]:
    yield [(rule.id, "bold"), f"  {rule.severity} · {rule.family} · for each {rule.for_each}"]
    repairs = [fix.text or fix.goal.replace("_", " ") for fix in rule.fix]
    sections = {
        "Says": [rule.message],
        "Why": [rule.why],
        "When": [rule.when] if rule.when != "True" else [],
        "Expects": [rule.expect],
        "Symptoms": rule.symptoms,
        "Repairs": list(dict.fromkeys(repairs)),
        "Source": [rule.source],
    }
    for title, paragraphs in sections.items():
        if any(paragraphs):
            yield []
            yield [(title, "bold")]
            yield from (["  ", line] for paragraph in paragraphs for line in wrapped(paragraph, 2))
