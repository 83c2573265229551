"""The possible causes of an error message or a log, the likeliest first.

The most specific line leads: a sign, then an error code's own causes, then the rules whose `symptoms` match.
Lines that many faults end in come last, in the same order. `confirmed_by` then moves to the front the causes
that a diagnosis has found.

A new message needs no code: it is a rule's symptom, or an entry in rules/cuda/signs.yaml or messages.yaml.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from cudadoctor.expressions.compiler import compile_pattern
from cudadoctor.model.credentials import without_credentials
from cudadoctor.model.explanations import (
    Advice,
    Api,
    Cause,
    Explanation,
    Messages,
    NamedError,
    ProgramFault,
    Sign,
)
from cudadoctor.model.findings import Diagnosis
from cudadoctor.model.rules import Rule
from cudadoctor.views.explain_log import Pattern, blocks

_NAME = re.compile(r"\b(?:CUDA_ERROR_|cudaError|NVML_?ERROR_)\w+", re.IGNORECASE)
_NUMBER = re.compile(
    r"\b(?:(?P<nvml>nvml\w*)|cuda\w*|cuInit|cu[A-Z]\w+)\b(?:\(\w*\))?[\s\w:,]{0,32}?"
    r"(?:error|failure|code|returned|status|result)\W{1,4}(?P<code>\d{1,5})(?![\w.]\w)"
    r"|\[(?P<bracketed>\d{1,3})\] Call to cu"
    r"|^\W*(?:error\W+)?(?P<alone>\d{1,3})\W*$",
    re.IGNORECASE,
)
_MAY_HOLD_CODE = re.compile(r"cu|nvml", re.IGNORECASE)

ErrorCode = tuple[Api, int]
_SHOWN = 200


class Sighting(NamedTuple):
    line: str
    general: bool


class Scan:
    """The first line of a log that shows each error code, sign, symptom and fault of the program.

    Harmless lines and quoted source are set aside first.
    """

    def __init__(self, rules: Sequence[Rule], messages: Messages) -> None:
        self.errors: dict[ErrorCode, str] = {}
        self.symptoms: dict[str, Sighting] = {}  # by rule id
        self.harmless: dict[str, Cause] = {}
        self._lines: dict[str, str] = {}  # by the pattern of a sign or a fault
        self._messages = messages
        self._general = compile_pattern(messages.general)
        self._quoted_source = re.compile(f"{messages.quoted_source}.*", re.MULTILINE)
        self._harmless_patterns = {entry: Pattern(entry.pattern) for entry in messages.harmless}
        self._symptom_patterns = {rule.id: list(map(Pattern, rule.symptoms)) for rule in rules}
        self._wordings = {(code.api, code.code): Pattern(code.text) for code in messages.codes}
        entries: list[Sign | ProgramFault] = [*messages.signs, *messages.program_faults]
        self._patterns = {
            text: Pattern(text) for entry in entries for text in (*entry.patterns, entry.beside) if text
        }
        self._codes_by_name: dict[str, ErrorCode] = {}
        for api, table in messages.names.items():
            for code, names in table.items():
                self._codes_by_name |= dict.fromkeys(map(_plain, names), (api, code))

    def read(self, block: str) -> None:
        block = self._without_harmless(self._quoted_source.sub("", block))
        is_one_line = "\n" not in block.strip()  # a message, which may be a bare number
        for line in block.split("\n"):
            if is_one_line or _MAY_HOLD_CODE.search(line):
                for code in self._codes_in(line):
                    self.errors.setdefault(code, line)

        lowered = block.lower()
        for code, wording in self._wordings.items():
            if code not in self.errors and (line := next(wording.lines(block, lowered), "")):
                self.errors[code] = line
        for text, pattern in self._patterns.items():
            if text not in self._lines and (line := next(pattern.lines(block, lowered), "")):
                self._lines[text] = line
        for rule_id, patterns in self._symptom_patterns.items():
            for pattern in patterns:
                self._look_for_symptom(rule_id, pattern, block, lowered)

    def line_of(self, entry: Sign | ProgramFault) -> str | None:
        if entry.beside and entry.beside not in self._lines:
            return None
        lines = [self._lines.get(text) for text in entry.patterns]
        if isinstance(entry, ProgramFault):
            lines += [self.errors.get(("cuda", code)) for code in entry.codes]
        return next(filter(None, lines), None)

    def _look_for_symptom(self, rule_id: str, pattern: Pattern, block: str, lowered: str) -> None:
        """Note the rule's first symptom. A general line is kept only until a specific one shows."""
        if rule_id in self.symptoms and not self.symptoms[rule_id].general:
            return
        for line in pattern.lines(block, lowered):
            if not all(self._general.search(match[0]) for match in pattern.regex.finditer(line)):
                self.symptoms[rule_id] = Sighting(line, general=False)
                return
            self.symptoms.setdefault(rule_id, Sighting(line, general=True))

    def _without_harmless(self, block: str) -> str:
        """Return the block without its harmless lines, which would match the symptoms of real faults."""
        for entry, pattern in self._harmless_patterns.items():
            matched = set(pattern.lines(block, block.lower()))
            if matched:
                cause = Cause(entry.id, "harmless", entry.why, min(matched))
                self.harmless.setdefault(entry.id, cause)
                block = "\n".join(line for line in block.split("\n") if line not in matched)
        return block

    def _codes_in(self, line: str) -> Iterator[ErrorCode]:
        for name in map(_plain, _NAME.findall(line)):
            if name in self._codes_by_name:
                yield self._codes_by_name[name]
        for match in _NUMBER.finditer(line):
            api: Api = "nvml" if match["nvml"] else "cuda"
            code = int(match["code"] or match["bracketed"] or match["alone"])
            if code in self._messages.names[api]:
                yield api, code


