"""What a repair keeps so that it can be taken back: `<prefix>/.cudadoctor/journal/<number>/`."""

from __future__ import annotations

import msgspec

from cudadoctor.model.actions import VersionChange
from cudadoctor.model.facts.environment import STATE_FOLDER
from cudadoctor.model.values import Record

SCHEMA = 3
JOURNALS = f"{STATE_FOLDER}/journal"
# The state is the manifest's name, because a rename is atomic and works on a full disk.
UNFINISHED = "unfinished.json"
FINISHED = "finished.json"
UNFINISHED_REPAIRS = f"{JOURNALS}/*/{UNFINISHED}"

Stamp = tuple[int, int]  # a file's size, and its modification time in nanoseconds
Content = str  # a file's size and checksum, or a link's target; see apply/system/files.py
UNCHANGED = "unchanged"  # in place of a checksum, where the file to be installed is the one that is there
UNFORESEEN: Content = "?"  # of a file that the installer makes up as it goes, such as a script


class Folder(Record, frozen=True):
    mode: int
    names: tuple[str, ...]
    owner: tuple[int, int] | None = None  # user and group, where they are not those of its parent


class Manifest(msgspec.Struct):
    """It grows before each step. A path is relative to the prefix, or absolute if it lies outside."""

    schema: int
    started: str
    sites: list[str]  # the folders that hold Python packages
    present: list[str]  # the file list (RECORD, or conda's JSON) of every package at the start
    steps: list[str] = []
    moves: list[VersionChange] = []
    files: dict[str, int | None] = {}  # the number of the saved file; None where there was no file
    folders: dict[str, Folder | None] = {}  # None where there was no folder
    written: dict[str, list[Content]] = {}  # all that the repair has put at a path, or is about to
    installing: bool = False  # an installer was started and has not ended well, so files may be half written
    left: dict[str, Stamp | None] = {}  # schema 1 only: the files as the finished repair left them
    history: str | None = None  # what the finished repair added to conda's history
    size: int = 0  # of the saved files
    prefix: str = ""  # where the environment lay; from schema 3 on
    # Files that have changed with the repair, and that a restore must leave as they are.
    left_alone: list[str] = []


class SavedRepair(Record, frozen=True):
    """A repair that `undo` can take back."""

    number: int
    started: str
    finished: bool
    steps: tuple[str, ...]
    moves: tuple[VersionChange, ...]
    size: int
    changes_variables: bool
    unmet: tuple[str, ...] = ()  # what packages that were installed since would lose; only `undo` asks
