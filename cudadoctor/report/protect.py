"""What `protect` holds, whom that reaches, and whom it does not."""

from __future__ import annotations

from collections.abc import Iterator

import msgspec

from cudadoctor.model.findings import Finding
from cudadoctor.model.hold import Held, ProtectOutcome, Reach
from cudadoctor.model.options import Options
from cudadoctor.report.commands import own_command, to_paste
from cudadoctor.report.diagnosis import finding_lines, heading_lines
from cudadoctor.report.json_output import SCHEMA
from cudadoctor.report.terminal import Line, paragraph

_HEADLINES = {
    "protected": ("The GPU stack is held:", "green"),
    "refused": ("Nothing was changed, because only a stack that works is held:", "bold red"),
    "nothing-to-hold": ("Nothing was changed: this environment has no GPU package to hold.", "bold red"),
    "lifted": ("The hold is lifted. Installers may move any package again.", "green"),
    "not-protected": ("This environment has no hold to lift.", ""),
}
_REACHED = {
    "pip": "pip, through {file}",
    "uv": "uv pip, from the next time that you activate the environment",
    "conda": "conda, mamba and micromamba, through {file}",
}


def protect_lines(outcome: ProtectOutcome, options: Options) -> Iterator[Line]:
    if outcome.diagnosis:
        yield from heading_lines(outcome.diagnosis.facts)
        yield []
    yield [_HEADLINES[outcome.state]]
    if outcome.state == "refused":
        for finding in _faults(outcome):
            yield from finding_lines(finding)
        if outcome.diagnosis and not (outcome.diagnosis.facts.build or outcome.diagnosis.facts.driver.gpus):
            yield ["Where the GPU is on another machine, add --build."]
        yield from to_paste("To repair it, run:", own_command("fix", options))
    if outcome.state != "protected":
        return
    yield from map(_held_line, outcome.held)
    for heading, sentences in (
        ("It stops:", [_reached(reach) for reach in outcome.reaches if not reach.obstacle]),
        ("It does not stop:", list(_limits(outcome))),
        ("The check of the stack was incomplete:", _gaps(outcome)),
    ):
        if sentences:
            yield from ([], [(heading, "bold")])
            yield from (line for sentence in sentences for line in paragraph(sentence, 2))
    yield []
    lead = "`fix` and `install` can still change these, and keep the hold up to date. To lift it:"
    yield from to_paste(
        lead, own_command("protect", Options(env=options.env, kernel=options.kernel), "--off")
    )


def protect_document(outcome: ProtectOutcome) -> dict[str, object]:
    return {
        "schema": SCHEMA,
        "state": outcome.state,
        "held": [msgspec.structs.asdict(held) for held in outcome.held],
        "installers": [msgspec.structs.asdict(reach) for reach in outcome.reaches],
        "limits": list(_limits(outcome)) if outcome.state == "protected" else [],
        "reasons": [finding.message for finding in _faults(outcome)],
        "gaps": _gaps(outcome),
    }


def _held_line(held: Held) -> Line:
    notes = ["conda"] if held.manager == "conda" else []
    if held.needed_by:
        notes.append(f"for {' and '.join(held.needed_by)}")
    return [f"  {held.text}", (f"  ({', '.join(notes)})" if notes else "", "dim")]


def _reached(reach: Reach) -> str:
    return _REACHED[reach.installer].format(file=reach.files[0])


def _faults(outcome: ProtectOutcome) -> tuple[Finding, ...]:
    """Warnings refuse it only under --strict."""
    refused = outcome.diagnosis if outcome.state == "refused" else None
    return (refused.errors or refused.warnings) if refused else ()


def _gaps(outcome: ProtectOutcome) -> list[str]:
    return list(outcome.diagnosis.gaps) if outcome.diagnosis else []


def _limits(outcome: ProtectOutcome) -> Iterator[str]:
    assert outcome.diagnosis
    environment = outcome.diagnosis.facts.environment
    yield from (f"{reach.installer}: {reach.obstacle}" for reach in outcome.reaches if reach.obstacle)
    for name in (name for reach in outcome.reaches for name in reach.outranked):
        yield f"conda from moving {name} within your own pin, since it takes only one pin for a package"
    if environment.project:
        yield f"{environment.project.tool}, which syncs this environment: pin the stack in its project too"
    yield "uv without activation" + (", or in cmd or Git Bash" if environment.platform == "win32" else "")
    yield "uv sync, Poetry, PDM and pixi, which follow their lock files"
    yield "an uninstall, or a forced reinstall that brings another build under the same version"
    if environment.kind == "conda":
        yield "conda from installing its own copy over a package that pip installed"
    yield from (f"changes to {name}, which is an editable install" for name in outcome.editable)
