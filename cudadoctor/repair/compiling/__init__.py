"""Compile a package for the GPUs, against the installed framework. The environment is not changed."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn
from urllib.parse import unquote, urlsplit

import msgspec

from cudadoctor.apply.system.permissions import make_folder
from cudadoctor.apply.system.workspace import Workspace
from cudadoctor.catalog import load_cuda_tables
from cudadoctor.discover.probing import script_of
from cudadoctor.distributions.metadata import pip_distributions
from cudadoctor.distributions.requirements import Dependency
from cudadoctor.files import read_text
from cudadoctor.model.credentials import without_credentials
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.environment import STATE_FOLDER
from cudadoctor.model.facts.gpu_code import architecture_number
from cudadoctor.model.facts.packages import FROM_AN_INDEXES_SOURCE, Package
from cudadoctor.own_secrets import own_secrets
from cudadoctor.repair.compiling import wheels
from cudadoctor.repair.compiling.build_environment import BuildEnvironment
from cudadoctor.repair.compiling.failures import BuildFailedError, diagnosis_of
from cudadoctor.repair.compiling.progress import Progress
from cudadoctor.repair.compiling.source import Source, at_commit, get_source
from cudadoctor.repair.compiling.table import load_compiling_table
from cudadoctor.repair.compiling.target import Target, target_for
from cudadoctor.repair.compiling.toolkit import ToolkitSearch
from cudadoctor.repair.compiling.variables import build_variables, jobs_for, settings_for
from cudadoctor.repair.compiling.wheels import Build

__all__ = ["BuildFailedError", "build_wheel", "source_of"]


def build_wheel(
    wanted: Dependency,
    facts: Facts,
    workspace: Workspace,
    progress: Callable[[str], None],
    *,
    needs_cuda: bool = True,
) -> Path:
    """The kept wheel, compiled now or before. `progress` is also called from another thread."""
    patient = facts.environment
    if patient.platform != "linux" or patient.machine not in load_compiling_table().conda_platforms:
        raise BuildFailedError(f"{wanted.name} must be compiled, which cudadoctor does on Linux only.")
    if workspace.lock is None:
        raise BuildFailedError(f"{wanted.name} cannot be compiled, since {patient.prefix} is read-only.")
    with workspace.large_scratch() as folder:
        environment = BuildEnvironment(facts, workspace, folder)
        with Progress(wanted.name, progress, environment.log) as shown:
            shown.stage("getting the source")
            environment.create()
            source = get_source(wanted, environment)
            if source.has_cuda:
                target = target_for(wanted.name, source.framework, facts, load_cuda_tables("linux"))
            elif needs_cuda:
                raise BuildFailedError(f"the source of {wanted.name} has no CUDA code to compile.")
            else:
                target = Target(facts.framework(source.framework), (), "", ())
            return _Compilation(wanted.name, source, target, environment, shown).wheel()


def source_of(package: Package, facts: Facts) -> str | None:
    """The requirement with which an installed package can be compiled again."""
    found = [entry for entry in pip_distributions(package.location) if entry.name == package.name]
    if package.manager != "pip" or not found or found[0].came_from_conda:
        return None
    # A build may add a label, such as the CUDA release, that its sdist lacks.
    from_index = f"{package.name}=={package.version.partition('+')[0]}"
    text = read_text(os.path.join(found[0].record, "direct_url.json"))
    if text is None:
        is_built = package.irreplaceable == FROM_AN_INDEXES_SOURCE or package.may_be_local_build
        return from_index if is_built or os.path.exists(f"{found[0].record}/uv_build.json") else None
    try:
        origin = msgspec.json.decode(text, type=_Origin)
    except msgspec.DecodeError:
        return None
    if origin.vcs_info.get("vcs") == "git" and (commit := origin.vcs_info.get("commit_id")):
        inside = f"#subdirectory={origin.subdirectory}" if origin.subdirectory else ""
        return f"{package.name} @ {at_commit(f'git+{origin.url}{inside}', commit)}"
    build = wheels.build_of(Path(unquote(urlsplit(origin.url).path)), Path(facts.environment.prefix))
    if build is None or (build.address or "").startswith("file:"):  # the user's files may have changed
        return None
    return f"{package.name} @ {build.address}" if build.address else from_index


class _Origin(msgspec.Struct):
    url: str
    vcs_info: dict[str, str | None] = {}
    subdirectory: str | None = None


@dataclass
class _Compilation:
    name: str
    source: Source
    target: Target
    environment: BuildEnvironment
    progress: Progress

    def wheel(self) -> Path:
        prefix, build = self.environment.workspace.prefix, self._build()
        if kept := wheels.kept_wheel(build, prefix):
            self.progress.stage("taking the wheel that was compiled before")
            return kept
        wheel = self._compiled()
        self._require_gpu_code(wheel)
        return wheels.keep(wheel, build, prefix)

    def _build(self) -> Build:
        framework, patient = self.target.framework, self.environment.facts.environment
        return Build(
            schema=1,
            address=self.source.address,
            source=self.source.digest,
            framework=f"{framework.label} {framework.package.build}".strip() if framework else None,
            cuda=self.target.cuda,
            capabilities=self.target.capabilities,
            python=f"{patient.python_version} {patient.machine}",
            settings=wheels.digest_of(settings_for(self.name, self.target, jobs=1)),
        )

    def _compiled(self) -> Path:
        environment, jobs = self.environment, jobs_for(self.name)
        self.progress.stage("getting the build tools")
        environment.add_tools(self.source.tools(environment))
        if self.source.has_cuda:
            tables = load_cuda_tables("linux")
            search = ToolkitSearch(self.target, self.source.libraries, environment, tables, self.progress)
            toolkit, compiler = search.find()
            variables = build_variables(
                settings_for(self.name, self.target, jobs), toolkit, compiler, environment
            )
            gpus = ", ".join(f"sm_{architecture_number(each)}" for each in self.target.capabilities)
            self.progress.stage(f"compiling for {gpus} with CUDA {toolkit.version}, {jobs} at a time")
        else:
            path = os.pathsep.join([str(environment.bin), os.environ.get("PATH", os.defpath)])
            variables = os.environ | {"PATH": path, "PYTHONDONTWRITEBYTECODE": "1"}
            self.progress.stage("building")
        environment.add_tools(self._hook("get_requires_for_build_wheel", "", variables))
        folder = environment.folder / "wheel"
        folder.mkdir()
        return folder / str(self._hook("build_wheel", str(folder), variables))

    def _hook(self, hook: str, folder: str, variables: dict[str, str]) -> Any:
        system, answer = self.source.system, self.environment.folder / f"{hook}.json"
        script = [self.environment.python, script_of("builds/backend"), str(answer)]
        command = [*script, system.build_backend, hook, folder, *system.backend_path]
        if self.environment.run(command, variables, self.source.folder) or not answer.exists():
            self._fail("could not be compiled.", diagnosis_of)
        return json.loads(answer.read_bytes())

    def _require_gpu_code(self, wheel: Path) -> None:
        images = wheels.gpu_code_in(wheel, self.environment.folder / "unpacked")
        isolated = load_cuda_tables("linux").isolated_architectures(self.target.cuda)
        for gpu in map(architecture_number, self.target.capabilities):
            if not any(image.runs_on(gpu, isolated=isolated) for image in images):
                cause = (
                    f"its build chooses the architectures itself, and made only {wheels.labels(images)}."
                    if images
                    else "its build left CUDA out. Its manual may name a variable that turns CUDA on."
                )
                self._fail(f"was compiled, but has no GPU code for sm_{gpu}.", lambda _: f"Cause: {cause}")  # noqa: B023

    def _fail(self, what: str, why: Callable[[str], str]) -> NoReturn:
        printed = without_credentials(self.environment.printed(), own_secrets())
        printed = printed.replace(f"{self.source.folder}{os.sep}", "")
        log = self.environment.workspace.prefix / STATE_FOLDER / "logs" / f"{self.name}.log"
        make_folder(log.parent)
        log.write_text(printed, encoding="utf-8")
        raise BuildFailedError(f"{self.name} {what}\n{why(printed)}\nLog: {log}")
