"""Load the built-in rules and a user's own."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import get_args

import msgspec
from msgspec.structs import replace

from cudadoctor.distributions.rule_files import BUILT_IN, read_built_in
from cudadoctor.errors import DoctorError
from cudadoctor.model.facts.packages import canonical
from cudadoctor.model.rules import Family, Rule


def load_rules(
    paths: Sequence[str] = (), ignore: Sequence[str] = (), *, strict: bool = False
) -> tuple[Rule, ...]:
    """Return the rules that count, or raise with every fault of every file at once.

    `strict` refuses a rule that can never decide also in schema 1, which let it load.
    """
    rules = built_in_rules()
    if paths:
        from cudadoctor.catalog.user_rules import with_user_rules  # most runs have none

        rules = with_user_rules(rules, paths, strict=strict)
    ignored_for_packages(ignore, rules)
    dropped = {_known(name.strip().lower(), rules) for name in ignore if ":" not in name}
    return tuple(rule for rule in rules if not {rule.id, rule.family} & dropped)


def ignored_for_packages(ignore: Sequence[str], rules: Sequence[Rule]) -> set[tuple[str, str]]:
    """Return each ID:PACKAGE among them as a pair."""
    pairs = set()
    for text in ignore:
        name, colon, package = (part.strip() for part in text.lower().partition(":"))
        if colon and not package:
            raise DoctorError(f"cannot ignore {text!r}: a package's name must follow the colon")
        if colon:
            pairs.add((_known(name, rules), canonical(package)))
    return pairs


@cache
def built_in_rules() -> tuple[Rule, ...]:
    """Return our own rules, unchecked: the tests validate them, so that a run need not."""
    files = sorted(BUILT_IN.glob("checks/*.yaml"))
    rules = {file: msgspec.convert(read_built_in(file), Rule, strict=False) for file in files}
    return tuple(replace(rule, path=str(file), built_in=True) for file, rule in rules.items())


def _known(name: str, rules: Sequence[Rule]) -> str:
    names = {rule.id for rule in rules} | set(get_args(Family))
    if name in names:
        return name
    import difflib

    from cudadoctor.catalog.migrations import current_rule_id

    if current_rule_id(name) in names:
        return current_rule_id(name)
    nearest = "".join(f"; did you mean {near}?" for near in difflib.get_close_matches(name, names, 1))
    raise DoctorError(f"cannot ignore {name!r}: there is no such rule or family{nearest}")
