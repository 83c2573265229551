"""The answer of `diff`: equal machines in groups, and how each group differs from the baseline."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from cudadoctor.model.survey.answers import Difference, Group
from cudadoctor.views.diff_keys import BREAKING_TOPICS, TOPICS, DiffKey

Table = Mapping[DiffKey, str]


class Machine(NamedTuple):
    name: str
    status: str
    table: Table


class _Equals(NamedTuple):
    first: Machine  # the only one that is kept, to save memory
    names: list[str]


def grouped(machines: Iterable[Machine]) -> tuple[Group, ...]:
    """The baseline is the largest group. Among groups of one size, it is the first."""
    by_content: dict[frozenset[tuple[DiffKey, str]], _Equals] = {}
    for machine in machines:
        equals = by_content.setdefault(frozenset(machine.table.items()), _Equals(machine, []))
        equals.names.append(machine.name)
    if not by_content:
        return ()

    baseline = max(by_content.values(), key=lambda equals: len(equals.names)).first
    groups = []
    for machine, names in by_content.values():
        groups.append(Group(tuple(names), machine.status, tuple(_differences(baseline.table, machine.table))))
    return tuple(sorted(groups, key=_order))


def _differences(baseline: Table, other: Table) -> Iterator[Difference]:
    differing = [key for key in {**other, **baseline} if baseline.get(key) != other.get(key)]
    # A framework that only one side has is one difference, not one for each of its libraries.
    one_sided = baseline.keys() ^ other.keys()
    prefixes = tuple(f"{key.name}: " for key in one_sided if key.topic == "framework")
    for key in sorted(differing, key=lambda key: TOPICS.index(key.topic)):
        if key.topic == "library" and key.name.startswith(prefixes):
            continue
        yield Difference(key.topic, key.name, key.topic in BREAKING_TOPICS, baseline.get(key), other.get(key))


def _order(group: Group) -> tuple[int, int]:
    """The baseline, then by the most serious difference, then the smallest group first."""
    topic = TOPICS.index(group.differences[0].topic) if group.differences else -1
    return topic, len(group.snapshots)
