"""A virtual environment that sees the patient's packages, and takes the tools that a build needs besides."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace
from uv import find_uv_bin

from cudadoctor.apply.installers.uv import UvBackend
from cudadoctor.apply.installers.uv_for_pip import UvForPip
from cudadoctor.apply.system.failures import InstallerError, stop_if_disk_is_full
from cudadoctor.apply.system.workspace import Workspace
from cudadoctor.distributions.metadata import pip_distributions
from cudadoctor.distributions.requirements import Dependency
from cudadoctor.model.actions import PackageChange
from cudadoctor.model.facts import Facts
from cudadoctor.model.values import minor_series, satisfies
from cudadoctor.repair.compiling.failures import BuildFailedError
from cudadoctor.repair.compiling.table import load_compiling_table
from cudadoctor.subprocesses.protection import Protection, folders_of
from cudadoctor.subprocesses.runner import run_holding_lock


class BuildEnvironment:
    def __init__(self, facts: Facts, workspace: Workspace, folder: Path) -> None:
        self.facts, self.workspace, self.folder = facts, workspace, folder
        self.log, self.bin = folder / "build.log", folder / "tools" / "bin"
        self.python = str(self.bin / "python")
        patient = facts.environment
        self._sites = [*filter(None, [patient.user_site]), *patient.site_packages]
        self._installed = [package for site in self._sites[::-1] for package in pip_distributions(site)]
        self.versions = {package.name: package.package.version for package in self._installed}
        self._asked: list[str] = []

    def create(self) -> None:
        patient, prefix = self.facts.environment, self.bin.parent
        command = [find_uv_bin(), "venv", "--no-config", "--no-project", "--no-cache"]
        unset = dict.fromkeys(name for name in os.environ if name.startswith("UV_"))
        self.workspace.run("uv", [*command, "--python", patient.python, str(prefix)], unset)
        [site] = prefix.glob(f"lib/*{minor_series(patient.python_version)}*/site-packages")
        lines = [f"import site; site.addsitedir({folder!a})\n" for folder in self._sites]
        # Last by name, so that the tools' own start-up files run first.
        (site / "zz_patient.pth").write_text("".join(lines), encoding="ascii")

    def install(self, requirements: Sequence[str], *options: str, python: str = "", **variables: str) -> None:
        """Run our uv under the settings of the user's installer. Raises InstallerError."""
        patient = self.facts.environment
        backend = UvForPip if patient.pip and patient.pip.name == "pip" else UvBackend
        environment = replace(patient, python=python or self.python, externally_managed=False)
        change = PackageChange("pip", "install", tuple(requirements))
        uv = backend(change, environment, self.workspace, (find_uv_bin(),), self._installed, keeps_cache=True)
        try:
            uv.install_as_given([*options, "--", *requirements], variables)
        except InstallerError as error:
            stop_if_disk_is_full(error)
            raise

    def add_tools(self, requirements: Iterable[str]) -> None:
        """Add those that the patient does not meet. A framework is never added."""
        names = {*load_compiling_table().frameworks, *(entry.package.name for entry in self.facts.frameworks)}
        wanted = [Dependency(text) for text in requirements]
        wanted = [tool for tool in wanted if tool.applies(self.facts.environment) and tool.name not in names]
        self._asked += [tool.text for tool in wanted]
        unmet = {tool.name for tool in wanted if not self.has(tool)}
        if not unmet:
            return
        excluded = self.folder / "frameworks.txt"
        excluded.write_text("\n".join(names), encoding="utf-8")
        try:
            tools = [text for text in self._asked if Dependency(text).name in unmet]
            self.install(tools, "--excludes", excluded.as_uri())
        except InstallerError as error:
            said = f"the build tools {', '.join(sorted(unmet))} could not be had:\n{error.said}"
            raise BuildFailedError(said) from error

    def has(self, wanted: Dependency) -> bool:
        version = self.versions.get(wanted.name)
        return bool(version and not wanted.address and satisfies(version, wanted.specifier))

    def run(self, command: Sequence[str], variables: Mapping[str, str], cwd: Path) -> int:
        """Run a step of the build into a new log. It cannot write to the patient, and it ends with us."""
        assert self.workspace.lock is not None
        protection = Protection().adding(folders_of(self.facts.environment), [str(self.folder)])
        with self.log.open("wb") as log:
            return run_holding_lock(self.workspace.lock, command, variables, log, log, protection, str(cwd))

    def printed(self) -> str:
        return self.log.read_text(encoding="utf-8", errors="replace")
