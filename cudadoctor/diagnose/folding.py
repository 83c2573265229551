"""One cause, one finding: put consequences under their cause, and merge faults that share a repair.

A failure is a consequence of another where both are about the same subject, or the cause is about its
framework or the whole environment, and one of these holds:

- its rule names the cause, or the cause's family, in `caused_by`;
- it is a failed live test, whose text matches the cause's `symptoms` or names its file or symbol, or whose
  blame leads to the cause's package.

A failed import is also a consequence of a fault in any GPU package whose files took part in it. And where a
stray copy hides a package, all that is wrong with that copy is a consequence of its being there.

A rule that names itself in `caused_by` finds a fault that all its subjects share, and so tells it once.

Only root causes are repaired. So a user's rule never becomes the cause of a built-in rule's finding, except
of a failed live test that its own `symptoms` match.

To fold a new pair of rules, add `caused_by` or `joins` to their YAML. Nothing here names a rule.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from cudadoctor.diagnose.evaluation import Failure, finding_of
from cudadoctor.expressions.compiler import compile_pattern
from cudadoctor.model.facts import KERNEL_TEST
from cudadoctor.model.facts.frameworks import Framework, TestStep
from cudadoctor.model.facts.libraries import NeededFile, UndefinedSymbols
from cudadoctor.model.facts.packages import Overlap, Requirement
from cudadoctor.model.findings import Finding
from cudadoctor.model.values import SEVERITIES, Severity

Key = tuple[str, str]  # a rule id and a subject


def fold(failures: Sequence[Failure]) -> tuple[Finding, ...]:
    root_of = _roots(failures)
    groups = _joined([failure for failure in failures if root_of[failure] is failure])
    group_of: dict[Failure, Key] = {}
    for key, members in groups.items():
        group_of |= dict.fromkeys(members, key)

    effects: dict[tuple[Key, Key], list[Failure]] = defaultdict(list)  # by their cause's key and their own
    explained: dict[Key, list[Failure]] = defaultdict(list)
    for failure in failures:
        cause = group_of[root_of[failure]]
        explained[cause].append(failure)
        if root_of[failure] is not failure:
            effects[cause, _key(failure)].append(failure)

    # A cause is as bad as the worst thing that it causes.
    severity = {key: _worst(explained[key]) for key in groups}
    ranked = sorted(
        groups, key=lambda key: (SEVERITIES.index(severity[key]), _rank(groups[key][0], explained[key]))
    )
    causes = [finding_of(groups[key], severity[key]) for key in ranked]
    consequences = [finding_of(members, _worst(members), cause) for (cause, _), members in effects.items()]
    consequences.sort(key=lambda finding: SEVERITIES.index(finding.severity))
    return (*causes, *consequences)


def explains(cause: Failure, effect: Failure) -> bool:
    mine, theirs = effect.instance, cause.instance
    if _share_a_culprit(cause, effect):
        return True
    if cause.rule is effect.rule and cause.rule.id in cause.rule.caused_by:
        return theirs.subject != mine.subject
    if theirs.subject != mine.subject and theirs.subject not in mine.parents:
        return False
    if _is_a_stray_copy(cause) and effect.rule.built_in and not _is_a_stray_copy(effect):
        return True
    if effect.test and (_is_unexplained(effect) or (effect.rule.built_in and effect.test.blame)):
        return _explains_test(cause, effect, effect.test)
    if cause.severity == "info" or (effect.rule.built_in and not cause.rule.built_in):
        return False
    if cause.rule is effect.rule:
        return theirs.subject != mine.subject  # an add-on shares its framework's fault
    if cause.rule.id not in effect.rule.caused_by and cause.rule.family not in effect.rule.caused_by:
        return False
    return mine.packages is None or theirs.packages is None or bool(mine.packages & theirs.packages)


def _roots(failures: Sequence[Failure]) -> dict[Failure, Failure]:
    candidates = sorted(
        failures, key=lambda failure: (not failure.rule.built_in, SEVERITIES.index(failure.severity))
    )
    cause_of: dict[Failure, Failure] = {}

    def root(failure: Failure) -> Failure:
        while failure in cause_of:
            failure = cause_of[failure]
        return failure

    for effect in failures:
        for cause in candidates:
            # A cause that already hangs under this effect would close a circle.
            if root(cause) is not effect and explains(cause, effect):
                cause_of[effect] = cause
                break
    return {failure: root(failure) for failure in failures}


def _explains_test(cause: Failure, effect: Failure, test: TestStep) -> bool:
    if cause.test and cause.rule.built_in and not cause.test.busy:
        subject = cause.instance.subject
        if subject == KERNEL_TEST:
            return _is_unexplained(effect) and effect.instance.subject != KERNEL_TEST
        return (
            subject != effect.instance.subject
            and effect.instance.subject != KERNEL_TEST
            and not cause.test.side_use
        )
    if test.blame and test.blame.kind in ("variable", "activation"):
        return False  # a second import has shown the cause
    if cause.rule.built_in and cause.rule.id in effect.rule.caused_by:
        return True
    if cause.rule.built_in and (_ruins_own_files(cause, effect) or _is_named_in_test(cause, test)):
        return True
    text = f"{test.detail}\n{test.output}"
    return any(compile_pattern(symptom).search(text) for symptom in cause.rule.symptoms)


def _share_a_culprit(cause: Failure, effect: Failure) -> bool:
    """Return whether a failed import's blame leads to the cause's package, whoever needs that."""
    blame = effect.test.blame if effect.test else None
    if blame is None or cause is effect or not (cause.rule.built_in and effect.rule.built_in):
        return False
    scope = cause.instance.scope
    if cause.test and cause.test.blame:
        theirs = cause.test.blame
        is_same = bool(blame.kind and blame.other) and (blame.kind, blame.other) == (
            theirs.kind,
            theirs.other,
        )
        # The package in whose files it struck is the cause, and not one that imports that.
        is_nearer = effect.instance.subject in theirs.through and cause.instance.subject not in blame.through
        return is_same and not is_nearer
    requirement = scope.get("requirement")
    if isinstance(requirement, Requirement):
        is_related = cause.instance.subject in (effect.instance.subject, *blame.through)
        is_same = blame.other is not None and blame.other == requirement.installed
        return is_same or (is_related and blame.may_be_due_to(requirement))
    if cause.instance.kind in ("damage", "overlap", "hidden") and cause.severity != "info":
        # A failure that leads nowhere else is put down to the files of what its package requires.
        overlap = scope.get("overlap")
        is_overwritten = isinstance(overlap, Overlap) and overlap.overwritten and _is_unexplained(effect)
        dependents = overlap.wanted.required_by if isinstance(overlap, Overlap) and is_overwritten else ()
        return not blame.packages.isdisjoint([*(cause.instance.packages or ()), *dependents])
    return False


def _is_a_stray_copy(failure: Failure) -> bool:
    """Return whether it says that another build from outside is imported in place of the environment's."""
    framework = failure.instance.scope.get("framework")
    is_about_hiding = (failure.instance.kind, failure.rule.family) == ("framework", "library-shadowed")
    if not (is_about_hiding and failure.rule.built_in and isinstance(framework, Framework)):
        return False
    return bool(framework.displaces and framework.displaces.label != framework.package.label)


