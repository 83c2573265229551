"""A copy of a project for its tool to edit. It holds the sources too, where a build back end writes."""

from __future__ import annotations

import os
import re
import shutil
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from cudadoctor.apply.system.failures import RepairError
from cudadoctor.apply.system.workspace import Workspace
from cudadoctor.distributions.locks import read_lock
from cudadoctor.distributions.locks.records import Target, subdir_of
from cudadoctor.model.actions import EditProject, FileChange, VersionChange
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.environment import LOCK_FILES, Environment, Project
from cudadoctor.model.facts.packages import Manager

# The tools write into these, so the copy must not lead to the project's own.
_LEFT_OUT = (".venv", ".pixi", ".pdm-python", ".pdm-build", "__pypackages__")
# Data is linked: a large file, a crowded folder, and whatever lies deepest once the budget is spent.
_LARGEST_SOURCE, _MOST_IN_A_FOLDER, _MOST_ENTRIES, _MOST_BYTES = 1 << 20, 1000, 20_000, 200 << 20
_NO_SOURCES = (".git", ".hg", "node_modules")
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")


@dataclass(frozen=True)
class Mirror:
    project: Project
    folder: Path

    def path(self, original: str) -> Path:
        return self.folder / os.path.relpath(original, self.project.folder)

    def relocated(self, command: Sequence[str]) -> list[str]:
        own = {self.project.folder, *files_of(self.project)}
        return [str(self.path(word)) if word in own else word for word in command]


def files_of(project: Project) -> list[str]:
    """The lock file comes last."""
    manifests = dict.fromkeys([project.manifest, *(entry.section.manifest for entry in project.declared)])
    return [*manifests, os.path.join(project.folder, LOCK_FILES[project.tool])]


def make_mirror(project: Project, workspace: Workspace, scratch: Path | None = None) -> Mirror:
    files = [Path(file) for file in files_of(project) if os.path.exists(file)]
    # A requirement such as ../library needs the project's neighbours.
    climbs = [path for file in files for path in re.findall(rb"((?:\.\./)+)([^/\"'\s]*)", file.read_bytes())]
    folder = Path(project.folder)
    height = max((len(dots) // 3 for dots, _ in climbs), default=0)
    top = (folder, *folder.parents)[min(height, len(folder.parents))]
    root = (scratch or workspace.new_scratch()) / "project"
    named = {os.fsdecode(name) for _, name in climbs}
    _copy_sources(_mirror(top, root, files, folder, named))
    return Mirror(project, root / folder.relative_to(top))


def _mirror(folder: Path, target: Path, files: Sequence[Path], project: Path, named: set[str]) -> list[Path]:
    """Copy the files and link the rest. Returns the links that lead to sources."""
    target.mkdir()
    sources = []
    for entry in folder.iterdir():
        if entry in files:
            shutil.copyfile(entry, target / entry.name)
        elif any(entry in file.parents for file in files):
            sources += _mirror(entry, target / entry.name, files, project, named)
        elif entry.name not in _LEFT_OUT:
            (target / entry.name).symlink_to(entry)
            sources += [target / entry.name] if project in entry.parents or entry.name in named else []
    return sources


def _copy_sources(links: list[Path]) -> None:
    """Put copies in place of the links, from the top down."""
    entries, size = 0, 0
    waiting = deque(links)
    while waiting and entries < _MOST_ENTRIES and size < _MOST_BYTES:
        link = waiting.popleft()
        source = link.readlink()
        if source.is_symlink() or source.name in _NO_SOURCES or not os.access(source, os.R_OK):
            continue
        if source.is_file() and source.stat().st_size <= _LARGEST_SOURCE:
            link.unlink()
            shutil.copy2(source, link)
            size += source.stat().st_size
        elif source.is_dir():
            names = set(os.listdir(source)).difference(_LEFT_OUT)
            if len(names) <= _MOST_IN_A_FOLDER and names.isdisjoint(_ENVIRONMENT_MARKS):
                link.unlink()
                link.mkdir()
                for name in names:
                    (link / name).symlink_to(source / name)
                waiting += [link / name for name in sorted(names)]
                entries += len(names)


def aimed_at(environment: Environment, prefix: str | Path, cuda: str | None) -> Mapping[str, str | None]:
    """The variables under which each of the tools takes that prefix for the project's environment."""
    variables: dict[str, str | None] = {
        "NO_COLOR": "1",
        "CONDA_OVERRIDE_CUDA": cuda or os.environ.get("CONDA_OVERRIDE_CUDA"),
    }
    if environment.kind == "conda":
        return variables
    python = os.path.join(prefix, os.path.relpath(environment.python, environment.prefix))
    variables |= dict.fromkeys(("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT"), str(prefix))
    return variables | {"PDM_PYTHON": python, "PDM_CHECK_UPDATE": "false", "CONDA_PREFIX": None}


def previewed(change: EditProject, project: Project, facts: Facts, workspace: Workspace) -> EditProject:
    """The edit with what it makes of the project's files, as a copy shows. Raises RepairError if refused."""
    with workspace.large_scratch() as scratch:
        return _previewed_in(scratch, change, project, facts, workspace)


def _previewed_in(
    scratch: Path, change: EditProject, project: Project, facts: Facts, workspace: Workspace
) -> EditProject:
    environment = facts.environment
    try:
        old = {path: Path(path).read_bytes() for path in files_of(project)}
        mirror = make_mirror(project, workspace, scratch)
        variables = aimed_at(environment, environment.prefix, change.cuda_override)
        trial = workspace.for_trial(environment, mirror.folder)
        for command in change.commands:
            trial.run(project.tool, mirror.relocated(command), variables)
        files = [FileChange(path, content, mirror.path(path).read_bytes()) for path, content in old.items()]
    except OSError as error:
        raise RepairError(f"{error.filename}: {error.strerror}") from error
    if any(bytes(mirror.folder) in file.new for file in files):
        raise RepairError(f"{project.tool} wrote the path of the project's copy into its files")
    lock = files[-1].path
    before, after = _versions(lock, environment), _versions(str(mirror.path(lock)), environment)
    # PDM's lock leaves out a local label, such as +cpu.
    for package in filter(None, map(facts.package, change.removals)):
        before[package.manager, package.name] = package.version
    moves = [
        VersionChange(*key, before.get(key), after.get(key))
        for key in sorted({*before, *after})
        if before.get(key) != after.get(key)
    ]
    return replace(change, files=tuple(file for file in files if file.old != file.new), locked=tuple(moves))


def _versions(lock: str, environment: Environment) -> dict[tuple[Manager, str], str]:
    subdir = subdir_of(environment.platform, environment.machine) or Target.subdir
    versions: dict[tuple[Manager, str], set[str]] = {}
    for selection in read_lock(lock, Target(subdir, environment.python_version)).selections:
        for locked in selection.packages:
            versions.setdefault((locked.manager, locked.name), set()).add(
                f"{locked.version} {locked.build}".strip()
            )
    return {key: ", ".join(sorted(found)) for key, found in versions.items()}
