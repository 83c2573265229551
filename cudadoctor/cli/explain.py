"""cudadoctor explain, and cudadoctor rules"""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from typing import Annotated

import typer

from cudadoctor.catalog import load_rules
from cudadoctor.cli.options import with_options
from cudadoctor.errors import DoctorError
from cudadoctor.model.options import Options
from cudadoctor.model.pasted import Answer
from cudadoctor.report import terminal
from cudadoctor.report.explain import examples_lines, explanation_lines, rules_lines
from cudadoctor.report.json_answers import (
    examples_document,
    explanation_document,
    rule_document,
    rules_document,
)
from cudadoctor.report.pasted import answer_lines, explain_document
from cudadoctor.report.rule import rule_lines
from cudadoctor.workflows import explain as workflow

_CHUNK = 1 << 20
rules = typer.Typer(help="List the rules, or test rule files.", no_args_is_help=True, rich_markup_mode=None)


@with_options()
def explain(
    options: Options,
    format: str,
    text: Annotated[
        list[str] | None,
        typer.Argument(
            help="A rule id, an error message or a log's file. With none, or -, a log on standard input."
        ),
    ] = None,
) -> None:
    """The possible causes of an error, and which of them this environment confirms."""
    if not text and sys.stdin.isatty():
        raise DoctorError("give a rule id, an error message or a log's file")
    loaded, words = load_rules(options.rules, options.ignore), " ".join(text or ["-"])
    if rule := workflow.rule_named(words, loaded):
        document, lines = rule_document(rule), rule_lines(rule)
    else:
        # Read before the spinner starts, since the log may be pasted at the terminal.
        explanation, shown = workflow.read_log(_chunks(words), loaded)
        with terminal.progress() as progress:
            result = workflow.confirm(explanation, shown, options, progress)
        if isinstance(result, Answer):
            document, lines = explain_document(result), answer_lines(result)
        else:
            document, lines = explanation_document(result, options), explanation_lines(result, options)
    if format == "json":
        terminal.write_json(document)
    else:
        terminal.show(lines)


def _chunks(words: str) -> Iterator[bytes]:
    if words != "-" and not os.path.isfile(words):
        yield os.fsencode(words) + b"\n"
        return
    try:
        with nullcontext(sys.stdin.buffer) if words == "-" else open(words, "rb") as file:
            while chunk := file.read(_CHUNK):
                yield chunk
    except OSError as error:
        raise DoctorError(
            f"cannot read {'standard input' if words == '-' else words}: {error.strerror}"
        ) from None


@rules.command("list")
@with_options(("rules", "ignore"))
def list_rules(options: Options, format: str) -> None:
    """Show the rules."""
    loaded = load_rules(options.rules, options.ignore)
    if format == "json":
        terminal.write_json(rules_document(loaded))
    else:
        terminal.show(rules_lines(loaded))


@rules.command("test")
@with_options(("rules",))
def test_rules(
    options: Options,
    format: str,
    paths: Annotated[
        list[str] | None, typer.Argument(help="Rule files or folders. Default: every rule.")
    ] = None,
) -> None:
    """Validate rule files and run their examples."""
    tested = workflow.rules_to_test(paths or (), options)
    results = workflow.run_examples(tested)
    if format == "json":
        terminal.write_json(examples_document(results))
    else:
        terminal.show(examples_lines(tested, results))
    raise typer.Exit(1 if any(result.failed for result in results) else 0)
