"""Make one resolved package change, with any installer.

`move_packages` downloads the new packages, journals every file that will go or be written, and only then lets
the installer act. Afterwards it reads the packages anew, and fails if the moves are not those announced.
Another installer may be at work meanwhile. Its packages are none of ours, unless it moves one of ours.

The backend is found through the installer's row in `INSTALLERS`, so nothing here knows an installer by name.
"pip" and "conda" below are the two kinds of package. base.py says how to add an installer.
"""

from __future__ import annotations

import importlib
import os
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import nullcontext, suppress
from pathlib import Path

from msgspec.structs import replace

from cudadoctor.apply.installers.base import InstallerBackend
from cudadoctor.apply.installers.link_scripts import (
    has_link_script,
    replace_hard_links,
    watching_link_scripts,
)
from cudadoctor.apply.journal.conda_history import CONDA_HISTORY, moved_along
from cudadoctor.apply.journal.record import Journal, is_volatile
from cudadoctor.apply.system.failures import RepairError
from cudadoctor.apply.system.files import (
    content_of,
    files_in,
    is_as_recorded,
    is_folder,
    is_one_file,
    sites_of,
    stamp,
)
from cudadoctor.apply.system.permissions import Permissions, conform_file, permissions_of, set_permissions
from cudadoctor.apply.system.windows_limits import why_in_use, why_too_long
from cudadoctor.apply.system.workspace import Workspace
from cudadoctor.distributions.installers import INSTALLERS, installer_for, wheels_by_address
from cudadoctor.distributions.metadata import Distribution, normal_version, read_distributions
from cudadoctor.model.actions import PackageChange, VersionChange
from cudadoctor.model.facts.environment import Environment
from cudadoctor.model.facts.packages import Manager, canonical
from cudadoctor.model.journal import UNCHANGED, Content
from cudadoctor.model.values import first_and_rest

_NAMED_FILES = 3
_METADATA = re.compile(r"([\w.]+)-([^/\\-]+)\.dist-info[/\\]METADATA$")
# What a package may need. Wheels also share licences, tests and the __init__.py of a namespace, to no harm.
_VITAL = re.compile(r"\.(so(\.\d+)*|dll|pyd|bc|h|hpp|cuh|py)$")
_HARMLESS = re.compile(
    r"[/\\](__init__\.py$|site-packages[/\\](tests?|docs?|examples?|benchmarks?|scripts)[/\\])"
)


def backend_for(
    change: PackageChange, environment: Environment, workspace: Workspace, *, image: bool
) -> InstallerBackend:
    installer = installer_for(change.manager, environment)
    if installer is None:
        raise RepairError(f"no installer of {change.manager} packages was found for {environment.prefix}")
    backend = backend_class(installer.name)
    installed = backend.managed(on_disk(workspace, environment), change)
    return backend(change, environment, workspace, installer.command, installed, keeps_cache=not image)


def backend_class(installer: str) -> type[InstallerBackend]:
    module = importlib.import_module(f"cudadoctor.apply.installers.{INSTALLERS[installer].backend}")
    backend: type[InstallerBackend] = module.BACKEND
    return backend


def refuse_overtaken(backend: InstallerBackend, journal: Journal) -> None:
    """Stop where another installer has moved one of the change's packages since it was resolved."""
    own = {move.name for move in journal.manifest.moves}
    shown = [move for move in backend.change.resolved or () if move.name not in own]
    _refuse_moved({move.name for move in shown if backend.versions.get(move.name) != move.old})


