"""Run the user's program under the watch, and find why it failed."""

from __future__ import annotations

import contextlib
import os
import re
import signal
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from cudadoctor.catalog import load_cuda_tables, load_rules
from cudadoctor.catalog.on_demand import load_messages
from cudadoctor.discover.environment.patient import Patient
from cudadoctor.discover.gather import discovery_session
from cudadoctor.discover.host.target import declared_driver
from cudadoctor.discover.program import WatchedProcess, failed_import, observe_program, program_watch
from cudadoctor.discover.workers import Progress
from cudadoctor.errors import DoctorError
from cudadoctor.model.explanations import Failure, ProgramReport, ProgramUse, Verdict
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.frameworks import Framework
from cudadoctor.model.findings import Diagnosis, Finding
from cudadoctor.model.options import Options
from cudadoctor.own_secrets import own_secrets
from cudadoctor.subprocesses.foreground import Ending, end_as, run_in_foreground
from cudadoctor.subprocesses.runner import ProcessResult
from cudadoctor.views.program import Evidence, errors_of, verdict_of
from cudadoctor.workflows.check import judge_of, remedies
from cudadoctor.workflows.explain import with_failed_build
from cudadoctor.workflows.run import patient_for

__all__ = ["WatchedRun", "diagnose_run", "end_as", "watch"]

_KILLED = -9


@dataclass(frozen=True)
class WatchedRun:
    patient: Patient
    ending: Ending
    processes: Sequence[WatchedProcess]

    @property
    def has_failed(self) -> bool:
        return self.ending.status != 0 and not self.ending.was_stopped


class _Examined(NamedTuple):
    verdict: Verdict
    use: ProgramUse
    diagnosis: Diagnosis


def watch(options: Options, command: Sequence[str], warn: Callable[[str], None]) -> WatchedRun:
    """Run the command under the watch. Raises OSError where it cannot be started."""
    tables = load_cuda_tables(sys.platform)
    # A mistake in the options must show now, and not after a week's run.
    declared_driver(options.driver, options.gpu, tables)
    if options.rules or options.ignore:
        judge_of(options)
    patient = patient_for(options, warn)
    with program_watch(tables.variables) as watched:
        ending = run_in_foreground(
            patient.command(command), watched.variables(patient.variables), watched.collect
        )
        return WatchedRun(patient, ending, watched.processes() if ending.status else ())


def diagnose_run(run: WatchedRun, options: Options, progress: Progress) -> ProgramReport:
    """Return why the program failed. The full check follows a quick one only where that leaves a doubt."""
    failure = _failure(run)
    rules = load_rules(options.rules, options.ignore)
    evidence = Evidence(failure, run.ending.output, rules, load_messages(), own_secrets())
    report = ProgramReport(failure, Verdict(), is_own_error=evidence.is_own_error)
    if failure.status == _KILLED:
        return replace(report, was_killed=True)
    if evidence.is_fault_of_program:
        return replace(report, verdict=Verdict(advice=evidence.explanation.advice[0]))

    options, process = with_failed_build(options, evidence.explanation), _main_process(run)
    if process and not _is_of(process, run.patient):
        options = replace(options, env=process.note.python, kernel=None)
        report = replace(report, other_environment=process.note.prefix)
    shell, judge = _shell_of(process, run.patient), judge_of(options)

    def examine(*, quick: bool, also_for: Sequence[str] = ()) -> _Examined:
        asked = replace(options, quick=quick, check_for=(*options.check_for, *also_for))
        with discovery_session(asked, load_cuda_tables(sys.platform), progress, shell=shell) as examination:
            facts, use = observe_program(examination, run.processes, evidence.may_be_due_to)
            failed = failed_import(examination, process) if process else None
        diagnosis = judge(facts)
        verdict = verdict_of(evidence, use, diagnosis)
        if verdict.finding and facts is not examination.facts:
            verdict = _with_meant_package(verdict, verdict.finding, judge(examination.facts))
        if failed and not (verdict.load or (verdict.finding and verdict.certainty == "sure")):
            return _by_blame(failed, facts, judge) or _Examined(verdict, use, diagnosis)
        return _Examined(verdict, use, diagnosis)

    try:
        verdict, use, diagnosis = examine(quick=True)
        if not options.quick and verdict.is_beyond_check and verdict.check_for:
            package = verdict.check_for
            verdict, use, diagnosis = examine(quick=False, also_for=[package])
            verdict = replace(verdict, check_for=package)
        elif not options.quick and _needs_full_check(verdict, use, evidence):
            verdict, use, diagnosis = examine(quick=False)
    except DoctorError as error:
        unconfirmed = (Verdict(cause=cause, line=cause.line) for cause in evidence.explanation.faults)
        return replace(report, verdict=next(unconfirmed, Verdict()), obstacle=str(error))
    if verdict.finding is None:
        return replace(report, verdict=verdict)
    if verdict.certainty == "sure" and verdict.check_for:
        report = replace(report, is_own_error=False)
    words = set(re.findall(r"\w+", " ".join([verdict.finding.message, *verdict.finding.evidence])))
    changed = tuple(name for name in sorted(words) if shell.get(name) != os.environ.get(name))
    steps = tuple(remedies(diagnosis)[verdict.finding])
    return replace(report, verdict=verdict, diagnosis=diagnosis, steps=steps, own_variables=changed)


