"""Whether a rehearsed candidate is the cure.

It is held to more than a repair that has been applied. There, a fault that only now shows is no reason to go
back. Here it may be the same disagreement under another rule, and another release may have none.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from cudadoctor.apply.verify import Round, new_warnings, unverified_reasons, verification_failures
from cudadoctor.model.findings import Diagnosis, Finding
from cudadoctor.model.plans import Plan

# Faults that lie in the release itself. A missing library, by contrast, can be supplied.
_OF_THE_RELEASE = ("package-mismatch", "unexplained", "wrong-build", "driver-too-old", "gpu-unsupported")


class Judgement(NamedTuple):
    failures: list[str]  # it is no cure
    flaws: list[str]  # it will do, if nothing better is found
    packages: list[str]  # the searched ones that these are about


def judge(trial: Round, after: Diagnosis, next_plan: Plan, searched: Collection[str]) -> Judgement:
    known = {(finding.rule, finding.subject) for finding in (*trial.before.errors, *trial.before.warnings)}
    new = [fault for fault in (*after.errors, *after.warnings) if (fault.rule, fault.subject) not in known]
    own = [fault for fault in new if _named(searched, [f"{fault.subject} {fault.message}"])]
    failures = verification_failures([trial], after, next_plan)
    failures += [_sentence(fault) for fault in own if fault.family in _OF_THE_RELEASE]
    flaws = [*map(_sentence, own), *new_warnings([trial], after)]
    flaws += [reason for reason in unverified_reasons([trial], after) if "may remain" in reason]
    return Judgement(failures, flaws, _named(searched, failures or flaws))


def _sentence(fault: Finding) -> str:
    return f"{fault.message} [{fault.rule}]"


def _named(packages: Collection[str], sentences: Sequence[str]) -> list[str]:
    words = set(re.findall(r"[\w-]+", " ".join(sentences).lower().replace("_", "-")))
    return [name for name in packages if name in words]
