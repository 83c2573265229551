"""The commands of uv, Poetry, PDM and pixi. Each names its project, so that it works from any folder.

No tool has a command that adds a constraint, and only Poetry one that ties an index to a package. Those edits
are `cudadoctor edit-project`.
"""

from __future__ import annotations

import dataclasses
import re
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from cudadoctor.distributions.projects import index_name
from cudadoctor.expressions.templates import listed
from cudadoctor.model.facts.environment import Declared, Environment, Project, Section, Tool
from cudadoctor.plan.projects.edits import Edits

Words = tuple[str, ...]


class Command(NamedTuple):
    description: str
    words: Words | None  # None where the tool cannot do it


@dataclass
class ProjectTool(ABC):
    project: Project
    environment: Environment

    @abstractmethod
    def words(self, verb: str, *more: str) -> Words: ...

    @abstractmethod
    def change(self, verb: str, entries: Sequence[Declared]) -> Words:
        """`add`, `remove` or `update`, for entries of one section and one index. It installs nothing."""

    @abstractmethod
    def sync(self, edits: Edits) -> Words:
        """As its user would: it also removes what is not locked."""

    @abstractmethod
    def install(self, sections: Sequence[Section]) -> Words:
        """It changes no file of the project, and leaves the project's own package and all others alone."""

    def lock(self) -> Words:
        return self.words("lock")

    def edit(self, edits: Edits) -> Iterator[Command]:
        for entries in _grouped(self.first_removed(edits)):
            names = listed(tuple(one.name for one in entries))
            yield Command(f"Remove {names} from {_place(entries[0].section)}", self.change("remove", entries))
        for one in edits.excluded:
            yield self.exclude(one)
        for one in edits.held:
            yield self.hold(one)
        for one in edits.added:
            was_tied = any(old.index for old in edits.replaced if old.name == one.name)
            yield from self.tie(one) if one.index or was_tied else ()
        for entries in _grouped(edits.added):
            texts = listed(tuple(replace(one, marker="").requirement for one in entries))
            yield Command(f"Require {texts} in {_place(entries[0].section)}", self.change("add", entries))

    def first_removed(self, edits: Edits) -> list[Declared]:
        return edits.removed

    def exclude(self, one: Declared) -> Command:
        return Command(f"Keep {one.name} out, though a package requires it", self.own("--exclude", one.name))

    def hold(self, one: Declared) -> Command:
        bounds = replace(one, marker="").requirement
        return Command(f"Hold {bounds}, which another package brings", self.own("--constrain", bounds))

    def tie(self, one: Declared) -> Iterator[Command]:
        section = one.section
        options = ("--extra" if section.kind == "extra" else "--group", section.name) if section.name else ()
        index = ("--index", one.index) if one.index else ()
        description = (
            f"Take {one.name}, and nothing else, from {one.index}"
            if one.index
            else f"Take {one.name} from the usual index"
        )
        yield Command(
            description, self.own("--source", one.name, *index, *options, manifest=section.manifest)
        )

    def own(self, *words: str, manifest: str | None = None) -> Words:
        file = manifest or self.project.manifest
        return (*self.project.doctor, "edit-project", file, "--tool", self.project.tool, *words)


class Uv(ProjectTool):
    def words(self, verb: str, *more: str) -> Words:
        return ("uv", verb, "--project", self.project.folder, *more)

    def change(self, verb: str, entries: Sequence[Declared]) -> Words:
        section = entries[0].section
        place = {"extra": ["--optional", section.name], "group": ["--group", section.name], "dev": ["--dev"]}
        member = ["--package", section.member] if section.member else []
        return self.words(verb, "--frozen", *member, *place.get(section.kind, ()), *_arguments(verb, entries))

    def sync(self, edits: Edits) -> Words:
        return self._sync(edits.in_use)

    def _sync(self, sections: Sequence[Section]) -> Words:
        options = [
            f"--package={member}" for member in dict.fromkeys(one.member for one in sections) if member
        ]
        options += [f"--extra={name}" for name in _names(sections, "extra")]
        options += [f"--group={name}" for name in _names(sections, "group", "dev")]
        return self.words("sync", "--no-default-groups", *options)

    def install(self, sections: Sequence[Section]) -> Words:
        return (
            *self._sync(sections),
            "--frozen",
            "--inexact",
            "--no-install-workspace",
            "--python",
            self.environment.python,
        )


class _LocksAtEachEdit(ProjectTool):
    def first_removed(self, edits: Edits) -> list[Declared]:
        """Between two additions, the old bounds of the second would contradict the first."""
        return [*edits.removed, *(edits.replaced if len(_grouped(edits.added)) > 1 else ())]


