"""cudadoctor rules"""

from __future__ import annotations

from typing import Annotated

import typer

from cudadoctor.catalog import load_rules
from cudadoctor.cli.options import with_options
from cudadoctor.model.options import Options
from cudadoctor.report import terminal
from cudadoctor.report.json_rules import examples_document, rules_document
from cudadoctor.report.rules import examples_lines, rules_lines
from cudadoctor.workflows import rules as workflow

app = typer.Typer(help="List the rules, or test rule files.", no_args_is_help=True, rich_markup_mode=None)


@app.command("list")
@with_options(("rules", "ignore"))
def list_rules(options: Options, format: str) -> None:
    """Show the rules."""
    rules = load_rules(options.rules, options.ignore)
    if format == "json":
        terminal.write_json(rules_document(rules))
    else:
        terminal.show(rules_lines(rules))


@app.command("test")
@with_options(("rules",))
def test_rules(
    options: Options,
    format: str,
    paths: Annotated[
        list[str] | None, typer.Argument(help="Rule files or folders. Default: every rule.")
    ] = None,
) -> None:
    """Validate rule files and run their examples."""
    rules = workflow.rules_to_test(paths or (), options)
    results = workflow.run_examples(rules)
    if format == "json":
        terminal.write_json(examples_document(results))
    else:
        terminal.show(examples_lines(rules, results))
    raise typer.Exit(1 if any(result.failed for result in results) else 0)
