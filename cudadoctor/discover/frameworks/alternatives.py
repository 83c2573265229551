"""For one need: the copies that lose, and which of them would fit."""

from __future__ import annotations

import os
import re

from msgspec.structs import replace

from cudadoctor.discover.context import DiscoveryContext
from cudadoctor.files import names_in
from cudadoctor.model.facts.libraries import USER_SITE, LocatedFile, NeededFile
from cudadoctor.model.facts.packages import Package


def with_alternatives(need: NeededFile, context: DiscoveryContext) -> NeededFile:
    found = need.found and _completed(need.found, context)
    copies = _copies(need, context)
    winner = os.path.realpath(found.path) if found else None
    fitting = [copy for copy in copies if _fits(copy, need)]
    own = [copy for copy in fitting if _is_own(copy, need, context)]
    # A copy that a variable steers the search to is the environment's own only where there is no other.
    steered = found and (found.variable or found.via == USER_SITE)
    rivals = [copy for copy in own if steered and os.path.realpath(copy.path) != winner]
    losers = {os.path.realpath(copy.path): copy for copy in reversed(copies)}
    return replace(
        need,
        found=found,
        installed=_best(rivals or own, winner),
        elsewhere=_best([copy for copy in fitting if not copy.owner], winner),
        others=tuple(copy for real, copy in reversed(losers.items()) if real != winner),
        recorded_by=_recorded_by(need, context),
    )


def _copies(need: NeededFile, context: DiscoveryContext) -> list[LocatedFile]:
    """Of any major; but for a library in parts, only of this part."""
    if need.component is None:
        return [
            context.copies.describe(p)
            for p in context.copies.recorded.get(need.name, ())
            if os.path.isfile(p)
        ]
    return [copy for copy in context.copies.of(need.component) if _stem(copy.name) == _stem(need.name)]


def _stem(name: str) -> str:
    """Less the version, as in libcublas.so.12 and cublas64_12.dll."""
    return re.split(r"\.|_\d", name)[0]


def _fits(copy: LocatedFile, need: NeededFile) -> bool:
    name = os.path.basename(copy.path)
    any_name = need.cuda_major is None and need.component is not None and not need.needed_by
    same_major = None in (need.cuda_major, copy.cuda_major) or need.cuda_major == copy.cuda_major
    return same_major and (any_name or name == need.name or need.component == "nvvm")


def _is_own(copy: LocatedFile, need: NeededFile, context: DiscoveryContext) -> bool:
    """A copy that some other application bundles for itself does not count."""
    if copy.owner is None:
        return False
    return need.component is None or bool(re.match(context.tables.infrastructure, copy.owner.name))


def _best(copies: list[LocatedFile], winner: str | None) -> LocatedFile | None:
    return next((copy for copy in copies if os.path.realpath(copy.path) == winner), next(iter(copies), None))


def _recorded_by(need: NeededFile, context: DiscoveryContext) -> Package | None:
    names = [need.name]
    if need.component and need.cuda_major is None and not need.needed_by:
        names += context.tables.components[need.component].file_names(None)
    for path in (path for name in names for path in context.copies.recorded.get(name, ())):
        for owner in () if os.path.exists(path) else context.inventory.owners[path]:
            major = context.tables.wheel_major(owner.package.name)
            bundles_it = need.needed_by in owner.files  # as torch does on Windows
            is_source = need.component is None or bundles_it or context.inventory.is_infrastructure(owner)
            if is_source and (None in (major, need.cuda_major) or major == need.cuda_major):
                return owner.package
    return None


def _completed(found: LocatedFile, context: DiscoveryContext) -> LocatedFile:
    if found.owner and not found.variable and (place := context.patient.outside_entry(found.owner.location)):
        return replace(found, via=place.via, variable=place.variable, entry=place.entry)
    if found.variable:
        others = (name for name in names_in(found.folder) if re.search(r"\.so\.\d+$|\.dll$", name))
        found = replace(
            found, entry_shared=any(_is_only_copy(found.folder, name, context) for name in others)
        )
    return (
        found
        if found.owner
        else replace(found, version=found.version or context.copies.asked_version(found.path))
    )


def _is_only_copy(folder: str, name: str, context: DiscoveryContext) -> bool:
    return all(os.path.dirname(path) == folder for path in context.copies.recorded.get(name, ()))
