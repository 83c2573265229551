"""Package changes through pip, under all the user's settings but those that are listed below."""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from packaging.requirements import Requirement

from cudadoctor.apply.installers import wheels
from cudadoctor.apply.installers.base import WheelBackend, exact_pins
from cudadoctor.apply.installers.hashes import Constraint, read_constraints, with_hashes
from cudadoctor.apply.system.files import link_or_copy
from cudadoctor.distributions.metadata import Distribution, normal_version
from cudadoctor.distributions.settings import is_on, pip_settings
from cudadoctor.model.actions import PackageChange, VersionChange
from cudadoctor.model.facts.environment import Environment
from cudadoctor.model.facts.packages import canonical
from cudadoctor.model.journal import Content
from cudadoctor.model.values import release, with_extras

_FIRST_WITH_DRY_RUN = (22, 2)
# No option can take back a file's `target`. So pip reads no file, and gets the user's settings as variables.
# That also gives `pip wheel`, which downloads for us, the settings of the `[install]` section.
_ELSEWHERE = ("target", "prefix", "root", "user", "python", "src", "install-option", "global-option")
_OTHER_MACHINE = ("platform", "python-version", "implementation", "abi")
_WIDER = ("upgrade", "upgrade-strategy", "force-reinstall", "ignore-installed")
_MORE_PACKAGES = ("requirement", "requirements-from-script", "editable", "group")
_NARROWER = ("no-deps", "only-deps", "dry-run", "isolated")
_OUTPUT = ("quiet", "verbose", "debug", "report", "wheel-dir", "no-clean")
_OVERRIDDEN = (*_ELSEWHERE, *_OTHER_MACHINE, *_WIDER, *_MORE_PACKAGES, *_NARROWER, *_OUTPUT)
# The others chose and checked the wheels. Applied again, `no-binary` would reject one that it had built.
_FOR_LOCAL_WHEELS = ("compile", "no-compile", "break-system-packages", "log", "root-user-action")
_OURS = {"config-file": os.devnull, "user": "0", "no-input": "1", "disable-pip-version-check": "1"}


