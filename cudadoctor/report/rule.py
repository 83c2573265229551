"""One rule in plain words, for `explain RULE`. Its expressions and patterns are left to the JSON."""

from __future__ import annotations

import re
import string
from collections.abc import Iterator

from cudadoctor.expressions.compiler import compile_expression
from cudadoctor.model.rules import GoalKind, Rule
from cudadoctor.report.terminal import Line, paragraph, wrapped

_SEVERITIES = {"error": "an error", "warning": "a warning", "info": "a note"}
_REPAIRS: dict[GoalKind, str] = {
    "provide": "Install the missing library or tool, in the right CUDA version.",
    "reinstall": "Reinstall the package.",
    "remove": "Remove the package that is in the way.",
    "constrain": "Install a version of the package that fits.",
    "reconcile": "Move one of the two packages to a release that fits the other.",
    "upgrade": "Upgrade the library.",
    "use_build": "Replace the package with a build that fits.",
    "set_variable": "Set the variable that leads to the right copy.",
    "unset_variable": "Unset the variable.",
    "drop_path": "Take the wrong folder off the search path.",
    "add_path": "Add the right folder to the search path.",
    "prefer_own": "Make the environment's own copy load first.",
    "restore_activation": "Put the repair back into the activation scripts.",
    "newer_runtime": "Let a newer Visual C++ runtime load.",
    "add_requirement": "Add it from your own index, and keep the GPU packages as they are.",
    "set_up_toolchain": "Set up a compiler that fits.",
}
# What stands for a placeholder, by the first pattern that its expression matches. Else its last name does.
_BLANKS = {
    r"listed\.owner|application\.name": "APPLICATION",
    r"listed\.(place|file)": "FILE",
    r"listed\.requirement": "PACKAGE",
    r"elsewhere$": "SOURCE",
    r"switch$": "COMMAND",
    r"other_pythons": "FOLDER",
    r"cuda_limit$": "at CUDA VERSION",
    r"activity$": "compiling",
    r"(failure|test)\.name$": "STEP",
    r"system_advice$": "",
    r"^parent|blame\.base": "FRAMEWORK",
    r"requirement\.name$": "DEPENDENCY",
    r"specifier$": " VERSION",
    r"(requirement|listed)\.installed$": "another version",
    r"^older|rival|intruder|hider|blame\.other|requester": "OTHER_PACKAGE",
    r"other_build": "BACKEND",
    r"(built_for|built_with|series)$": "VERSION",
    r"card_problem$": "N",
    r"^variables|(value|architectures_set)$": "VALUE",
    r"(variables?|forced_by|hidden_by|via)$": "VARIABLE",
    r"(folder|prefix|entry)$": "FOLDER",
    r"(path|scripts|missing|file\.(spare\.)?(name|title)|need\.name)$": "FILE",
    r"(need|code|split)\.title$|unbound\.(library|provider)$|need\.found$|flag$": "LIBRARY",
    r"gpus?$|targets$|override|gfx|architecture$": "GPU",
    r"compiles_for|left_out|beyond_nvcc|unusable|dropped|instances": "GPU",
    r"(refusal|failure|error)$": "ERROR",
    r"(module|modules)$": "MODULE",
    r"damage\.state": "missing or damaged",
    r"(framework|newer|package|wanted|displaces|name|title|tested|users|needed_by|supplier)$": "PACKAGE",
}


def rule_lines(rule: Rule) -> Iterator[Line]:
    yield [(rule.id, "bold"), f"  {_SEVERITIES[rule.severity]} of the family {rule.family}"]
    repairs = [_with_blanks(fix.text, rule) if fix.text else _REPAIRS.get(fix.goal, "") for fix in rule.fix]
    sections = {
        "What it finds": [_with_blanks(rule.message, rule)],
        "Why": [rule.why],
        "In a log it can read": [text for text in map(_literal, rule.symptoms) if text],
        "Repairs, depending on what is found": [text for text in dict.fromkeys(repairs) if text],
        "Source": [rule.source],
    }
    for title, texts in sections.items():
        if any(texts):
            yield from ([], [(title, "bold")])
            yield from paragraph(texts[0], 2) if len(texts) == 1 else _items(texts)


def _items(texts: list[str]) -> Iterator[Line]:
    for text in texts:
        first, *rest = wrapped(text, 4)
        yield ["  - " + first]
        yield from (["    " + line] for line in rest)


def _with_blanks(template: str, rule: Rule) -> str:
    """Return the text with a word in capitals for each placeholder, as a manual page has."""
    parts = string.Formatter().parse(template)
    return "".join(literal + (_blank(name, rule) if name else "") for literal, name, _, _ in parts)


def _blank(placeholder: str, rule: Rule) -> str:
    kind = compile_expression(placeholder, rule.for_each).type
    if kind.kind == "version" or re.search(r"major$|gcc_limit$", placeholder):
        return "VERSION"
    if kind.kind == "int":
        return "N"
    blanks = (blank for pattern, blank in _BLANKS.items() if re.search(pattern, placeholder))
    return next(blanks, re.split(r"[._]", placeholder)[-1].upper())


def _literal(pattern: str) -> str | None:
    """Return the text that a pattern stands for, where that is a phrase with at most some gaps."""
    text = re.sub(r"\.(\{\d*,\d+\}|[*+])\??|\\[wdS][*+]", "…", pattern.replace(r"\b", ""))
    if re.search(r"(?<!\\)[\[\](){}|?*+^$]|\\\w", text):
        return None
    return re.sub(r"\\(.)", r"\1", text)
