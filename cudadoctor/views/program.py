"""The one cause of a program's failure, from what it printed, what it failed to load, and a diagnosis.

An environment can have faults that the program never met, and a program can survive many. So the evidence is
taken from the strongest down, and only what its error names gives a sure verdict:

1. A finding about a load or an import that the program's error names.
2. A finding that confirms a cause of its error.
3. That load or that cause, with no finding.
4. A load that it swallowed.
5. An error in a package that it used. Not where it ended in an exception that has nothing to do with a GPU.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from cudadoctor.model.explanations import Certainty, Failure, Messages, ProgramLoad, ProgramUse, Verdict
from cudadoctor.model.findings import Diagnosis, Finding
from cudadoctor.model.rules import Rule
from cudadoctor.views.explain import confirmed_by, explain_log

_LAST_WORDS = 16 << 10


class Evidence:
    """What the program said. Its uncaught exceptions outrank the rest of its output."""

    def __init__(
        self,
        failure: Failure,
        output: Sequence[bytes],
        rules: Sequence[Rule],
        messages: Messages,
        secrets: Sequence[str],
    ) -> None:
        raised = explain_log([failure.tracebacks.encode(errors="replace")], rules, messages, secrets)
        printed = explain_log([b"\n".join(output)], rules, messages, secrets)
        is_telling = raised.advice or any(not cause.general for cause in raised.faults)
        self.failure = failure
        self.explanation = raised if is_telling or not (printed.faults or printed.advice) else printed
        # Its exception is about something else, so whatever came before may have been survived.
        self.is_own_error = not (raised.faults or raised.advice) and _is_own_error(failure, messages)
        last_words = [] if self.is_own_error else [stream[-_LAST_WORDS:] for stream in output]
        self._text = "\n".join(
            [failure.tracebacks, *(words.decode(errors="replace") for words in last_words)]
        )

    @property
    def is_fault_of_program(self) -> bool:
        return bool(self.explanation.advice) and not (self.explanation.faults or self.is_own_error)

    def names(self, text: str) -> bool:
        return text in self._text

    def may_be_due_to(self, load: ProgramLoad) -> bool:
        return self.names(load.message) or not (self.is_own_error or load.is_replaced)


def verdict_of(evidence: Evidence, use: ProgramUse, diagnosis: Diagnosis) -> Verdict:
    relevant = replace(diagnosis, findings=_of_used_packages(diagnosis, use))
    found = next(_candidates(evidence, use, relevant), Verdict())
    certainty = "possible" if evidence.is_own_error else found.certainty
    return replace(found, certainty=certainty, check_for=evidence.explanation.check_for)


def _candidates(evidence: Evidence, use: ProgramUse, diagnosis: Diagnosis) -> Iterator[Verdict]:
    named = [load for load in use.failed_loads if evidence.names(load.message)]
    causes = confirmed_by(evidence.explanation, diagnosis).faults
    specific = [cause for cause in causes if not cause.general]
    unanswered = [load for load in use.failed_loads if not load.is_replaced]
    swallowed = [load for load in unanswered if load.file]

    yield from _about_loads(named, diagnosis, "sure")
    yield from (Verdict(finding=root, certainty="sure") for root in _of_same_error(evidence, diagnosis))
    for cause in specific or ([] if evidence.is_own_error else causes):
        if cause.finding and cause.finding.severity != "info":
            yield Verdict(finding=cause.finding, line=cause.line, certainty="sure")
    for load in named:
        own = next((cause for cause in specific[:1] if load.lacking in cause.line), None)
        if load.file or own or not specific:
            yield Verdict(load=load, cause=own, certainty="sure")
    yield from (
        Verdict(cause=cause, finding=cause.finding, line=cause.line, certainty="likely") for cause in specific
    )
    yield from _about_loads(swallowed, diagnosis, "likely")
    yield from (Verdict(load=load, certainty="likely") for load in swallowed if load.has_reason)
    if evidence.is_own_error:
        return
    for found in _about_loads(unanswered, diagnosis, "likely"):
        # Every framework asks for the driver, also in a program that never wanted a GPU.
        is_of_package = found.finding and found.finding.subject in use.frameworks
        yield found if is_of_package else replace(found, certainty="possible")
    if use.frameworks:
        yield from (Verdict(finding=error) for error in diagnosis.errors)
    yield from (Verdict(cause=cause, line=cause.line) for cause in causes)
    # Frameworks ask for libraries that they can do without. A program that uses none means what it asks.
    yield from (Verdict(load=load) for load in unanswered if load.file or not use.frameworks)


def _about_loads(
    loads: Sequence[ProgramLoad], diagnosis: Diagnosis, certainty: Certainty
) -> Iterator[Verdict]:
    for load in loads:
        name = re.compile(rf"(?<!\w){re.escape(load.lacking)}(?!\w)")
        for root in (*diagnosis.errors, *diagnosis.warnings):
            findings = (root, *diagnosis.consequences(root))
            if any(
                name.search(text) for finding in findings for text in (finding.message, *finding.evidence)
            ):
                yield Verdict(finding=root, load=load, certainty=certainty)


def _of_same_error(evidence: Evidence, diagnosis: Diagnosis) -> Iterator[Finding]:
    """Yield the errors of each package whose live test failed with the very words that the program did."""
    for framework in diagnosis.facts.frameworks:
        if any(step.failed and step.summary and evidence.names(step.summary) for step in framework.steps):
            yield from errors_of(framework.name, diagnosis)


def errors_of(subject: str, diagnosis: Diagnosis) -> Iterator[Finding]:
    for root in diagnosis.errors:
        if subject in (finding.subject for finding in (root, *diagnosis.consequences(root))):
            yield root


def _of_used_packages(diagnosis: Diagnosis, use: ProgramUse) -> tuple[Finding, ...]:
    """Return the findings about packages that the program used; all, if the watch saw no package."""
    unused = {framework.name for framework in diagnosis.facts.frameworks if use.frameworks} - set(
        use.frameworks
    )
    findings: list[Finding] = []
    for root in diagnosis.roots:
        group = (root, *diagnosis.consequences(root))
        if not all(finding.subject in unused for finding in group):
            findings += group
    return tuple(findings)


def _is_own_error(failure: Failure, messages: Messages) -> bool:
    errors = [error for error in failure.errors if not re.match(messages.launcher_errors, error)]
    if not errors or re.search(messages.inside_an_import, failure.tracebacks):
        return False
    return not any(re.search(messages.may_be_about_gpu, error) for error in errors)
