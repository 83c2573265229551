"""The journals of one environment: start, read, summarise and prune them."""

from __future__ import annotations

import os
import shutil
from datetime import datetime
from pathlib import Path

import msgspec

from cudadoctor.apply.journal.record import Journal
from cudadoctor.apply.journal.relocation import relocate
from cudadoctor.distributions.metadata import read_distributions
from cudadoctor.errors import DoctorError
from cudadoctor.json_text import from_json
from cudadoctor.model.facts.environment import SAVED_VARIABLES, STATE_FOLDER
from cudadoctor.model.journal import FINISHED, JOURNALS, SCHEMA, UNFINISHED, Manifest, SavedRepair

KEPT = 5


def start(prefix: Path, sites: list[str], earlier: Journal | None = None) -> Journal:
    """A new journal. Nothing is written until its first path is protected."""
    number = max((int(folder.name) for folder in _folders(prefix)), default=0) + 1
    started = datetime.now().astimezone().isoformat(timespec="seconds")
    journal = Journal(
        prefix,
        prefix / JOURNALS / str(number),
        Manifest(SCHEMA, started, [], [], prefix=str(prefix)),
        earlier,
    )
    journal.manifest.sites = list(map(journal.key, sites))
    journal.manifest.present = [
        journal.key(package.file_list) for package in read_distributions(str(prefix), sites)
    ]
    return journal


def journals(prefix: Path) -> list[Journal]:
    """The newest first."""
    return [_read(prefix, path) for path in _manifests(prefix)]


def latest(prefix: Path) -> Journal | None:
    manifests = _manifests(prefix)
    return _read(prefix, manifests[0]) if manifests else None


def summary(journal: Journal) -> SavedRepair:
    manifest = journal.manifest
    return SavedRepair(
        number=int(journal.folder.name),
        started=manifest.started,
        finished=journal.finished,
        steps=tuple(manifest.steps),
        moves=tuple(manifest.moves),
        size=manifest.size,
        changes_variables=os.path.join(STATE_FOLDER, SAVED_VARIABLES) in manifest.files,
    )


def prune(prefix: Path) -> None:
    """Drop the oldest journals, and what a killed command left of one that it was starting or dropping."""
    whole = [manifest.parent for manifest in _manifests(prefix)]
    for folder in set(_folders(prefix)) - set(whole[:KEPT]):
        (folder / FINISHED).unlink(missing_ok=True)
        shutil.rmtree(folder)
    if not whole:
        shutil.rmtree(prefix / JOURNALS, ignore_errors=True)


def _folders(prefix: Path) -> list[Path]:
    try:
        folders = [folder for folder in (prefix / JOURNALS).iterdir() if folder.name.isdecimal()]
    except (FileNotFoundError, NotADirectoryError):
        return []
    return sorted(folders, key=lambda folder: -int(folder.name))


def _manifests(prefix: Path) -> list[Path]:
    """The newest first, one for each journal that has one."""
    manifests = []
    try:
        for folder in _folders(prefix):
            names = os.listdir(folder)
            manifests += [folder / name for name in (UNFINISHED, FINISHED) if name in names][:1]
    except PermissionError as error:
        raise DoctorError(
            f"this user may not read the journals in {error.filename}; ask their owner."
        ) from error
    return manifests


def _read(prefix: Path, path: Path) -> Journal:
    try:
        document = from_json(path.read_bytes(), dict)
        if document.get("schema") not in range(1, SCHEMA + 1):
            raise DoctorError(f"{path} was written by another version of cudadoctor; undo it with that one.")
        journal = Journal(prefix, path.parent, msgspec.convert(document, Manifest))
    except PermissionError as error:
        raise DoctorError(f"this user may not read the journal {path}; ask its owner.") from error
    except (OSError, ValueError, msgspec.ValidationError) as error:
        advice = f"Delete {path.parent} to give up undoing that repair."
        raise DoctorError(f"cannot read the journal {path}: {error}. {advice}") from error
    relocate(journal)
    return journal
