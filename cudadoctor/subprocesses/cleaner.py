"""Have a folder removed even if this process is killed."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# Its input ends when we do, however that comes about.
_REMOVER = "import shutil, sys; sys.stdin.read(); shutil.rmtree(sys.argv[1], ignore_errors=True)"


@contextmanager
def removed_at_exit(folder: Path) -> Iterator[None]:
    """Have a child remove the folder at the end, even if this process is killed."""
    command = [sys.executable, "-I", "-S", "-c", _REMOVER, str(folder)]
    silent = subprocess.DEVNULL
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=silent, stderr=silent, start_new_session=True
    ):
        yield