class Poetry(_LocksAtEachEdit):
    def words(self, verb: str, *more: str) -> Words:
        return ("poetry", "--directory", self.project.folder, verb, *more)

    def change(self, verb: str, entries: Sequence[Declared]) -> Words:
        section, index = entries[0].section, entries[0].index
        options = ["--group", section.name] if section.kind == "group" else []
        if verb == "add":
            options += ["--optional", section.name] if section.kind == "extra" else []
            options += ["--source", index_name(index)] if index else []
        return self.words(
            verb, "--lock", *options, *(word.replace("===", "==") for word in _arguments(verb, entries))
        )

    def edit(self, edits: Edits) -> Iterator[Command]:
        """Poetry has no constraints: its way is to require the package."""
        return super().edit(dataclasses.replace(edits, added=[*edits.added, *edits.held], held=[]))

    def first_removed(self, edits: Edits) -> list[Declared]:
        """`add` would keep an entry's old source."""
        return list(
            dict.fromkeys([*super().first_removed(edits), *(one for one in edits.replaced if one.index)])
        )

    def exclude(self, one: Declared) -> Command:
        return Command(f"Poetry cannot leave out {one.name}. Replace the package that requires it.", None)

    def tie(self, one: Declared) -> Iterator[Command]:
        if one.index:
            words = self.words("source", "add", "--priority", "explicit", index_name(one.index), one.index)
            yield Command(f"Add {one.index}, only for the packages that name it", words)

    def sync(self, edits: Edits) -> Words:
        return self.words("sync", *self._selection(edits.in_use))

    def install(self, sections: Sequence[Section]) -> Words:
        return self.words("install", "--no-root", *self._selection(sections))

    def _selection(self, sections: Sequence[Section]) -> list[str]:
        groups = ",".join(dict.fromkeys(["main", *_names(sections, "group")]))
        return [f"--only={groups}", *(f"--extras={name}" for name in _names(sections, "extra"))]


class Pdm(_LocksAtEachEdit):
    def words(self, verb: str, *more: str) -> Words:
        return ("pdm", verb, "--project", self.project.folder, *more)

    def change(self, verb: str, entries: Sequence[Declared]) -> Words:
        section = entries[0].section
        options = ["--dev"] if section.kind in ("group", "dev") else []
        options += ["--group", section.name] if section.name else []
        return self.words(verb, "--no-sync", *options, *_arguments(verb, entries))

    def edit(self, edits: Edits) -> Iterator[Command]:
        yield from super().edit(edits)
        for one in edits.held:  # a new lock would reuse the old version
            yield Command(f"Lock {one.name} again", self.change("update", [one]))
        if edits.excluded:
            yield Command("Lock again", self.lock())

    def lock(self) -> Words:
        return self.words("lock", "--update-reuse")

    def sync(self, edits: Edits) -> Words:
        anew = ["--reinstall"] if edits.local_builds else []
        return self.words("sync", "--clean", *anew, *self._selection(edits.in_use))

    def install(self, sections: Sequence[Section]) -> Words:
        return self.words("sync", "--no-self", *self._selection(sections))

    def _selection(self, sections: Sequence[Section]) -> list[str]:
        # With no development group named, PDM would take them all.
        production = [] if _names(sections, "group", "dev") else ["--prod"]
        return [*production, *(f"--group={name}" for name in _names(sections, "extra", "group", "dev"))]


class Pixi(ProjectTool):
    def words(self, verb: str, *more: str) -> Words:
        return ("pixi", verb, "--manifest-path", self.project.manifest, *more)

    def change(self, verb: str, entries: Sequence[Declared]) -> Words:
        section = entries[0].section
        options = ["--pypi"] if entries[0].manager == "pip" else []
        options += ["--platform", section.platform] if section.platform else []
        return self.words(verb, "--frozen", *_feature(section), *options, *_arguments(verb, entries))

    def edit(self, edits: Edits) -> Iterator[Command]:
        # A marker is only for a pyproject.toml's own lists, and `add` with no bounds would drop the entry's.
        added = [replace(one, marker="") for one in edits.added if one.specifier or one not in edits.replaced]
        yield from super().edit(dataclasses.replace(edits, added=added))
        for one in added:
            if one.index:
                words = self.own("--source", one.name, "--index", one.index, *_feature(one.section))
                yield Command(f"Take {one.name}, and nothing else, from {one.index}", words)
        for one in (*added, *edits.held):
            if one.manager == "conda" and (major := re.search(r"cuda(?:-version=)?(\d\d)", one.requirement)):
                words = self.words(
                    "workspace", "system-requirements", "add", *_feature(one.section), "cuda", major[1]
                )
                yield Command(f"Say that the driver has CUDA {major[1]}", words)
                break

    def exclude(self, one: Declared) -> Command:
        return Command(f"pixi cannot leave out {one.name}. Replace the package that requires it.", None)

    def hold(self, one: Declared) -> Command:
        description, words = super().hold(one)
        conda = ["--conda"] if one.manager == "conda" else []
        return Command(description, (*(words or ()), *conda, *_feature(one.section)))

    def tie(self, one: Declared) -> Iterator[Command]:
        return iter(())  # `add` writes the entry anew, so its index is set afterwards

    def sync(self, edits: Edits) -> Words:
        return self.words("install", "--environment", self.project.environment or "default")

    def install(self, sections: Sequence[Section]) -> Words:
        return (*self.sync(Edits([])), "--frozen")


TOOLS: dict[Tool, type[ProjectTool]] = {"uv": Uv, "poetry": Poetry, "pdm": Pdm, "pixi": Pixi}


def _grouped(entries: Iterable[Declared]) -> list[list[Declared]]:
    groups = defaultdict(list)
    for one in entries:
        groups[one.section, one.manager, one.index].append(one)
    return list(groups.values())


def _arguments(verb: str, entries: Sequence[Declared]) -> list[str]:
    return list(dict.fromkeys(one.requirement if verb == "add" else one.name for one in entries))


def _names(sections: Iterable[Section], *kinds: str) -> list[str]:
    return list(dict.fromkeys(section.name for section in sections if section.kind in kinds))


def _feature(section: Section) -> Words:
    return ("--feature", section.name) if section.name else ()


def _place(section: Section) -> str:
    place = (
        f"the {'group' if section.kind == 'dev' else section.kind} {section.name}"
        if section.name
        else "the dependencies"
    )
    return f"{place} of {section.member}" if section.member else place
