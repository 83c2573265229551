"""Package changes through conda, mamba and micromamba. The settings that we override are listed below."""

from __future__ import annotations

import json
import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from cudadoctor.apply.installers.base import InstallerBackend
from cudadoctor.apply.installers.conda_pins import has_hold, stand_in_without_hold
from cudadoctor.apply.journal.conda_history import CONDA_HISTORY
from cudadoctor.apply.system.failures import InstallerError, RepairError
from cudadoctor.apply.system.files import content_of, path_under, sites_of
from cudadoctor.apply.system.workspace import Workspace
from cudadoctor.distributions.installers import conda_words, installers_of
from cudadoctor.distributions.locks.records import Locked, subdir_of
from cudadoctor.distributions.metadata import Distribution
from cudadoctor.distributions.requirements import written_name
from cudadoctor.errors import DoctorError
from cudadoctor.model.actions import PackageChange, VersionChange, Words
from cudadoctor.model.facts.environment import Environment
from cudadoctor.model.facts.packages import CONDA_CUDA_PIN
from cudadoctor.model.journal import UNFORESEEN, Content

# Or conda might solve again on newer data than we saw.
_CACHED_REPODATA = {"CONDA_LOCAL_REPODATA_TTL": "86400", "MAMBA_LOCAL_REPODATA_TTL": "86400"}
# A variable outranks every .condarc. conda refuses two names of one setting, so the other name is unset.
_OVERRIDDEN: dict[str, str | None] = {
    # Another place.
    "CONDA_TARGET_PREFIX_OVERRIDE": "",
    "MAMBA_TARGET_PREFIX": None,
    "MAMBA_RELOCATE_PREFIX": None,
    # More packages, or fewer. conda would update itself and OpenSSL on the way.
    "CONDA_AUTO_UPDATE_CONDA": "false",
    "CONDA_SELF_UPDATE": None,
    "CONDA_AGGRESSIVE_UPDATE_PACKAGES": "",
    "CONDA_UPDATE_MODIFIER": "update_specs",
    "CONDA_DEPS_MODIFIER": "not_set",
    "CONDA_FORCE": "false",
    "CONDA_FORCE_REINSTALL": "false",
    "CONDA_FORCE_REMOVE": "false",
    # These would remove pip's packages, whose files a conda step does not save.
    "CONDA_PIP_INTEROP_ENABLED": "false",
    "CONDA_PREFIX_DATA_INTEROPERABILITY": None,
    "MAMBA_PREFIX_DATA_INTEROPERABILITY": "false",
    # No change, or no answer.
    "CONDA_DRY_RUN": "false",
    "CONDA_DOWNLOAD_ONLY": "false",
    "MAMBA_DRY_RUN": None,
    "MAMBA_DOWNLOAD_ONLY": None,
    "MAMBA_QUIET": "false",
}
_NO_SOFT_LINKS: dict[str, str | None] = {
    "CONDA_ALWAYS_SOFTLINK": "false",
    "CONDA_SOFTLINK": None,
    "CONDA_ALLOW_SOFTLINKS": "false",
    "MAMBA_ALWAYS_SOFTLINK": "false",
    "MAMBA_ALLOW_SOFTLINKS": "false",
}


