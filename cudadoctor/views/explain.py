"""The possible causes of an error message or a log, the likeliest first."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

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
_SHOWN = 200


def explain_log(chunks: Iterable[bytes], rules: Sequence[Rule], messages: Messages) -> Explanation:
    harmless = {entry: Pattern(entry.pattern) for entry in messages.harmless}
    symptoms = {rule.id: [Pattern(symptom) for symptom in rule.symptoms] for rule in rules}
    wordings = {(code.api, code.code): Pattern(code.text) for code in messages.codes}
    errors: dict[tuple[Api, int], str] = {}
    lines: dict[str, str] = {}
    quiet: dict[str, Cause] = {}
    for block in blocks(chunks):
        for entry, pattern in harmless.items():
            if alarming := set(pattern.lines(block, block.lower())):
                quiet.setdefault(entry.id, Cause(entry.id, "harmless", entry.why, _shown(min(alarming))))
                block = "\n".join(line for line in block.split("\n") if line not in alarming)
        lowered = block.lower()
        for key, line in _errors_in(block, messages):
            errors.setdefault(key, line)
        for key, pattern in wordings.items():
            if key not in errors and (line := next(pattern.lines(block, lowered), "")):
                errors[key] = line
        for rule_id, patterns in symptoms.items():
            if rule_id not in lines and (
                line := next((s for p in patterns for s in p.lines(block, lowered)), "")
            ):
                lines[rule_id] = line
    named = tuple(NamedError(api, code, messages.names[api][code]) for api, code in errors)
    return Explanation((*_ranked(lines, errors, rules, messages), *quiet.values()), named)


def confirmed_by(explanation: Explanation, diagnosis: Diagnosis) -> Explanation:
    """A consequence that the environment shows confirms its root cause."""
    roots = {(root.rule, root.subject): root for root in diagnosis.roots}
    confirmed: dict[str, Cause] = {}
    for finding in diagnosis.findings:
        cause = next((cause for cause in explanation.causes if cause.rule == finding.rule), None)
        root = roots[finding.caused_by or finding.rule, finding.cause_subject or finding.subject]
        if cause and root.rule not in confirmed:
            confirmed[root.rule] = Cause(root.rule, root.family, cause.why, cause.line, root)
    others = (cause for cause in explanation.causes if cause.rule not in confirmed)
    return replace(explanation, causes=(*confirmed.values(), *others))


def _errors_in(block: str, messages: Messages) -> Iterator[tuple[tuple[Api, int], str]]:
    by_name = {
        _plain(name): (api, code)
        for api, table in messages.names.items()
        for code, names in table.items()
        for name in names
    }
    is_one_line = "\n" not in block.strip()
    for line in (line for line in block.split("\n") if is_one_line or re.search(r"(?i)cu|nvml", line)):
        yield from ((by_name[name], line) for name in map(_plain, _NAME.findall(line)) if name in by_name)
        for match in _NUMBER.finditer(line):
            api: Api = "nvml" if match["nvml"] else "cuda"
            if (code := int(match["code"] or match["bracketed"] or match["alone"])) in messages.names[api]:
                yield (api, code), line


def _plain(name: str) -> str:
    return name.replace("_", "").lower()


def _ranked(
    lines: dict[str, str], errors: dict[tuple[Api, int], str], rules: Sequence[Rule], messages: Messages
) -> list[Cause]:
    """An error code's own causes lead. Within a family, so does the rule that bears its name."""
    by_code = {
        rule: errors[c.api, c.code] for c in messages.codes if (c.api, c.code) in errors for rule in c.rules
    }
    lines = by_code | lines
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
    return [Cause(rule.id, rule.family, rule.why, _shown(lines[rule.id])) for rule in matched]


def _shown(line: str) -> str:
    line = line.strip()
    return line if len(line) <= _SHOWN else f"{line[: _SHOWN // 2]} … {line[-_SHOWN // 2 :]}"
