"""The commands of uv, Poetry, PDM and pixi. Each names its project, so that it works from any folder.

No tool has a command that adds a constraint, and only Poetry one that ties an index to a package. Such edits
are `cudadoctor edit-project`.
"""

from __future__ import annotations

import dataclasses
import re
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from cudadoctor.distributions.installers import index_name
from cudadoctor.model.actions import ToolCommand, ToolEdit, Words
from cudadoctor.model.facts.environment import Declared, Environment, Project, Section, Tool
from cudadoctor.repair.planner.project_edits import Edits


@dataclass
class ProjectTool(ABC):
    project: Project
    environment: Environment
    keeps_old_extras = False  # its `add` of pkg[cu12] leaves pkg[cu13] in the manifest

    @abstractmethod
    def words(self, verb: str, *more: str) -> Words: ...

    @abstractmethod
    def change(self, verb: str, entries: Sequence[Declared]) -> Words:
        """The command to `add`, `remove` or `update` entries of a section and index. It installs nothing."""

    @abstractmethod
    def sync(self, edits: Edits) -> Words:
        """The sync as its user would run it, which also removes what is not locked."""

    @abstractmethod
    def install(self, sections: Sequence[Section], spared: Sequence[str]) -> Words:
        """A sync that changes no file of the project, and leaves its own package and all others alone.

        Only uv can be told to leave the `spared` packages alone, which the lock has in another form.
        """

    def lock(self) -> Words:
        return self.words("lock")

    def edit(self, edits: Edits) -> Iterator[ToolCommand]:
        for entries in _grouped(self.first_removed(edits)):
            yield self.command("remove", self.change("remove", entries), *entries)
        for entry in edits.excluded:
            yield self.command("exclude", self.exclude(entry), entry)
        for entry in edits.held:
            yield self.command("hold", self.hold(entry), entry)
        for entry in edits.added:
            was_tied = any(old.index for old in edits.replaced if old.name == entry.name)
            yield from self.tie(entry) if entry.index or was_tied else ()
        for entry in edits.added:
            olds = (old for old in edits.replaced if (old.name, old.section) == (entry.name, entry.section))
            if self.keeps_old_extras and any(set(old.extras) - set(entry.extras) for old in olds):
                wanted = replace(entry, specifier="", marker="").requirement
                words = self.own(
                    "--set-extras", wanted, *_place(entry.section), manifest=entry.section.manifest
                )
                yield self.command("require", words, replace(entry, specifier="", marker=""))
        for entries in _grouped(edits.added):
            yield self.command("require", self.change("add", entries), *entries)

    def command(self, kind: ToolEdit, words: Words | None, *entries: Declared) -> ToolCommand:
        return ToolCommand(self.project.tool, kind, entries, command=words)

    def first_removed(self, edits: Edits) -> list[Declared]:
        return edits.removed

    def exclude(self, entry: Declared) -> Words | None:
        return self.own("--exclude", entry.name)

    def hold(self, entry: Declared) -> Words:
        return self.own("--constrain", replace(entry, marker="").requirement)

    def tie(self, entry: Declared) -> Iterator[ToolCommand]:
        section = entry.section
        index = ("--index", entry.index) if entry.index else ()
        words = self.own("--source", entry.name, *index, *_place(section), manifest=section.manifest)
        yield self.command("tie", words, entry)

    def own(self, *words: str, manifest: str | None = None) -> Words:
        file = manifest or self.project.manifest
        return (*self.project.doctor, "edit-project", file, "--tool", self.project.tool, *words)


class Uv(ProjectTool):
    keeps_old_extras = True

    def words(self, verb: str, *more: str) -> Words:
        return ("uv", verb, "--project", self.project.folder, *more)

    def change(self, verb: str, entries: Sequence[Declared]) -> Words:
        section = entries[0].section
        place = {"extra": ["--optional", section.name], "group": ["--group", section.name], "dev": ["--dev"]}
        member = ["--package", section.member] if section.member else []
        return self.words(verb, "--frozen", *member, *place.get(section.kind, ()), *_arguments(verb, entries))

    def first_removed(self, edits: Edits) -> list[Declared]:
        """The same with the entries that an address replaces, since `add` would keep their old bounds."""
        addressed = {entry.name for entry in edits.added if entry.address}
        return [*edits.removed, *(old for old in edits.replaced if old.specifier and old.name in addressed)]

    def sync(self, edits: Edits) -> Words:
        return self._sync(edits.in_use)

    def _sync(self, sections: Sequence[Section]) -> Words:
        options = [
            f"--package={member}"
            for member in dict.fromkeys(section.member for section in sections)
            if member
        ]
        options += [f"--extra={name}" for name in _names(sections, "extra")]
        options += [f"--group={name}" for name in _names(sections, "group", "dev")]
        return self.words("sync", "--no-default-groups", *options)

    def install(self, sections: Sequence[Section], spared: Sequence[str]) -> Words:
        return (
            *self._sync(sections),
            "--frozen",
            "--inexact",
            "--no-install-workspace",
            *(f"--no-install-package={name}" for name in spared),
            "--python",
            self.environment.python,
        )


