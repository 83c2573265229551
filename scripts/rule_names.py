"""Write docs/rule-names.md from the records' fields and properties that are marked `Visible`: `make docs`."""

import inspect
import re
from collections.abc import Mapping
from pathlib import Path

from cudadoctor.model.subjects import EVERYWHERE, NAMES, OF_A_FRAMEWORK, Name
from cudadoctor.model.subjects.types import Type, computer_of

PAGE = Path(__file__).parent.parent / "docs/rule-names.md"
HEAD = """\
# Names that a rule can use

`make docs` generates this page from the records in `cudadoctor/model/`.
[Write a rule](rules.md) has the language.

A rule starts from the names of its `for_each`, and goes on with a dot: `need.found.owner.name`. Any value
can be absent. A list can be counted, searched with `in` and printed, but not indexed. A record that has a
`label` can be printed. A version has `.major`, `.minor` and `.series`. These are the names of
schema 2.
"""
SPELLINGS = {"cuda": "CUDA", "gpu": "GPU", "nvml": "NVML", "rocm": "ROCm"}


def record_types() -> list[Type]:
    """Return every record that a rule can reach, in the order of their titles."""
    found = set()
    waiting = [name.type for names in NAMES.values() for name in names.values()]
    while waiting:
        kind = waiting.pop()
        if kind.item:
            waiting.append(kind.item)
        elif kind.members and kind not in found:
            found.add(kind)
            waiting += kind.members.values()
    return sorted(found, key=lambda kind: title_of(kind).lower())


def title_of(kind: Type) -> str:
    words = [word.lower() for word in re.findall(r"[A-Z][a-z]*", kind.record.__name__)]
    return " ".join(SPELLINGS.get(word, word) for word in words)


def meaning_of(kind: Type, name: str) -> str:
    """Return a property's docstring, or the comment beside a field, or else the one above it."""
    if function := computer_of(kind.record, name):
        return " ".join((function.__doc__ or "").split()).removesuffix(".")
    field = re.search(
        rf"(?m)((?:^    # .*\n)*)^    {name}: .*?(?:  # (.*))?$", inspect.getsource(kind.record)
    )
    return field[2] or " ".join(field[1].replace("    # ", "").split())


def type_cell(kind: Type) -> str:
    if kind.item:
        return f"{kind.kind} of {type_cell(kind.item)}"
    if kind.members:
        return f"[{title_of(kind)}](#{title_of(kind).lower().replace(' ', '-')})"
    return title_of(kind) if kind.record else kind.kind


def section(title: str, names: Mapping[str, Name], remark: str = "") -> list[str]:
    lines = [f"### {title}", ""]
    if remark:
        lines += [remark, ""]
    lines += ["| Name | Type | Meaning |", "|---|---|---|"]
    lines += [f"| `{name}` | {type_cell(kind)} | {meaning} |" for name, (kind, meaning) in names.items()]
    return [*lines, ""]


def page() -> str:
    lines = [HEAD, "## Where a rule starts", ""]
    lines += section("Every rule", EVERYWHERE)
    lines += section("For each framework", OF_A_FRAMEWORK)
    for subject, names in NAMES.items():
        own = {name: names[name] for name in names if name not in EVERYWHERE | OF_A_FRAMEWORK}
        if own:
            remark = "With the names of [its framework](#for-each-framework)." if "framework" in names else ""
            lines += section(f"For each {subject}", own, remark)
    lines += ["## Records", ""]
    for kind in record_types():
        members = {name: Name(member, meaning_of(kind, name)) for name, member in kind.members.items()}
        title = title_of(kind)
        lines += section(title[0].upper() + title[1:], members)
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
