"""What a repair asks of every installer.

A backend makes one package change in three calls. `resolve` says which packages would move, and may be called
several times. `fetch` downloads them and names the files that they will write, so that those can be
journalled. Only `carry_out` then alters the environment.

To add an installer, give it a row in `INSTALLERS` (distributions/installers.py), and a module here whose
`BACKEND` is a subclass of `WheelBackend` or `InstallerBackend`. Run it through `Workspace.run`, so that it
holds the environment's lock.
"""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import ClassVar

from packaging.requirements import Requirement

from cudadoctor.apply.installers.wheels import identity
from cudadoctor.apply.system.failures import InstallerError
from cudadoctor.apply.system.files import sites_of
from cudadoctor.apply.system.workspace import Workspace
from cudadoctor.distributions.installers import swaps_build, wheels_by_address
from cudadoctor.distributions.metadata import Distribution
from cudadoctor.distributions.requirements import Dependency
from cudadoctor.distributions.settings import is_on, pip_settings, uv_file_settings, uv_setting
from cudadoctor.model.actions import PackageChange, VersionChange
from cudadoctor.model.facts.environment import Environment
from cudadoctor.model.facts.packages import canonical
from cudadoctor.model.journal import Content
from cudadoctor.model.values import parse_version

_LIFTS_PEP_668 = "break-system-packages"


@dataclass
class InstallerBackend(ABC):
    """Makes one package change with one installer."""

    # What the installer itself writes under the prefix, apart from the packages.
    BOOKKEEPING_FILES: ClassVar[tuple[str, ...]] = ()

    change: PackageChange
    environment: Environment
    workspace: Workspace
    launcher: tuple[str, ...]
    installed: Sequence[Distribution]  # this installer's kind of packages, before the change
    keeps_cache: bool

    @classmethod
    @abstractmethod
    def refusal(
        cls, change: PackageChange, environment: Environment, variables: Mapping[str, str]
    ) -> str | None:
        """Which of the user's settings forbids the change, and what they can do."""

    @abstractmethod
    def resolve(self, held: Sequence[Distribution], dependents: Sequence[str]) -> tuple[VersionChange, ...]:
        """The exact moves, with `held` as they are. `dependents` are installed packages to keep satisfied."""

    @abstractmethod
    def fetch(self, moves: Sequence[VersionChange]) -> list[tuple[str, Content]]:
        """Download the new packages, and tell every path that installing them will write, and with what."""

    @abstractmethod
    def carry_out(self, moves: Sequence[VersionChange], foreign: set[str]) -> None:
        """Make the moves. `foreign` are the paths to be written that no departing package owns."""

    @staticmethod
    def managed(packages: Iterable[Distribution], change: PackageChange) -> list[Distribution]:
        """The installed packages that it deals with."""
        return [package for package in packages if package.manager == change.manager]

    def lacks_index(self, error: InstallerError) -> bool:
        """Whether it failed for another reason than that the request cannot be met."""
        return False

    def download_size(self, moves: Sequence[VersionChange]) -> int | None:
        """The bytes of the moves that were resolved last: 0 where all is cached, None if unknown."""
        return None

    @cached_property
    def versions(self) -> dict[str, str]:
        """The installed versions, by name. Of two copies of a package, the first counts."""
        return {package.name: package.exact_version for package in reversed(self.installed)}

    def move(self, name: str, new: str | None) -> VersionChange:
        return VersionChange(self.change.manager, name, self.versions.get(name), new)


class WheelBackend(InstallerBackend):
    """What pip and uv have in common."""

    BOOKKEEPING_FILES = (".lock",)  # even a dry run of uv leaves it

    @cached_property
    def site(self) -> Path:
        return Path(sites_of(self.environment)[0])

    def removals(self) -> tuple[VersionChange, ...]:
        names = map(canonical, self.change.requirements)
        return tuple(self.move(name, None) for name in names if name in self.versions)

    @cached_property
    def requirements(self) -> list[Requirement]:
        """The requirements, made to tell builds apart, since `==2.5.1` is also met by `2.5.1+cpu`."""
        requirements = []
        for requirement in map(Requirement, self.change.requirements):
            installed = self.versions.get(canonical(requirement.name))
            if self.change.action == "reinstall" and installed:
                requirement = Requirement(f"{requirement.name}==={installed}")
            elif self.swaps_build(requirement) and not requirement.url:
                version = parse_version(installed)
                if version and version.local:
                    requirement.specifier &= f"!={version}"
            requirements.append(requirement)
        return requirements

    @cached_property
    def by_address(self) -> dict[str, Dependency]:
        return wheels_by_address(self.change)

    @property
    def without_compilers(self) -> dict[str, str]:
        """The variables under which only pure Python can be built from source."""
        return dict.fromkeys(("CC", "CXX", "CUDACXX", "RUSTC"), "false") if self.change.from_source else {}

    @cached_property
    def fetched(self) -> dict[str, Path]:
        """The wheels of the resolved moves that have been downloaded already, by their package."""
        wheels = {identity(wheel): wheel for wheel in self.workspace.downloads.glob("*.whl")}
        moves = ((move.name, move.new or "") for move in self.change.resolved or ())
        return {name: wheels[name, version] for name, version in moves if (name, version) in wheels}

    def pins_by_name(self, moves: Sequence[VersionChange]) -> list[str]:
        return exact_pins([move for move in moves if move.name not in self.by_address])

    def addresses(self, moves: Sequence[VersionChange]) -> list[str]:
        """Installed by its address, a wheel keeps a record of where it came from."""
        return [self.by_address[move.name].text for move in moves if move.name in self.by_address]

    def swaps_build(self, requirement: Requirement) -> bool:
        if requirement.url:
            return canonical(requirement.name) in self.versions
        name, specifier = canonical(requirement.name), str(requirement.specifier)
        return swaps_build(self.change, name, requirement.extras, specifier, self.versions.get(name, ""))

    def pins_of(self, held: Sequence[Distribution]) -> list[str]:
        pins = {package.name: self.versions[package.name] for package in held}
        exact = [f"{name}=={version}" for name, version in pins.items() if _is_standard(version)]
        return [*exact, *self.change.constraints]

    def constraints_file(self, pins: Sequence[str]) -> Path:
        path = self.workspace.new_scratch() / "held.txt"
        path.write_text("".join(f"{pin}\n" for pin in pins), encoding="utf-8")
        return path

    @property
    def lifts_pep_668(self) -> bool:
        return self.environment.externally_managed and may_break_system_packages(self.environment)


def may_break_system_packages(environment: Environment) -> bool:
    """Whether the user has lifted PEP 668's protection, for either installer."""
    for_uv = uv_setting(_LIFTS_PEP_668, uv_file_settings(os.environ), os.environ)
    return is_on(for_uv) or is_on(pip_settings(environment, os.environ).get(_LIFTS_PEP_668))


def exact_pins(moves: Sequence[VersionChange]) -> list[str]:
    """The new versions as requirements: with `===`, because `==` would let another local build in."""
    return [f"{move.name}==={move.new}" for move in moves if move.new]


def _is_standard(version: str) -> bool:
    return str(parse_version(version)) == version
