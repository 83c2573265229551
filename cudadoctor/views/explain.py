"""The possible causes of an error message or a log, the likeliest first.

The log is scanned once, block by block. Lines that are known to be harmless are set aside first. In the rest
it looks for error codes, by name, number or wording, and for each rule's `symptoms`, and keeps the first
line that shows each. A code suggests the rules that the table of messages lists for it. `confirmed_by` then
moves to the front the causes that a diagnosis has found.

A new message needs no code: it is a rule's symptom, or an entry in rules/cuda/messages.yaml.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from cudadoctor.model.credentials import without_credentials
from cudadoctor.model.explanations import Api, Cause, Explanation, Messages, NamedError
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
_SHOWN = 200

ErrorCode = tuple[Api, int]


def explain_log(
    chunks: Iterable[bytes], rules: Sequence[Rule], messages: Messages, secrets: Sequence[str] = ()
) -> Explanation:
    scan = _Scan(rules, messages)
    for block in blocks(chunks, secrets):
        scan.read(block)
    errors = tuple(NamedError(api, code, messages.names[api][code]) for api, code in scan.errors)
    causes = (*_ranked(scan, rules, messages), *scan.harmless.values())
    return Explanation(tuple(replace(cause, line=_shown(cause.line, secrets)) for cause in causes), errors)


def confirmed_by(explanation: Explanation, diagnosis: Diagnosis) -> Explanation:
    """A consequence that the environment shows confirms its root cause."""
    roots = {(root.rule, root.subject): root for root in diagnosis.roots}
    possible = {cause.rule: cause for cause in reversed(explanation.causes)}  # the likeliest of a name
    confirmed: dict[str, Cause] = {}
    for finding in diagnosis.findings:
        cause = possible.get(finding.rule)
        root = roots[finding.caused_by or finding.rule, finding.cause_subject or finding.subject]
        if cause and root.rule not in confirmed:
            confirmed[root.rule] = Cause(root.rule, root.family, cause.why, cause.line, root)
    others = [cause for cause in explanation.causes if cause.rule not in confirmed]
    prefix = diagnosis.facts.environment.prefix
    return replace(explanation, causes=(*confirmed.values(), *others), examined=prefix)


class _Scan:
    """What the log has shown so far, each with the first line that showed it."""

    def __init__(self, rules: Sequence[Rule], messages: Messages) -> None:
        self.errors: dict[ErrorCode, str] = {}
        self.symptoms: dict[str, str] = {}  # by rule id
        self.harmless: dict[str, Cause] = {}
        self._messages = messages
        self._harmless_patterns = {entry: Pattern(entry.pattern) for entry in messages.harmless}
        self._symptom_patterns = {rule.id: list(map(Pattern, rule.symptoms)) for rule in rules}
        self._wordings = {(code.api, code.code): Pattern(code.text) for code in messages.codes}
        self._codes_by_name: dict[str, ErrorCode] = {}
        for api, table in messages.names.items():
            for code, names in table.items():
                self._codes_by_name |= dict.fromkeys(map(_plain, names), (api, code))

    def read(self, block: str) -> None:
        block = self._without_harmless(block)
        is_one_line = "\n" not in block.strip()  # a message, which may be a bare number
        for line in block.split("\n"):
            if is_one_line or _MAY_HOLD_CODE.search(line):
                for code in self._codes_in(line):
                    self.errors.setdefault(code, line)

        lowered = block.lower()
        for code, wording in self._wordings.items():
            if code not in self.errors and (line := _first_match([wording], block, lowered)):
                self.errors[code] = line
        for rule_id, patterns in self._symptom_patterns.items():
            if rule_id not in self.symptoms and (line := _first_match(patterns, block, lowered)):
                self.symptoms[rule_id] = line

    def _without_harmless(self, block: str) -> str:
        """Such lines would otherwise match the symptoms of real faults."""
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


def _first_match(patterns: Sequence[Pattern], block: str, lowered: str) -> str:
    for pattern in patterns:
        for line in pattern.lines(block, lowered):
            return line
    return ""


def _plain(name: str) -> str:
    return name.replace("_", "").lower()


def _ranked(scan: _Scan, rules: Sequence[Rule], messages: Messages) -> list[Cause]:
    """A user's rules lead, then an error code's own causes. Within a family, the rule of that name does."""
    by_code: dict[str, str] = {}
    for code in messages.codes:
        if (code.api, code.code) in scan.errors:
            by_code |= dict.fromkeys(code.rules, scan.errors[code.api, code.code])
    lines = by_code | scan.symptoms
    leading = list(by_code)

    def rank(rule: Rule) -> tuple[int, ...]:
        position = leading.index(rule.id) if rule.id in leading else len(leading)
        return (
            rule.built_in,
            position,
            bool(re.search(messages.rare, rule.id)),
            messages.order.index(rule.family),
            rule.id != rule.family,
            rule.severity != "error",
        )

    matched = sorted((rule for rule in rules if rule.id in lines), key=rank)
    return [Cause(rule.id, rule.family, rule.why, lines[rule.id]) for rule in matched]


def _shown(line: str, secrets: Sequence[str]) -> str:
    """Secrets go first, since half of one is not recognised."""
    line = without_credentials(line, secrets).strip()
    return line if len(line) <= _SHOWN else f"{line[: _SHOWN // 2]} … {line[-_SHOWN // 2 :]}"
