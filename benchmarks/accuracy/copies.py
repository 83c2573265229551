"""A copy of a case that a repair may change, while the kept environment stays as it is."""

import shutil
from contextlib import contextmanager
from dataclasses import replace

from benchmarks.accuracy.store import run

# Files that are written in place, and that no user's environment shares with another.
UNSHARED = ("pyvenv.cfg", "bin/activate*", "conda-meta/*", "etc/conda/*/*")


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
