"""The report of `check` as GitHub's Markdown, for a bug report or a job's summary."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from cudadoctor import __version__
from cudadoctor.model.facts import Facts
from cudadoctor.model.findings import Diagnosis, Finding
from cudadoctor.model.plans import Remedies, Step
from cudadoctor.report.steps import description
from cudadoctor.report.summary import (
    MARKS,
    Badge,
    badges,
    explanation,
    heading_parts,
    package_badges,
    remarks,
    tally,
    unknowns,
)
from cudadoctor.report.terminal import printable
from cudadoctor.report.verdict import verdict

# An underscore inside a word, as in LD_LIBRARY_PATH, means nothing.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])")
_LIST_MARKER = re.compile(r"^(\d*)([-+.)])(?= |-|$)")


def document(diagnosis: Diagnosis, remedies: Remedies) -> str:
    blocks = [f"## cudadoctor: {tally(diagnosis)}", escaped(verdict(diagnosis))]
    blocks.append(escaped(" · ".join(heading_parts(diagnosis.facts))))
    for finding in diagnosis.roots:
        blocks += _finding(finding, diagnosis, remedies.get(finding, ()))
    blocks += map(escaped, remarks(diagnosis))
    blocks.append("\n".join(f"- {escaped(sentence)}" for sentence in unknowns(diagnosis)))
    blocks.append(_row(badges(diagnosis)))
    blocks.append(
        "\n".join(f"- {examined}: {_row(row)}" for examined, row in package_badges(diagnosis).items())
    )
    blocks += ["<details><summary>Environment</summary>", fenced(_inventory(diagnosis.facts)), "</details>"]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _finding(finding: Finding, diagnosis: Diagnosis, steps: Sequence[Step]) -> Iterator[str]:
    yield f"### {_mark(finding.severity)} {finding.severity}: {escaped(finding.rule)}"
    yield escaped(finding.message)
    yield fenced(explanation(finding, diagnosis))
    yield "\n".join(f"- Fix ({step.safety}): {escaped(description(step))}" for step in steps)


def _inventory(facts: Facts) -> Iterator[str]:
    environment = facts.environment
    if facts.lock:
        yield f"cudadoctor {__version__}"
    else:
        yield f"cudadoctor {__version__} on {facts.host.description}"
        yield f"Python {environment.python_version} ({environment.kind}): {environment.python}"
    for framework in facts.frameworks:
        built_for = framework.cuda or framework.rocm or ""
        yield f"{framework.label} ({framework.package.manager}): {framework.backend} {built_for}".rstrip()
        copies = {need.name: need.found for need in framework.needs if need.component}
        for name, copy in copies.items():
            yield f"  {name}: {copy.label if copy else 'not found'}"
    for toolkit in facts.toolkits:
        yield f"toolkit {toolkit.version or ''}: {toolkit.root}"
    for name, value in sorted(facts.variables.items()):
        yield f"{name}={value}"


def _row(row: Iterable[Badge]) -> str:
    return escaped(" · ".join(f"{_mark(badge.mark)} {badge.text}" for badge in row))


def _mark(name: str) -> str:
    symbol, _ = MARKS[name]
    return symbol


def escaped(text: str) -> str:
    return _LIST_MARKER.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", printable(text).strip()))


def fenced(lines: Iterable[str]) -> str:
    """The fence is longer than any run of backticks inside it."""
    content = "\n".join(map(printable, lines))
    fence = max(["``", *re.findall("`+", content)], key=len) + "`"
    return content and f"{fence}text\n{content}\n{fence}"
