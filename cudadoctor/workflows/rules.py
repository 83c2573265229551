"""Validate rule files, and run their examples."""

from __future__ import annotations

import sys
from collections.abc import Sequence

from cudadoctor.catalog import load_cuda_tables, load_rules
from cudadoctor.diagnose import example_outcome
from cudadoctor.model.explanations import ExampleResult
from cudadoctor.model.options import Options
from cudadoctor.model.rules import Rule


def rules_to_test(paths: Sequence[str], options: Options) -> Sequence[Rule]:
    """Those in `paths` alone; with no path, every rule."""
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
