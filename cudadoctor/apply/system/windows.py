"""What posix.py offers, on Windows: a lock, a job object in place of a process group, and no exec."""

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
from typing import IO, NoReturn

import filelock

assert sys.platform == "win32"

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.CreateJobObjectW.restype = _kernel.OpenProcess.restype = ctypes.c_void_p
# JOBOBJECT_EXTENDED_LIMIT_INFORMATION, as 32-bit words.
_EXTENDED_LIMITS, _WORDS, _FLAGS_WORD = 9, 36, 4
_KILL_ON_CLOSE = 0x2000
_SET_QUOTA_AND_TERMINATE = 0x0101


@contextmanager
def locked(path: Path, on_wait: Callable[[], None]) -> Iterator[int]:
    """No child need inherit the lock, since none outlives us."""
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


def run_holding_lock(
    lock: int, command: Sequence[str], variables: Mapping[str, str], output: IO[bytes], errors: IO[bytes]
) -> int:
    """Whatever ends the wait or this process, none of the command's is left to race a roll-back."""
    process = subprocess.Popen(
        command,
        env=variables,
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=errors,
        creationflags=subprocess.CREATE_NEW_PROCESS_GROUP,
    )
    try:
        with _ending_with_us(process.pid):
            # Ctrl-C does not interrupt a wait that has no time limit.
            while True:
                with suppress(subprocess.TimeoutExpired):
                    return process.wait(0.2)
    finally:
        process.kill()
        process.wait()


@contextmanager
def _ending_with_us(pid: int) -> Iterator[None]:
    job = ctypes.c_void_p(_kernel.CreateJobObjectW(None, None))
    process = ctypes.c_void_p(_kernel.OpenProcess(_SET_QUOTA_AND_TERMINATE, False, pid))
    limits = (ctypes.c_uint32 * _WORDS)()
    limits[_FLAGS_WORD] = _KILL_ON_CLOSE
    _kernel.SetInformationJobObject(job, _EXTENDED_LIMITS, limits, ctypes.sizeof(limits))
    _kernel.AssignProcessToJobObject(job, process)
    _kernel.CloseHandle(process)
    try:
        yield
    finally:
        _kernel.CloseHandle(job)


def treat_termination_as_interrupt() -> None:
    """Ctrl-Break then rolls back as Ctrl-C does."""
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
