"""The report of `diff`, as text."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from cudadoctor.model.survey.answers import Comparison, Difference, Group
from cudadoctor.report.terminal import Line, wrapped

_NAMES_SHOWN = 8
_SHOWN_AMONG_MANY = 12  # differences of each kind, for each group


def comparison_lines(comparison: Comparison) -> Iterator[Line]:
    baseline, *others = comparison.groups
    total = sum(len(group.snapshots) for group in comparison.groups)
    if not others:
        yield [f"The {total} snapshots are equal (check: {baseline.status})."]
        return
    if total > 2:
        yield [
            (
                f"{total} snapshots in {len(comparison.groups)} groups; each is compared with the largest",
                "bold",
            )
        ]
        yield []
    yield from _heading("-", baseline)
    for group in others:
        yield from [[]] if total > 2 else []
        yield from _heading("+", group)
        for matters, title in ((True, "Can break CUDA"), (False, "Other differences")):
            differences = [difference for difference in group.differences if difference.matters == matters]
            yield from _section(title, differences, _SHOWN_AMONG_MANY if total > 2 else len(differences))


def _heading(sign: str, group: Group) -> Iterator[Line]:
    names, count = ", ".join(group.snapshots[:_NAMES_SHOWN]), len(group.snapshots)
    rest = f" and {count - _NAMES_SHOWN} more" if count > _NAMES_SHOWN else ""
    text = f"{f'{count} equal: ' if count > 1 else ''}{names}{rest} (check: {group.status})"
    yield from (
        [(f"{sign} {line}", "bold green" if sign == "-" else "bold red")] for line in wrapped(text, 2)
    )


def _section(title: str, differences: Sequence[Difference], most: int) -> Iterator[Line]:
    if differences:
        yield []
        yield [(f"  {title}", "bold")]
    for difference in differences[:most]:
        yield from _difference(difference)
    if len(differences) > most:
        yield [
            (f"    and {len(differences) - most} more; compare two snapshots, or add --format json", "dim")
        ]


def _difference(difference: Difference) -> Iterator[Line]:
    before, after = (text or "(none)" for text in (difference.baseline, difference.value))
    topic = (f"  {difference.topic}", "dim") if difference.topic not in ("other", difference.name) else ""
    if len(wrapped(f"{difference.name}: {before} → {after}  {difference.topic}", 4)) == 1:
        yield [f"    {difference.name}: ", (before, "green"), " → ", (after, "red"), topic]
        return
    yield [f"    {difference.name}", topic]
    yield [(f"      - {before}", "green")]
    yield [(f"      + {after}", "red")]
