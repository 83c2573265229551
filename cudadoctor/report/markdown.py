"""The report of `check` as GitHub's Markdown, for a bug report or a job's summary."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from cudadoctor.model.facts import Facts
from cudadoctor.model.findings import Diagnosis, Finding
from cudadoctor.model.plans import Step
from cudadoctor.report import live_tests
from cudadoctor.report.diagnosis import heading_parts, remarks, tally
from cudadoctor.report.terminal import visible

# An underscore inside a word, as in LD_LIBRARY_PATH, means nothing.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])")
_LIST_MARKER = re.compile(r"^(\d*)([-+.)])(?= |-|$)")


def document(diagnosis: Diagnosis, remedies: Mapping[Finding, Sequence[Step]]) -> str:
    blocks = [f"## cudadoctor: {tally(diagnosis)}", _text(" · ".join(heading_parts(diagnosis.facts)))]
    for finding in diagnosis.roots:
        blocks += _finding(finding, diagnosis, remedies.get(finding, ()))
    blocks += map(_text, remarks(diagnosis))
    blocks.append(
        _text(" · ".join(f"{live_tests.MARKS[m][0]} {text}" for m, text in live_tests.badges(diagnosis)))
    )
    blocks += ["<details><summary>Environment</summary>", _fenced(_inventory(diagnosis.facts)), "</details>"]
    return "\n\n".join(filter(None, blocks)) + "\n"


def explanation(finding: Finding, diagnosis: Diagnosis) -> list[str]:
    effects = diagnosis.consequences(finding)
    return [*finding.evidence, *(f"also explains: {effect.message}" for effect in effects)]


def _finding(finding: Finding, diagnosis: Diagnosis, steps: Sequence[Step]) -> Iterator[str]:
    yield f"### {live_tests.MARKS[finding.severity][0]} {finding.severity}: {_text(finding.rule)}"
    yield _text(finding.message)
    yield _fenced(explanation(finding, diagnosis))
    yield "\n".join(f"- Fix ({step.safety}): {_text(step.description)}" for step in steps)


def _inventory(facts: Facts) -> Iterator[str]:
    from importlib.metadata import version

    environment = facts.environment
    yield f"cudadoctor {version('cudadoctor')} on {facts.host.description}"
    yield f"Python {environment.python_version} ({environment.kind}): {environment.python}"
    for framework in facts.frameworks:
        built_for = framework.cuda or framework.rocm or ""
        yield f"{framework.label} ({framework.package.manager}): {framework.backend} {built_for}".rstrip()
        copies = {need.name: need.found for need in framework.needs if need.component}
        yield from (f"  {name}: {copy.label if copy else 'not found'}" for name, copy in copies.items())
    yield from (f"toolkit {toolkit.version or ''}: {toolkit.root}" for toolkit in facts.toolkits)
    yield from (f"{name}={value}" for name, value in sorted(facts.variables.items()))


def _text(text: str) -> str:
    return _LIST_MARKER.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", visible(text).strip()))


def _fenced(lines: Iterable[str]) -> str:
    """The fence is longer than any run of backticks inside it."""
    content = "\n".join(map(visible, lines))
    fence = max(["``", *re.findall("`+", content)], key=len) + "`"
    return content and f"{fence}text\n{content}\n{fence}"
