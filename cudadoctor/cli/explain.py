"""cudadoctor explain"""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator
from typing import Annotated

import typer

from cudadoctor.catalog import load_rules
from cudadoctor.cli.options import with_options
from cudadoctor.errors import DoctorError
from cudadoctor.model.options import Options
from cudadoctor.report import terminal
from cudadoctor.report.explain import explanation_lines, rule_lines
from cudadoctor.report.json_rules import explanation_document, rule_document
from cudadoctor.workflows import explain as workflow

_CHUNK = 1 << 20


@with_options()
def explain(
    options: Options,
    format: str,
    text: Annotated[
        list[str] | None,
        typer.Argument(help="A rule id or an error message. With none, or -, a log on standard input."),
    ] = None,
) -> None:
    """The possible causes of an error, and which of them this environment confirms."""
    if not text and sys.stdin.isatty():
        raise DoctorError("give a rule id or an error message, or a log: cudadoctor explain < FILE")
    rules, words = load_rules(options.rules, options.ignore), " ".join(text or ["-"])
    if rule := workflow.rule_named(words, rules):
        document, lines = rule_document(rule), rule_lines(rule)
    else:
        # Read before the spinner starts, since the log may be pasted at the terminal.
        explanation = workflow.possible_causes(_chunks(words), rules)
        with terminal.progress() as progress:
            explanation = workflow.confirm(explanation, options, progress)
        document, lines = explanation_document(explanation), explanation_lines(explanation)
    if format == "json":
        terminal.write_json(document)
    else:
        terminal.show(lines)


def _chunks(words: str) -> Iterable[bytes]:
    if words == "-":
        return _standard_input()
    if os.path.isfile(words):
        raise DoctorError(f"{words} is a file; give a log on standard input: cudadoctor explain < FILE")
    return [os.fsencode(words)]


def _standard_input() -> Iterator[bytes]:
    try:
        while chunk := sys.stdin.buffer.read(_CHUNK):
            yield chunk
    except OSError as error:
        raise DoctorError(f"cannot read standard input: {error.strerror}") from None
