"""Write docs/rule-reference.md from the rules: `make docs`."""

import itertools
import re
from pathlib import Path
from typing import get_args

from cudadoctor.catalog import load_rules
from cudadoctor.model.rules import Family, Rule

PAGE = Path(__file__).parent.parent / "docs/rule-reference.md"
HEAD = """\
# Rule reference

`make docs` generates this page from `rules/checks/`. `cudadoctor explain RULE` prints a rule in full.
The severity is the worst that the rule gives; [the report](check.md#read-the-report) says when it is milder.
A word in italics stands for a value from your environment. Of several repairs, those that apply are used.
"""
REPAIRS = {
    "provide": "install the missing part",
    "upgrade": "upgrade the part",
    "reinstall": "reinstall a package",
    "remove": "remove a package",
    "constrain": "move a package's version",
    "reconcile": "search for a release that fits",
    "use_build": "install another build",
    "set_variable": "set a variable",
    "unset_variable": "unset a variable",
    "add_path": "add a folder to a path",
    "drop_path": "drop a folder from a path",
    "prefer_own": "let the environment's own copy win",
    "newer_runtime": "let a newer Visual C++ runtime load",
    "restore_activation": "write the activation scripts again",
    "set_up_toolchain": "set up a compiler",
    "add_requirement": "add the package",
    "manual": "steps for you to take",
}


def cell(text: str) -> str:
    return " ".join(text.split()).replace("|", "\\|")


def row(rule: Rule) -> str:
    says = re.sub(
        r"\{([^}]*)\}", lambda match: f"*{match[1].replace('.', ' ').replace('_', ' ')}*", rule.message
    )
    repairs = "; ".join(dict.fromkeys(REPAIRS[fix.goal] for fix in rule.fix))
    cells = (f"`{rule.id}`", rule.severity, says, rule.why, repairs.capitalize())
    return f"| {' | '.join(map(cell, cells))} |"


def page() -> str:
    rules = sorted(load_rules(), key=lambda rule: (get_args(Family).index(rule.family), rule.id))
    lines = [HEAD]
    for family, members in itertools.groupby(rules, key=lambda rule: rule.family):
        lines += [f"## {family}\n", "| Rule | Severity | Says | Why | Repair |", "|---|---|---|---|---|"]
        lines += [*map(row, members), ""]
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
