"""Keep a user's rule firing where it fired with the release that it was written for."""

from __future__ import annotations

import re

from msgspec.structs import replace

from cudadoctor.model.rules import Rule

_FITS = re.compile(r"(?<![\w.])((?:need|compiler\.need|split\.own|split\.other)\.)fits\b")


def migrated_rule(rule: Rule) -> Rule:
    """As a condition, `fits` means "not known to be for another major", which is never unknown."""
    fixes = tuple(replace(fix, when=fix.when and _condition(fix.when)) for fix in rule.fix)
    return replace(rule, when=_condition(rule.when), fix=fixes)


def _condition(text: str) -> str:
    return _FITS.sub(r"(not \1other_major)", text)
