"""Make one resolved package change, with any installer.

`move_packages` downloads the new packages, journals every file that will go or be written, and only then lets
the installer act. Afterwards it reads the packages anew: if any moved otherwise than announced, the journal
may not cover it, and the repair fails.

The backend is found through the installer's row in `INSTALLERS`, so nothing here knows an installer by name.
"pip" and "conda" below are the two kinds of package. base.py says how to add an installer.
"""

from __future__ import annotations

import base64
import hashlib
import importlib
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from cudadoctor.apply.installers.base import InstallerBackend
from cudadoctor.apply.journal.record import Journal
from cudadoctor.apply.system.failures import RepairError
from cudadoctor.apply.system.files import sites_of
from cudadoctor.apply.system.workspace import Workspace
from cudadoctor.distributions.installers import INSTALLERS, installer_for
from cudadoctor.distributions.metadata import Distribution, read_distributions
from cudadoctor.model.facts.environment import Environment
from cudadoctor.model.journal import VersionChange
from cudadoctor.model.plans import PackageChange


def backend_for(
    change: PackageChange, environment: Environment, workspace: Workspace, *, image: bool
) -> InstallerBackend:
    installer = installer_for(change.manager, environment)
    if installer is None:
        raise RepairError(f"no installer of {change.manager} packages was found for {environment.prefix}")
    installed = _on_disk(workspace, environment, change)
    backend = backend_class(installer.name)
    return backend(change, environment, workspace, installer.command, installed, keeps_cache=not image)


def backend_class(installer: str) -> type[InstallerBackend]:
    module = importlib.import_module(f"cudadoctor.apply.installers.{INSTALLERS[installer].backend}")
    backend: type[InstallerBackend] = module.BACKEND
    return backend


def move_packages(backend: InstallerBackend, moves: Sequence[VersionChange], journal: Journal) -> None:
    names = {move.name for move in moves}
    outgoing: set[str] = set()
    for package in backend.installed:
        if package.name in names:
            outgoing |= _removable(package)
    incoming = backend.fetch(moves)
    journal.manifest.moves += moves
    journal.protect(outgoing | incoming)
    backend.carry_out(moves, incoming - outgoing)
    after = _on_disk(backend.workspace, backend.environment, backend.change)
    _confirm(backend.installed, after, moves)
    if backend.change.manager == "pip":
        _return_shared_files(after, set(filter(_is_gone, outgoing - incoming)), journal)


def _on_disk(workspace: Workspace, environment: Environment, change: PackageChange) -> list[Distribution]:
    packages = read_distributions(str(workspace.prefix), sites_of(environment))
    return [package for package in packages if package.manager == change.manager]


def _removable(package: Distribution) -> set[str]:
    """All that may go with a package: its recorded files, its metadata and its folders' bytecode."""
    files = set(package.all_files())
    if not files:
        raise RepairError(
            f"{package.package.label} has no list of its files, so its removal could not be undone"
        )
    folders = {Path(os.path.dirname(path), "__pycache__") for path in files if path.endswith(".py")}
    if package.manager == "pip":
        folders.add(Path(package.record))
    for folder in folders:
        for parent, _, names in os.walk(folder):
            files.update(os.path.join(parent, name) for name in names)
    return files


def _confirm(
    before: Iterable[Distribution], after: Iterable[Distribution], moves: Sequence[VersionChange]
) -> None:
    old = {(package.name, package.exact_version) for package in before}
    new = {(package.name, package.exact_version) for package in after}
    names = {move.name for move in moves}
    surprises = {name for name, _ in old ^ new} - names
    surprises |= {move.name for move in moves if move.new and (move.name, move.new) not in new}
    if surprises:
        raise RepairError(f"the installer did not do as it had announced with {', '.join(sorted(surprises))}")


def _is_gone(path: str) -> bool:
    return not path.endswith(".pyc") and not os.path.lexists(path)


def _return_shared_files(packages: Iterable[Distribution], gone: set[str], journal: Journal) -> None:
    """A departing package takes along files that others record too, such as nvidia/__init__.py."""
    if not gone:
        return
    for package in packages:
        for path, (size, digest) in package.all_files().items():
            if path not in gone or not _is_gone(path):
                continue
            saved = journal.saved_copy(path)
            if saved and os.lstat(saved).st_size == size and _digest(saved) == digest:
                journal.put_back(path)


def _digest(path: str) -> str:
    digest = hashlib.sha256()
    with open(path, "rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return "sha256=" + base64.urlsafe_b64encode(digest.digest()).decode().rstrip("=")
