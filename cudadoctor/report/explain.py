"""The answers of `explain` and `rules`, as text."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from cudadoctor.model.explanations import Cause, ExampleResult, Explanation
from cudadoctor.model.options import Options
from cudadoctor.model.rules import Rule
from cudadoctor.report.commands import own_command, to_paste
from cudadoctor.report.terminal import Line, paragraph, wrapped

NOT_THE_ENVIRONMENT = "The environment is not at fault."
_NOT_EXAMINED = "No environment could be examined."
_FIND_THE_CALL = "CUDA_LAUNCH_BLOCKING=1 shows which call gives it."
_MOST_IN_FULL = 4


def explanation_lines(explanation: Explanation, options: Options) -> Iterator[Line]:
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

    sentence, command = next_step(explanation, options)
    yield from to_paste(sentence, command) if command else paragraph(sentence)


def next_step(explanation: Explanation, options: Options | None = None) -> tuple[str, str | None]:
    """Return a sentence, and the command that it leads to."""
    options = options or Options()
    check_for = ("--for", explanation.check_for) if explanation.check_for else ()
    examined = explanation.examined
    if any(cause.finding for cause in explanation.faults):
        words = ("--dry-run", *(("--from", options.snapshot) if options.snapshot else check_for))
        return f"Confirmed in {examined}. For the repair:", own_command("fix", options, *words)
    if explanation.faults:
        seen = f"A quick look at {examined} confirms none of these." if examined else _NOT_EXAMINED
        test = "the test build" if check_for else "the full check"
        purpose = "To tell them apart, run" if explanation.faults[1:] else "Run"
        return f"{seen} {purpose} {test} where the error happened:", own_command(
            "check", replace(options, quick=False), *check_for
        )
    if explanation.advice:
        return f"{NOT_THE_ENVIRONMENT} {explanation.advice[0].text}", None
    if any(error.api == "cuda" for error in explanation.errors):
        return f"That error comes from the program or its data. {NOT_THE_ENVIRONMENT} {_FIND_THE_CALL}", None
    if explanation.causes:
        return "These lines need no repair. If the GPU goes unused all the same:", own_command(
            "check", options
        )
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
    texts = (
        [cause.finding.message, *cause.finding.evidence] if cause.finding else [cause.summary or cause.why]
    )
    for text in texts:
        yield from paragraph(text, 4)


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
