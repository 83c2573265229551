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
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.environment import Declared, Project, Section
from cudadoctor.model.plans import PackageChange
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
    here = [one for one in project.declared if marker_holds(one.marker, facts.environment)]
    edits = Edits(_in_use(here, facts))
    direct = [one for one in here if one.section in edits.in_use]
    leaving = {name for change in changes if change.action == "remove" for name in change.requirements}
    anchor = _anchor(direct, leaving, changes, facts) or Declared("", Section(project.manifest))
    for change in changes:
        moving = leaving.union(*(one.moves for one in changes))
        for text in change.requirements:
            wanted = _wanted(text, change, anchor)
            entries = [one for one in direct if (one.name, one.manager) == (wanted.name, wanted.manager)]
            installed = facts.package(wanted.name, change.manager)
            if change.action == "install" and installed and "+" in installed.version:
                edits.local_builds.append(wanted.name)
            if change.action == "remove":
                is_replaced = any(
                    written_name(new) == text
                    for one in changes
                    if one is not change
                    for new in one.requirements
                )
                edits.removed += [] if is_replaced else entries
                stays_required = installed and set(installed.required_by) - moving
                if stays_required and not is_replaced and not tables.is_infrastructure(wanted.name):
                    edits.excluded.append(wanted)
            elif entries:
                edits.replaced += entries
                edits.added += [_rewritten(entry, wanted) for entry in entries]
            elif installed and installed.required_by and not (wanted.extras or wanted.index):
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
    one = Dependency(text)
    return Declared(one.name, anchor.section, "pip", one.extras, one.specifier, anchor.marker, change.index)


def _rewritten(entry: Declared, wanted: Declared) -> Declared:
    # An extra that names a CUDA major gives way to the new one.
    kept = [one for one in entry.extras if not (wanted.extras and re.search(r"cu(da)?\d\d", one))]
    extras = tuple(sorted({*kept, *wanted.extras}))
    return replace(entry, extras=extras, specifier=wanted.specifier or entry.specifier, index=wanted.index)


def _in_use(declared: Sequence[Declared], facts: Facts) -> list[Section]:
    """The tools keep no record of that. It is those whose every requirement is installed."""
    sections: dict[Section, list[Declared]] = defaultdict(list)
    for one in declared:
        sections[one.section].append(one)
    members = {section.member for section in sections}
    complete = {
        section: entries
        for section, entries in sections.items()
        if section.kind == "feature"
        or (section.kind == "main" and not section.member)
        or all(facts.package(one.name) or one.name in members for one in entries)
    }
    # Of sections that offer builds of one package, only the installed build's is in use.
    fitting = {one.name for entries in complete.values() for one in entries if _is_installed(one, facts)}
    return [
        section
        for section, entries in complete.items()
        if section.kind in ("main", "feature")
        or all(_is_installed(one, facts) or one.name not in fitting for one in entries)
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
        for one in direct:
            if one.name == name:
                return one
        package = facts.package(name)
        queue += [other for other in (package.required_by if package else ()) if other not in queue]
    return None