def _plain(name: str) -> str:
    return name.replace("_", "").lower()


def explain_log(
    chunks: Iterable[bytes], rules: Sequence[Rule], messages: Messages, secrets: Sequence[str] = ()
) -> Explanation:
    scan = Scan(rules, messages)
    for block in blocks(chunks, secrets):
        scan.read(block)
    signs = {sign: line for sign in messages.signs if (line := scan.line_of(sign))}
    causes = _ranked(signs, scan, rules, messages)
    advice = _advice(causes, scan, messages)
    if advice:
        causes = [cause for cause in causes if not cause.general]
    else:
        causes += scan.harmless.values()
    summaries = {
        rule.id: messages.summaries.get(rule.id) or messages.summaries[rule.family]
        for rule in rules
        if rule.built_in
    }
    return Explanation(
        causes=tuple(
            replace(
                cause,
                line=_shown(cause.line, secrets),
                summary=cause.summary or summaries.get(cause.rule, cause.why),
            )
            for cause in causes
        ),
        errors=tuple(NamedError(api, code, messages.names[api][code]) for api, code in scan.errors),
        advice=tuple(replace(item, line=_shown(item.line, secrets)) for item in advice),
        check_for=_check_for(causes[0], signs) if causes else None,
    )


def confirmed_by(explanation: Explanation, diagnosis: Diagnosis) -> Explanation:
    """Return the explanation with the confirmed causes first. A consequence confirms its root cause."""
    roots = {(root.rule, root.subject): root for root in diagnosis.roots}
    # The likeliest of each name.
    possible = {cause.rule: cause for cause in reversed(explanation.causes)}
    confirmed: dict[str, Cause] = {}
    for finding in diagnosis.findings:
        cause = possible.get(finding.rule)
        root = roots[finding.caused_by or finding.rule, finding.cause_subject or finding.subject]
        if cause and root.rule not in confirmed:
            confirmed[root.rule] = replace(cause, rule=root.rule, family=root.family, finding=root)
    others = [cause for cause in explanation.causes if cause.rule not in confirmed]
    prefix = diagnosis.facts.environment.prefix
    return replace(explanation, causes=(*confirmed.values(), *others), examined=prefix)


