"""Which of a lock's selections take each package, found in one pass over the lock.

A selection is what one install takes: the plain install, or that with one extra or group. To go through the
lock for each of them would cost their number times its size. So a set of selections is an int, whose bit n
stands for the nth, and markers and edges are evaluated for all selections at once.
"""

from __future__ import annotations

import re
from collections import ChainMap, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import TypeVar

from cudadoctor.distributions.locks.records import Lock, Locked, Selection
from cudadoctor.distributions.requirements import selections_where, written_name
from cudadoctor.model.facts.environment import Environment
from cudadoctor.model.facts.packages import canonical
from cudadoctor.model.tables.cuda import CudaTables

NameFilter = Callable[[str], bool]
Node = TypeVar("Node")


class UniversalLock:
    """A lock that serves many selections, as its reader fills it in."""

    def __init__(self, environment: Environment) -> None:
        self.environment = environment
        self.labels: list[str] = []
        # By the name under which a marker asks for it, the selections that have each.
        self.extras: dict[str, int] = defaultdict(int)
        self.groups: dict[str, int] = defaultdict(int)
        # A package may have several entries, each with some of its needs.
        self.entries: list[tuple[Locked, int]] = []
        self.unpinned: tuple[str, ...] = ()
        self.adds_defaults_to: dict[str, str] = {}

    @property
    def every_selection(self) -> int:
        return (1 << len(self.labels)) - 1

    def add_selection(self, label: str) -> int:
        """Return the set that holds only the new selection."""
        self.labels.append(label)
        return 1 << (len(self.labels) - 1)

    def add_selections(self, extras: Iterable[str], groups: Iterable[str]) -> None:
        """Add the plain install, then each extra and group alone, since any two may exclude each other."""
        self.add_selection("")
        for kind, names, by_name in (("extra", extras, self.extras), ("group", groups, self.groups)):
            for name in dict.fromkeys(names):
                by_name[canonical(name)] |= self.add_selection(f"{kind} {name}")

    def where(self, marker: str, assuming: Iterable[str] = ()) -> int:
        """Return the selections in which the marker holds, if each had the extras that it is `assuming`."""
        extras = ChainMap(dict.fromkeys(assuming, self.every_selection), self.extras)
        return selections_where(marker, self.environment, self.every_selection, extras, self.groups)

    def as_lock(self, is_judged: NameFilter | None) -> Lock:
        """Return the lock with each selection's packages listed, all of them or those that get judged."""
        entries = _reduced(self.entries, is_judged) if is_judged and self.labels[1:] else self.entries
        taken: list[dict[tuple[str, str], Locked]] = [{} for _ in self.labels]
        for entry, selections in entries:
            while selections:
                number = selections.bit_length() - 1
                selections ^= 1 << number
                first = taken[number].setdefault((entry.name, entry.version), entry)
                if first is not entry and entry.needs:
                    needs = (*(first.needs or ()), *entry.needs)
                    taken[number][entry.name, entry.version] = first._replace(needs=needs)
        listed = [
            Selection(label, tuple(packages.values()), self.adds_defaults_to.get(label))
            for label, packages in zip(self.labels, taken, strict=True)
        ]
        # A source tree has no version until it is built.
        unbuilt = [entry.name for entry, selections in self.entries if selections and not entry.version]
        return Lock(self.environment, tuple(listed), (*self.unpinned, *dict.fromkeys(unbuilt)))


def judged_names(tables: CudaTables) -> NameFilter:
    """Return a test for the packages that the tables name, which are all that a built-in rule looks at.

    A new field of the tables that names a package must be added here.
    """
    patterns = [tables.infrastructure, f".*(?:{tables.build_names.packages['cuda']}).*"]
    names = {*tables.packages.conda_releases, tables.packages.metapackage}
    names |= {written_name(text) for rows in tables.pins.values() for text in rows}
    for spec in tables.frameworks:
        patterns += [*spec.packages, *spec.companions]
        names |= {*spec.conda, *spec.in_step.values(), spec.unless or "", spec.extends or ""}
        names |= {*spec.conda_metapackages, *spec.conda_switches}
        names |= {fault.package for fault in spec.known_faults}
        names |= {name for build in spec.builds for name in build.removes}
    pattern = re.compile("|".join(patterns))
    return cache(lambda name: name in names or bool(pattern.fullmatch(name)))


def _reduced(entries: Iterable[tuple[Locked, int]], is_judged: NameFilter) -> list[tuple[Locked, int]]:
    """Return the judged packages, and in each selection one other dependent of each.

    Of the other packages a verdict asks only whether one requires a judged package, or has needs at all.
    """
    kept = []
    has_dependent: dict[str | None, int] = defaultdict(int)  # None stands for any package
    for entry, selections in entries:
        if is_judged(entry.name):
            kept.append((entry, selections))
        elif entry.needs:
            first_in = 0
            for name in (None, *filter(is_judged, entry.needs)):
                first_in |= selections & ~has_dependent[name]
                has_dependent[name] |= selections
            kept.append((entry, first_in))
    return kept


def reached(roots: Mapping[Node, int], edges: Mapping[Node, Sequence[tuple[Node, int]]]) -> dict[Node, int]:
    """Return the selections that reach each node. Roots and edges come with the selections that have them."""
    order = _postorder(roots, edges)
    selections = dict.fromkeys(order, 0) | dict(roots)
    before = None
    # The first pass settles all but the cycles, and the passes back and forth after it settle those.
    while selections != before:
        before = dict(selections)
        order.reverse()
        for node in order:
            for child, allowed in edges.get(node, ()):
                selections[child] |= selections[node] & allowed
    return selections


def _postorder(roots: Iterable[Node], edges: Mapping[Node, Sequence[tuple[Node, int]]]) -> list[Node]:
    """Return the nodes, each after its children. graphlib refuses cycles, and locks have them."""
    order, seen = [], set()
    stack = [(root, False) for root in roots]
    while stack:
        node, is_done = stack.pop()
        if is_done:
            order.append(node)
        elif node not in seen:
            seen.add(node)
            stack += [(node, True), *((child, False) for child, _ in edges.get(node, ()))]
    return order
