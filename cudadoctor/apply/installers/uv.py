"""Package changes through uv."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from pathlib import Path

from cudadoctor.apply.installers.base import WheelBackend, exact_pins
from cudadoctor.apply.system.files import paths_under
from cudadoctor.apply.system.guards import may_break_system_packages
from cudadoctor.distributions.metadata import Distribution, normal_version, pip_distributions
from cudadoctor.files import size_of
from cudadoctor.model.facts.packages import canonical
from cudadoctor.model.journal import VersionChange

_CHANGE = re.compile(r"^ ([-+]) ([\w.-]+)==(\S+)", re.MULTILINE)


class UvBackend(WheelBackend):
    _distrusts_cache = False

    def resolve(self, held: Sequence[Distribution], dependents: Sequence[str]) -> tuple[VersionChange, ...]:
        if self.change.action == "remove":
            return self.removals()
        if self.change.action == "reinstall":
            words = ["--no-deps", "--reinstall"]
        else:
            # As an address, because uv splits this option's value at spaces.
            words = ["--constraint", self.constraints_file(held).as_uri()] if held else []
            words += [f"--reinstall-package={r.name}" for r in self.requirements if self.swaps_build(r)]
        said = self._install("--dry-run", *words, *map(str, self.requirements), *dependents)
        # An upgrade is listed as a removal and an addition.
        changes = _CHANGE.findall(said)
        new: dict[str, str | None] = {canonical(name): None for sign, name, _ in changes if sign == "-"}
        new |= {canonical(name): normal_version(version) for sign, name, version in changes if sign == "+"}
        return tuple(self.move(name, version) for name, version in new.items())

    def fetch(self, moves: Sequence[VersionChange]) -> set[str]:
        if not exact_pins(moves):
            return set()
        staged = self._stage(moves)
        if not all(map(_is_whole, staged)):
            # A file that was damaged through its hard link is damaged in the cache too.
            self._distrusts_cache = True
            staged = self._stage(moves)
        names = []
        for distribution in staged:
            for path in distribution.all_files():
                names.append(os.path.relpath(path, distribution.package.location))
        return set(paths_under(self.site, names))

    def carry_out(self, moves: Sequence[VersionChange], foreign: set[str]) -> None:
        # Where uv copies, it may write into an existing file, and so into the cache and the journal.
        for path in filter(os.path.isfile, foreign):
            os.unlink(path)
        # Not --reinstall, which would download the staged packages again.
        leaving = [move.name for move in moves if move.old]
        if leaving:
            self._run("uninstall", *leaving)
        pins = exact_pins(moves)
        if pins:
            self._install("--no-deps", *pins)

    def _stage(self, moves: Sequence[VersionChange]) -> list[Distribution]:
        """uv has no download command, but installing elsewhere fills the cache and costs only links."""
        stage = self.workspace.new_scratch()
        words = ["--no-deps", "--prefix", str(stage), "--link-mode=hardlink", "--no-compile-bytecode"]
        self._install(*words, *exact_pins(moves))
        sites = [*stage.glob("*/*-packages"), *stage.glob("*/*/*-packages")]
        staged = []
        for site in set(map(Path.resolve, sites)):  # lib64 may be a link to lib
            staged += pip_distributions(str(site))
        return staged

    def _install(self, *words: str) -> str:
        index = ["--index", self.change.index] if self.change.index else []
        return self._run("install", *words, *index)

    def _run(self, verb: str, *words: str) -> str:
        command = [*self.launcher, "pip", verb, "--color=never", "--python", self.environment.python, *words]
        return self.workspace.run("uv", command, self._variables())[1]

    def _variables(self) -> dict[str, str | None]:
        variables: dict[str, str | None] = {"UV_NO_PROGRESS": "1"}
        if may_break_system_packages():
            variables["UV_BREAK_SYSTEM_PACKAGES"] = "1"
        if self._distrusts_cache or not self.keeps_cache or os.environ.get("UV_NO_CACHE"):
            cache = str(self.workspace.scratch("uv-cache"))
            variables |= {"UV_CACHE_DIR": cache, "UV_NO_CACHE": None, "UV_LINK_MODE": "hardlink"}
        return variables


def _is_whole(distribution: Distribution) -> bool:
    files = distribution.all_files()
    return all(recorded.size in (None, size_of(path)) for path, recorded in files.items())


BACKEND = UvBackend
