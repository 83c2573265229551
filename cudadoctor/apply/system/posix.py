"""What repairs need of a POSIX system: a lock, signals and exec."""

from __future__ import annotations

import fcntl
import os
import signal
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NoReturn

from cudadoctor.apply.system.permissions import make_folder, permissions_of, set_permissions

_ENDING_SIGNALS = (signal.SIGTERM, signal.SIGHUP)


@contextmanager
def locked(path: Path, on_wait: Callable[[], None]) -> Iterator[int]:
    """The lock's descriptor. A child that inherits it holds the lock until it ends, which filelock lacks."""
    descriptor = _acquire(path, on_wait)
    try:
        yield descriptor
    finally:
        with suppress(OSError):
            path.unlink()
            path.parent.rmdir()
        os.close(descriptor)


def _acquire(path: Path, on_wait: Callable[[], None]) -> int:
    # A holder removes the file as it leaves, so a lock counts only while its file is still in place.
    while True:
        make_folder(path.parent)
        with suppress(FileNotFoundError), path.open("a") as file:
            # A killed command leaves the file, and the environment's owner must be able to open it then.
            set_permissions(path, permissions_of(path.parent).of_a_file_in_it)
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                on_wait()
                fcntl.flock(file, fcntl.LOCK_EX)
            if os.path.samestat(os.fstat(file.fileno()), path.stat()):
                return os.dup(file.fileno())


def treat_termination_as_interrupt() -> None:
    """A cancelled CI run or a closed terminal then rolls back as Ctrl-C does. `nohup` is respected."""
    for number in _ENDING_SIGNALS:
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)


def exec_command(command: Sequence[str], variables: Mapping[str, str]) -> NoReturn:
    """Replace this process, so that signals and the exit status need no passing on."""
    # Python ignores these two, and the command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execvpe(command[0], list(command), variables)


def startable(command: Sequence[str]) -> Sequence[str]:
    return command
