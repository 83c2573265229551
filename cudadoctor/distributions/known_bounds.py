"""The bounds that a framework's file in rules/frameworks states, and its metadata does not."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator

from cudadoctor.model.facts.packages import Package, Requirement
from cudadoctor.model.tables.frameworks import FrameworkSpec
from cudadoctor.model.values import satisfies


def known_bounds(
    spec: FrameworkSpec, version: str, companions: Iterable[Package], named: Callable[[str], Package | None]
) -> Iterator[Requirement]:
    """Yield the bounds that a framework's file in rules/frameworks states, and its metadata does not."""
    for fault in spec.known_faults:
        other = named(fault.package)
        if other and satisfies(version, fault.versions):
            met = satisfies(other.version, fault.needs)
            yield Requirement(other.name, fault.needs, other, met, fault.stakes, fault.reason)
    for companion in companions:
        for pattern, leader_name in spec.in_step.items():
            leader = named(leader_name) if re.fullmatch(pattern, companion.name) else None
            if leader and satisfies(leader.version, spec.in_step_versions):
                same = f"=={leader.version.partition('+')[0]}"
                reason = f"it must have the version of {leader.name}"
                yield Requirement(
                    companion.name, same, companion, satisfies(companion.version, same), "error", reason
                )