class PipBackend(WheelBackend):
    @classmethod
    def refusal(
        cls, change: PackageChange, environment: Environment, variables: Mapping[str, str]
    ) -> str | None:
        settings = pip_settings(environment, variables)
        if is_on(settings.get("require-virtualenv")) and environment.kind != "venv":
            return (
                f"pip's setting require-virtualenv forbids changes to {environment.prefix}. "
                "Set PIP_REQUIRE_VIRTUALENV=0 to allow this one."
            )
        if (
            is_on(settings.get("require-hashes"))
            and change.action != "remove"
            and "constraint" not in settings
        ):
            return (
                "pip's setting require-hashes is on, and no constraints file gives the hashes. "
                "Name one in PIP_CONSTRAINT, or set PIP_REQUIRE_HASHES=0."
            )
        return None

    def resolve(self, held: Sequence[Distribution], dependents: Sequence[str]) -> tuple[VersionChange, ...]:
        if self.change.action == "remove":
            return self.removals()
        new = dict(map(wheels.identity, self._chosen.values()))
        if self.change.action == "install":
            new |= self._dry_run(held, dependents)
        new |= {name: wheel.wheel_version or "" for name, wheel in self.by_address.items()}
        return tuple(self.move(name, version) for name, version in new.items())

    def fetch(self, moves: Sequence[VersionChange]) -> list[tuple[str, Content]]:
        missing = exact_pins([move for move in moves if move.name not in self._chosen])
        if missing:
            self._download(missing, self._wheel_folder, self._index("--extra-index-url"))
        files = []
        for wheel in self._wheel_folder.glob("*.whl"):
            files += wheels.destinations(wheel, self.site, self.environment)
        return files

    def carry_out(self, moves: Sequence[VersionChange], foreign: set[str]) -> None:
        settings = _for_changing(self._settings)
        leaving = [move.name for move in moves if not move.new]
        if leaving:
            self._run([*self.launcher, "uninstall", "--yes", *leaving], settings)
        if addresses := self.addresses(moves):
            self._run(
                [*self.launcher, "install", "--no-deps", "--force-reinstall", *addresses], self._settings
            )
        if pins := self.pins_by_name(moves):
            # By name, since pip marks a package installed by path as one that cannot be had again.
            words = ["install", "--no-deps", "--force-reinstall", "--no-index", *pins]
            self._run([*self.launcher, *words], settings | {"find-links": self._wheel_folder.as_uri()})

    @cached_property
    def _settings(self) -> dict[str, str]:
        settings = pip_settings(self.environment, os.environ)
        return _for_downloading(settings) | {"keyring-provider": keyring_provider(settings, self.versions)}

    @cached_property
    def _hashed_constraints(self) -> list[Constraint]:
        """The user's constraints, if any of them has a hash."""
        constraints = list(read_constraints(self._settings.get("constraint", "").split()))
        return constraints if any(constraint.hashes for constraint in constraints) else []

    @cached_property
    def _wheel_folder(self) -> Path:
        return self.workspace.new_scratch()

    @cached_property
    def _chosen(self) -> dict[str, Path]:
        """The wheels to take ahead of resolving, which would settle for the installed build or another's."""
        always = self.change.action == "reinstall" or self.change.index
        # An earlier step of the plan will have removed these.
        removed = set(self.change.moves).difference(self.versions)
        # Only pip's own download checks the user's hashes.
        fetched = {} if self._hashed_constraints else self.fetched
        for wheel in fetched.values():
            link_or_copy(str(wheel), str(self._wheel_folder / wheel.name))
        wanted = [
            str(requirement)
            for requirement in self.requirements
            if canonical(requirement.name) not in fetched
            and (
                always
                or requirement.url
                or self.swaps_build(requirement)
                or canonical(requirement.name) in removed
            )
        ]
        if wanted:
            self._download(wanted, self._wheel_folder, self._index("--index-url"))
        return {wheels.identity(wheel)[0]: wheel for wheel in self._wheel_folder.glob("*.whl")}

    def _dry_run(self, held: Sequence[Distribution], dependents: Sequence[str]) -> dict[str, str]:
        report = self.workspace.new_scratch() / "report.json"
        # pip adds this file to the user's own constraints. Their hashes need exact versions, so they are
        # demanded of the download that follows.
        unhashed = [constraint.text for constraint in self._hashed_constraints]
        settings = self._settings | ({"constraint": "", "require-hashes": "0"} if unhashed else {})
        pins = self.constraints_file([*self.pins_of(held), *unhashed])
        words = ["install", "--dry-run", "--report", str(report), "--constraint", str(pins)]
        wanted = [*map(self._as_chosen, self.requirements), *dependents]
        self._run([*self._resolver, *words, *self._index("--extra-index-url"), *wanted], settings)
        entries = [entry["metadata"] for entry in json.loads(report.read_bytes())["install"]]
        return {canonical(entry["name"]): normal_version(entry["version"]) for entry in entries}

    def _as_chosen(self, requirement: Requirement) -> str:
        wheel = self._chosen.get(canonical(requirement.name))
        name = with_extras(requirement.name, requirement.extras)
        return f"{name} @ {wheel.as_uri()}" if wheel else str(requirement)

    @cached_property
    def _resolver(self) -> tuple[str, ...]:
        """A pip that is too old for a dry run borrows a newer one, which runs from its wheel."""
        if "pip" not in self.versions or release(self.versions["pip"]) >= _FIRST_WITH_DRY_RUN:
            return self.launcher
        folder = self.workspace.new_scratch()
        # It is not installed, so a constraint on the environment's pip is not about it.
        words = ["wheel", "--no-deps", "--wheel-dir", str(folder), "pip>=22.2"]
        self._run([*self.launcher, *words], self._settings | {"constraint": ""})
        [wheel] = folder.glob("*.whl")
        return (self.environment.python, str(wheel / "pip"))

    def _download(self, requirements: Iterable[str], folder: Path, index: list[str]) -> None:
        if hashed := self._hashed_constraints:
            lines = [line for requirement in requirements for line in with_hashes(requirement, hashed)]
            requirements = ["--requirement", str(self.constraints_file(lines))]
        words = ["wheel", "--no-deps", "--wheel-dir", str(folder), *index, *requirements]
        self._run([*self.launcher, *words], self._settings)

    def _index(self, option: str) -> list[str]:
        return [option, self.change.index] if self.change.index else []

    def _run(self, command: Sequence[str], settings: dict[str, str]) -> None:
        if self.lifts_pep_668:
            settings = settings | {"break-system-packages": "1"}
        if not self.keeps_cache:
            settings = settings | {"cache-dir": str(self.workspace.scratch("pip-cache")), "no-cache-dir": ""}
        if self.change.from_source and "only-binary" in settings:
            settings = settings | {"no-binary": ",".join(self.change.from_source)}
        self.workspace.run("pip", command, _as_variables(settings) | self.without_compilers)


BACKEND = PipBackend


def keyring_provider(settings: Mapping[str, str], installed: Collection[str]) -> str:
    """The provider that the user's own pip takes. Under our `no-input`, `auto` would mean none."""
    provider = settings.get("keyring-provider", "auto")
    if provider != "auto":
        return provider
    if is_on(settings.get("no-input")):
        return "disabled"
    return "import" if "keyring" in installed else "subprocess" if shutil.which("keyring") else "disabled"


def _for_downloading(settings: Mapping[str, str]) -> dict[str, str]:
    kept = {name: value for name, value in settings.items() if name not in _OVERRIDDEN}
    # The old resolver would break the packages that we hold.
    kept["use-deprecated"] = kept.get("use-deprecated", "").replace("legacy-resolver", "").strip()
    # Nothing is compiled, unless the user asks for that.
    return kept if "no-binary" in kept else kept | {"only-binary": ":all:"}


def _for_changing(settings: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in settings.items() if name in _FOR_LOCAL_WHEELS}


def _as_variables(settings: Mapping[str, str]) -> dict[str, str | None]:
    """The settings as variables, which take the place of all the user's own."""
    variables: dict[str, str | None] = {name: None for name in os.environ if name.startswith("PIP_")}
    for name, value in {**settings, **_OURS}.items():
        variables["PIP_" + name.upper().replace("-", "_")] = value
    return variables
