"""A project tool's own sync, as an installer under the journal.

The journal must know every file before it is written, and no tool tells that. So the sync first runs on a
stage: an empty environment that holds only the installed packages' records. The tool takes those packages for
installed, and puts just the new ones there. A hard-linked copy would not do, since Poetry writes into files.
pixi cannot be given another prefix, so its stage is a whole environment in a copy of the project.
"""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import tomlkit
from uv import find_uv_bin

from cudadoctor.apply.installers.base import InstallerBackend
from cudadoctor.apply.projects.mirror import Mirror, aimed_at, make_mirror
from cudadoctor.apply.system.failures import RepairError
from cudadoctor.apply.system.files import content_of, sites_of
from cudadoctor.apply.system.workspace import Workspace
from cudadoctor.distributions.metadata import Distribution, read_distributions
from cudadoctor.files import groups_in_file, read_text
from cudadoctor.model.actions import EditProject, PackageChange, VersionChange
from cudadoctor.model.facts.environment import Environment, Project
from cudadoctor.model.journal import UNFORESEEN, Content

_PIXIS_NOTES = ("conda-meta/pixi", "conda-meta/pixi_env_prefix", "conda-meta/.pixi-environment-fingerprint")
_SEED_MARK = "seeded"


@dataclass
class ProjectSync(InstallerBackend):
    BOOKKEEPING_FILES = (".lock", *_PIXIS_NOTES)

    project: Project
    update: EditProject

    @classmethod
    def refusal(
        cls, change: PackageChange, environment: Environment, variables: Mapping[str, str]
    ) -> str | None:
        return None

    @staticmethod
    def managed(packages: Iterable[Distribution], change: PackageChange) -> list[Distribution]:
        return [package for package in packages if not package.inside_conda_package]

    def resolve(self, held: Sequence[Distribution], dependents: Sequence[str]) -> tuple[VersionChange, ...]:
        staged = {package.name: package for package in self._staged}
        moves = [
            VersionChange(package.manager, package.name, package.exact_version, None)
            for package in self.installed
            if package.name not in staged
            and (package.name in self.update.removals or self.project.tool == "pixi")
        ]
        for name, package in staged.items():
            is_new = self.versions.get(name) != package.exact_version
            if is_new or name in self.update.removals or self._was_reinstalled(package):
                self._refuse_replacing_users_own(package)
                moves.append(
                    VersionChange(package.manager, name, self.versions.get(name), package.exact_version)
                )
        return tuple(moves)

    def fetch(self, moves: Sequence[VersionChange]) -> list[tuple[str, Content]]:
        names, prefix = {move.name for move in moves}, self.workspace.prefix
        files = [(str(prefix / name), UNFORESEEN) for name in _PIXIS_NOTES if self.project.tool == "pixi"]
        for package in (staged for staged in self._staged if staged.name in names):
            for path in package.all_files():
                target = str(prefix / os.path.relpath(path, self._stage))
                # A script, and some of conda's files, hold the prefix.
                names_stage = groups_in_file(path, re.escape(str(self._stage))) is not None
                files.append((target, UNFORESEEN if names_stage else content_of(path) or UNFORESEEN))
        return files

    def carry_out(self, moves: Sequence[VersionChange], foreign: set[str]) -> None:
        # With nothing in its way, no tool can write into a file that the journal holds by a hard link.
        for path in filter(os.path.isfile, foreign):
            os.unlink(path)
        leaving = [move.name for move in moves if move.old and self.project.tool != "pixi"]
        if leaving:
            words = ["pip", "uninstall", "--no-config", "--python", self.environment.python, *leaving]
            self.workspace.run("uv", [find_uv_bin(), *words], {})
        self._sync(self.update.sync, self.environment.prefix)

    def _sync(self, command: Sequence[str], prefix: str | Path) -> None:
        variables = aimed_at(self.environment, prefix, self.update.cuda_override)
        self.workspace.run(self.project.tool, command, variables)

    def _refuse_replacing_users_own(self, staged: Distribution) -> None:
        """Stop where the lock's release would take the place of an install from a folder, a file or a URL."""
        for package in self.installed:
            if (package.manager, package.name) == ("pip", staged.name):
                own, locked = (
                    read_text(os.path.join(each.record, "direct_url.json")) for each in (package, staged)
                )
                if own and not locked:
                    raise RepairError(
                        f"{self.update.tool} would replace {package.name}, which you installed from a "
                        "folder, a file or a URL, with its lock file's release"
                    )

    def _was_reinstalled(self, package: Distribution) -> bool:
        return self.project.tool != "pixi" and not os.path.exists(f"{package.record}/{_SEED_MARK}")

    @cached_property
    def _staged(self) -> list[Distribution]:
        sites = [
            str(self._stage / os.path.relpath(site, self.workspace.prefix))
            for site in sites_of(self.environment)[:1]
        ]
        return self.managed(read_distributions(str(self._stage), sites), self.change)

    @cached_property
    def _stage(self) -> Path:
        if self.project.tool != "pixi":
            return self._stage_of_wheels()
        mirror = make_mirror(self.project, self.workspace)
        return pixi_environment_in(mirror, self.update, self.environment, self.workspace)

    def _stage_of_wheels(self) -> Path:
        stage = self.workspace.new_scratch() / "stage"
        words = ["venv", "--no-config", "--no-project", "--python", self.environment.python, str(stage)]
        self.workspace.run("uv", [find_uv_bin(), *words], {})
        for package in self.installed:
            if package.name not in self.update.removals and os.path.isdir(package.record):
                seed_record(package.record, stage / os.path.relpath(package.record, self.workspace.prefix))
        self._sync(self.update.sync, stage)
        return stage


def seed_record(original: str, record: Path) -> None:
    """Copy a dist-info so that an uninstall takes the whole copy and nothing else."""
    # pip leaves the folder behind if its list names a subfolder, such as licenses, and no tool reads those.
    record.mkdir(parents=True)
    for file in filter(Path.is_file, Path(original).iterdir()):
        shutil.copy(file, record)
    (record / _SEED_MARK).touch()
    (record / "RECORD").touch()
    (record / "RECORD").write_text("".join(f"{record.name}/{name},,\n" for name in os.listdir(record)))


def pixi_environment_in(
    mirror: Mirror, edit: EditProject, environment: Environment, workspace: Workspace
) -> Path:
    """Have pixi install the environment of a project's copy. Returns its prefix."""
    settings = tomlkit.parse(read_text(os.path.join(mirror.project.folder, ".pixi", "config.toml")) or "")
    settings["detached-environments"] = False
    (mirror.folder / ".pixi").mkdir()
    (mirror.folder / ".pixi/config.toml").write_text(tomlkit.dumps(settings))
    workspace.run("pixi", mirror.relocated(edit.sync), aimed_at(environment, "", edit.cuda_override))
    return mirror.folder / ".pixi/envs" / (mirror.project.environment or "default")
