"""The kinds of value that facts are made of."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import Annotated, Literal, TypeVar

import msgspec
from packaging.version import InvalidVersion, Version

_T = TypeVar("_T")
VISIBLE = "visible to rules"
# Marks a field or a property that rules may name. Its comment or docstring goes into docs/rule-names.md.
Visible = Annotated[_T, VISIBLE]

VersionText = Annotated[str, Version]  # kept as text so that it survives JSON, and never compared as text

Severity = Literal["error", "warning", "info"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "info")
Outcome = Literal["pass", "fail", "skip", "unknown"]


class Record(msgspec.Struct, frozen=True, omit_defaults=True):
    """The base of everything that passes between stages. A dataclass would cost each start a millisecond."""


class Entry(Record, frozen=True, forbid_unknown_fields=True):
    """A record that is read from YAML, where a misspelt key is an error."""


class Unknown(Record, frozen=True):
    """A fact that could not be had. An absent one is None."""

    reason: str


@lru_cache(maxsize=4096)
def parse_version(text: str | None) -> Version | None:
    """Return the version that `text` is, or else starts with: vendors append what PEP 440 rejects."""
    if not text:
        return None
    try:
        return Version(text)
    except InvalidVersion:
        numbers = re.match(r"\d{1,9}(\.\d{1,9})*", text)
        return Version(numbers[0]) if numbers else None


def release(text: str | None) -> tuple[int, ...]:
    """Return the version's numbers, for ordering, or none where there is no version."""
    version = parse_version(text)
    return version.release if version else ()


def with_extras(name: str, extras: Collection[str]) -> str:
    return f"{name}[{','.join(extras)}]" if extras else name


def major_of(text: str | None) -> int | None:
    return next(iter(release(text)), None)


def minor_series(text: str | None) -> str | None:
    """Return 12.4 for 12.4.127."""
    return ".".join(map(str, release(text)[:2])) or None


def own_series(text: str | None) -> str:
    """Return 2.5 for 2.5.1. A project that counts 0.0.28, 0.0.29 has a series for each."""
    padded = (*release(text), 0, 0)
    return ".".join(map(str, padded[:3] if padded[:2] == (0, 0) else padded[:2]))


def next_series(text: str | None) -> str:
    first, _, last = own_series(text).rpartition(".")
    return f"{first}.{int(last) + 1}"


def satisfies(text: str | None, specifiers: str) -> bool:
    if not specifiers:
        return True
    from packaging.specifiers import InvalidSpecifier, SpecifierSet  # slow, and every start imports this file

    version = parse_version(text)
    try:
        return version is not None and SpecifierSet(specifiers).contains(version, prereleases=True)
    except InvalidSpecifier:
        return True  # as pip, which ignores a bound that it cannot read


def milder(*severities: Severity) -> Severity:
    return max(severities, key=SEVERITIES.index)


def first_and_rest(shown: Sequence[str], count: int) -> str:
    """The names that are shown, and how many of `count` are left out."""
    return ", ".join(shown) + (f" and {count - len(shown)} more" if count > len(shown) else "")