class CondaBackend(InstallerBackend):
    BOOKKEEPING_FILES = (CONDA_HISTORY,)
    _words: tuple[str, ...] = ()
    _download = 0

    @classmethod
    def refusal(
        cls, change: PackageChange, environment: Environment, variables: Mapping[str, str]
    ) -> str | None:
        marker = os.path.join(environment.prefix, "conda-meta", "frozen")
        if os.path.exists(marker):
            return f"{marker} marks this environment as not to be changed. Remove that file to allow it."
        return None

    def resolve(self, held: Sequence[Distribution], dependents: Sequence[str]) -> tuple[VersionChange, ...]:
        frozen = len(held) == len(self.installed)
        cuda = self.versions.get(CONDA_CUDA_PIN, "").partition(" ")[0]
        self._words = conda_words(self.change, self.environment, cuda, frozen=frozen)
        if not has_hold(self.workspace.prefix):
            return self._solve(self._words)
        stand_in = stand_in_without_hold(self.workspace.prefix, self.workspace.new_scratch())
        elsewhere = replace(self.environment, prefix=str(stand_in))
        return self._solve(conda_words(self.change, elsewhere, cuda, frozen=frozen))

    def _solve(self, words: Sequence[str]) -> tuple[VersionChange, ...]:
        actions = self._run(*words, "--dry-run").get("actions", {})
        self._download = sum(entry.get("size", 0) for entry in actions.get("FETCH", []))
        new: dict[str, str | None] = {entry["name"]: None for entry in actions.get("UNLINK", [])}
        for entry in actions.get("LINK", []):
            new[entry["name"]] = f"{entry['version']} {entry['build_string']}"
        return tuple(self.move(name, version) for name, version in new.items())

    def download_size(self, moves: Sequence[VersionChange]) -> int | None:
        return self._download

    def fetch(self, moves: Sequence[VersionChange]) -> list[tuple[str, Content]]:
        names = [f"{move.name}-{move.new.replace(' ', '-')}" for move in moves if move.new]
        if not names:
            return []
        if has_hold(self.workspace.prefix):
            self._words = self._past_the_hold(moves)
        self._run(*self._words, "--download-only", **_CACHED_REPODATA)
        info = self._run("info")
        caches = info.get("pkgs_dirs") or info["package cache"]
        folders = []
        for cache in caches:
            folders += [folder for folder in _extracted(cache) if folder.name in names]
        missing = set(names) - {folder.name for folder in folders}
        if missing:
            raise RepairError(f"{', '.join(sorted(missing))} did not reach the package cache")
        files = []
        for folder in folders:
            files += self._destinations(folder)
        return files

    def carry_out(self, moves: Sequence[VersionChange], foreign: set[str]) -> None:
        self._run(*self._words, **_CACHED_REPODATA)

    def _past_the_hold(self, moves: Sequence[VersionChange]) -> Words:
        """The arguments that make these moves under no pins. Exact specs would stay in conda's history."""
        exact = [f"{move.name}={move.new.replace(' ', '=')}" for move in moves if move.new]
        named = set(map(written_name, exact))
        specs = {*self.change.requirements, *(w for w in self._words if w.startswith(f"{CONDA_CUDA_PIN}="))}
        others = [word for word in self._words if word not in specs or written_name(word) not in named]
        for words in ((*self._words, "--no-pin"), (*others, *exact, "--no-pin")):
            if set(self._solve(words)) == set(moves):
                return words
        raise RepairError("conda cannot make just these moves past the hold; run `cudadoctor protect --off`")

    def _destinations(self, package: Path) -> list[tuple[str, Content]]:
        entries = _read_json(package / "info/paths.json").get("paths", [])
        noarch = _read_json(package / "info/link.json").get("noarch", {})
        is_for_any_python = noarch.get("type") == "python"
        has_script = any("-post-link." in entry["_path"] for entry in entries)
        files = [(f"conda-meta/{package.name}.json", UNFORESEEN)]
        for entry in entries:
            name = self._noarch_path(entry["_path"]) if is_for_any_python else entry["_path"]
            files.append((name, content_of(str(package / entry["_path"])) or UNFORESEEN))
            # conda writes the prefix into some files, and a link script may edit any.
            if entry.get("prefix_placeholder") or has_script:
                files.append((name, UNFORESEEN))
        for point in noarch.get("entry_points", []):
            name = point.partition("=")[0].strip()
            endings = (".exe", "-script.py") if self.environment.platform == "win32" else ("",)
            files += [(f"{self._scripts}/{name}{ending}", UNFORESEEN) for ending in endings]
        return [(path_under(self.workspace.prefix, name), written) for name, written in files]

    @property
    def _scripts(self) -> str:
        return "Scripts" if self.environment.platform == "win32" else "bin"

    def _noarch_path(self, name: str) -> str:
        """Where a file of a package for any Python goes."""
        top, _, rest = name.partition("/")
        site = os.path.relpath(sites_of(self.environment)[0], self.workspace.prefix)
        return {"site-packages": f"{site}/{rest}", "python-scripts": f"{self._scripts}/{rest}"}.get(top, name)

    def _run(self, *words: str, **extra: str) -> dict[str, Any]:
        cache = None if self.keeps_cache else str(self.workspace.scratch("conda-cache"))
        variables = conda_variables(self.environment, cache) | extra
        if self.change.cuda_override:
            variables["CONDA_OVERRIDE_CUDA"] = self.change.cuda_override
        command = [*self.launcher, *words, "--json"]
        output, _ = self.workspace.run(Path(self.launcher[0]).name, command, variables, error_text)
        return answer_in(output)


