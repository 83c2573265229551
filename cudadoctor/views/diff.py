"""The answer of `diff`: equal machines in groups, and how each group differs from the baseline."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from cudadoctor.model.survey.answers import Difference, Group
from cudadoctor.views.diff_keys import BREAKING_TOPICS, TOPICS, DiffKey


class Machine(NamedTuple):
    name: str
    status: str
    traits: Mapping[DiffKey, str]


def grouped(machines: Iterable[Machine]) -> tuple[Group, ...]:
    """The baseline is the largest group, or of equals the first. Only one machine of each group is kept."""
    groups: dict[frozenset[tuple[DiffKey, str]], tuple[Machine, list[str]]] = {}
    for machine in machines:
        groups.setdefault(frozenset(machine.traits.items()), (machine, []))[1].append(machine.name)
    if not groups:
        return ()
    baseline, _ = max(groups.values(), key=lambda group: len(group[1]))
    compared = [
        Group(tuple(names), machine.status, tuple(_differences(baseline.traits, machine.traits)))
        for machine, names in groups.values()
    ]
    return tuple(sorted(compared, key=_gravity))


def _differences(baseline: Mapping[DiffKey, str], other: Mapping[DiffKey, str]) -> Iterator[Difference]:
    differing = [trait for trait in {**other, **baseline} if baseline.get(trait) != other.get(trait)]
    # A framework that only one side has is one difference, not one for each of its libraries.
    lone = tuple(
        f"{t.name}: " for t in differing if t.topic == "framework" and not (t in baseline and t in other)
    )
    for trait in sorted(differing, key=lambda trait: TOPICS.index(trait.topic)):
        if not (trait.topic == "library" and trait.name.startswith(lone)):
            yield Difference(
                trait.topic, trait.name, trait.topic in BREAKING_TOPICS, baseline.get(trait), other.get(trait)
            )


def _gravity(group: Group) -> tuple[int, int]:
    return TOPICS.index(group.differences[0].topic) if group.differences else -1, len(group.snapshots)
