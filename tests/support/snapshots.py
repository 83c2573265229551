"""The stored snapshots of real environments. They are files of schema 1, which must keep opening."""

import gzip
from pathlib import Path

STORE = Path(__file__).parents[1] / "real_stacks/snapshots"


def stored_text(name):
    return gzip.decompress((STORE / f"{name}.json.gz").read_bytes()).decode()


def stored_file(name, folder):
    """Unpacked into `folder`, as a user would have it."""
    path = folder / f"{name}.json"
    path.write_text(stored_text(name))
    return path


def store(name, text):
    (STORE / f"{name}.json.gz").write_bytes(gzip.compress(text.encode(), mtime=0))