def move_packages(backend: InstallerBackend, moves: Sequence[VersionChange], journal: Journal) -> None:
    incoming: dict[str, list[Content]] = {}
    for path, content in backend.fetch(moves):
        incoming.setdefault(path, []).append(content)
    moves = [
        _as_recorded(move, incoming) if move.name in wheels_by_address(backend.change) else move
        for move in moves
    ]
    names = {move.name for move in moves}
    # The download may have taken minutes.
    everything = on_disk(backend.workspace, backend.environment)
    before = backend.managed(everything, backend.change)
    _refuse_moved({name for name, _ in _versions(backend.installed) ^ _versions(before)} & names)
    leaving = [package for package in before if package.name in names]
    overwritten = _overwritten_by(leaving, everything)
    recorded, outgoing = set(), set()
    for package in (*leaving, *overwritten):
        files = _recorded_files(package)
        recorded |= files
        outgoing |= files | _unrecorded_files(package, files)
    changing = outgoing | incoming.keys()
    if reason := why_too_long(changing, backend.workspace.scratch("tmp")) or why_in_use(changing):
        raise RepairError(reason)
    bookkeeping = {str(journal.prefix / name) for name in backend.BOOKKEEPING_FILES}
    unrecorded = incoming.keys() - recorded - bookkeeping
    _refuse_overwriting(
        {path: incoming[path] for path in unrecorded}, everything, backend.change.manager, journal
    )
    usual = usual_permissions(before, journal.prefix)
    runs_scripts = has_link_script([*outgoing, *incoming])
    if runs_scripts and backend.workspace.protection:
        replace_hard_links(journal)

    journal.manifest.moves += moves
    journal.manifest.installing = True
    journal.protect(changing | _byte_code_of(incoming.keys() - recorded), incoming)
    for package in overwritten:
        _remove_remains(package, everything)
    with watching_link_scripts(journal) if runs_scripts else nullcontext():
        backend.carry_out(moves, incoming.keys() - outgoing)
    journal.record_installed()

    after = backend.managed(on_disk(backend.workspace, backend.environment), backend.change)
    _confirm(after, moves, journal)
    gone = set(filter(_is_gone, outgoing - incoming.keys()))
    for path in gone - recorded:
        if "__pycache__" in path:  # uv removes that folder with all that it holds
            journal.put_back(path)
    if backend.change.manager == "pip":
        _return_shared_files(after, gone, journal)
    written = {*incoming, *bookkeeping}
    for package in after:
        if package.name in names:
            files = set(package.all_files())
            written |= files | set(filter(is_volatile, _unrecorded_files(package, files)))
    conform(written, usual, journal, backend.workspace.new_scratch())


def on_disk(workspace: Workspace, environment: Environment) -> list[Distribution]:
    return read_distributions(str(workspace.prefix), sites_of(environment))


def _overwritten_by(leaving: Sequence[Distribution], packages: Iterable[Distribution]) -> list[Distribution]:
    """pip's copies that these conda packages were installed over. micromamba unlinks nothing beside one."""
    places = {(package.twin.name, package.twin.package.location) for package in leaving if package.twin}
    return [
        package
        for package in packages
        if (package.name, package.package.location) in places and not package.came_from_conda
    ]


def _remove_remains(package: Distribution, packages: Iterable[Distribution]) -> None:
    remains = {*package.all_files(), *files_in(package.record)}
    for other in packages:
        if other is not package:
            remains -= other.all_files().keys()
    for path in sorted(filter(os.path.lexists, remains)):
        os.remove(path)
        with suppress(OSError):
            os.removedirs(os.path.dirname(path))


def _versions(packages: Iterable[Distribution]) -> set[tuple[str, str]]:
    return {(package.name, package.exact_version) for package in packages}


def _refuse_moved(moved: set[str]) -> None:
    if moved:
        raise RepairError(f"another installer has changed {', '.join(sorted(moved))} meanwhile")


def _refuse_overwriting(
    incoming: Mapping[str, list[Content]],
    packages: Iterable[Distribution],
    manager: Manager,
    journal: Journal,
) -> None:
    """Stop before an installer writes over the user's file, or over one that another package needs."""
    doomed = set()
    for path, contents in incoming.items():
        size, _ = stamp(path) or (0, 0)
        is_same = f"{size}:{UNCHANGED}" in contents
        if size and not (is_volatile(journal.key(path)) or is_same or content_of(path) in contents):
            doomed.add(path)
    unowned = set(doomed)
    for package in packages if doomed else ():
        own = doomed.intersection(package.all_files())
        unowned -= own
        vital = [journal.key(path) for path in own if _VITAL.search(path) and not _HARMLESS.search(path)]
        # Which of conda's packages may share a file is for conda to say.
        if vital and not (manager == "conda" and package.came_from_conda):
            raise RepairError(f"it would write over files of {package.package.label}: {_some_of(vital)}")
    if unowned:
        raise RepairError(f"it would write over what no package has installed. Move away {_some_of(unowned)}")


