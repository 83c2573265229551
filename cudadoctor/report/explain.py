"""The answers of `explain`, as text."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from cudadoctor.model.explanations import Cause, Explanation
from cudadoctor.model.rules import Rule
from cudadoctor.report.terminal import Line, paragraph, wrapped

_MOST_IN_FULL = 4


def explanation_lines(explanation: Explanation) -> Iterator[Line]:
    for error in explanation.errors:
        yield [(f"{error.api.upper()} error {error.code}", "bold"), f" is {' or '.join(error.names)}."]
    if not explanation.causes:
        by_program = "That error comes from the program or its data, not from the environment."
        yield [by_program if explanation.errors else "No cause in a CUDA environment is known for this text."]

    faults = [cause for cause in explanation.causes if cause.family != "harmless"]
    harmless = [cause for cause in explanation.causes if cause.family == "harmless"]
    likely, less_likely = faults[:_MOST_IN_FULL], faults[_MOST_IN_FULL:]
    for line, causes in itertools.groupby([*likely, *harmless], key=lambda cause: cause.line):
        for part in wrapped(line, 2):
            yield [(f"> {part}", "dim")]
        for cause in causes:
            yield []
            yield from _cause_lines(cause)
        yield []
    if less_likely:
        yield from paragraph(f"Less likely: {', '.join(cause.rule for cause in less_likely)}.")

    examined = explanation.examined
    if any(cause.finding for cause in faults):
        yield [f"Confirmed in {examined}. For the repair: ", ("cudadoctor fix --dry-run", "bold")]
    elif faults:
        seen = f"{examined} confirms none of these." if examined else "No environment could be examined."
        yield from paragraph(f"{seen} Run this where the error happened.")


def _cause_lines(cause: Cause) -> Iterator[Line]:
    if cause.finding:
        mark = ("✗ confirmed ", "bold red")
    elif cause.family == "harmless":
        mark = ("✓ harmless ", "green")
    else:
        mark = ("? possible ", "yellow")
    yield [mark, (cause.rule, "bold"), (f"  [{cause.family}]", "dim")]
    texts = [cause.finding.message, *cause.finding.evidence] if cause.finding else [cause.why]
    for text in texts:
        yield from paragraph(text, 4)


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
    for title, texts in sections.items():
        if not any(texts):
            continue
        yield []
        yield [(title, "bold")]
        for text in texts:
            yield from paragraph(text, 2)
