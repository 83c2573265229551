"""The answers of `explain` and `rules`, as text."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

from cudadoctor.model.explanations import Cause, ExampleResult, Explanation
from cudadoctor.model.rules import Rule
from cudadoctor.report.terminal import Line, paragraph, wrapped

NOT_THE_ENVIRONMENT = "The environment is not at fault."
_NOT_EXAMINED = "No environment could be examined."
_FIND_THE_CALL = "CUDA_LAUNCH_BLOCKING=1 shows which call gives it."
_MOST_IN_FULL = 4


def explanation_lines(explanation: Explanation) -> Iterator[Line]:
    for error in explanation.errors:
        yield [(f"{error.api.upper()} error {error.code}", "bold"), f" is {' or '.join(error.names)}."]
    faults = explanation.faults
    harmless = [cause for cause in explanation.causes if cause.family == "harmless"]
    likely, less_likely = faults[:_MOST_IN_FULL], faults[_MOST_IN_FULL:]
    for line, causes in itertools.groupby([*likely, *harmless], key=lambda cause: cause.line):
        yield from quoted_lines(line)
        for cause in causes:
            yield []
            yield from cause_lines(cause)
        yield []
    if less_likely:
        yield from paragraph(f"Less likely: {', '.join(cause.rule for cause in less_likely)}.")
    for advice in explanation.advice:
        yield from quoted_lines(advice.line)
        yield []
        if faults or advice is not explanation.advice[0]:  # else it is the next step
            yield from paragraph(advice.text, 4)
            yield []

    sentence, command = next_step(explanation)
    yield from paragraph(sentence)
    if command:
        yield ["    ", (command, "bold")]


def next_step(explanation: Explanation) -> tuple[str, str | None]:
    """Return a sentence, and the command that it leads to."""
    check_for = f" --for {explanation.check_for}" if explanation.check_for else ""
    examined = explanation.examined
    if any(cause.finding for cause in explanation.faults):
        return f"Confirmed in {examined}. For the repair:", f"cudadoctor fix --dry-run{check_for}"
    if explanation.faults:
        seen = f"A quick look at {examined} confirms none of these." if examined else _NOT_EXAMINED
        test = "the test build" if check_for else "the full check"
        return f"{seen} Run {test} where the error happened:", f"cudadoctor check{check_for}"
    if explanation.advice:
        return f"{NOT_THE_ENVIRONMENT} {explanation.advice[0].text}", None
    if any(error.api == "cuda" for error in explanation.errors):
        return f"That error comes from the program or its data. {NOT_THE_ENVIRONMENT} {_FIND_THE_CALL}", None
    if explanation.causes:
        return "These lines need no repair. If the GPU goes unused all the same:", "cudadoctor check"
    unknown = "No cause in a CUDA environment is known for this text. To see what the program fails to load:"
    return unknown, "cudadoctor run --diagnose -- COMMAND"


def quoted_lines(line: str) -> Iterator[Line]:
    for part in wrapped(line, 2):
        yield [(f"> {part}", "dim")]


def cause_lines(cause: Cause) -> Iterator[Line]:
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