def _ranked(signs: dict[Sign, str], scan: Scan, rules: Sequence[Rule], messages: Messages) -> list[Cause]:
    """Return each rule once, with its most specific line. A user's rules lead."""
    by_id = {rule.id: rule for rule in rules}
    causes = [
        *_by_signs({sign: line for sign, line in signs.items() if not sign.complaint}, by_id),
        *_by_codes(scan, by_id, messages),
        *_by_symptoms(scan, rules, messages),
    ]
    if all(cause.general for cause in causes):
        causes += _by_signs({sign: line for sign, line in signs.items() if sign.complaint}, by_id)
    users = {rule.id for rule in rules if not rule.built_in}
    causes.sort(key=lambda cause: (cause.rule not in users, cause.general, cause.family == "unexplained"))
    if any(not cause.general for cause in causes):  # "the build failed" adds nothing to its reason
        causes = [cause for cause in causes if not (cause.general and cause.family == "unexplained")]
    best = {cause.rule: cause for cause in reversed(causes)}
    return [cause for cause in causes if best[cause.rule] is cause]


def _by_signs(signs: dict[Sign, str], rules: dict[str, Rule]) -> Iterator[Cause]:
    families = {rule.family for rule in rules.values()}  # --ignore can drop one
    for sign, line in signs.items():
        if sign.family and sign.family in families:
            yield Cause(sign.id, sign.family, sign.why, line, general=sign.general)
        for rule in filter(None, map(rules.get, sign.rules)):
            yield replace(_cause(rule, line, sign.general), summary=sign.summary)


def _by_codes(scan: Scan, rules: dict[str, Rule], messages: Messages) -> Iterator[Cause]:
    for code in messages.codes:
        if line := scan.errors.get((code.api, code.code)):
            yield from (_cause(rules[name], line, code.general) for name in code.rules if name in rules)


def _by_symptoms(scan: Scan, rules: Sequence[Rule], messages: Messages) -> list[Cause]:
    """Return the rules whose symptoms the log shows. Within a family, the rule of that name leads."""

    def rank(rule: Rule) -> tuple[int, ...]:
        is_rare = bool(re.search(messages.rare, rule.id))
        return is_rare, messages.order.index(rule.family), rule.id != rule.family, rule.severity != "error"

    matched = sorted((rule for rule in rules if rule.id in scan.symptoms), key=rank)
    return [_cause(rule, *scan.symptoms[rule.id]) for rule in matched]


def _cause(rule: Rule, line: str, general: bool) -> Cause:
    return Cause(rule.id, rule.family, rule.why, line, general=general and rule.built_in)


def _advice(causes: Sequence[Cause], scan: Scan, messages: Messages) -> list[Advice]:
    """Return the program's own faults. A line with a specific cause is none, as if cuInit lacks memory."""
    explained = {cause.line for cause in causes if not cause.general}
    advice: list[Advice] = []
    for fault in messages.program_faults:
        line = scan.line_of(fault)
        if line and line not in explained and not (fault.general and (causes or advice)):
            advice.append(Advice(fault.id, fault.advice, line))
    return advice


def _check_for(likeliest: Cause, signs: dict[Sign, str]) -> str | None:
    """Return what --for should name. A compiler's fault takes that from any line that tells it."""
    own = [sign for sign, line in signs.items() if line == likeliest.line and not sign.general]
    is_of_build = likeliest.family.startswith("compiler-") or likeliest.general
    return next((sign.check_for for sign in (*own, *(signs if is_of_build else ())) if sign.check_for), None)


def _shown(line: str, secrets: Sequence[str]) -> str:
    """Return the line, shortened. Secrets go first, since half of one is not recognised."""
    line = without_credentials(line, secrets).strip()
    return line if len(line) <= _SHOWN else f"{line[: _SHOWN // 2]} … {line[-_SHOWN // 2 :]}"
