"""Turn a rule of schema 1 into one of schema 2 that gives the same outcomes and words.

This is the only code that knows the names and the rule ids that have gone. CHANGELOG.md lists them.
"""

from __future__ import annotations

import ast
import contextlib
import string
from collections.abc import Mapping
from typing import NamedTuple

from msgspec.structs import replace

from cudadoctor.expressions.compiler import ExpressionError, compile_expression, parse
from cudadoctor.model.facts.driver import Driver
from cudadoctor.model.facts.frameworks import Framework
from cudadoctor.model.facts.host import Rocm
from cudadoctor.model.facts.libraries import NeededFile, UndefinedSymbols
from cudadoctor.model.facts.packages import Requirement
from cudadoctor.model.rules import FIX_EXPRESSIONS, FIX_TEMPLATES, SCHEMA, Example, Fix, Rule, Subject
from cudadoctor.model.subjects.joined import Run, Split

Given = dict[str, str | list[str]]


class Verdict(NamedTuple):
    """A removed name whose value was true, false or unknown. In its expressions, {0} is the record."""

    expression: str
    facts: Mapping[str, Given]  # for an example that gives it outright: the facts that lead to each value
    condition: str | None = None  # what it meant in a `when`, if that differed


_MERGED_RULES = {"nvcc-refused": "nvcc-other-major", "nvcc-refuses-gcc": "gcc-too-new"}
_RENAMED: dict[tuple[type | None, str], str] = {
    (Framework, "rungs"): "steps",
    (NeededFile, "stakes"): "severity",
    (Requirement, "stakes"): "severity",
    (UndefinedSymbols, "stakes"): "severity",
    (Run, "gpu_meant"): "gpu_expected",
}
# These were another name's value, but unknown where that could not be read.
_KNOWN: dict[tuple[type | None, str], str] = {
    (Framework, "built_for"): "backend",
    (NeededFile, "found_major"): "found.cuda_major",
}
_VERDICTS: dict[tuple[type | None, str], Verdict] = {
    (NeededFile, "fits"): Verdict(
        "present({0}) and not {0}.other_major"
        " and (not {0}.cuda_major or not {0}.found or known({0}.found.cuda_major))",
        {
            "true": {"other_major": "false", "found.cuda_major": "12"},
            "false": {"other_major": "true"},
            "unknown": {"other_major": "unknown"},
        },
        condition="not {0}.other_major",
    ),
    (NeededFile, "displaced_by_older"): Verdict(
        "{0}.displaced and {0}.found.version < {0}.own_version",
        {
            "true": {"displaced": "true", "found.version": "1", "own_version": "99999"},
            "false": {"found.version": "1", "own_version": "0"},
            "unknown": {"displaced": "true", "own_version": "unknown"},
        },
    ),
    (Split, "same_release"): Verdict(
        "{0}.own.found.folder == {0}.other.found.folder"
        " or ({0}.own_release == {0}.other_release and ({0}.versions_known or not {0}.other.displaced))",
        {
            "true": {"own_release": "1", "other_release": "1"},
            "false": {"own_release": "1", "other_release": "2"},
            "unknown": {"own_release": "unknown", "versions_known": "true"},
        },
    ),
    (Rocm, "override_fits"): Verdict(
        "{0}.override_generation in {0}.generations",
        {
            "true": {"override_generation": "any", "generations": ["any"]},
            "false": {"generations": []},
            "unknown": {"generations": "unknown"},
        },
    ),
}


def current_rule_id(name: str) -> str:
    """Return the id of the rule that took this one in, or else the name itself."""
    return _MERGED_RULES.get(name, name)


def migrated_rule(rule: Rule) -> Rule:
    """Return the rule in schema 2. What is faulty stays as it is, for validation to report."""
    subject = rule.for_each
    return replace(
        rule,
        schema=SCHEMA,
        when=_expression(rule.when, subject, is_condition=True),
        expect=_expression(rule.expect, subject),
        message=_template(rule.message, subject),
        evidence=tuple(_template(line, subject) for line in rule.evidence),
        caused_by=tuple(map(current_rule_id, rule.caused_by)),
        joins=tuple(map(current_rule_id, rule.joins)),
        fix=tuple(_fix(fix, subject) for fix in rule.fix),
        examples=tuple(_example(example, subject) for example in rule.examples),
    )


def _fix(fix: Fix, subject: Subject) -> Fix:
    changes = {}
    for field in ("when", *FIX_EXPRESSIONS):
        if text := getattr(fix, field):
            changes[field] = _expression(text, subject, is_condition=field == "when")
    for field in FIX_TEMPLATES:
        if text := getattr(fix, field):
            changes[field] = _template(text, subject)
    return replace(fix, **changes)


def _template(text: str, subject: Subject) -> str:
    with contextlib.suppress(ValueError):
        pieces = list(string.Formatter().parse(text))
        if not any(format_spec or conversion for _, _, format_spec, conversion in pieces):
            text = ""
            for literal, placeholder, _, _ in pieces:
                text += literal.replace("{", "{{").replace("}", "}}")
                text += "" if placeholder is None else f"{{{_expression(placeholder, subject)}}}"
    return text


def _expression(text: str, subject: Subject, *, is_condition: bool = False) -> str:
    try:
        tree = parse(text)
    except ExpressionError:
        return text
    rewriter = _Rewriter(subject, is_condition)
    tree = rewriter.visit(tree)
    # `parse` doubles each backslash, and `unparse` writes it doubled.
    return ast.unparse(tree).replace("\\\\", "\\") if rewriter.has_changed else text


class _Rewriter(ast.NodeTransformer):
    def __init__(self, subject: Subject, is_condition: bool) -> None:
        self._subject, self._is_condition = subject, is_condition
        self.has_changed = False

    def visit(self, node: ast.AST) -> ast.expr:
        match self.generic_visit(node):
            case (
                ast.Attribute(value=owner, attr=name)
                | ast.Subscript(value=owner, slice=ast.Constant(value=str() as name))
            ) if text := self._replacement(ast.unparse(owner), name):
                self.has_changed = True
                return parse(text)
        return node  # type: ignore[return-value]

    def _replacement(self, owner: str, name: str) -> str | None:
        member = _record_of(owner, self._subject), name
        if member in _RENAMED:
            return f"{owner}.{_RENAMED[member]}"
        if member in _KNOWN:
            return f"known({owner}.{_KNOWN[member]})"
        if verdict := _VERDICTS.get(member):
            return ((self._is_condition and verdict.condition) or verdict.expression).format(owner)
        return None


def _example(example: Example, subject: Subject) -> Example:
    given: Given = {}
    implied: Given = {}
    for path, value in example.given.items():
        owner, _, name = path.rpartition(".")
        member, word = (_record_of(owner, subject), name), str(value).lower()
        if member in _VERDICTS and word in _VERDICTS[member].facts:
            implied |= {f"{owner}.{key}": fact for key, fact in _VERDICTS[member].facts[word].items()}
        elif new_name := _RENAMED.get(member) or _KNOWN.get(member):
            given[f"{owner}.{new_name}"] = value
        else:
            given[path] = value
        if member == (Driver, "started") and word == "true":
            implied["driver.missing"] = "false"  # such an example did not need to give a library
        if member == (Driver, "failure") and "did not return" in word:
            implied["driver.timed_out"] = "true"
    return replace(example, given=implied | given)


def _record_of(path: str, subject: Subject) -> type | None:
    try:
        return compile_expression(path, subject).type.record
    except ExpressionError:
        return None
