"""The answer to pasted text: for the terminal, as a reply in Markdown, and as JSON."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from cudadoctor.expressions.templates import listed
from cudadoctor.model.explanations import Cause
from cudadoctor.model.facts.frameworks import Framework
from cudadoctor.model.findings import Finding
from cudadoctor.model.pasted import Answer
from cudadoctor.model.plans import Step
from cudadoctor.model.shells import command_for
from cudadoctor.report.commands import to_paste
from cudadoctor.report.diagnosis import finding_lines
from cudadoctor.report.explain import cause_lines, quoted_lines
from cudadoctor.report.json_answers import explanation_document
from cudadoctor.report.json_output import Document, diagnosis_document
from cudadoctor.report.markdown import escaped, fenced
from cudadoctor.report.steps import description
from cudadoctor.report.summary import explanation
from cudadoctor.report.terminal import Line, Verbatim, paragraph, printable

_MOST_CAUSES, _MOST_PACKAGES = 4, 8
_QUESTIONS = {
    "build": "To see torch's build, the GPU and the driver",
    "packages": "To see the installed packages",
    "gpu": "To see the GPU and its driver",
    "cause": "To find the cause for certain",
}
_AS_ABOVE = "The repair above is for this too."
_LINKED = re.compile(r"@\w|://|www\.|(#|\bGH-)\d", re.IGNORECASE)
_LIMIT = (
    "Only the text was judged. Nothing was run, so the libraries that load and the variables are unknown."
)


def verdict(answer: Answer) -> str:
    """One sentence, as sure as the text allows."""
    faults, advice, errors = answer.explanation.faults, answer.explanation.advice, answer.diagnosis.errors
    if answer.confirmed:
        return f"The cause: {answer.confirmed[0].message}"
    if faults and not (errors and faults[0].general):
        likeliest = f"{faults[0].summary.partition('. ')[0].rstrip('.')}."
        if faults[0].family == "unexplained":
            return f"The text does not show the cause. {likeliest}"
        if faults[0].general or _possible(answer)[1:]:
            return f"The text does not settle the cause. The likeliest: {likeliest}"
        return f"The likely cause: {likeliest}"
    if errors and not advice:
        return f"The text shows a fault: {errors[0].message}"
    if advice:
        return f"This error most often comes from the program, not from its environment. {advice[0].text}"
    if not answer.diagnosis.facts.frameworks:
        return "The text shows the machine, but no package to judge against it."
    if answer.diagnosis.warnings:
        return f"The text shows no error, but a risk: {answer.diagnosis.warnings[0].message}"
    if answer.shown.value("available") == "no":
        return "The versions in the text show no fault, but torch reaches no GPU there."
    if answer.shown.all("error"):
        return "The versions in the text show no fault, and no cause is known for its error."
    return "The text shows no fault in the versions that it gives."


def what_was_read(answer: Answer) -> list[str]:
    shown, facts = answer.shown, answer.diagnosis.facts
    driver, python = facts.driver, shown.value("python")
    parts = {
        "platform": (shown.value("system") or "").replace("Darwin", "macOS"),
        "Python": python and f"Python {python}",
        "GPU": ", ".join(gpu.label for gpu in driver.gpus),
        "driver": (driver.version or driver.cuda) and f"driver {driver.label}",
        "packages": ", ".join(map(_package, facts.frameworks[:_MOST_PACKAGES])),
    }
    lines = []
    if any(parts.values()):
        source = f" from {listed(shown.reports)}" if shown.reports else ""
        lines.append(f"Read{source}: {' · '.join(filter(None, parts.values()))}.")
    if lacking := [name for name, value in parts.items() if not value]:
        lines.append(f"Not shown: {', '.join(lacking)}.")
    if shown.environments > 1:
        numbers = [statement.line for statement in shown.statements if not statement.loose]
        lines.append(
            f"The text shows {shown.environments} environments that differ. "
            f"Only the one in lines {min(numbers)} to {max(numbers)} was judged."
        )
    return lines


def _package(framework: Framework) -> str:
    if framework.extends or "+" in framework.version:
        return framework.package.label
    builds = {"cuda": f"CUDA {framework.cuda or ''}".strip(), "cpu": "CPU only", "unknown": "build not shown"}
    return (
        f"{framework.package.label} ({builds[framework.backend]})"
        if framework.backend in builds
        else framework.package.label
    )


def _findings(answer: Answer) -> list[Finding]:
    return list(dict.fromkeys([*answer.confirmed, *answer.diagnosis.roots]))


def _new_steps(answer: Answer) -> Iterator[tuple[Finding, list[Step], bool]]:
    """Each finding with the steps that no earlier one has, and whether those are all of its steps."""
    given: list[Step] = []
    for finding in _findings(answer):
        own = answer.remedies.get(finding, ())
        new = [step for step in own if step not in given]
        given += new
        yield finding, new, len(new) == len(own)


def _possible(answer: Answer) -> Sequence[Cause]:
    """The causes that stay open. A confirmed one accounts for its line, a specific one for general lines."""
    faults = answer.explanation.faults
    settled = {cause.line for cause in faults if cause.finding}
    lacks_code = any(finding.family == "gpu-unsupported" for finding in answer.diagnosis.errors)
    is_specific = lacks_code or any(cause.finding or not cause.general for cause in faults)
    open_ = [one for one in faults if not (one.line in settled or (is_specific and one.general))]
    first = {one.summary: one for one in reversed(open_)}
    return [one for one in open_ if first[one.summary] is one][:_MOST_CAUSES]


def _command(words: Sequence[str], answer: Answer) -> Verbatim:
    """Not for this machine's shell. For these plain words, cmd's quotes serve PowerShell and sh too."""
    return Verbatim(command_for("sh" if answer.shown.value("system") == "Linux" else "cmd", words))


def _where(answer: Answer) -> str:
    python = answer.diagnosis.facts.environment.python.replace("\\", "/").split("/")
    return f"in the folder that holds {python[1]}" if python[1:] else "in the same environment"


def _question(answer: Answer) -> tuple[str, Verbatim] | None:
    question = answer.question
    if question is None:
        return None
    where = "on that machine" if question.about == "gpu" else _where(answer)
    if question.command[0] == "cudadoctor":
        where += ", with cudadoctor installed"
    return f"{_QUESTIONS[question.about]}, run this {where}", _command(question.command, answer)


def answer_lines(answer: Answer) -> Iterator[Line]:
    yield from ([(text, "bold")] for (text,) in paragraph(verdict(answer)) if isinstance(text, str))
    for finding, steps, is_whole in _new_steps(answer):
        yield []
        yield from finding_lines(finding)
        for text in explanation(finding, answer.diagnosis):
            yield from paragraph(text, 4)
        if not is_whole:
            yield from paragraph(_AS_ABOVE, 4)
        if any(step.command for step in steps):
            yield from paragraph(f"To repair it, run {_where(answer)}:", 4)
        for step in steps:
            yield from (
                [["      ", _command(step.command, answer)]]
                if step.command
                else paragraph(description(step), 4)
            )
    quoted = None
    for cause in _possible(answer):
        yield []
        if cause.line != quoted:
            yield from (*quoted_lines(quoted := cause.line), [])
        yield from cause_lines(cause)
    yield []
    for sentence in (*what_was_read(answer), _LIMIT):
        yield from paragraph(sentence)
    if question := _question(answer):
        yield []
        yield from to_paste(f"{question[0]}:", question[1])


def reply(answer: Answer) -> str:
    blocks = [f"**{_prose(verdict(answer))}**"]
    lines = [cause.line for cause in answer.explanation.faults if cause.finding]
    blocks.append(fenced(lines[:1]))
    found, possible = _found_blocks(answer), _possible_blocks(answer)
    is_found = any(verdict(answer).endswith(finding.message) for finding in _findings(answer))
    blocks += [*found, *possible] if is_found else [*possible, *found]
    if question := _question(answer):
        blocks += [f"{_prose(question[0])}, and post what it prints:", fenced([question[1]])]
    blocks.append(f"<sub>{_prose(' '.join([*what_was_read(answer), _LIMIT]))} By cudadoctor.</sub>")
    return "\n\n".join(filter(None, blocks)) + "\n"


def _found_blocks(answer: Answer) -> Iterator[str]:
    for finding, steps, is_whole in _new_steps(answer):
        if not verdict(answer).endswith(finding.message):
            yield f"Also: {_prose(finding.message)}"
        if not is_whole:
            yield _AS_ABOVE
        if commands := [_command(step.command, answer) for step in steps if step.command]:
            yield from (f"To repair it, run {_prose(_where(answer))}:", fenced(commands))
        yield from (_prose(description(step)) for step in steps if not step.command)


def _possible_blocks(answer: Answer) -> Iterator[str]:
    possible = _possible(answer)
    yield fenced(dict.fromkeys(cause.line for cause in possible))
    if possible[1:]:
        yield "Possible causes of this, the likeliest first:"
        yield "\n".join(f"{n}. {_prose(cause.summary)}" for n, cause in enumerate(possible, 1))
    elif possible:
        what, _, remedy = possible[0].summary.partition(". ")
        yield _prose(remedy if what.rstrip(".") in verdict(answer) else possible[0].summary)


def _prose(text: str) -> str:
    """GitHub links a mention, an issue's number or an address whatever is escaped, except in code."""
    words = printable(text).split()
    return " ".join(f"`{word.replace('`', '')}`" if _LINKED.search(word) else escaped(word) for word in words)


def check_document(answer: Answer) -> Document:
    own = {"status": answer.status, "packages": _packages(answer)}
    return diagnosis_document(answer.diagnosis, answer.remedies) | explain_document(answer) | own


def explain_document(answer: Answer) -> Document:
    question = _question(answer)
    commands = [
        step.command for one in _findings(answer)[:1] for step in answer.remedies[one] if step.command
    ]
    repair = f"Run {_where(answer)}: {'; then '.join(_command(words, answer) for words in commands)}"
    return explanation_document(answer.explanation) | {
        "next_step": repair if commands else ": ".join(question or [verdict(answer)]),
        "verdict": verdict(answer),
        "read": what_was_read(answer),
        "ask": question and answer.question and {"why": question[0], "command": answer.question.command},
    }


def _packages(answer: Answer) -> list[Document]:
    packages = diagnosis_document(answer.diagnosis, answer.remedies)["packages"]
    assert isinstance(packages, list)
    return [package | {"examined": "not examined"} for package in packages]
