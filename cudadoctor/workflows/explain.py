"""Explain a rule or the errors in a log, and run the examples of rules."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from cudadoctor.catalog import load_cuda_tables, load_rules
from cudadoctor.catalog.migrations import current_rule_id
from cudadoctor.catalog.on_demand import load_messages
from cudadoctor.diagnose import example_outcome
from cudadoctor.discover.workers import Progress
from cudadoctor.errors import DoctorError
from cudadoctor.model.explanations import ExampleResult, Explanation
from cudadoctor.model.findings import Diagnosis
from cudadoctor.model.options import Options
from cudadoctor.model.pasted import MAX_CHARACTERS, Answer, Shown
from cudadoctor.model.rules import Rule
from cudadoctor.own_secrets import own_secrets
from cudadoctor.views.explain import confirmed_by, explain_log
from cudadoctor.views.explain_log import decoded
from cudadoctor.workflows.check import check, judge_of
from cudadoctor.workflows.pasted import answer_to, shown_in, shows_environment


def rule_named(text: str, rules: Sequence[Rule]) -> Rule | None:
    by_id, name = {rule.id: rule for rule in rules}, text.strip().lower()
    return by_id.get(name) or by_id.get(current_rule_id(name))


def read_log(log: Iterable[bytes], rules: Sequence[Rule]) -> tuple[Explanation, Shown]:
    """Return its errors' possible causes, and the environment that its start shows."""
    start = bytearray()

    def remembered() -> Iterator[bytes]:
        for chunk in log:
            start.extend(chunk[: MAX_CHARACTERS - len(start)])
            yield chunk

    explanation = explain_log(remembered(), rules, load_messages(), own_secrets())
    return explanation, shown_in("".join(decoded(iter([bytes(start)]))))


def confirm(
    explanation: Explanation, shown: Shown, options: Options, progress: Progress
) -> Explanation | Answer:
    """Look for its causes in the environment that the user named, or else in the one that the text is about.

    The log stands in for the live tests, so the check is quick.
    """
    is_named = bool(options.env or options.kernel or options.snapshot)
    answer = answer_to(shown, explanation, options, judge_of(options)) if _tells_of_a_place(shown) else None
    if answer and not (answer.explanation.faults or shows_environment(answer)):
        answer = None
    if not explanation.faults or (answer and not (is_named or _may_be_here(answer))):
        return answer or explanation
    try:
        diagnosis = check(with_failed_build(replace(options, quick=True), explanation), progress)
    except DoctorError:
        # A log can be explained with no environment at hand, unless the user named one or a target.
        if is_named or options.driver or options.gpu:
            raise
        return answer or explanation
    confirmed = confirmed_by(explanation, diagnosis)
    if answer is None or _ran_in(shown, diagnosis):
        return confirmed
    return confirmed if is_named and any(cause.finding for cause in confirmed.causes) else answer


def _tells_of_a_place(shown: Shown) -> bool:
    """A bare error message is taken for the user's own, unless it is one of another system."""
    system = shown.value("system")
    is_foreign = system and (system == "Windows") != (sys.platform == "win32")
    return bool(
        is_foreign or any(map(shown.all, ("site", "version", "gpu", "other_gpu", "driver", "available")))
    )


def _may_be_here(answer: Answer) -> bool:
    is_windows = answer.shown.value("system") == "Windows"
    return bool(answer.shown.all("site")) and is_windows == (sys.platform == "win32")


def _ran_in(shown: Shown, diagnosis: Diagnosis) -> bool:
    """The text's paths are only compared: to open one could reach another machine."""
    own = set(map(os.path.normcase, diagnosis.facts.environment.site_packages))
    return any(os.path.normcase(statement.values["site"]) in own for statement in shown.all("site"))


def with_failed_build(options: Options, explanation: Explanation) -> Options:
    """Return the options with --for extensions after a failed build, which only the compilers can explain."""
    if explanation.check_for != "extensions" or options.snapshot or sys.platform != "linux":
        return options
    return replace(options, check_for=(*options.check_for, explanation.check_for))


def rules_to_test(paths: Sequence[str], options: Options) -> Sequence[Rule]:
    """Return the rules in `paths` alone; with no path, every rule."""
    if not paths:
        return load_rules(options.rules, strict=True)
    return [rule for rule in load_rules(paths, strict=True) if not rule.built_in]


def run_examples(rules: Sequence[Rule]) -> list[ExampleResult]:
    tables = load_cuda_tables(sys.platform)
    results = []
    for rule in rules:
        for number, example in enumerate(rule.examples, 1):
            got = example_outcome(rule, example, tables)
            results.append(ExampleResult(rule, number, example.outcome, got))
    return results
