"""Package changes through pip."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

from packaging.requirements import Requirement

from cudadoctor.apply.installers import wheels
from cudadoctor.apply.installers.base import WheelBackend, exact_pins
from cudadoctor.apply.system.guards import may_break_system_packages
from cudadoctor.distributions.metadata import Distribution, normal_version
from cudadoctor.model.facts.packages import canonical
from cudadoctor.model.journal import VersionChange
from cudadoctor.model.values import release

_FIRST_WITH_DRY_RUN = (22, 2)


class PipBackend(WheelBackend):
    def resolve(self, held: Sequence[Distribution], dependents: Sequence[str]) -> tuple[VersionChange, ...]:
        if self.change.action == "remove":
            return self.removals()
        new = dict(map(wheels.identity, self._chosen.values()))
        if self.change.action == "install":
            new |= self._dry_run(held, dependents)
        return tuple(self.move(name, version) for name, version in new.items())

    def fetch(self, moves: Sequence[VersionChange]) -> set[str]:
        missing = exact_pins([move for move in moves if move.name not in self._chosen])
        if missing:
            self._download(missing, self._wheel_folder, self._index("--extra-index-url"))
        paths: set[str] = set()
        for wheel in self._wheel_folder.glob("*.whl"):
            paths |= wheels.destinations(wheel, self.site, self.environment)
        return paths

    def carry_out(self, moves: Sequence[VersionChange], foreign: set[str]) -> None:
        leaving = [move.name for move in moves if not move.new]
        if leaving:
            self._run(*self.launcher, "uninstall", "--yes", *leaving)
        pins = exact_pins(moves)
        if pins:
            # By name, since pip marks a package installed by path as one that cannot be had again.
            words = ["install", "--no-deps", "--force-reinstall", "--no-index", *pins]
            self._run(*self.launcher, *words, PIP_FIND_LINKS=self._wheel_folder.as_uri())

    @cached_property
    def _wheel_folder(self) -> Path:
        return self.workspace.new_scratch()

    @cached_property
    def _chosen(self) -> dict[str, Path]:
        """Wheels taken ahead of resolving, which would settle for the installed build or another index's."""
        always = self.change.action == "reinstall" or self.change.index
        wanted = [str(one) for one in self.requirements if always or self.swaps_build(one)]
        if wanted:
            self._download(wanted, self._wheel_folder, self._index("--index-url"))
        return {wheels.identity(wheel)[0]: wheel for wheel in self._wheel_folder.glob("*.whl")}

    def _dry_run(self, held: Sequence[Distribution], dependents: Sequence[str]) -> dict[str, str]:
        report = self.workspace.new_scratch() / "report.json"
        words = ["--dry-run", "--report", str(report), "--constraint", str(self.constraints_file(held))]
        wanted = [*map(self._as_chosen, self.requirements), *dependents]
        self._run(*self._resolver, "install", *words, *self._index("--extra-index-url"), *wanted)
        entries = [entry["metadata"] for entry in json.loads(report.read_bytes())["install"]]
        return {canonical(entry["name"]): normal_version(entry["version"]) for entry in entries}

    def _as_chosen(self, requirement: Requirement) -> str:
        wheel = self._chosen.get(canonical(requirement.name))
        extras = f"[{','.join(requirement.extras)}]" if requirement.extras else ""
        return f"{requirement.name}{extras} @ {wheel.as_uri()}" if wheel else str(requirement)

    @cached_property
    def _resolver(self) -> tuple[str, ...]:
        """A pip that is too old for a dry run borrows a newer one, which runs from its wheel."""
        if "pip" not in self.versions or release(self.versions["pip"]) >= _FIRST_WITH_DRY_RUN:
            return self.launcher
        folder = self.workspace.new_scratch()
        self._download(["pip>=22.2"], folder, [])
        [wheel] = folder.glob("*.whl")
        return (self.environment.python, str(wheel / "pip"))

    def _download(self, requirements: Iterable[str], folder: Path, index: list[str]) -> None:
        self._run(*self.launcher, "wheel", "--no-deps", "--wheel-dir", str(folder), *index, *requirements)

    def _index(self, option: str) -> list[str]:
        return [option, self.change.index] if self.change.index else []

    def _run(self, *command: str, **extra: str) -> None:
        # The journal covers the environment alone, so no setting may send the files elsewhere.
        variables: dict[str, str | None] = dict.fromkeys(("PIP_TARGET", "PIP_PREFIX", "PIP_ROOT"))
        variables |= {"PIP_USER": "0", "PIP_NO_INPUT": "1", "PIP_DISABLE_PIP_VERSION_CHECK": "1", **extra}
        if may_break_system_packages():
            variables["PIP_BREAK_SYSTEM_PACKAGES"] = "1"
        if not self.keeps_cache:
            variables |= {"PIP_CACHE_DIR": str(self.workspace.scratch("pip-cache")), "PIP_NO_CACHE_DIR": None}
        self.workspace.run("pip", command, variables)


BACKEND = PipBackend
