"""A child process and all that it starts, which end together.

On POSIX they share a process group. On Windows they share a job object.
"""

from __future__ import annotations

import contextlib
import glob
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from functools import partial
from typing import IO

_SECONDS_TO_DIE = 1
_POLL_SECONDS = 0.2  # on Windows, Ctrl-C does not interrupt a wait that has no time limit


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
            status = self.wait(_POLL_SECONDS)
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
