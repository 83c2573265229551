"""One diagnosis of a lock, from those of its selections: its extras, groups and environments.

A project often offers builds side by side, such as the extras `cpu`, `cu126` and `cu130`. So a fault of one
is only a note where another selection has a build of the same framework that is better on this target.
"""

from __future__ import annotations

from collections.abc import Mapping

from msgspec.structs import replace

from cudadoctor.model.facts.frameworks import Framework
from cudadoctor.model.facts.roles import gpu_frameworks
from cudadoctor.model.findings import Diagnosis, Finding
from cudadoctor.model.values import SEVERITIES


def merged(by_label: Mapping[str, Diagnosis]) -> Diagnosis:
    with_frameworks = {label: one for label, one in by_label.items() if one.facts.frameworks}
    if not with_frameworks:
        return next(iter(by_label.values()))
    labels_of: dict[Finding, list[str]] = {}
    for label, diagnosis in with_frameworks.items():
        for finding in diagnosis.findings:
            labels_of.setdefault(_weighed(_located(finding, diagnosis), label, with_frameworks), []).append(
                label
            )
    findings = [_labelled(finding, labels, len(by_label)) for finding, labels in labels_of.items()]
    findings.sort(key=lambda one: (bool(one.caused_by), SEVERITIES.index(one.severity)))

    # Of a framework's builds, the report's marks show one with the fewest errors.
    ranked = sorted(with_frameworks.values(), key=lambda one: (_has_cpu_build(one), len(one.errors)))
    frameworks: dict[str, Framework] = {}
    for diagnosis in ranked:
        frameworks = {one.name: one for one in diagnosis.facts.frameworks} | frameworks
    facts = replace(ranked[0].facts, frameworks=tuple(frameworks.values()))
    checks = dict.fromkeys(check for diagnosis in ranked for check in diagnosis.checks)
    return Diagnosis(facts, tuple(findings), tuple(checks), ranked[0].gaps)


def _has_cpu_build(diagnosis: Diagnosis) -> bool:
    return any(framework.backend == "cpu" for framework in diagnosis.facts.frameworks)


def _located(finding: Finding, diagnosis: Diagnosis) -> Finding:
    framework = diagnosis.facts.framework(finding.subject)
    names = [finding.subject, *(goal.package for goal in finding.goals)]
    package = (
        framework.package if framework else next(filter(None, map(diagnosis.facts.package, names)), None)
    )
    return replace(finding, file=package.location, line=package.line) if package else finding


def _weighed(finding: Finding, label: str, by_label: Mapping[str, Diagnosis]) -> Finding:
    own = by_label[label].facts.framework(finding.subject)
    if own is None or finding.severity == "info":
        return finding
    for other_label, diagnosis in by_label.items():
        if other_label != label and (other := _better_build(own, diagnosis)):
            where = f"With {label}: " if label else ""
            instead = f"{(other_label or 'the plain install').capitalize()} has {other.label}."
            return replace(finding, severity="info", message=f"{where}{finding.message} {instead}", goals=())
    return finding


def _better_build(own: Framework, diagnosis: Diagnosis) -> Framework | None:
    facts = diagnosis.facts
    on_gpu = [one for one in facts.frameworks if one.backend != "cpu" and one.name in gpu_frameworks(facts)]
    if own.backend == "cpu" and not own.extends:
        return next(iter(on_gpu), None)  # the project's GPU use lies there
    faulty = {finding.subject for finding in diagnosis.errors}
    sound = (one for one in on_gpu if one.name == own.name and one.name not in faulty)
    return next((one for one in sound if not _build(one) <= _build(own)), None)


def _build(framework: Framework) -> set[str | None]:
    return {framework.package.label, framework.package.build, framework.cuda, *framework.variants} - {
        None,
        "",
    }


def _labelled(finding: Finding, labels: list[str], selections: int) -> Finding:
    lines = [f"locked at: {finding.file}:{finding.line}"] if finding.file else []
    if finding.file and "" not in labels and selections > 1:
        lines.append(f"installed with: {'; '.join(labels)}")
    return replace(finding, evidence=(*lines, *finding.evidence))
