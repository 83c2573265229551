"""Package changes through uv, under all the user's settings but those that are listed below."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import msgspec
import tomlkit

from cudadoctor.apply.installers.base import WheelBackend, exact_pins
from cudadoctor.apply.system.failures import InstallerError
from cudadoctor.apply.system.files import content_in_place_of, path_under
from cudadoctor.distributions.metadata import Distribution, Recorded, normal_version, pip_distributions
from cudadoctor.distributions.settings import Table, is_on, uv_file_settings, uv_setting, without_uv_hold
from cudadoctor.files import size_of
from cudadoctor.model.actions import PackageChange, VersionChange
from cudadoctor.model.credentials import with_public_addresses
from cudadoctor.model.facts.environment import Environment
from cudadoctor.model.facts.packages import canonical
from cudadoctor.model.journal import UNFORESEEN, Content

_ELSEWHERE = ("target", "prefix", "system", "python-version", "python-platform")
_WIDER = ("upgrade", "upgrade-package", "upgrade-group", "reinstall", "reinstall-package", "exact")
_OTHER_PACKAGES = ("no-deps", "extra", "all-extras", "no-extra", "group")
# A repair needs a cache from its download to its install, and brings its own where the user wants none.
OVERRIDDEN = (*_ELSEWHERE, *_WIDER, *_OTHER_PACKAGES, "no-cache")
UNSET = ("UV_PYTHON", "UV_SYSTEM_PYTHON", "UV_MANAGED_PYTHON", "UV_NO_MANAGED_PYTHON", "UV_NO_CACHE")
_CHANGE = re.compile(r"^ ([-+]) ([\w.-]+)==(\S+)", re.MULTILINE)
_PIN = re.compile(r"^[\w.-]+==(\S+)( .*\\$)?", re.MULTILINE)  # its hashes continue the line
_NO_SOLUTION = 1  # uv's exit status; any other failure gives 2
# uv takes an index that refuses it for one that lacks the package, and tells the truth in a hint.
_REFUSAL = re.compile(r"hint: An\s+index\s+(?:URL\s+)?\((\S+)\)[^:]*?(40[13]\s+(?:Unauthorized|Forbidden))")


@dataclass
class IndexAccess:
    """What has been learnt about the indexes, which holds for a whole search."""

    refused: dict[str, str] = field(default_factory=dict)  # the HTTP status, by the address as it is shown
    dead: dict[str, str] = field(default_factory=dict)  # uv's error, by the address as it is set
    logins: dict[str, str] | None = None  # addresses with a keyring's password. None until pip's are tried

    @property
    def unanswered(self) -> str:
        """The indexes that gave no answer, and why."""
        refusals = (
            f"{at} refused access ({status}). Check its credentials." for at, status in self.refused.items()
        )
        failures = (f"{with_public_addresses(at)} failed: {said}" for at, said in self.dead.items())
        return "\n".join([*refusals, *failures])


class Release(NamedTuple):
    version: str
    uploaded: datetime | None  # not every index gives these two
    size: int | None
    is_compiled: bool


class _Wheel(msgspec.Struct, rename="kebab"):
    url: str = ""
    path: str = ""
    upload_time: datetime | None = None
    size: int | None = None

    @property
    def is_local(self) -> bool:
        return bool(self.path) or self.url.startswith("file:")


class _Package(msgspec.Struct):
    version: str = ""
    wheels: list[_Wheel] = []


class _Lock(msgspec.Struct):
    packages: list[_Package] = []


def releases_in(lock: str) -> list[Release]:
    releases = []
    for package in msgspec.toml.decode(lock, type=_Lock).packages:
        times = [wheel.upload_time for wheel in package.wheels if wheel.upload_time]
        sizes = [wheel.size or 0 for wheel in package.wheels if wheel.size or wheel.is_local]
        is_compiled = not all((wheel.url or wheel.path).endswith("-any.whl") for wheel in package.wheels)
        releases.append(
            Release(package.version, min(times, default=None), max(sizes, default=None), is_compiled)
        )
    return releases


@contextmanager
def files_without(names: Collection[str], files: Table) -> Iterator[dict[str, str]]:
    """The variables under which uv reads a copy of its files less these settings, which no option undoes."""
    kept = _without(names, files)
    if kept == files:
        yield {}
        return
    # In a private folder, and not in the environment, since an index's address may hold a password.
    with tempfile.TemporaryDirectory(prefix="cudadoctor-") as folder:
        path = Path(folder, "uv.toml")
        path.write_text(tomlkit.dumps(kept), encoding="utf-8")
        yield {"UV_CONFIG_FILE": str(path)}


def _without(names: Collection[str], table: Table) -> Table:
    kept = {name: value for name, value in table.items() if name not in names}
    if isinstance(kept.get("pip"), dict):
        kept["pip"] = _without(names, kept["pip"])
    return kept


@dataclass
class UvBackend(WheelBackend):
    access: IndexAccess = field(default_factory=IndexAccess)
    _distrusts_cache = False
    _has_all_cached = False

    @classmethod
    def refusal(
        cls, change: PackageChange, environment: Environment, variables: Mapping[str, str]
    ) -> str | None:
        wants_hashes = is_on(uv_setting("require-hashes", uv_file_settings(variables), variables))
        if wants_hashes and change.action != "remove" and "UV_CONSTRAINT" not in without_uv_hold(variables):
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
        new |= {name: wheel.wheel_version for name, wheel in self.by_address.items()}
        return tuple(self.move(name, version) for name, version in new.items())

    def lacks_index(self, error: InstallerError) -> bool:
        return error.status != _NO_SOLUTION

    def download_size(self, moves: Sequence[VersionChange]) -> int | None:
        if self._has_all_cached:
            return 0
        if self.by_address or self.change.from_source:
            return None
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

    def install_as_given(self, words: Sequence[str], variables: Mapping[str, str]) -> None:
        """Install under the user's settings, into an environment that is not theirs."""
        self._run("install", words, variables)

    @property
    def _on_disk_only(self) -> list[str]:
        return [
            package.name for package in pip_distributions(str(self.site)) if package.name not in self.versions
        ]

    def fetch(self, moves: Sequence[VersionChange]) -> list[tuple[str, Content]]:
        if not exact_pins(moves):
            return []
        with self.workspace.large_scratch() as folder:
            staged = self._stage(moves, folder / "first")
            if any(recorded.size not in (None, size_of(path)) for path, (_, recorded) in staged.items()):
                # A file that was damaged through its hard link is damaged in the cache too.
                self._distrusts_cache = True
                staged = self._stage(moves, folder / "second")
            targets = {path: path_under(self.site, name) for path, (name, _) in staged.items()}
            files = [(target, content_in_place_of(path, target)) for path, target in targets.items()]
            # A script names its interpreter in a way that depends on where it is installed.
            scripts = [
                path
                for path, (name, _) in staged.items()
                if name.startswith("..") and os.access(path, os.X_OK)
            ]
            return [*files, *((targets[path], UNFORESEEN) for path in scripts)]

    def carry_out(self, moves: Sequence[VersionChange], foreign: set[str]) -> None:
        # Where uv copies, it may write into an existing file, and so into the cache and the journal.
        for path in filter(os.path.isfile, foreign):
            os.unlink(path)
        # Not --reinstall, which would download the staged packages again.
        leaving = [move.name for move in moves if move.old]
        if leaving:
            self._run("uninstall", leaving, {})
        pins = self._pins(moves)
        if wanted := [*pins, *self.addresses(moves)]:
            self._install(["--no-deps", *wanted], pins)

    def _stage(self, moves: Sequence[VersionChange], stage: Path) -> dict[str, tuple[str, Recorded]]:
        """The files of an install elsewhere, by path, each with its name under site-packages.

        uv has no download command, but such an install fills the cache and costs only links.
        """
        words = ["--no-deps", "--prefix", str(stage), "--link-mode=hardlink", "--no-compile-bytecode"]
        pins = self._pins(moves)
        # uv refuses the variable beside the opposite option.
        self._install([*words, *pins, *self.addresses(moves)], pins, UV_COMPILE_BYTECODE=None)
        sites = [*stage.glob("*/*-packages"), *stage.glob("*/*/*-packages")]
        staged = {}
        for site in {os.path.realpath(site) for site in sites}:  # lib64 may be a link to lib
            for distribution in pip_distributions(site):
                for path, recorded in distribution.all_files().items():
                    name = path.removeprefix(site + os.sep)
                    staged[path] = (os.path.relpath(path, site) if name == path else name), recorded
        return staged

    def _pins(self, moves: Sequence[VersionChange]) -> list[str]:
        """The new versions. Required hashes tell builds apart, and beside them older uv takes only `==`."""
        wants_hashes = is_on(uv_setting("require-hashes", self._files, self._own))
        return [pin.replace("===", "==") if wants_hashes else pin for pin in self.pins_by_name(moves)]

    def _install(self, words: Sequence[str], pins: Sequence[str], **extra: str | None) -> str:
        """The pins are constraints, since the user's overrides would replace a mere requirement."""
        # As an address, because uv splits these lists at spaces.
        ours = {"UV_CONSTRAINT": pins and self.constraints_file(pins).as_uri(), "UV_INDEX": self.change.index}
        # Nothing is compiled, unless the user asks for that.
        if not any(uv_setting(name, self._files, self._own) for name in ("no-binary", "no-binary-package")):
            words = [
                "--only-binary=:all:",
                *(f"--no-binary={name}" for name in self.change.from_source),
                *words,
            ]
        variables = {**self._joined(ours), **self.without_compilers, **extra}
        if self.fetched:
            links = filter(None, [self.workspace.downloads.as_uri(), self._own.get("UV_FIND_LINKS")])
            variables["UV_FIND_LINKS"] = ",".join(links)
        return self._run("install", words, variables)[1]

    def _joined(self, ours: Mapping[str, object]) -> dict[str, str]:
        """The variables with our items ahead of the user's. An option would take the place of theirs."""
        return {name: f"{item} {self._own.get(name, '')}".strip() for name, item in ours.items() if item}

    @property
    def _own(self) -> Mapping[str, str]:
        """The variables that hold the user's settings."""
        return os.environ

    def _run(self, verb: str, words: Sequence[str], extra: Mapping[str, str | None]) -> tuple[str, str]:
        try:
            return self._run_once(verb, words, extra)
        except InstallerError as error:
            only_asks = verb == "compile" or "--dry-run" in words
            is_unsafe = "unsafe" in str(uv_setting("index-strategy", self._files, self._own))
            if only_asks and is_unsafe and error.status == _NO_SOLUTION and not self.access.refused:
                self._look_for_refusals(verb, words, extra)
            raise

    def _look_for_refusals(self, verb: str, words: Sequence[str], extra: Mapping[str, str | None]) -> None:
        """Ask under the only strategy with which uv tells of them."""
        with suppress(InstallerError):
            self._run_once(verb, ["--index-strategy=first-index", *words], extra)

    def _run_once(self, verb: str, words: Sequence[str], extra: Mapping[str, str | None]) -> tuple[str, str]:
        command = [*self.launcher, "pip", verb, "--color=never", "--python", self.environment.python, *words]
        overridden = [*OVERRIDDEN, *(["torch-backend"] if self._chooses_build else [])]
        with files_without(overridden, self._files) as config:
            try:
                return self.workspace.run("uv", command, {**self._variables(), **config, **extra})
            except InstallerError as error:
                self.access.refused |= {at.rstrip("/"): status for at, status in _REFUSAL.findall(error.said)}
                raise

    @cached_property
    def _files(self) -> Table:
        return uv_file_settings(self._own)

    @property
    def _chooses_build(self) -> bool:
        """Then `torch-backend` must yield, as it outranks every index."""
        return bool(self.change.index) or any(map(self.swaps_build, self.requirements))

    def _variables(self) -> dict[str, str | None]:
        variables: dict[str, str | None] = dict.fromkeys(UNSET)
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


BACKEND = UvBackend
