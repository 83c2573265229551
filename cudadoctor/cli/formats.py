"""The output formats.

Every command prints `text` and `json`. A further format is a renderer in report/ and a row in FORMATS, from
which --format, its help, its completion and the stored setting all take their names.

A plain `check` imports this module, and nothing is examined until that is done. So the renderers are imported
on use, and the usual ones while the examination waits for its children.
"""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Mapping
from typing import NamedTuple

from cudadoctor.model.facts import Facts
from cudadoctor.model.findings import Diagnosis
from cudadoctor.model.options import Options
from cudadoctor.model.plans import Plan
from cudadoctor.report import terminal
from cudadoctor.workflows import check as workflow


class CheckRun(NamedTuple):
    diagnosis: Diagnosis
    seconds: float
    options: Options


class Format(NamedTuple):
    print_check: Callable[[CheckRun], None] | None = None  # for `check`
    plan_script: Callable[[Plan, Facts], str] | None = None  # for `fix --dry-run`


def _import_usual_renderers() -> None:
    from cudadoctor.report import diagnosis, json_output  # noqa: F401


def _print_text(run: CheckRun) -> None:
    from cudadoctor.report.diagnosis import diagnosis_lines

    remedies = workflow.remedies(run.diagnosis)
    terminal.show(diagnosis_lines(run.diagnosis, remedies, run.seconds, run.options))


def _print_json(run: CheckRun) -> None:
    from cudadoctor.report import json_output

    terminal.write_json(json_output.diagnosis_document(run.diagnosis, workflow.remedies(run.diagnosis)))


def _print_markdown(run: CheckRun) -> None:
    terminal.write(_markdown(run.diagnosis))


def _print_github(run: CheckRun) -> None:
    from cudadoctor.report import github

    terminal.write(github.log(run.diagnosis, workflow.remedies(run.diagnosis)))
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        github.append_summary(summary, _markdown(run.diagnosis))


def _markdown(diagnosis: Diagnosis) -> str:
    """It gets published, so it hides what a snapshot hides."""
    from cudadoctor.report import markdown
    from cudadoctor.snapshots.redaction import redacted_diagnosis

    redacted = redacted_diagnosis(diagnosis)
    return markdown.document(redacted, workflow.remedies(redacted))


def _shell_script(plan: Plan, facts: Facts) -> str:
    from cudadoctor.report import script

    return script.shell_script(plan, facts)


def _dockerfile_steps(plan: Plan, facts: Facts) -> str:
    from cudadoctor.report import script

    return script.dockerfile_steps(plan, facts)


FORMATS = {
    "text": Format(print_check=_print_text),
    "json": Format(print_check=_print_json),
    "markdown": Format(print_check=_print_markdown),
    "github": Format(print_check=_print_github),
    "shell": Format(plan_script=_shell_script),
    "dockerfile": Format(plan_script=_dockerfile_steps),
    "requirements": Format(),  # for `resolve`
}
CHECK_PRINTERS = {name: row.print_check for name, row in FORMATS.items() if row.print_check}
CHECK_FORMATS = tuple(CHECK_PRINTERS)
PLAN_SCRIPTS = {name: row.plan_script for name, row in FORMATS.items() if row.plan_script}


def check_with_progress(options: Options, *, shell: Mapping[str, str] = os.environ) -> Diagnosis:
    with terminal.progress() as progress:
        return workflow.check(options, progress, shell=shell, meanwhile=_import_usual_renderers)


def run_check(options: Options, format: str) -> int:
    """Check, print, and return the exit status. It needs no typer, whose import is slow."""
    started = time.monotonic()
    if options.snapshot and not options.lock:
        diagnosis = workflow.check_given(options.snapshot, options)
    else:
        diagnosis = check_with_progress(options)
    if not isinstance(diagnosis, Diagnosis):
        from cudadoctor.cli.pasted import print_answer

        print_answer(diagnosis, format)
        return diagnosis.exit_status(strict=options.strict)
    seconds = time.monotonic() - started
    CHECK_PRINTERS[format](CheckRun(diagnosis, seconds, options))
    return diagnosis.exit_status(strict=options.strict)
