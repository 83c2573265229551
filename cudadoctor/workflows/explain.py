"""Explain a rule or the errors in a log, and run the examples of rules."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from cudadoctor.catalog import load_cuda_tables, load_rules
from cudadoctor.catalog.migrations import current_rule_id
from cudadoctor.catalog.on_demand import load_messages
from cudadoctor.diagnose import example_outcome
from cudadoctor.discover.workers import Progress
from cudadoctor.errors import DoctorError
from cudadoctor.model.explanations import ExampleResult, Explanation
from cudadoctor.model.options import Options
from cudadoctor.model.rules import Rule
from cudadoctor.own_secrets import own_secrets
from cudadoctor.views.explain import confirmed_by, explain_log
from cudadoctor.workflows.check import check


def rule_named(text: str, rules: Sequence[Rule]) -> Rule | None:
    by_id, name = {rule.id: rule for rule in rules}, text.strip().lower()
    return by_id.get(name) or by_id.get(current_rule_id(name))


def possible_causes(log: Iterable[bytes], rules: Sequence[Rule]) -> Explanation:
    return explain_log(log, rules, load_messages(), own_secrets())


def confirm(explanation: Explanation, options: Options, progress: Progress) -> Explanation:
    """Look for its causes in the environment. The log stands in for the live tests, so the check is quick."""
    if not explanation.faults:
        return explanation
    try:
        diagnosis = check(with_failed_build(replace(options, quick=True), explanation), progress)
    except DoctorError:
        # A log can be explained with no environment at hand, unless the user named one or a target.
        if options.env or options.kernel or options.snapshot or options.driver or options.gpu:
            raise
        return explanation
    return confirmed_by(explanation, diagnosis)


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
