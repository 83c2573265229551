"""Child processes with a time limit. Whatever one starts ends with it."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

MAX_OUTPUT = 4 << 20
_SECONDS_TO_DIE = 1
_WINDOWS_EXCEPTIONS = 0xC0000000


@dataclass(frozen=True)
class ProcessResult:
    status: int | None  # None: it ran out of time
    output: str  # standard output and error together, or their end

    @property
    def abnormal_end(self) -> str | None:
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
        self._running: set[subprocess.Popen[bytes]] = set()
        self._lock = threading.Lock()
        self._closed = False

    def __enter__(self) -> ProcessRunner:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._closed = True
            for child in self._running:
                _kill_group(child)

    def run(
        self, command: Sequence[str], variables: Mapping[str, str], seconds: float, cwd: str | None = None
    ) -> ProcessResult:
        """Raises OSError where the program cannot be started."""
        # A file, not a pipe: a grandchild that keeps a pipe open would make us wait for it.
        with tempfile.TemporaryFile() as output:
            with self._lock:
                if self._closed:
                    raise InterruptedError("the examination was stopped")
                child = subprocess.Popen(
                    command,
                    env=variables,
                    cwd=cwd,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    start_new_session=True,
                )
                self._running.add(child)
            status = self._wait(child, seconds)
            output.seek(max(0, output.seek(0, os.SEEK_END) - MAX_OUTPUT))
            return ProcessResult(status, output.read().decode(sys.getfilesystemencoding(), "surrogateescape"))

    def _wait(self, child: subprocess.Popen[bytes], seconds: float) -> int | None:
        # Popen.wait polls when given a limit, and a process stuck in the driver can outlast SIGKILL.
        waiter = threading.Thread(target=child.wait, daemon=True)
        waiter.start()
        waiter.join(seconds)
        status = child.returncode
        with self._lock:
            _kill_group(child)
            self._running.discard(child)
        waiter.join(_SECONDS_TO_DIE)
        return status


def _kill_group(child: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        if sys.platform == "win32":
            child.kill()
        else:
            os.killpg(child.pid, signal.SIGKILL)
