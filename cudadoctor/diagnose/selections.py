"""One diagnosis of a lock, from those of its selections: its extras, groups and environments.

A project often offers builds side by side, such as the extras `cpu`, `cu126` and `cu130`. So a fault of one
is only a note where another selection has a build of the same framework that is better on this target.
That does not excuse the GPU build that a default group brings, since everyone gets it unasked.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping

from msgspec.structs import replace

from cudadoctor.model.facts.frameworks import Framework
from cudadoctor.model.facts.roles import gpu_frameworks
from cudadoctor.model.findings import Diagnosis, Finding
from cudadoctor.model.values import SEVERITIES


def merged(by_label: Mapping[str, Diagnosis], adds_defaults_to: Mapping[str, str]) -> Diagnosis:
    with_frameworks = {
        label: diagnosis for label, diagnosis in by_label.items() if diagnosis.facts.frameworks
    }
    if not with_frameworks:
        return next(iter(by_label.values()))
    rivals = _distinct(with_frameworks)
    labels_of: dict[Finding, list[str]] = {}
    for label, diagnosis in with_frameworks.items():
        for finding in diagnosis.findings:
            weighed = _located(finding, diagnosis)
            if not (
                label in adds_defaults_to
                and _is_brought(finding, diagnosis, by_label[adds_defaults_to[label]])
            ):
                weighed = _weighed(weighed, label, diagnosis, rivals)
            labels_of.setdefault(weighed, []).append(label)
    findings = [_labelled(finding, labels, len(by_label)) for finding, labels in labels_of.items()]
    findings.sort(key=lambda finding: (bool(finding.caused_by), SEVERITIES.index(finding.severity)))

    # Of a framework's builds, the report's marks show one with the fewest errors.
    ranked = sorted(
        with_frameworks.values(), key=lambda diagnosis: (_has_cpu_build(diagnosis), len(diagnosis.errors))
    )
    frameworks: dict[str, Framework] = {}
    for diagnosis in ranked:
        frameworks = {other.name: other for other in diagnosis.facts.frameworks} | frameworks
    facts = replace(ranked[0].facts, frameworks=tuple(frameworks.values()))
    checks = dict.fromkeys(check for diagnosis in ranked for check in diagnosis.checks)
    return Diagnosis(facts, tuple(findings), tuple(checks), ranked[0].gaps)


def _is_brought(finding: Finding, selection: Diagnosis, without_defaults: Diagnosis) -> bool:
    own, before = (diagnosis.facts.framework(finding.subject) for diagnosis in (selection, without_defaults))
    return bool(own and own.backend != "cpu" and (before is None or _build(before) != _build(own)))


def _has_cpu_build(diagnosis: Diagnosis) -> bool:
    return any(framework.backend == "cpu" for framework in diagnosis.facts.frameworks)


def _located(finding: Finding, diagnosis: Diagnosis) -> Finding:
    framework = diagnosis.facts.framework(finding.subject)
    names = [finding.subject, *(goal.package for goal in finding.goals)]
    package = (
        framework.package if framework else next(filter(None, map(diagnosis.facts.package, names)), None)
    )
    return replace(finding, file=package.location, line=package.line) if package else finding


def _distinct(by_label: Mapping[str, Diagnosis]) -> dict[str, Diagnosis]:
    """Return the selections that differ in their builds or errors, since hundreds can be alike.

    Two of each kind stay, because a selection is not weighed against itself.
    """
    seen: Counter[object] = Counter()
    kept = {}
    for label, diagnosis in by_label.items():
        facts = diagnosis.facts
        builds = tuple((build.name, build.backend, frozenset(_build(build))) for build in facts.frameworks)
        faulty = frozenset(error.subject for error in diagnosis.errors)
        kind = builds, frozenset(gpu_frameworks(facts)), faulty
        seen[kind] += 1
        if seen[kind] <= 2:
            kept[label] = diagnosis
    return kept


def _weighed(finding: Finding, label: str, selection: Diagnosis, rivals: Mapping[str, Diagnosis]) -> Finding:
    own = selection.facts.framework(finding.subject)
    if own is None or finding.severity == "info":
        return finding
    for other_label, diagnosis in rivals.items():
        if other_label != label and (other := _better_build(own, diagnosis)):
            where = f"With {label}: " if label else ""
            instead = f"{(other_label or 'the plain install').capitalize()} has {other.label}."
            return replace(finding, severity="info", message=f"{where}{finding.message} {instead}", goals=())
    return finding


def _better_build(own: Framework, diagnosis: Diagnosis) -> Framework | None:
    facts = diagnosis.facts
    on_gpu = [
        other for other in facts.frameworks if other.backend != "cpu" and other.name in gpu_frameworks(facts)
    ]
    if own.backend == "cpu" and not own.extends:
        return next(iter(on_gpu), None)  # the project's GPU use lies there
    faulty = {finding.subject for finding in diagnosis.errors}
    sound = (other for other in on_gpu if other.name == own.name and other.name not in faulty)
    return next((other for other in sound if not _build(other) <= _build(own)), None)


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
