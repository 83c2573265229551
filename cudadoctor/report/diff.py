"""The report of `diff`, as text."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from cudadoctor.model.survey import Comparison, Difference, Group
from cudadoctor.report.terminal import Line, wrapped

_NAMES_SHOWN = 8
_SHOWN_AMONG_MANY = 12  # differences of each kind, for each group


def comparison_lines(comparison: Comparison) -> Iterator[Line]:
    baseline, *others = comparison.groups
    total = sum(len(group.snapshots) for group in comparison.groups)
    if not others:
        yield [f"The {total} snapshots are equal (check: {baseline.status})."]
        return
    among_many = total > 2
    if among_many:
        title = f"{total} snapshots in {len(comparison.groups)} groups; each is compared with the largest"
        yield [(title, "bold")]
        yield []
    yield from _heading(baseline, "-", "bold green")
    for group in others:
        if among_many:
            yield []
        yield from _heading(group, "+", "bold red")
        most = _SHOWN_AMONG_MANY if among_many else len(group.differences)
        yield from _section(
            "Can break CUDA", [change for change in group.differences if change.matters], most
        )
        yield from _section(
            "Other differences", [change for change in group.differences if not change.matters], most
        )


def _heading(group: Group, sign: str, style: str) -> Iterator[Line]:
    names, count = ", ".join(group.snapshots[:_NAMES_SHOWN]), len(group.snapshots)
    if count > 1:
        names = f"{count} equal: {names}"
    if count > _NAMES_SHOWN:
        names += f" and {count - _NAMES_SHOWN} more"
    for line in wrapped(f"{names} (check: {group.status})", 2):
        yield [(f"{sign} {line}", style)]


def _section(title: str, differences: Sequence[Difference], most: int) -> Iterator[Line]:
    if not differences:
        return
    yield []
    yield [(f"  {title}", "bold")]
    for difference in differences[:most]:
        yield from _difference(difference)
    left_out = len(differences) - most
    if left_out > 0:
        yield [(f"    and {left_out} more; compare two snapshots, or add --format json", "dim")]


def _difference(difference: Difference) -> Iterator[Line]:
    before, after = difference.baseline or "(none)", difference.value or "(none)"
    topic = (f"  {difference.topic}", "dim") if difference.topic not in ("other", difference.name) else ""
    if len(wrapped(f"{difference.name}: {before} → {after}  {difference.topic}", 4)) == 1:
        yield [f"    {difference.name}: ", (before, "green"), " → ", (after, "red"), topic]
        return
    yield [f"    {difference.name}", topic]
    yield [(f"      - {before}", "green")]
    yield [(f"      + {after}", "red")]
