"""What posix.py offers, on Windows, which has no exec."""

from __future__ import annotations

import ctypes
import errno
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NoReturn

import filelock

from cudadoctor.apply.system.failures import RepairError

assert sys.platform == "win32"


@contextmanager
def locked(path: Path, on_wait: Callable[[], None]) -> Iterator[int]:
    """Hold the lock. No child need inherit it, since none outlives us."""
    lock = filelock.FileLock(path)
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        on_wait()
        lock.acquire()
    try:
        yield 0
    finally:
        lock.release()
        # Both fail while another repair has the file open.
        with suppress(OSError):
            path.unlink(missing_ok=True)
            path.parent.rmdir()


def treat_termination_as_interrupt() -> None:
    """Make Ctrl-Break roll back as Ctrl-C does."""
    signal.signal(signal.SIGBREAK, signal.default_int_handler)


def exec_command(command: Sequence[str], variables: Mapping[str, str]) -> NoReturn:
    """Wait for the command and pass on its status. Ctrl-C reaches it through the console."""
    # CreateProcess would search our own folder and PATH, and find the doctor's Python.
    program = shutil.which(command[0], path=variables.get("PATH"))
    if program is None:
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))
    signal.signal(signal.SIGINT, lambda *_: None)
    status = subprocess.call([program, *command[1:]], env=variables)
    sys.exit(ctypes.c_int32(status).value)


def startable(command: Sequence[str]) -> Sequence[str]:
    """The command with the program behind a batch file such as conda.bat.

    CreateProcess does not find that by its bare name, and cmd would take the < and > of a spec for its own.
    """
    found = Path(shutil.which(command[0]) or command[0])
    if found.suffix.lower() not in (".bat", ".cmd"):
        return command
    named = [Path(os.environ[name]) for name in ("CONDA_EXE", "MAMBA_EXE") if os.environ.get(name)]
    # The batch file lies in the installation's condabin or Library\bin.
    roots = list(found.absolute().parents)[1:3]
    beside = [root / folder / f"{found.stem}.exe" for root in roots for folder in ("Scripts", "Library/bin")]
    for program in (*beside, *named):
        if program.name.lower() == f"{found.stem}.exe".lower() and program.is_file():
            return [str(program), *command[1:]]
    raise RepairError(f"{found} is a batch file, and the {found.stem}.exe that it starts was not found")
