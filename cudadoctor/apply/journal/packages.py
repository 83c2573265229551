"""The packages on disk, as a journal sees them: there at the start, brought by the repair, or added since."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from cudadoctor.apply.journal.record import Journal
from cudadoctor.distributions.metadata import Distribution, Recorded, read_distributions
from cudadoctor.distributions.requirements import Dependency, conda_bounds
from cudadoctor.model.actions import VersionChange
from cudadoctor.model.facts.environment import Environment
from cudadoctor.model.facts.packages import canonical
from cudadoctor.model.values import satisfies


@dataclass
class JournalPackages:
    journal: Journal

    @cached_property
    def installed(self) -> list[Distribution]:
        journal = self.journal
        return read_distributions(str(journal.prefix), map(journal.path, journal.manifest.sites))

    @cached_property
    def brought(self) -> list[Distribution]:
        new = {(move.manager, move.name, move.new) for move in self.journal.manifest.moves}
        return [
            package
            for package in self.installed
            if (package.manager, package.name, package.exact_version) in new
        ]

    @cached_property
    def later(self) -> list[Distribution]:
        known = {*self.journal.manifest.present, *self.journal.manifest.files}
        return [package for package in self.installed if self.journal.key(package.file_list) not in known]

    @cached_property
    def moved_files(self) -> dict[str, list[Recorded]]:
        """The files of the moved packages, in any version: a failing installer may put old ones back."""
        moved = {(move.manager, move.name) for move in self.journal.manifest.moves}
        files: dict[str, list[Recorded]] = {}
        for package in self.installed:
            if (package.manager, package.name) in moved:
                for path, recorded in package.all_files().items():
                    files.setdefault(path, []).append(recorded)
        return files

    @cached_property
    def later_files(self) -> dict[str, Distribution]:
        files: dict[str, Distribution] = {}
        for package in self.later:
            files |= dict.fromkeys(package.all_files(), package)
        return files

    @cached_property
    def net_moves(self) -> list[VersionChange]:
        """The one move of each package, from its first version to its last."""
        moves: dict[tuple[str, str], VersionChange] = {}
        for move in self.journal.manifest.moves:
            first = moves.get((move.manager, move.name), move)
            moves[move.manager, move.name] = VersionChange(move.manager, move.name, first.old, move.new)
        return list(moves.values())

    def moved_since(self) -> list[str]:
        """The repair's own packages that the user has since installed again, or removed."""
        reasons = []
        for move in self.net_moves:
            later = [
                package
                for package in self.later
                if (package.manager, package.name) == (move.manager, move.name)
            ]
            is_gone = not any(package.name == move.name for package in self.installed)
            if later:
                reasons.append(f"{move.name} {later[0].exact_version} was installed after the repair")
            elif move.new and is_gone and self.journal.finished:
                reasons.append(f"{move.name} was removed after the repair")
        return reasons

    def unmet_after_undo(self, environment: Environment | None) -> list[str]:
        """A sentence for each requirement that a later package would lose. Markers need the environment."""
        moves = {canonical(move.name): move for move in self.net_moves if move.new and move.old != move.new}
        sentences = []
        for package in self.later:
            for dependency in map(Dependency, () if package.inside_conda_package else package.requires):
                move = moves.get(dependency.name)
                applies = dependency.applies(environment) if environment else ";" not in dependency.text
                if move is None or not applies:
                    continue
                bounds = conda_bounds(dependency.text) if package.manager == "conda" else dependency.specifier
                needs = f"{package.package.label} needs {move.name}{bounds}"
                if move.old is None:
                    sentences.append(f"{needs}, which would be removed")
                elif satisfies(move.new, bounds) and not satisfies(move.old, bounds):
                    sentences.append(f"{needs}, which would go back to {move.old}")
        return sentences