class _LocksAtEachEdit(ProjectTool):
    def first_removed(self, edits: Edits) -> list[Declared]:
        """The removals and the replaced entries, whose old bounds would contradict the first addition."""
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

    def edit(self, edits: Edits) -> Iterator[ToolCommand]:
        """The edits, with each held package as a requirement, since Poetry has no constraints."""
        return super().edit(dataclasses.replace(edits, added=[*edits.added, *edits.held], held=[]))

    def first_removed(self, edits: Edits) -> list[Declared]:
        """The same with the entries that are tied to an index, since `add` would keep their old source."""
        return list(
            dict.fromkeys(
                [*super().first_removed(edits), *(entry for entry in edits.replaced if entry.index)]
            )
        )

    def exclude(self, entry: Declared) -> None:
        return None

    def tie(self, entry: Declared) -> Iterator[ToolCommand]:
        if entry.index:
            words = self.words(
                "source", "add", "--priority", "explicit", index_name(entry.index), entry.index
            )
            yield self.command("add-index", words, entry)

    def sync(self, edits: Edits) -> Words:
        return self.words("sync", *self._selection(edits.in_use))

    def install(self, sections: Sequence[Section], spared: Sequence[str]) -> Words:
        return self.words("install", "--no-root", *self._selection(sections))

    def _selection(self, sections: Sequence[Section]) -> list[str]:
        groups = ",".join(dict.fromkeys(["main", *_names(sections, "group")]))
        return [f"--only={groups}", *(f"--extras={name}" for name in _names(sections, "extra"))]


class Pdm(_LocksAtEachEdit):
    keeps_old_extras = True

    def words(self, verb: str, *more: str) -> Words:
        return ("pdm", verb, "--project", self.project.folder, *more)

    def change(self, verb: str, entries: Sequence[Declared]) -> Words:
        section = entries[0].section
        options = ["--dev"] if section.kind in ("group", "dev") else []
        options += ["--group", section.name] if section.name else []
        return self.words(verb, "--no-sync", *options, *_arguments(verb, entries))

    def edit(self, edits: Edits) -> Iterator[ToolCommand]:
        yield from super().edit(edits)
        for entry in edits.held:  # a new lock would reuse the old version
            yield self.command("lock", self.change("update", [entry]), entry)
        if edits.excluded:
            yield self.command("lock", self.lock())

    def lock(self) -> Words:
        return self.words("lock", "--update-reuse")

    def sync(self, edits: Edits) -> Words:
        anew = ["--reinstall"] if edits.local_builds else []
        return self.words("sync", "--clean", *anew, *self._selection(edits.in_use))

    def install(self, sections: Sequence[Section], spared: Sequence[str]) -> Words:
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

    def edit(self, edits: Edits) -> Iterator[ToolCommand]:
        # A marker is only for a pyproject.toml's own lists, and `add` with no bounds would drop the entry's.
        added = [
            replace(entry, marker="")
            for entry in edits.added
            if entry.specifier or entry not in edits.replaced
        ]
        yield from super().edit(dataclasses.replace(edits, added=added))
        for entry in added:
            if entry.index:
                words = self.own("--source", entry.name, "--index", entry.index, *_feature(entry.section))
                yield self.command("tie", words, entry)
        for entry in (*added, *edits.held):
            if entry.manager == "conda" and (
                major := re.search(r"cuda(?:-version=)?(\d\d)", entry.requirement)
            ):
                # pixi's own command for this changed with 0.71, and the manifest's older form still holds.
                words = self.own("--cuda", major[1], *_feature(entry.section))
                yield ToolCommand("pixi", "driver", cuda_major=int(major[1]), command=words)
                break

    def exclude(self, entry: Declared) -> None:
        return None

    def hold(self, entry: Declared) -> Words:
        conda = ["--conda"] if entry.manager == "conda" else []
        return (*super().hold(entry), *conda, *_feature(entry.section))

    def tie(self, entry: Declared) -> Iterator[ToolCommand]:
        return iter(())  # `add` writes the entry anew, so its index is set afterwards

    def sync(self, edits: Edits) -> Words:
        return self.words("install", "--environment", self.project.environment or "default")

    def install(self, sections: Sequence[Section], spared: Sequence[str]) -> Words:
        return (*self.sync(Edits([])), "--frozen")


TOOLS: dict[Tool, type[ProjectTool]] = {"uv": Uv, "poetry": Poetry, "pdm": Pdm, "pixi": Pixi}


def _grouped(entries: Iterable[Declared]) -> list[list[Declared]]:
    groups = defaultdict(list)
    for entry in entries:
        groups[entry.section, entry.manager, entry.index].append(entry)
    return list(groups.values())


def _arguments(verb: str, entries: Sequence[Declared]) -> list[str]:
    return list(dict.fromkeys(entry.requirement if verb == "add" else entry.name for entry in entries))


def _names(sections: Iterable[Section], *kinds: str) -> list[str]:
    return list(dict.fromkeys(section.name for section in sections if section.kind in kinds))


def _place(section: Section) -> Words:
    return ("--extra" if section.kind == "extra" else "--group", section.name) if section.name else ()


def _feature(section: Section) -> Words:
    return ("--feature", section.name) if section.name else ()