def _some_of(paths: Collection[str]) -> str:
    return first_and_rest(sorted(paths)[:_NAMED_FILES], len(paths))


def _recorded_files(package: Distribution) -> set[str]:
    files = set(package.all_files())
    if not files:
        raise RepairError(
            f"{package.package.label} has no list of its files, so its removal could not be undone"
        )
    return files


def _unrecorded_files(package: Distribution, recorded: set[str]) -> set[str]:
    """What else may go with a package: the rest of its metadata, and its folders' byte code."""
    metadata = files_in(package.record) if package.manager == "pip" else []
    return {*metadata, *_byte_code_of(recorded)} - recorded


def _byte_code_of(paths: Iterable[str]) -> set[str]:
    """All that lies in the modules' `__pycache__` folders."""
    folders = {os.path.dirname(path) for path in paths if path.endswith(".py")}
    return set().union(*(files_in(Path(folder, "__pycache__")) for folder in folders))


def _as_recorded(move: VersionChange, incoming: Iterable[str]) -> VersionChange:
    """The move with the version that its wheel records. flash-attn's file names have a label beyond that."""
    for path in incoming:
        if (found := _METADATA.search(path)) and canonical(found[1]) == move.name:
            return replace(move, new=normal_version(found[2]))
    return move


def _confirm(after: Iterable[Distribution], moves: Sequence[VersionChange], journal: Journal) -> None:
    versions = _versions(after)
    surprises = {move.name for move in moves if move.new and (move.name, move.new) not in versions}
    surprises |= {move.name for move in moves if move.displaces and (move.name, move.old) in versions}
    history = journal.saved_copy(CONDA_HISTORY)
    if history:
        surprises |= moved_along(journal.path(CONDA_HISTORY), history, journal.manifest)
    if surprises:
        raise RepairError(f"the installer did not do as it had announced with {', '.join(sorted(surprises))}")


def _is_gone(path: str) -> bool:
    return not path.endswith(".pyc") and not os.path.lexists(path)


def _return_shared_files(packages: Iterable[Distribution], gone: set[str], journal: Journal) -> None:
    """A departing package takes along files that others record too, such as nvidia/__init__.py."""
    if not gone:
        return
    for package in packages:
        for path, recorded in package.all_files().items():
            if path not in gone or not _is_gone(path):
                continue
            saved = journal.saved_copy(path)
            if saved and is_as_recorded(saved, recorded):
                journal.put_back(path)


def usual_permissions(packages: Sequence[Distribution], prefix: Path) -> Permissions:
    """The permissions of a file that is no program. Ask before the step, while its packages do not count."""
    found: Counter[Permissions] = Counter()
    for package in packages:
        path = os.path.join(package.record, "METADATA") if package.manager == "pip" else package.record
        if os.path.isfile(path) and not os.path.islink(path) and not os.path.islink(package.record):
            found[permissions_of(path).of_a_file_in_it] += 1
    return found.most_common(1)[0][0] if found else permissions_of(prefix).of_a_file_in_it


def conform(paths: Iterable[str], usual: Permissions, journal: Journal, scratch: Path) -> None:
    """Give a step's new files and folders the environment's owner, group and modes.

    An installer gives them those of the user who runs it, or those that they have in its cache. `paths` may
    hold files that it left alone or did not write.
    """
    folders = set()
    for path in paths:
        saved = journal.saved_copy(path)
        if stamp(path) and not (saved and is_one_file(saved, path)):
            conform_file(path, usual, scratch / "copy")
            folders.add(journal.key(os.path.dirname(path)))
    folders = {key for key in folders if _is_new_byte_code_folder(key, journal)}
    folders.update(filter(journal.may_be_made_anew, journal.manifest.folders))
    # Parents come first.
    for key in sorted(folders):
        if is_folder(journal.path(key)):
            set_permissions(journal.path(key), journal.permissions_of_folder(key))


def _is_new_byte_code_folder(key: str, journal: Journal) -> bool:
    parent, name = os.path.split(key)
    before = journal.manifest.folders.get(parent)
    return name == "__pycache__" and not (before and name in before.names)
