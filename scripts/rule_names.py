"""Write docs/rule-names.md from the declarations in cudadoctor/model/subjects: `make docs`."""

from collections.abc import Mapping
from pathlib import Path

from cudadoctor.model.subjects.scopes import EVERYWHERE, NAMES, OF_A_FRAMEWORK
from cudadoctor.model.subjects.types import Name, Type

PAGE = Path(__file__).parent.parent / "docs/rule-names.md"
HEAD = """\
# Names that a rule can use

`make docs` generates this page from `cudadoctor/model/subjects/`.
[Writing a rule](rules.md) has the language.

A rule starts from the names of its `for_each`, and goes on with a dot: `need.found.owner.name`. Any value
can be absent. A list can be counted, searched with `in` and printed, but not indexed. A record that has a
`label` can be printed. A version has `.major`, `.minor` and `.series`. These are the names of
schema 2.
"""


def record_types() -> list[Type]:
    """Every record that a rule can reach, by its title."""
    found: dict[str, Type] = {}
    waiting = [name.type for names in NAMES.values() for name in names.values()]
    while waiting:
        kind = waiting.pop()
        if kind.item:
            waiting.append(kind.item)
        elif kind.members and kind.title not in found:
            found[kind.title] = kind
            waiting += [name.type for name in kind.members.values()]
    return sorted(found.values(), key=lambda kind: kind.title.lower())


def type_cell(kind: Type) -> str:
    if kind.item:
        return f"{kind.kind} of {type_cell(kind.item)}"
    if kind.members:
        return f"[{kind.title}](#{kind.title.lower().replace(' ', '-')})"
    return kind.title or kind.kind


def section(title: str, names: Mapping[str, Name], remark: str = "") -> list[str]:
    lines = [f"### {title}", ""]
    if remark:
        lines += [remark, ""]
    lines += ["| Name | Type | Meaning |", "|---|---|---|"]
    lines += [f"| `{name}` | {type_cell(one.type)} | {one.meaning} |" for name, one in names.items()]
    return [*lines, ""]


def page() -> str:
    lines = [HEAD, "## Where a rule starts", ""]
    lines += section("Every rule", EVERYWHERE)
    lines += section("For each framework", OF_A_FRAMEWORK)
    for subject, names in NAMES.items():
        own = {name: one for name, one in names.items() if name not in EVERYWHERE | OF_A_FRAMEWORK}
        if own:
            remark = "With the names of [its framework](#for-each-framework)." if "framework" in names else ""
            lines += section(f"For each {subject}", own, remark)
    lines += ["## Records", ""]
    for kind in record_types():
        lines += section(kind.title[0].upper() + kind.title[1:], kind.members)
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