def _by_blame(failed: Framework, facts: Facts, judge: Callable[[Facts], Diagnosis]) -> _Examined | None:
    """Return the cause that the rules give, with the program's own import as the package's live test."""
    frameworks = (*(other for other in facts.frameworks if other.name != failed.name), failed)
    diagnosis = judge(replace(facts, frameworks=frameworks, check_for=(*facts.check_for, failed.name)))
    for root in errors_of(failed.name, diagnosis):
        verdict = Verdict(finding=root, certainty="sure", is_beyond_check=True, check_for=failed.name)
        return _Examined(verdict, ProgramUse(), diagnosis)
    return None


def _with_meant_package(verdict: Verdict, finding: Finding, plain: Diagnosis) -> Verdict:
    """Return the verdict with the package that --for must name, if a plain check does not see its fault."""
    is_seen = any((error.rule, error.subject) == (finding.rule, finding.subject) for error in plain.errors)
    if is_seen or not plain.facts.framework(finding.subject):
        return verdict
    return replace(verdict, check_for=finding.subject)


def _needs_full_check(verdict: Verdict, use: ProgramUse, evidence: Evidence) -> bool:
    if verdict.finding and (verdict.certainty == "sure" or verdict.load):
        return False
    if evidence.is_own_error or verdict.check_for:
        return bool(verdict.load)
    return bool(use.frameworks or verdict.cause)


def _failure(run: WatchedRun) -> Failure:
    status, notes = run.ending.status, [process.note for process in run.processes if process.note.error]
    ending = ProcessResult(status, "").abnormal_end or ""
    if status == _KILLED:
        ending = f"was killed ({signal.Signals(-status).name})"
    errors = tuple(dict.fromkeys(note.error for note in notes))
    return Failure(status, ending, errors, "\n".join(dict.fromkeys(note.traceback for note in notes)))


def _main_process(run: WatchedRun) -> WatchedProcess | None:
    """Return the first process that raised, or else the one that loaded most. A launcher ends last."""
    noted = [process for process in run.processes if process.note.python]
    raised = [process for process in noted if process.note.error]
    if raised:
        return raised[0]
    return max(noted, key=lambda process: (_is_of(process, run.patient), len(process.loaded)), default=None)


def _is_of(process: WatchedProcess, patient: Patient) -> bool:
    with contextlib.suppress(OSError):
        return os.path.samefile(process.note.prefix, patient.environment.prefix)
    return True  # an environment that is gone cannot be examined


def _shell_of(process: WatchedProcess | None, patient: Patient) -> Mapping[str, str]:
    """Return our variables, with what a launch script or the program itself changed."""
    if process is None:
        return os.environ
    seen, tables = process.note.variables, load_cuda_tables(sys.platform)
    dropped = {name for name in patient.variables if tables.is_recorded_variable(name) and name not in seen}
    kept = {name: value for name, value in os.environ.items() if name not in dropped}
    return kept | {name: value for name, value in seen.items() if value != patient.variables.get(name)}
