"""The JSON of `info`, `why`, `diff`, `explain` and `rules`.

An answer is printed as its record declares it, so that record's field names are public keys.
tests/compatibility lists them all, and fails if one comes or goes.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import msgspec

from cudadoctor.model.explanations import Cause, ExampleResult, Explanation
from cudadoctor.model.facts.driver import Gpu
from cudadoctor.model.facts.libraries import LocatedFile, Toolkit
from cudadoctor.model.facts.packages import Package
from cudadoctor.model.options import Options
from cudadoctor.model.rules import Rule
from cudadoctor.model.survey import Comparison, InfoResult, Symbol, WhyResult
from cudadoctor.report.explain import next_step
from cudadoctor.report.json_output import SCHEMA, Document

# These records serve other stages too, so only some of their fields are public.
_PUBLIC_FIELDS: dict[type, tuple[str, ...]] = {
    LocatedFile: ("path", "version", "cuda_major", "owner", "via", "variable"),
    Package: ("name", "version", "manager", "location"),
    Gpu: ("index", "name", "capability", "gfx", "memory_mib", "pci_id"),
    Toolkit: ("root", "origin", "version", "nvcc"),
    Rule: ("id", "family", "severity", "for_each", "message", "why", "built_in"),
}
_KEY_OF_FIELD = {"places": "stops"}


def answer_document(answer: InfoResult | Comparison) -> Document:
    return {"schema": SCHEMA, **_plain(answer)}


def why_document(answer: WhyResult | Symbol) -> Document:
    return {"schema": SCHEMA, "kind": "symbol" if isinstance(answer, Symbol) else "file", **_plain(answer)}


def explanation_document(explanation: Explanation, options: Options | None = None) -> Document:
    sentence, command = next_step(explanation, options)
    return {
        "schema": SCHEMA,
        "causes": [_cause(cause) for cause in explanation.causes],
        "errors": _plain(explanation.errors),
        "advice": _plain(explanation.advice),
        "next_step": f"{sentence} {command}" if command else sentence,
    }


def rule_document(rule: Rule) -> Document:
    """Return the explanation of a rule, with the rule as its file states it."""
    cause = Cause(rule.id, rule.family, rule.why, line="")
    step = "To see whether this environment has that fault: cudadoctor check"
    stated = {key: value for key, value in msgspec.to_builtins(rule).items() if key not in ("schema", "path")}
    return explanation_document(Explanation((cause,))) | {"next_step": step, "rule": stated}


def rules_document(rules: Sequence[Rule]) -> Document:
    return {"schema": SCHEMA, "rules": _plain(rules)}


def examples_document(results: Sequence[ExampleResult]) -> Document:
    examples = [
        {"rule": result.rule.id, "example": result.number, "expected": result.expected, "got": result.got}
        for result in results
    ]
    return {"schema": SCHEMA, "examples": examples}


def _cause(cause: Cause) -> Document:
    return {
        "rule": cause.rule,
        "family": cause.family,
        "confirmed": cause.finding is not None,
        "why": cause.why,
        "summary": cause.summary or cause.why,
        "line": cause.line,
        "message": cause.finding and cause.finding.message,
        "evidence": cause.finding.evidence if cause.finding else (),
    }


def _plain(value: object) -> Any:
    """Return records as dicts of their public fields. `to_builtins` would omit those at their default."""
    if isinstance(value, msgspec.Struct):
        fields = _PUBLIC_FIELDS.get(type(value), value.__struct_fields__)
        return {_KEY_OF_FIELD.get(name, name): _plain(getattr(value, name)) for name in fields}
    return list(map(_plain, value)) if isinstance(value, list | tuple) else value