def _ruins_own_files(cause: Failure, effect: Failure) -> bool:
    """Return whether the package has lost its own files, after which it can fail in any way at all."""
    framework = effect.instance.scope.get("framework")
    if not isinstance(framework, Framework) or cause.instance.kind not in ("damage", "overlap"):
        return False
    return cause.severity == "error" and not set(framework.variants).isdisjoint(cause.instance.packages or ())


def _is_named_in_test(cause: Failure, test: TestStep) -> bool:
    """Return whether the test's error names the file or the symbol that the cause is about."""
    need, unbound = cause.instance.scope.get("need"), cause.instance.scope.get("unbound")
    if isinstance(unbound, UndefinedSymbols):
        return any(symbol in test.detail for symbol in unbound.symbols)
    return isinstance(need, NeededFile) and need.kind != "tool" and need.name in test.detail


def _joined(roots: Sequence[Failure]) -> dict[Key, list[Failure]]:
    groups: dict[Key, list[Failure]] = defaultdict(list)
    for failure in roots:
        groups[_key(failure)].append(failure)
    # Of two rules that join each other, the one that failed first words the finding.
    for key, members in reversed(list(groups.items())):
        rule_id, subject = key
        for other_id in members[0].rule.joins:
            host = groups.get((other_id, subject))
            if other_id != rule_id and host and _worst(host + members) == _worst(host):
                host += groups.pop(key)
                break
    return groups


def _key(failure: Failure) -> Key:
    return failure.rule.id, failure.instance.subject


def _worst(failures: Sequence[Failure]) -> Severity:
    return min((failure.severity for failure in failures), key=SEVERITIES.index)


def _rank(cause: Failure, explained: Sequence[Failure]) -> tuple[bool, bool, bool]:
    """Return the order within a severity: faults before notes, then named causes, then what was seen."""
    was_seen = any(failure.test for failure in explained)
    return cause.rule.severity == "info", _is_unexplained(cause), not was_seen


def _is_unexplained(failure: Failure) -> bool:
    return failure.rule.family == "unexplained"
