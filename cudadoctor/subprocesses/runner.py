"""Run a child process to its end or its time limit. Whatever it starts ends with it."""

from __future__ import annotations

import os
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from typing import IO

from cudadoctor.model.facts.driver import TIMED_OUT
from cudadoctor.model.values import Record
from cudadoctor.subprocesses.tree import ProcessTree

MAX_OUTPUT = 4 << 20
_MOST_PRINTED = 256 << 20  # a child that prints more is stopped, before it fills the disk
_POLL_SECONDS = 0.25
_WINDOWS_EXCEPTIONS = 0xC0000000


class ProcessResult(Record, frozen=True):
    status: int | None  # None: it was stopped
    output: str  # standard output and error together, or their end
    flooded: bool = False  # it was stopped for what it printed, and not for its time

    @property
    def abnormal_end(self) -> str | None:
        if self.flooded:
            return f"printed more than {_MOST_PRINTED >> 20} MiB"
        if self.status is None:
            return f"{TIMED_OUT} in time"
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
