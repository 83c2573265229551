"""From facts to findings. Pure: it reads no file and starts no process.

instances.py joins the facts into the things that rules are stated over. evaluation.py judges each rule on
each of them, and folding.py puts consequences under their cause.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from cudadoctor.diagnose.evaluation import Failure, evaluate, example_outcome, prepare
from cudadoctor.diagnose.folding import explains, fold
from cudadoctor.diagnose.instances import instances_of
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.frameworks import Framework
from cudadoctor.model.facts.packages import canonical
from cudadoctor.model.findings import Diagnosis
from cudadoctor.model.rules import Rule
from cudadoctor.model.tables.cuda import CudaTables
from cudadoctor.model.values import SEVERITIES

__all__ = ["PENDING", "diagnose", "example_outcome", "prepare", "with_pending_faults"]

PENDING = "repair-pending"


def diagnose(
    facts: Facts,
    rules: Sequence[Rule],
    tables: CudaTables,
    ignored: Sequence[Rule] = (),
    ignored_for: Collection[tuple[str, str]] = (),
) -> Diagnosis:
    """Return the findings and checks, less an `ignored` rule's faults and the live tests that those fail.

    `ignored_for` does the same for one package: it has pairs of a rule's id or family, and a package's name.
    """
    instances = list(instances_of(facts, tables))
    checks, failures = evaluate(rules, instances)
    _, excused = evaluate(ignored, instances)
    dropped = [failure for failure in failures if _is_ignored(failure, ignored_for)]
    failures = [failure for failure in failures if failure not in dropped]
    for cause in (*excused, *dropped):
        failures = [failure for failure in failures if not (failure.test and explains(cause, failure))]
    gone = {_check_of(failure) for failure in dropped} - {_check_of(failure) for failure in failures}
    checks = tuple(check for check in checks if (check.rule, check.subject) not in gone)

    gaps = tuple(gap.message for gap in facts.gaps)
    if facts.build and not (facts.frameworks or facts.toolchains):
        what = "file" if facts.lock else "environment"
        gaps += (f"nothing in {facts.environment.prefix} could use a GPU; is it the right {what}?",)
    findings = fold(failures)
    if facts.install_runs and findings:
        from cudadoctor.diagnose.changes import with_changes

        findings = tuple(with_changes(finding, failures, facts, tables) for finding in findings)
    if facts.environment.application:
        from cudadoctor.diagnose.application_lines import with_application_lines

        findings = tuple(with_application_lines(finding, facts) for finding in findings)
    return Diagnosis(facts, findings, checks, gaps)


def with_pending_faults(repaired: Diagnosis, unrepaired: Diagnosis) -> Diagnosis:
    """The first diagnosis, with what still fails in this shell as the effects of the repair that waits."""
    pending = next(finding for finding in repaired.findings if finding.rule == PENDING)
    cause = next((root for root in repaired.roots if pending in repaired.consequences(root)), pending)
    known = {finding.key for finding in repaired.findings if finding.severity != "info"}
    effects = [
        replace(fault, caused_by=cause.rule, cause_subject=cause.subject, goals=())
        for fault in unrepaired.faults
        if fault.key not in known
    ]
    if effects:
        severity = min((finding.severity for finding in (cause, *effects)), key=SEVERITIES.index)
    else:
        # Only a full check can tell that the shell does well without the repair.
        severity = "info" if cause is pending and not repaired.facts.quick else cause.severity
    findings = [replace(each, severity=severity) if each is cause else each for each in repaired.findings]
    findings.sort(key=lambda finding: (bool(finding.caused_by), SEVERITIES.index(finding.severity)))
    return replace(repaired, findings=(*findings, *effects))


def _check_of(failure: Failure) -> tuple[str, str]:
    return failure.rule.id, failure.instance.subject


def _is_ignored(failure: Failure, ignored_for: Collection[tuple[str, str]]) -> bool:
    instance, framework = failure.instance, failure.instance.scope.get("framework")
    names = [instance.subject]
    names += (
        [framework.module, *framework.variants]
        if isinstance(framework, Framework)
        else instance.packages or ()
    )
    packages = set(map(canonical, names))
    return any(
        name in (failure.rule.id, failure.rule.family) and package in packages
        for name, package in ignored_for
    )
