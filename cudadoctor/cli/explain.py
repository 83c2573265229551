"""cudadoctor explain"""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable
from functools import partial
from typing import Annotated

import typer
from msgspec.structs import replace

from cudadoctor.catalog import load_rules
from cudadoctor.catalog.messages import load_messages
from cudadoctor.cli.options import with_options
from cudadoctor.errors import DoctorError
from cudadoctor.model.explanations import Explanation
from cudadoctor.model.options import Options
from cudadoctor.report import explain as report
from cudadoctor.report import terminal
from cudadoctor.views.explain import confirmed_by, explain_log
from cudadoctor.workflows import check as workflow

_CHUNK = 1 << 20


@with_options()
def explain(
    options: Options,
    format: str,
    text: Annotated[
        list[str], typer.Argument(help="A rule id, an error message, or - for a log on standard input.")
    ],
) -> None:
    """The possible causes of an error, and which of them this environment confirms."""
    rules, words = load_rules(options.rules, options.ignore), " ".join(text)
    if rule := next((rule for rule in rules if rule.id == words.strip().lower()), None):
        if format == "json":
            terminal.write_json(report.rule_document(rule))
        else:
            terminal.show(report.rule_lines(rule))
        return
    explanation, examined = _confirmed(explain_log(_chunks(words), rules, load_messages()), options)
    if format == "json":
        terminal.write_json(report.explanation_document(explanation))
    else:
        terminal.show(report.explanation_lines(explanation, examined))


def _chunks(words: str) -> Iterable[bytes]:
    if words == "-":
        return iter(partial(sys.stdin.buffer.read, _CHUNK), b"")
    if os.path.isfile(words):
        raise DoctorError(f"{words} is a file; give a log on standard input: cudadoctor explain - < FILE")
    return [os.fsencode(words)]


def _confirmed(explanation: Explanation, options: Options) -> tuple[Explanation, str | None]:
    """The log stands in for the live tests, so the examination is a quick one."""
    if all(cause.family == "harmless" for cause in explanation.causes):
        return explanation, None
    try:
        with terminal.progress() as progress:
            diagnosis = workflow.check(replace(options, quick=True), progress)
    except DoctorError:
        if options.env or options.snapshot or options.driver or options.gpu:
            raise
        return explanation, None
    return confirmed_by(explanation, diagnosis), diagnosis.facts.environment.prefix
