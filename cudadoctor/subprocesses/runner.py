"""Run a child process to its end or its time limit. Whatever it starts ends with it."""

from __future__ import annotations

import contextlib
import errno
import marshal
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import IO

from cudadoctor.model.values import Record
from cudadoctor.subprocesses.protection import Isolation, Protection

_SECONDS_TO_DIE = 1
_TRIAL_SECONDS = 30
_INTERRUPT_SECONDS = 0.2  # on Windows, Ctrl-C does not interrupt a wait that has no time limit
MAX_OUTPUT = 4 << 20
_MOST_PRINTED = 256 << 20  # a child that prints more is stopped, before it fills the disk
_POLL_SECONDS = 0.25
_WINDOWS_EXCEPTIONS = 0xC0000000
_FOLDER = os.path.dirname(os.path.abspath(__file__))
# A shell does the cleaner's waiting, since Python need only start where we die.
_WAIT_IN_SHELL = (
    'while read -r event; do [ "$event" = done ] && exit; all="$all $event"; done; exec "$@" $all'
)


class ProcessTree:
    """A child and all that it starts. On POSIX they share a process group, and on Windows a job object.

    With a `protection`, on Linux, it runs under supervisor.py, which also ends daemons, and ends with us.
    """

    def __init__(
        self,
        command: Sequence[str],
        variables: Mapping[str, str],
        output: IO[bytes],
        errors: IO[bytes],
        *,
        cwd: str | None = None,
        inherited: Sequence[int] = (),
        protection: Protection | None = None,
    ) -> None:
        """Start the program, or raise OSError. Windows ignores `inherited` descriptors."""
        self._report: IO[bytes] | None = None
        if protection and sys.platform == "linux":
            self._report = _request(command, variables, protection)
            descriptor = self._report.fileno()
            # The supervisor gets our variables, since the command's may keep our Python from starting.
            command, variables = _script("supervisor", str(descriptor)), os.environ
            inherited = [*inherited, descriptor]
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

    @property
    def pid(self) -> int:
        return self._process.pid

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
        if self._report:
            self._process.terminate()
            self.wait(_SECONDS_TO_DIE)
        with contextlib.suppress(ProcessLookupError, PermissionError):
            if sys.platform == "win32":
                self._job.close()
                self._process.kill()
            else:
                os.killpg(self._process.pid, signal.SIGKILL)
        self.wait(_SECONDS_TO_DIE)

    def report(self) -> tuple[Isolation, tuple[str, ...]]:
        """After the kill: its isolation, and the programs that still ran. Raises OSError if none began."""
        if self._report is None:
            return "none", ()
        with self._report as file:
            file.seek(0)
            match marshal.loads(file.read() or marshal.dumps(None)):
                case (isolation, 0, killed):
                    return isolation, tuple(killed)
                case (_, error, _):
                    raise OSError(error, os.strerror(error))
        return "none", ()


def _script(name: str, *arguments: str) -> list[str]:
    """The command for a script of this folder. It is imported, since Python compiles a script at each run."""
    start = f"import sys; sys.path.append(sys.argv.pop(1)); import {name}; {name}.main(*sys.argv[1:])"
    return [sys.executable, "-B", "-I", "-S", "-c", start, _FOLDER, *arguments]


def _request(command: Sequence[str], variables: Mapping[str, str], protection: Protection) -> IO[bytes]:
    """A nameless file with the supervisor's request, since the variables may hold secrets."""
    program = command[0] if command else None
    if program and os.sep not in program:
        program = shutil.which(program, path=variables.get("PATH"))
        if program is None:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), command[0])
    request = {
        "doctor": os.getpid(),
        "program": program,
        "command": list(command),
        "variables": dict(variables),
        "protected": list(filter(os.path.isdir, protection.protected)),
        "writable": list(filter(os.path.isdir, protection.writable)),
        "links_files": protection.links_files,
    }
    file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
    file.write(marshal.dumps(request))
    return file


