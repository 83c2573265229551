"""Ask the index about the packages whose files do not tell whether they were compiled here."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict, replace

from cudadoctor.model.facts.packages import FROM_AN_INDEXES_SOURCE, Package
from cudadoctor.model.findings import Diagnosis
from cudadoctor.repair.index import Resolver


def with_local_builds(diagnosis: Diagnosis, resolver: Resolver) -> Diagnosis:
    """The diagnosis with each such package as built from source, if the index has no wheel of its release."""
    doubtful = [package for package in diagnosis.facts.packages if package.may_be_local_build]
    local = {package.name for package in doubtful if resolver.lacks_wheel(package)}
    return replace(diagnosis, facts=_marked(diagnosis.facts, local)) if local else diagnosis


def _marked(value: Any, local: Collection[str]) -> Any:
    """A package's record lies in many places of the facts, and the planner compares them."""
    if isinstance(value, Package):
        is_local = value.may_be_local_build and value.name in local
        return replace(value, irreplaceable=FROM_AN_INDEXES_SOURCE) if is_local else value
    if isinstance(value, Struct):
        return replace(value, **{name: _marked(part, local) for name, part in asdict(value).items()})
    return tuple(_marked(part, local) for part in value) if type(value) is tuple else value
