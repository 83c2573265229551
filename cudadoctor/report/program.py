"""What `run --diagnose` says after a failure."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec.structs import replace

from cudadoctor.model.explanations import ProgramLoad, ProgramReport
from cudadoctor.model.options import Options
from cudadoctor.report.commands import own_command, to_paste
from cudadoctor.report.diagnosis import cause_in_full
from cudadoctor.report.explain import NOT_THE_ENVIRONMENT, cause_lines, quoted_lines
from cudadoctor.report.plan import command_lines
from cudadoctor.report.terminal import Line, paragraph, wrapped

_HEADLINES = {"sure": "The cause:", "likely": "The likely cause:", "possible": "A possible cause:"}


def program_lines(report: ProgramReport, options: Options) -> Iterator[Line]:
    verdict, diagnosis = report.verdict, report.diagnosis
    yield []
    first, *rest = wrapped(f"the command {report.failure.ending}. {_headline(report)}", len("cudadoctor: "))
    yield [("cudadoctor: ", "bold red"), first]
    yield from ([line] for line in rest)
    if verdict.advice:
        yield from quoted_lines(verdict.advice.line)
        yield from paragraph(verdict.advice.text)
        return
    if verdict.load:
        yield from _load_lines(verdict.load)
    elif verdict.line:
        yield from quoted_lines(verdict.line)
    if verdict.finding and diagnosis:
        yield from ([], *cause_in_full(verdict.finding, diagnosis, report.steps, options), [])
    elif verdict.cause:
        yield []
        yield from cause_lines(verdict.cause)
        yield []
    if report.other_environment:
        yield from paragraph(
            f"It ran in {report.other_environment}, so that was examined; name it with --env."
        )
    if report.own_variables:
        yield from paragraph(
            f"The command itself sets {' and '.join(report.own_variables)}, so change it there."
        )
    if report.obstacle:
        yield from paragraph(f"The environment could not be examined: {report.obstacle}")
    if verdict.is_beyond_check and diagnosis:
        for repair in (repair for repair in report.steps if repair.command and repair.safety != "manual"):
            yield ["To repair it:"]
            yield from command_lines(repair, diagnosis.facts.environment.platform)
    if step := _next_step(report, options):
        yield from to_paste(*step)


def _headline(report: ProgramReport) -> str:
    verdict = report.verdict
    if verdict.advice:
        return NOT_THE_ENVIRONMENT
    if verdict.finding or verdict.cause or verdict.load:
        unrelated = "Its error does not point to CUDA. It met this before, which may be unrelated:"
        return unrelated if report.is_own_error else _HEADLINES[verdict.certainty]
    if report.was_killed:
        return (
            "That is most often the kernel or a scheduler, when the machine's or the job's memory runs out."
        )
    return "Nothing that it printed or loaded points to the CUDA environment."


def _load_lines(load: ProgramLoad) -> Iterator[Line]:
    yield from quoted_lines(load.message)
    if load.file and load.file not in load.message:
        yield from quoted_lines(f"while loading {load.file}")


def _next_step(report: ProgramReport, options: Options) -> tuple[str, str] | None:
    verdict = report.verdict
    if verdict.check_for:
        options = replace(options, check_for=(*options.check_for, verdict.check_for))
    if report.other_environment:
        options = replace(options, env=report.other_environment, kernel=None)
    if verdict.finding:
        if (
            report.own_variables
            or verdict.is_beyond_check
            or all(step.safety == "manual" for step in report.steps)
        ):
            return None
        return "To repair it, run:", own_command("fix", options)
    if verdict.load:
        return "To see who has it, and where it is looked for:", own_command(
            "why", options, verdict.load.lacking
        )
    if verdict.cause:
        return "For the test build:" if verdict.check_for else "For the whole check:", own_command(
            "check", options
        )
    if report.failure.status < 0 and not report.was_killed:
        return "To see where it struck, run it with:", "PYTHONFAULTHANDLER=1"
    return None
