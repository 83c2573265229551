"""cudadoctor rules"""

from __future__ import annotations

import sys
from typing import Annotated

import typer

from cudadoctor.catalog import load_rules
from cudadoctor.catalog.cuda_tables import load_cuda_tables
from cudadoctor.cli.options import with_options
from cudadoctor.diagnose import example_outcome
from cudadoctor.model.options import Options
from cudadoctor.report import rules, terminal

app = typer.Typer(help="List the rules, or test rule files.", no_args_is_help=True, rich_markup_mode=None)


@app.command("list")
@with_options(("rules", "ignore"))
def list_rules(options: Options, format: str) -> None:
    """Show the rules."""
    loaded = load_rules(options.rules, options.ignore)
    if format == "json":
        terminal.write_json(rules.rules_document(loaded))
    else:
        terminal.show(rules.rules_lines(loaded))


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
    loaded = [
        rule for rule in load_rules(paths or options.rules, strict=True) if not (paths and rule.built_in)
    ]
    results = [
        rules.Trial(
            rule, number, example.outcome, example_outcome(rule, example, load_cuda_tables(sys.platform))
        )
        for rule in loaded
        for number, example in enumerate(rule.examples, 1)
    ]
    if format == "json":
        terminal.write_json(rules.trials_document(results))
    else:
        terminal.show(rules.trials_lines(loaded, results))
    raise typer.Exit(1 if any(trial.failed for trial in results) else 0)
