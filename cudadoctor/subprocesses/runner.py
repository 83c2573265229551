"""Run a child process to its end or its time limit. Whatever it starts ends with it."""

from __future__ import annotations

import contextlib
import glob
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import IO

from cudadoctor.model.values import Record

_SECONDS_TO_DIE = 1
_INTERRUPT_SECONDS = 0.2  # on Windows, Ctrl-C does not interrupt a wait that has no time limit
MAX_OUTPUT = 4 << 20
_MOST_PRINTED = 256 << 20  # a child that prints more is stopped, before it fills the disk
_POLL_SECONDS = 0.25
_WINDOWS_EXCEPTIONS = 0xC0000000
# Its input ends when we do, however that comes about.
_REMOVER = "import shutil, sys; sys.stdin.read(); shutil.rmtree(sys.argv[1], ignore_errors=True)"


class ProcessTree:
    """A child and all that it starts. On POSIX they share a process group, and on Windows a job object."""

    def __init__(
        self,
        command: Sequence[str],
        variables: Mapping[str, str],
        output: IO[bytes],
        errors: IO[bytes],
        *,
        cwd: str | None = None,
        inherited: Sequence[int] = (),
    ) -> None:
        """Start the program, or raise OSError. Windows ignores `inherited` descriptors."""
        start = partial(
            subprocess.Popen,
            command,
            env=variables,
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=errors,
        )
        if sys.platform == "win32":
            from cudadoctor.subprocesses.windows_job import JobObject

            self._process = start(creationflags=subprocess.CREATE_NEW_PROCESS_GROUP)
            self._job = JobObject(self._process.pid)
        else:
            self._process = start(start_new_session=True, pass_fds=inherited)
        # Popen.wait polls when it is given a limit. A thread learns of the end at once.
        self._waiter = threading.Thread(target=self._process.wait, daemon=True)
        self._waiter.start()

    def wait(self, seconds: float) -> int | None:
        """Return the exit status, or None if the process still runs."""
        self._waiter.join(seconds)
        return self._process.returncode

    def wait_for_end(self) -> int:
        status = None
        while status is None:
            status = self.wait(_INTERRUPT_SECONDS)
        return status

    def kill(self) -> None:
        """Kill them all, and wait only briefly, since a process stuck in the driver can outlast this."""
        with contextlib.suppress(ProcessLookupError, PermissionError):
            if sys.platform == "win32":
                self._job.close()
                self._process.kill()
            else:
                os.killpg(self._process.pid, signal.SIGKILL)
        self.wait(_SECONDS_TO_DIE)


def kill_processes_with(name: str, value: str) -> None:
    """End the processes that left their group, as daemons do. They still have the variables that they got."""
    entry = os.fsencode(f"{name}={value}")
    for path in glob.glob("/proc/[0-9]*/environ"):
        with contextlib.suppress(OSError), open(path, "rb") as file:
            if entry in file.read().split(b"\0"):
                os.kill(int(path.split("/")[2]), signal.SIGKILL)


class ProcessResult(Record, frozen=True):
    status: int | None  # None: it was stopped
    output: str  # standard output and error together, or their end
    flooded: bool = False  # it was stopped for what it printed, and not for its time

    @property
    def crashed(self) -> bool:
        return self.status is not None and not 0 <= self.status < _WINDOWS_EXCEPTIONS

    @property
    def abnormal_end(self) -> str | None:
        if self.flooded:
            return f"printed more than {_MOST_PRINTED >> 20} MiB"
        if self.status is None:
            return "did not return in time"
        if self.status < 0:
            return f"crashed ({signal.strsignal(-self.status)})"
        if self.status >= _WINDOWS_EXCEPTIONS:
            return f"crashed (exception 0x{self.status:X})"
        return f"ended with status {self.status}" if self.status else None


class ProcessRunner:
    """Leaving the context kills the children that still run, in any thread, and allows no more."""

    def __init__(self) -> None:
        self._running: set[ProcessTree] = set()
        self._lock = threading.Lock()
        self._closed = False

    def __enter__(self) -> ProcessRunner:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._closed = True
            for child in self._running:
                child.kill()

    def run(
        self,
        command: Sequence[str],
        variables: Mapping[str, str],
        seconds: float,
        cwd: str | None = None,
        progress: Callable[[], object] = lambda: None,
    ) -> ProcessResult:
        """Return the command's result. Raises OSError where it cannot be started.

        A new value of `progress` restarts the time.
        """
        # A file, not a pipe: a grandchild that keeps a pipe open would make us wait for it.
        with tempfile.TemporaryFile() as output:
            with self._lock:
                if self._closed:
                    raise InterruptedError("the examination was stopped")
                child = ProcessTree(command, variables, output, output, cwd=cwd)
                self._running.add(child)
            status = _wait(child, output, seconds, progress)
            child.kill()
            with self._lock:
                self._running.discard(child)
            size = output.seek(0, os.SEEK_END)
            output.seek(max(0, size - MAX_OUTPUT))
            text = output.read(MAX_OUTPUT).decode(sys.getfilesystemencoding(), "surrogateescape")
            return ProcessResult(status, text, flooded=status is None and size > _MOST_PRINTED)


def _wait(
    child: ProcessTree, output: IO[bytes], seconds: float, progress: Callable[[], object]
) -> int | None:
    reached, deadline = progress(), time.monotonic() + seconds
    while time.monotonic() < deadline and os.fstat(output.fileno()).st_size <= _MOST_PRINTED:
        status = child.wait(_POLL_SECONDS)
        if status is not None:
            return status
        now_reached = progress()
        if now_reached != reached:
            reached, deadline = now_reached, time.monotonic() + seconds
    return None


def run_holding_lock(
    lock: int, command: Sequence[str], variables: Mapping[str, str], output: IO[bytes], errors: IO[bytes]
) -> int:
    """Run an installer, with no time limit. It inherits the lock, and so keeps it if we are killed."""
    child = ProcessTree(command, variables, output, errors, inherited=[lock])
    try:
        return child.wait_for_end()
    finally:
        # Whatever ended the wait, none of its processes may be left to race a roll-back.
        child.kill()
        child.wait_for_end()


def start_cleaner(folder: Path) -> subprocess.Popen[bytes]:
    """A process that removes the folder once its input is closed. Leaving its context does so, and waits."""
    command = [sys.executable, "-I", "-S", "-c", _REMOVER, str(folder)]
    silent = subprocess.DEVNULL
    return subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=silent, stderr=silent, start_new_session=True
    )