class ProcessResult(Record, frozen=True):
    status: int | None  # None: it was stopped
    output: str  # standard output and error together, or their end
    flooded: bool = False  # it was stopped for what it printed, and not for its time
    killed: tuple[str, ...] = ()  # the names of its programs that still ran at its end, where that is known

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

    def __init__(self, tell_cleaner: Callable[[str], None] = lambda event: None) -> None:
        self._tell_cleaner = tell_cleaner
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
        protection: Protection | None = None,
    ) -> ProcessResult:
        """Return the command's result. Raises OSError where it cannot be started.

        A new value of `progress` restarts the time.
        """
        # A file, not a pipe: a grandchild that keeps a pipe open would make us wait for it.
        with tempfile.TemporaryFile() as output:
            with self._lock:
                if self._closed:
                    raise InterruptedError("the examination was stopped")
                child = ProcessTree(command, variables, output, output, cwd=cwd, protection=protection)
                self._running.add(child)
            # A supervisor needs no cleaner, and must not be killed before it has ended its daemons.
            tell = self._tell_cleaner if protection is None or sys.platform != "linux" else lambda event: None
            tell(f"+{child.pid}")
            status = _wait(child, output, seconds, progress)
            child.kill()
            tell(f"-{child.pid}")
            with self._lock:
                self._running.discard(child)
            size = output.seek(0, os.SEEK_END)
            output.seek(max(0, size - MAX_OUTPUT))
            text = output.read(MAX_OUTPUT).decode(sys.getfilesystemencoding(), "surrogateescape")
            return ProcessResult(status, text, status is None and size > _MOST_PRINTED, child.report()[1])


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


def isolation_of(protection: Protection) -> Isolation:
    """What the kernel offers for these folders, as a trial with no command shows."""
    if sys.platform != "linux":
        return "none"
    with open(os.devnull, "wb") as silent:
        child = ProcessTree((), {}, silent, silent, protection=protection)
    child.wait(_TRIAL_SECONDS)
    child.kill()
    return child.report()[0]


def run_holding_lock(
    lock: int,
    command: Sequence[str],
    variables: Mapping[str, str],
    output: IO[bytes],
    errors: IO[bytes],
    protection: Protection | None = None,
    cwd: str | None = None,
) -> int:
    """Run an installer, with no time limit. It inherits the lock, and so keeps it if we are killed."""
    child = ProcessTree(command, variables, output, errors, cwd=cwd, inherited=[lock], protection=protection)
    try:
        return child.wait_for_end()
    finally:
        # Whatever ended the wait, none of its processes may be left to race a roll-back.
        child.kill()
        child.wait_for_end()
        child.report()


def start_cleaner(folder: Path, through: Sequence[str] = ()) -> subprocess.Popen[bytes]:
    """A process that removes the folder once its input is closed. Leaving its context does so, and waits."""
    command, silent = [*through, *_script("cleaner", str(folder))], subprocess.DEVNULL
    return subprocess.Popen(
        command, 0, stdin=subprocess.PIPE, stdout=silent, stderr=silent, start_new_session=True
    )


@contextlib.contextmanager
def runner_in(scratch: tempfile.TemporaryDirectory[str]) -> Iterator[ProcessRunner]:
    """A runner whose children and scratch folder go with the context, or with us if we are killed."""
    in_shell = sys.platform != "win32" and os.path.exists("/bin/sh")
    through = ("/bin/sh", "-c", _WAIT_IN_SHELL, "-") if in_shell else ()
    with start_cleaner(Path(scratch.name), through) as cleaner:

        def tell(event: str) -> None:
            assert cleaner.stdin
            with contextlib.suppress(OSError, ValueError):
                cleaner.stdin.write(f"{event}\n".encode())

        try:
            with scratch, ProcessRunner(tell) as runner:
                yield runner
        finally:
            if not os.path.exists(scratch.name):
                tell("done")
