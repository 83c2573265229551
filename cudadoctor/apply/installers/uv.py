"""Package changes through uv."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

from cudadoctor.apply.installers import uv_config
from cudadoctor.apply.installers.base import WheelBackend, exact_pins
from cudadoctor.apply.installers.releases import Release, releases_in
from cudadoctor.apply.system.contents import content_of
from cudadoctor.apply.system.failures import InstallerError
from cudadoctor.apply.system.files import path_under
from cudadoctor.distributions.metadata import Distribution, normal_version, pip_distributions
from cudadoctor.distributions.switches import is_on
from cudadoctor.distributions.uv_settings import Table, uv_file_settings, uv_setting
from cudadoctor.files import size_of
from cudadoctor.model.facts.environment import Environment
from cudadoctor.model.facts.packages import canonical
from cudadoctor.model.journal import UNFORESEEN, Content
from cudadoctor.model.plans import PackageChange, VersionChange

_CHANGE = re.compile(r"^ ([-+]) ([\w.-]+)==(\S+)", re.MULTILINE)
_PIN = re.compile(r"^[\w.-]+==(\S+)( .*\\$)?", re.MULTILINE)  # its hashes continue the line
_NO_SOLUTION = 1  # uv's exit status; any other failure gives 2


class UvBackend(WheelBackend):
    _distrusts_cache = False
    _has_all_cached = False

    @classmethod
    def refusal(
        cls, change: PackageChange, environment: Environment, variables: Mapping[str, str]
    ) -> str | None:
        wants_hashes = is_on(uv_setting("require-hashes", uv_file_settings(variables), variables))
        if wants_hashes and change.action != "remove" and not variables.get("UV_CONSTRAINT"):
            return (
                "uv's setting require-hashes is on, and no constraints file gives the hashes. "
                "Name one in UV_CONSTRAINT, or turn the setting off."
            )
        return None

    def resolve(self, held: Sequence[Distribution], dependents: Sequence[str]) -> tuple[VersionChange, ...]:
        if self.change.action == "remove":
            return self.removals()
        if self.change.action == "reinstall":
            words, pins = ["--no-deps", "--reinstall"], list(map(str, self.requirements))
        else:
            words = [f"--reinstall-package={r.name}" for r in self.requirements if self.swaps_build(r)]
            # An earlier step of the plan will have removed these.
            words += [f"--reinstall-package={name}" for name in self._on_disk_only]
            pins = self.pins_of(held)
        # Hashes need exact versions, so they are demanded of the download that follows.
        words += ["--dry-run", "--no-require-hashes", *map(str, self.requirements), *dependents]
        said = self._install(words, pins, UV_REQUIRE_HASHES=None)
        self._has_all_cached = "Would download" not in said
        # An upgrade is listed as a removal and an addition.
        changes = _CHANGE.findall(said)
        new: dict[str, str | None] = {canonical(name): None for sign, name, _ in changes if sign == "-"}
        new |= {canonical(name): normal_version(version) for sign, name, version in changes if sign == "+"}
        return tuple(self.move(name, version) for name, version in new.items())

    def lacks_index(self, error: InstallerError) -> bool:
        return error.status != _NO_SOLUTION

    def download_size(self, moves: Sequence[VersionChange]) -> int | None:
        if self._has_all_cached:
            return 0
        sizes = [release.size for release in self.releases(exact_pins(moves))]
        return None if None in sizes else sum(filter(None, sizes))

    def releases(self, requirements: Sequence[str], *options: str) -> list[Release]:
        """What the index has for each, without regard to dependencies or to what is installed."""
        wanted = self.constraints_file(requirements)
        words = ["--no-deps", "--only-binary=:all:", *options, str(wanted)]
        index = self._joined({"UV_INDEX": self.change.index})
        as_lock = ["--format=pylock.toml", *words]
        pins = _PIN.findall(
            self._run("compile", ["--format=requirements.txt", "--generate-hashes", *words], index)[0]
        )
        if all(hashed for _, hashed in pins):
            return releases_in(self._run("compile", as_lock, index)[0])
        # For a lock file, uv would download each wheel whose hash the index does not give.
        try:
            return releases_in(self._run("compile", ["--offline", *as_lock], index)[0])
        except InstallerError:
            return [Release(version, None, None, True) for version, _ in pins]

    def compile(self, requirements: Sequence[str], constraints: Sequence[str], *options: str) -> str:
        ours = {"UV_CONSTRAINT": constraints and self.constraints_file(constraints).as_uri()}
        words = ["--format=requirements.txt", *options, str(self.constraints_file(requirements))]
        return self._run("compile", words, self._joined(ours))[0]

    @property
    def _on_disk_only(self) -> list[str]:
        return [one.name for one in pip_distributions(str(self.site)) if one.name not in self.versions]

    def fetch(self, moves: Sequence[VersionChange]) -> list[tuple[str, Content]]:
        if not exact_pins(moves):
            return []
        staged = self._stage(moves)
        if not all(map(_is_whole, staged)):
            # A file that was damaged through its hard link is damaged in the cache too.
            self._distrusts_cache = True
            staged = self._stage(moves)
        files = []
        for distribution in staged:
            for path in distribution.all_files():
                name = os.path.relpath(path, distribution.package.location)
                files.append((path_under(self.site, name), content_of(path) or UNFORESEEN))
                # A script names its interpreter in a way that depends on where it is installed.
                if name.startswith("..") and os.access(path, os.X_OK):
                    files.append((path_under(self.site, name), UNFORESEEN))
        return files

    def carry_out(self, moves: Sequence[VersionChange], foreign: set[str]) -> None:
        # Where uv copies, it may write into an existing file, and so into the cache and the journal.
        for path in filter(os.path.isfile, foreign):
            os.unlink(path)
        # Not --reinstall, which would download the staged packages again.
        leaving = [move.name for move in moves if move.old]
        if leaving:
            self._run("uninstall", leaving, {})
        pins = exact_pins(moves)
        if pins:
            self._install(["--no-deps", *pins], pins)

    def _stage(self, moves: Sequence[VersionChange]) -> list[Distribution]:
        """uv has no download command, but installing elsewhere fills the cache and costs only links."""
        stage = self.workspace.new_scratch()
        words = ["--no-deps", "--prefix", str(stage), "--link-mode=hardlink", "--no-compile-bytecode"]
        pins = exact_pins(moves)
        # uv refuses the variable beside the opposite option.
        self._install([*words, *pins], pins, UV_COMPILE_BYTECODE=None)
        sites = [*stage.glob("*/*-packages"), *stage.glob("*/*/*-packages")]
        staged = []
        for site in set(map(Path.resolve, sites)):  # lib64 may be a link to lib
            staged += pip_distributions(str(site))
        return staged

    def _install(self, words: Sequence[str], pins: Sequence[str], **extra: str | None) -> str:
        """The pins are constraints, since the user's overrides would replace a mere requirement."""
        # As an address, because uv splits these lists at spaces.
        ours = {"UV_CONSTRAINT": pins and self.constraints_file(pins).as_uri(), "UV_INDEX": self.change.index}
        # Nothing is compiled, unless the user asks for that.
        if not any(uv_setting(name, self._files, self._own) for name in ("no-binary", "no-binary-package")):
            words = ["--only-binary=:all:", *words]
        return self._run("install", words, {**self._joined(ours), **extra})[1]

    def _joined(self, ours: Mapping[str, object]) -> dict[str, str]:
        """Our items ahead of the user's. An option would take the place of their variable."""
        return {name: f"{item} {self._own.get(name, '')}".strip() for name, item in ours.items() if item}

    @property
    def _own(self) -> Mapping[str, str]:
        """The variables that hold the user's settings."""
        return os.environ

    def _run(self, verb: str, words: Sequence[str], extra: Mapping[str, str | None]) -> tuple[str, str]:
        command = [*self.launcher, "pip", verb, "--color=never", "--python", self.environment.python, *words]
        overridden = [*uv_config.OVERRIDDEN, *(["torch-backend"] if self._chooses_build else [])]
        with uv_config.files_without(overridden, self._files) as config:
            return self.workspace.run("uv", command, {**self._variables(), **config, **extra})

    @cached_property
    def _files(self) -> Table:
        return uv_file_settings(self._own)

    @property
    def _chooses_build(self) -> bool:
        """Then `torch-backend` must yield, as it outranks every index."""
        return bool(self.change.index) or any(map(self.swaps_build, self.requirements))

    def _variables(self) -> dict[str, str | None]:
        variables: dict[str, str | None] = dict.fromkeys(uv_config.UNSET)
        variables |= {"UV_NO_PROGRESS": "1", "UV_PYTHON_PREFERENCE": "system"}
        if self._chooses_build:
            variables["UV_TORCH_BACKEND"] = None
        if self.lifts_pep_668:
            variables["UV_BREAK_SYSTEM_PACKAGES"] = "1"
        wants_no_cache = is_on(uv_setting("no-cache", self._files, self._own))
        if self._distrusts_cache or not self.keeps_cache or wants_no_cache:
            # A symbolic link would outlive this cache.
            variables |= {"UV_CACHE_DIR": str(self.workspace.scratch("uv-cache")), "UV_LINK_MODE": "hardlink"}
        return variables


def _is_whole(distribution: Distribution) -> bool:
    files = distribution.all_files()
    return all(recorded.size in (None, size_of(path)) for path, recorded in files.items())


BACKEND = UvBackend