def conda_program(environment: Environment) -> Words:
    """The environment's own conda, or else the first on PATH."""
    if environment.conda:
        return environment.conda.command
    for installer in installers_of("conda"):
        if shutil.which(installer.name):
            return (installer.name,)
    raise DoctorError("an environment.yml needs micromamba, mamba or conda on PATH")


def solve_new_environment(
    workspace: Workspace, program: Words, words: Sequence[str], variables: Mapping[str, str], file: str
) -> tuple[list[Locked], int]:
    """The packages that `create` would install, as if `file` locked them, and the bytes of their download.

    Raises InstallerError where the specs cannot be met.
    """
    create = ["create", "--dry-run", "--json", "--yes", "--prefix", str(workspace.new_scratch() / "env")]
    try:
        said, _ = workspace.run(program[0], [*program, *create, *words], variables, error_text)
    except InstallerError as error:
        if re.search(r"(?i)solve|satisf|not available|nothing provides|conflict", error.said):
            raise
        raise DoctorError(f"the channels could not be asked. {error}") from error
    actions = answer_in(said).get("actions", {})
    fetched = {entry["name"]: entry for entry in actions.get("FETCH", [])}
    packages = []
    for entry in actions.get("LINK", []):
        depends = (fetched.get(entry["name"]) or entry).get("depends")
        needs = None if depends is None else tuple(map(written_name, depends))
        packages.append(
            Locked(entry["name"], entry["version"], file, 1, "conda", entry["build_string"], needs)
        )
    return packages, sum(entry.get("size", 0) for entry in fetched.values())


def _extracted(cache: str) -> Iterator[Path]:
    """The unpacked packages. Newer mambas file them under their channel's address."""
    for folder, folders, _ in os.walk(cache):
        if "info" in folders and os.path.exists(f"{folder}/info/index.json"):
            folders.clear()
            yield Path(folder)


def _read_json(path: Path) -> dict[str, Any]:
    return dict(json.loads(path.read_bytes())) if path.exists() else {}


BACKEND = CondaBackend


def conda_variables(environment: Environment, scratch_cache: str | None) -> dict[str, str | None]:
    variables = dict(_OVERRIDDEN)
    if subdir := subdir_of(environment.platform, environment.machine):
        variables |= {"CONDA_SUBDIR": subdir, "MAMBA_PLATFORM": None}
    if scratch_cache:
        # A soft link would outlive the cache.
        variables |= {"CONDA_PKGS_DIRS": scratch_cache, **_NO_SOFT_LINKS}
    return variables


def answer_in(output: str) -> dict[str, Any]:
    """The JSON document, which a package's link script may surround with its own output."""
    try:
        return dict(json.JSONDecoder().raw_decode(output, output.index("{"))[0])
    except ValueError:
        return {}


def error_text(output: str) -> str:
    answer = answer_in(output)
    logged = [e["message"] for e in answer.get("log_history", []) if e["level"] in ("error", "critical")]
    return answer.get("message") or "\n".join(logged or answer.get("solver_problems", [])) or output
