"""Repair a copy of a damaged case, ask the real library again, undo, and compare every file."""

import filecmp
import hashlib
import json
import os
import shutil
import stat
import time
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks.regression import judge
from benchmarks.regression.cases import Case
from benchmarks.regression.store import BuildError, run

LEFT_OUT = ("__pycache__", ".cudadoctor")
# Files that are written in place, and that no user's environment shares with another.
UNSHARED = ("pyvenv.cfg", "bin/activate*", "conda-meta/*", "etc/conda/*/*")


@dataclass(frozen=True)
class Entry:
    mode: int
    target: str | None = None  # of a link
    inode: int | None = None  # of a file
    stamp: tuple[int, int] | None = None  # its size and modification time
    shared: bool = False


def _entries(root):
    found, folders = {}, [str(root)]
    for folder in folders:
        for item in os.scandir(folder):
            if item.name in LEFT_OUT or item.name.endswith(".pyc"):
                continue
            info = item.stat(follow_symlinks=False)
            if stat.S_ISLNK(info.st_mode):
                entry = Entry(info.st_mode, os.readlink(item.path))
            elif stat.S_ISDIR(info.st_mode):
                entry = Entry(info.st_mode)
                folders.append(item.path)
            else:
                stamp = info.st_size, info.st_mtime_ns
                entry = Entry(info.st_mode, None, info.st_ino, stamp, info.st_nlink > 1)
            found[item.path[len(folders[0]) + 1 :]] = entry
    return found


def _digest(path):
    return hashlib.sha256(Path(path).read_bytes()).digest()


class Noted:
    """`original` holds the content of each file that `copy` shares with it, so those are not read now."""

    def __init__(self, copy, original):
        self._copy, self._original = copy, original
        self._entries = _entries(copy)
        own = (name for name, entry in self._entries.items() if entry.inode and not entry.shared)
        self._digests = {name: _digest(copy / name) for name in own}

    def differences(self):
        now = _entries(self._copy)
        return sorted(name for name in {*now, *self._entries} if not self._same(name, now.get(name)))

    def _same(self, name, new):
        old = self._entries.get(name)
        if not (old and new) or (old.mode, old.target) != (new.mode, new.target):
            return False
        if name in self._digests:
            return self._digests[name] == _digest(self._copy / name)
        if old.inode == new.inode:
            # A write in place has changed the original too, so only the stamp can tell.
            return old.stamp == new.stamp
        return filecmp.cmp(self._copy / name, self._original / name, shallow=False)


@contextmanager
def disposable(store, case):
    """Yields the copy's patient."""
    patient, copy = case.patient, store.path("repairing", case.name)
    is_conda = bool(case.install.cuda)
    store.discard("repairing", case.name)
    try:
        run("cp", "-al", patient.folder, copy)
        for path in [path for pattern in UNSHARED for path in copy.glob(pattern)]:
            if path.is_file() and not path.is_symlink():
                _unshare(path, patient.prefix, patient.prefix if is_conda else copy)
        # No hard link crosses a mount, so under one uv would copy gigabytes. A venv works at any path.
        yield replace(patient, copy=copy) if is_conda else replace(patient, prefix=copy, copy=None)
    finally:
        store.discard("repairing", case.name)


def _unshare(path, old_prefix, new_prefix):
    own = path.with_name(f"{path.name}.own")
    own.write_bytes(path.read_bytes().replace(bytes(old_prefix), bytes(new_prefix)))
    shutil.copystat(path, own)
    own.replace(path)


@dataclass(frozen=True)
class Attempt:
    case: Case
    state: str  # as fix gives it
    seconds: float
    moves: list[str]
    works: bool
    changed: list[str]  # the paths that differ after fix
    not_restored: list[str]  # and after undo

    @property
    def worse(self):
        return not self.works and bool(self.changed)


def attempt(store, command, case):
    with disposable(store, case) as patient, store.path("repairs", f"{case.name}.txt").open("w") as log:

        def keep(title, *texts):
            print(f"== {title}", *texts, sep="\n", file=log, flush=True)

        noted = Noted(patient.folder, case.patient.folder)
        started = time.perf_counter()
        fixed = patient.run(*command, "fix", "--yes", "--build", "--format", "json", online=True)
        seconds = time.perf_counter() - started
        keep(f"fix: exit {fixed.returncode}", fixed.stderr, fixed.stdout)
        changed = noted.differences()
        verdict = _verdict(store, case, patient)
        keep(f"judge: {verdict.outcome}", verdict.output)
        undone = patient.run(*command, "undo", "--yes")
        keep(f"undo: exit {undone.returncode}", undone.stderr, undone.stdout)
        not_restored = noted.differences()
        keep("not restored", *not_restored)
    state, moves = _said(fixed)
    return Attempt(case, state, seconds, moves, verdict.outcome == judge.WORKS, changed, not_restored)


def _verdict(store, case, patient):
    try:
        return judge.ask(store, case.install, patient)
    except BuildError as error:
        return judge.Verdict(judge.BROKEN, str(error), [])


def _said(fixed):
    try:
        outcome = json.loads(fixed.stdout)
    except ValueError:
        return f"exit {fixed.returncode}", []
    moves = [f"{move['name']} {move['old'] or '-'} → {move['new'] or '-'}" for move in outcome["moves"]]
    return outcome["state"], moves
