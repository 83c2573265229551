"""For one need: the copies that lose, and which of them would fit."""

from __future__ import annotations

import os
import re

from msgspec.structs import replace

from cudadoctor.discover.context import DiscoveryContext
from cudadoctor.discover.libraries.versions import VersionQuery
from cudadoctor.distributions.metadata import Distribution
from cudadoctor.files import names_in
from cudadoctor.model.facts import via
from cudadoctor.model.facts.libraries import LocatedFile, NeededFile
from cudadoctor.model.facts.packages import Package
from cudadoctor.model.paths import stem_of
from cudadoctor.model.tables.cuda import CudaTables


def with_alternatives(need: NeededFile, context: DiscoveryContext, versions: VersionQuery) -> NeededFile:
    found = need.found
    winner = context.copies.real.target(found.path) if found else None
    copies = [versions.describe(path) for path in _paths_of(need, context)]
    real = {copy.path: context.copies.real.target(copy.path) for copy in copies}
    fitting = [copy for copy in copies if _fits(copy, need, context.tables)]

    own = [copy for copy in fitting if _is_own(copy, need, context.tables)]
    # A copy that a variable steers the search to is the environment's own only where there is no other.
    if found and (found.variable or found.via == via.USER_SITE):
        own = [copy for copy in own if real[copy.path] != winner] or own

    def winner_or_first(candidates: list[LocatedFile]) -> LocatedFile | None:
        return min(candidates, key=lambda copy: real[copy.path] != winner, default=None)

    losers = {real[copy.path]: copy for copy in reversed(copies)}  # a file's first name counts
    return replace(
        need,
        installed=winner_or_first(own),
        elsewhere=winner_or_first([copy for copy in fitting if not copy.owner]),
        others=tuple(copy for path, copy in reversed(losers.items()) if path != winner),
        recorded_by=_recorded_by(need, context),
    )


def _paths_of(need: NeededFile, context: DiscoveryContext) -> list[str]:
    """The need's copies of any CUDA major. For a library in parts, only those of this part."""
    if need.component is None:
        return [path for path in context.copies.recorded.get(need.name, ()) if os.path.isfile(path)]
    return [path for path in context.copies.paths_of(need.component) if stem_of(path) == stem_of(need.name)]


def _takes_any_major(need: NeededFile) -> bool:
    return need.component is not None and need.cuda_major is None and not need.needed_by


def _majors_agree(major: int | None, other: int | None) -> bool:
    return major is None or other is None or major == other


def _fits(copy: LocatedFile, need: NeededFile, tables: CudaTables) -> bool:
    component = tables.components.get(need.component or "")
    any_name = _takes_any_major(need) or bool(component and component.any_file_name)
    return _majors_agree(need.cuda_major, copy.cuda_major) and (any_name or copy.name == need.name)


def _is_own(copy: LocatedFile, need: NeededFile, tables: CudaTables) -> bool:
    """Whether the environment supplies the copy to all. One that an application bundles does not count."""
    if copy.owner is None:
        return False
    return need.component is None or tables.is_infrastructure(copy.owner.name)


def _recorded_by(need: NeededFile, context: DiscoveryContext) -> Package | None:
    """A package that should supply the file and lists it, though it is gone."""
    names = [need.name]
    if need.component and _takes_any_major(need):
        names += context.tables.components[need.component].file_names(None)
    for name in names:
        for path in context.copies.recorded.get(name, ()):
            if os.path.exists(path):
                continue
            for owner in context.packages.owners[path]:
                if _should_supply(owner, need, context.tables):
                    return owner.package
    return None


def _should_supply(owner: Distribution, need: NeededFile, tables: CudaTables) -> bool:
    bundles_it = need.needed_by in owner.files  # as torch does on Windows
    is_source = need.component is None or bundles_it or tables.is_infrastructure(owner.name)
    return is_source and _majors_agree(tables.wheel_major(owner.name), need.cuda_major)


def completed_copy(found: LocatedFile, context: DiscoveryContext, versions: VersionQuery) -> LocatedFile:
    """The winning copy, with the facts that are too costly to find for every copy."""
    if found.variable:
        found = replace(found, entry_shared=_supplies_more(found.folder, context))
    elif found.owner:
        outside_entry = context.patient.outside_entry(found.owner.location)
        if outside_entry:
            found = found.found_in(outside_entry)
    return found if found.owner else replace(found, version=versions.library_version(found))


def _supplies_more(folder: str, context: DiscoveryContext) -> bool:
    """Whether the folder holds a library that no package has anywhere else."""
    for name in names_in(folder):
        if re.search(r"\.so\.\d+$|\.dll$", name):
            recorded = context.copies.recorded.get(name, ())
            if all(os.path.dirname(path) == folder for path in recorded):
                return True
    return False
