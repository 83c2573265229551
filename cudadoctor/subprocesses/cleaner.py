"""Have a folder removed even if this process is killed."""

from __future__ import annotations

import subprocess
import sys
from pathlib import Path

# Its input ends when we do, however that comes about.
_REMOVER = "import shutil, sys; sys.stdin.read(); shutil.rmtree(sys.argv[1], ignore_errors=True)"


def start_cleaner(folder: Path) -> subprocess.Popen[bytes]:
    """A process that removes the folder once its input is closed. Leaving its context does so, and waits."""
    command = [sys.executable, "-I", "-S", "-c", _REMOVER, str(folder)]
    silent = subprocess.DEVNULL
    return subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=silent, stderr=silent, start_new_session=True
    )
