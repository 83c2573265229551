"""What a repair asks of every installer."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from packaging.requirements import Requirement

from cudadoctor.apply.system.files import sites_of
from cudadoctor.apply.system.workspace import Workspace
from cudadoctor.distributions.metadata import Distribution
from cudadoctor.model.facts.environment import Environment
from cudadoctor.model.facts.packages import canonical
from cudadoctor.model.journal import VersionChange
from cudadoctor.model.plans import PackageChange
from cudadoctor.model.values import parse_version, satisfies


@dataclass
class InstallerBackend(ABC):
    """One package change. Only `carry_out` alters the environment."""

    change: PackageChange
    environment: Environment
    workspace: Workspace
    launcher: tuple[str, ...]
    installed: Sequence[Distribution]  # this installer's kind of packages, before the change
    keeps_cache: bool

    @abstractmethod
    def resolve(self, held: Sequence[Distribution], dependents: Sequence[str]) -> tuple[VersionChange, ...]:
        """The exact moves, with `held` as they are. `followers` are installed packages to keep satisfied."""

    @abstractmethod
    def fetch(self, moves: Sequence[VersionChange]) -> set[str]:
        """Download the new packages, and tell every path that installing them will write."""

    @abstractmethod
    def carry_out(self, moves: Sequence[VersionChange], foreign: set[str]) -> None:
        """`foreign` are the paths to be written that none of the departing packages owns."""

    @cached_property
    def versions(self) -> dict[str, str]:
        return {package.name: package.exact_version for package in reversed(self.installed)}

    def move(self, name: str, new: str | None) -> VersionChange:
        return VersionChange(self.change.manager, name, self.versions.get(name), new)


class WheelBackend(InstallerBackend):
    """What pip and uv have in common."""

    @property
    def site(self) -> Path:
        return Path(sites_of(self.environment)[0])

    def removals(self) -> tuple[VersionChange, ...]:
        names = map(canonical, self.change.requirements)
        return tuple(self.move(name, None) for name in names if name in self.versions)

    @cached_property
    def requirements(self) -> list[Requirement]:
        """Made to tell one build from another, since `==2.5.1` is also met by `2.5.1+cpu`."""
        requirements = list(map(Requirement, self.change.requirements))
        if self.change.action == "reinstall":
            versions = [(r, self.versions.get(canonical(r.name))) for r in requirements]
            return [Requirement(f"{r.name}==={version}") if version else r for r, version in versions]
        for requirement in filter(self.swaps_build, requirements):
            version = parse_version(self.versions[canonical(requirement.name)])
            if version and version.local:
                requirement.specifier &= f"!={version}"
        return requirements

    def swaps_build(self, requirement: Requirement) -> bool:
        name = canonical(requirement.name)
        version = self.versions.get(name, "")
        chooses_build = bool(self.change.index) or ("+" in version and not requirement.extras)
        meant = self.change.action == "install" and name in self.change.moves and chooses_build
        return (
            meant and "+" not in str(requirement.specifier) and satisfies(version, str(requirement.specifier))
        )

    def constraints(self, held: Sequence[Distribution]) -> Path:
        pins = {p.name: self.versions[p.name] for p in held}
        lines = [f"{name}=={version}\n" for name, version in pins.items() if _is_standard(version)]
        path = self.workspace.new_scratch() / "held.txt"
        path.write_text("".join(lines))
        return path


def exact_pins(moves: Sequence[VersionChange]) -> list[str]:
    """`===`, because `==` would let another local build in."""
    return [f"{move.name}==={move.new}" for move in moves if move.new]


def _is_standard(version: str) -> bool:
    return str(parse_version(version)) == version
