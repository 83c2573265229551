"""The work of `check`, apart from typer, whose import takes a quarter of a quick check's time."""

from __future__ import annotations

import os

import msgspec

from cudadoctor import api
from cudadoctor.model.findings import Diagnosis
from cudadoctor.model.options import Options
from cudadoctor.report import github, json_output, markdown, terminal
from cudadoctor.workflows import check as workflow

FORMATS = ("text", "json", "markdown", "github")


def run_check(options: Options, format: str) -> int:
    with terminal.progress() as progress:
        report = api.examine(options, progress)
    diagnosis = report._diagnosis
    if format == "json":
        terminal.write_json(json_output.diagnosis_document(diagnosis))
    elif format == "markdown":
        terminal.write(_markdown(diagnosis))
    elif format == "github":
        terminal.write(github.log(diagnosis, workflow.remedies(diagnosis)))
        if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
            github.append_summary(summary, _markdown(diagnosis))
    else:
        terminal.show(report._lines())
    return report.exit_status


def _markdown(diagnosis: Diagnosis) -> str:
    """It gets published, so it hides what a snapshot hides."""
    from cudadoctor.snapshots.redaction import Identity, Redactor

    modules = {name for f in diagnosis.facts.frameworks for name in (f.name, f.module)}
    content = Redactor(Identity.here(), modules).applied(msgspec.to_builtins(diagnosis))
    masked = msgspec.convert(content, Diagnosis)
    return markdown.document(masked, workflow.remedies(masked))
