"""One cause, one finding: put consequences under their cause, and merge faults that share a repair."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from cudadoctor.diagnose.evaluation import Failure
from cudadoctor.diagnose.instances import KERNEL_TEST
from cudadoctor.diagnose.wording import finding_of
from cudadoctor.expressions.compiler import compile_pattern
from cudadoctor.model.facts.frameworks import Framework, TestStep
from cudadoctor.model.facts.libraries import NeededFile
from cudadoctor.model.findings import Finding
from cudadoctor.model.values import SEVERITIES, Severity

Key = tuple[str, str]  # a rule id and a subject


def fold(failures: Sequence[Failure]) -> tuple[Finding, ...]:
    roots = _roots(failures)
    groups = _joined([failure for failure in failures if roots[failure] is failure])
    group_of = {failure: key for key, members in groups.items() for failure in members}
    effects: dict[tuple[Key, Key], list[Failure]] = defaultdict(list)
    for failure in failures:
        if roots[failure] is not failure:
            effects[group_of[roots[failure]], (failure.rule.id, failure.instance.subject)].append(failure)
    # A cause is as bad as the worst thing that it causes.
    severities = {key: _worst([f for f in failures if group_of[roots[f]] == key]) for key in groups}
    ranked = sorted(
        groups, key=lambda key: (SEVERITIES.index(severities[key]), _is_unexplained(groups[key][0]))
    )
    causes = [finding_of(groups[key], severities[key]) for key in ranked]
    consequences = [finding_of(members, _worst(members), cause) for (cause, _), members in effects.items()]
    return (*causes, *sorted(consequences, key=lambda finding: SEVERITIES.index(finding.severity)))


def _roots(failures: Sequence[Failure]) -> dict[Failure, Failure]:
    by_severity = sorted(failures, key=lambda failure: SEVERITIES.index(failure.severity))
    causes: dict[Failure, Failure] = {}

    def root(failure: Failure) -> Failure:
        while failure in causes:
            failure = causes[failure]
        return failure

    for effect in failures:
        # A cause that already hangs under this effect would close a circle.
        if cause := next((c for c in by_severity if root(c) is not effect and explains(c, effect)), None):
            causes[effect] = cause
    return {failure: root(failure) for failure in failures}


def explains(cause: Failure, effect: Failure) -> bool:
    mine, theirs = effect.instance, cause.instance
    if theirs.subject != mine.subject and theirs.subject not in mine.parents:
        return False
    if effect.test and _is_unexplained(effect):
        return _explains_test(cause, effect, effect.test)
    if cause.severity == "info":
        return False
    if cause.rule is effect.rule:
        return theirs.subject != mine.subject  # an add-on shares its framework's fault
    named = cause.rule.id in effect.rule.caused_by or cause.rule.family in effect.rule.caused_by
    return named and (
        mine.packages is None or theirs.packages is None or bool(mine.packages & theirs.packages)
    )


def _explains_test(cause: Failure, effect: Failure, test: TestStep) -> bool:
    mine, theirs = effect.instance, cause.instance
    if cause.rule is effect.rule:
        return mine.subject not in (theirs.subject, KERNEL_TEST)
    # A package that has lost its own files can fail in any way at all.
    framework = mine.scope.get("framework")
    own = set(framework.variants) if isinstance(framework, Framework) else set()
    if (
        theirs.kind in ("damage", "overlap")
        and cause.severity == "error"
        and own & (theirs.packages or set())
    ):
        return True
    text = f"{test.detail}\n{test.output}"
    need = theirs.scope.get("need")
    if isinstance(need, NeededFile) and need.kind != "tool" and need.name in test.detail:
        return True
    return any(compile_pattern(symptom).search(text) for symptom in cause.rule.symptoms)


def _joined(roots: Sequence[Failure]) -> dict[Key, list[Failure]]:
    groups: dict[Key, list[Failure]] = defaultdict(list)
    for failure in roots:
        groups[failure.rule.id, failure.instance.subject].append(failure)
    # Of two rules that join each other, the one that failed first words the finding.
    for key, members in reversed(list(groups.items())):
        for host in ((rule, key[1]) for rule in members[0].rule.joins if rule != key[0]):
            if host in groups and _worst(groups[host] + members) == _worst(groups[host]):
                groups[host] += groups.pop(key)
                break
    return groups


def _worst(failures: Sequence[Failure]) -> Severity:
    return min((failure.severity for failure in failures), key=SEVERITIES.index)


def _is_unexplained(failure: Failure) -> bool:
    return failure.rule.family == "unexplained"
