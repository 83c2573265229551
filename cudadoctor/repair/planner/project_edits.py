"""What package changes mean for a project's manifest, whichever tool it is for.

Only a direct requirement can be removed or rewritten, and it keeps its section, extras and marker. A package
that something else brings is held by a constraint. A new one goes where the one that it replaces was.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from cudadoctor.distributions.requirements import Dependency, marker_holds, written_name
from cudadoctor.model.actions import PackageChange
from cudadoctor.model.credentials import with_public_addresses
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.environment import Declared, Project, Section
from cudadoctor.model.tables.cuda import CudaTables
from cudadoctor.model.values import satisfies


@dataclass
class Edits:
    in_use: list[Section]  # those that the environment was synced with
    removed: list[Declared] = field(default_factory=list)
    added: list[Declared] = field(default_factory=list)  # new, or in place of an entry of that name
    replaced: list[Declared] = field(default_factory=list)  # those entries
    held: list[Declared] = field(default_factory=list)
    excluded: list[Declared] = field(default_factory=list)  # others require them, and they must stay out
    local_builds: list[str] = field(default_factory=list)  # to be replaced; `==2.5.1` is met by 2.5.1+cpu


def edits_for(changes: Sequence[PackageChange], project: Project, facts: Facts, tables: CudaTables) -> Edits:
    here = [entry for entry in project.declared if marker_holds(entry.marker, facts.environment)]
    edits = Edits(_in_use(here, facts))
    direct = [entry for entry in here if entry.section in edits.in_use]
    leaving = {name for change in changes if change.action == "remove" for name in change.requirements}
    anchor = _anchor(direct, leaving, changes, facts) or Declared("", Section(project.manifest))
    moving = leaving.union(*(change.moves for change in changes))
    for change in changes:
        for text in change.requirements:
            wanted = _wanted(text, change, anchor)
            entries = [
                entry for entry in direct if (entry.name, entry.manager) == (wanted.name, wanted.manager)
            ]
            installed = facts.package(wanted.name, change.manager)
            if change.action == "install" and installed and "+" in installed.version:
                edits.local_builds.append(wanted.name)
            if change.action == "remove":
                others = [other for other in changes if other is not change]
                is_replaced = any(text in map(written_name, other.requirements) for other in others)
                edits.removed += [] if is_replaced else entries
                stays_required = installed and set(installed.required_by) - moving
                if stays_required and not is_replaced and not tables.is_infrastructure(wanted.name):
                    edits.excluded.append(wanted)
            elif entries:
                edits.replaced += entries
                edits.added += [_rewritten(entry, wanted) for entry in entries]
            elif (
                installed and installed.required_by and not (wanted.extras or wanted.index or wanted.address)
            ):
                edits.held += [wanted] if wanted.specifier else []
            elif tables.is_infrastructure(wanted.name) and change.manager == "pip" and not wanted.marker:
                edits.added.append(replace(wanted, marker=f"sys_platform == '{facts.environment.platform}'"))
            else:
                edits.added.append(wanted)
    return edits


def _wanted(text: str, change: PackageChange, anchor: Declared) -> Declared:
    if change.manager == "conda":
        name = written_name(text)
        return Declared(name, anchor.section, "conda", specifier=text.removeprefix(name))
    new = Dependency(text)
    wanted = Declared(new.name, anchor.section, "pip", new.extras, new.specifier, anchor.marker, change.index)
    return replace(wanted, address=with_public_addresses(new.address), index=None) if new.address else wanted


def _rewritten(entry: Declared, wanted: Declared) -> Declared:
    # An extra that names a CUDA major gives way to the new one.
    kept = [extra for extra in entry.extras if not (wanted.extras and re.search(r"cu(da)?\d\d", extra))]
    extras = tuple(sorted({*kept, *wanted.extras}))
    specifier = wanted.specifier or entry.specifier
    return replace(entry, extras=extras, specifier=specifier, index=wanted.index, address=wanted.address)


def _in_use(declared: Sequence[Declared], facts: Facts) -> list[Section]:
    """The sections whose every requirement is installed. The tools keep no record of what they synced."""
    sections: dict[Section, list[Declared]] = defaultdict(list)
    for entry in declared:
        sections[entry.section].append(entry)
    members = {section.member for section in sections}
    complete = {
        section: entries
        for section, entries in sections.items()
        if section.kind == "feature"
        or (section.kind == "main" and not section.member)
        or all(facts.package(entry.name) or entry.name in members for entry in entries)
    }
    # Of sections that offer builds of one package, only the installed build's is in use.
    fitting = {
        entry.name for entries in complete.values() for entry in entries if _is_installed(entry, facts)
    }
    return [
        section
        for section, entries in complete.items()
        if section.kind in ("main", "feature")
        or all(_is_installed(entry, facts) or entry.name not in fitting for entry in entries)
    ]


def _is_installed(declared: Declared, facts: Facts) -> bool:
    package = facts.package(declared.name)
    if package is None or not satisfies(package.version, declared.specifier):
        return False
    label = package.version.partition("+")[2]
    return (declared.index or "").rstrip("/").endswith(f"/{label}") if label else not declared.index


def _anchor(
    direct: Sequence[Declared], leaving: set[str], changes: Sequence[PackageChange], facts: Facts
) -> Declared | None:
    """The direct requirement that is nearest to the fault: one that goes, moves, or brings a framework."""
    named = [written_name(text) for change in changes for text in change.requirements]
    frameworks = [framework.package.name for framework in facts.frameworks]
    queue = [*sorted(named, key=lambda name: (name not in frameworks, name not in leaving)), *frameworks]
    for name in queue:
        for entry in direct:
            if entry.name == name:
                return entry
        package = facts.package(name)
        queue += [other for other in (package.required_by if package else ()) if other not in queue]
    return None
