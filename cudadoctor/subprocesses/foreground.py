"""Run the user's program in our place, and outlive it.

It stays in our process group, so the terminal and job control reach it directly. A signal that was sent to us
alone is passed on. One that was sent to the whole group must not arrive twice, and nothing in a signal says
which it was. So a third process of the group, the witness, is asked whether it got the signal too.
"""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NoReturn

_TICK_SECONDS = 1
_SECONDS_TO_SHUT_DOWN = 60  # an end this soon after a request to end is no fault
_SET_PARENT_DEATH_SIGNAL = 1  # PR_SET_PDEATHSIG
# It inherits our mask, so its signals wait until it is asked.
_WITNESS = """
import os, signal
while number := os.read(0, 1):
    os.write(1, b"y" if signal.sigtimedwait([number[0]], 0.05) else b"n")
"""


@dataclass(frozen=True)
class Ending:
    status: int  # negative for a signal
    was_stopped: bool  # by the user, a scheduler or a reader that went away
    output: tuple[bytes, ...] = ()  # the start and the end of each stream


def run_in_foreground(
    command: Sequence[str], variables: Mapping[str, str], tick: Callable[[], None]
) -> Ending:
    """Run the program to its end, and call `tick` about once a second. Raises OSError if it cannot start."""
    if sys.platform == "linux":
        return _Supervisor(tick).run(command, variables)
    return _run_plainly(command, variables, tick)


def end_as(status: int) -> NoReturn:
    """Exit or die as the program did, since a shell script's loop stops only for a death by a signal."""
    if status < 0 and sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # ours would overwrite the program's
        with contextlib.suppress(OSError):
            signal.signal(-status, signal.SIG_DFL)
        signal.raise_signal(-status)
        status = 128 - status  # the first process of a container is not killed
    sys.exit(status - (1 << 32) if status >= 1 << 31 else status)  # Windows's exceptions, as a C int


def _run_plainly(command: Sequence[str], variables: Mapping[str, str], tick: Callable[[], None]) -> Ending:
    """Run the program with no relay. Ctrl-C reaches it through the console."""
    import shutil

    interrupts: list[int] = []
    earlier = signal.signal(signal.SIGINT, lambda number, _: interrupts.append(number))
    program = shutil.which(command[0], path=variables.get("PATH")) or command[0]
    child = subprocess.Popen([program, *command[1:]], env=variables)
    while child.returncode is None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            child.wait(_TICK_SECONDS)
        tick()
    signal.signal(signal.SIGINT, earlier)
    return Ending(child.returncode, was_stopped=bool(interrupts))


class _Supervisor:
    def __init__(self, tick: Callable[[], None]) -> None:
        self._tick = tick
        self._ending = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}
        self._stopping = {signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU}
        self._asked_to_end = -float("inf")
        self._asked_to_stop: int | None = None

    def run(self, command: Sequence[str], variables: Mapping[str, str]) -> Ending:
        from cudadoctor.subprocesses.relay import Relay, outputs

        output, errors = outputs()
        streams = list(dict.fromkeys([output, errors]))
        relays = [stream for stream in streams if isinstance(stream, Relay)]
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # where it is ignored, the status is lost
        with _signals_held() as mask, _witness() as was_sent_to_all:
            child = subprocess.Popen(
                command,
                env=variables,
                stdout=output.descriptor,
                stderr=errors.descriptor,
                close_fds=False,
                preexec_fn=_preparation(mask),
            )
            for relay in relays:
                relay.start()
            while child.poll() is None:
                received = signal.sigtimedwait(signal.valid_signals(), _TICK_SECONDS)
                if received is None:
                    self._tick()
                elif received.si_signo == signal.SIGWINCH:
                    for relay in relays:
                        relay.copy_size()
                    child.send_signal(signal.SIGWINCH)  # again, now that its terminal has the new size
                elif received.si_signo != signal.SIGCHLD:
                    self._note(received.si_signo)
                    # What the program sends its parent is not meant for itself.
                    if not was_sent_to_all(received.si_signo) and received.si_pid != child.pid:
                        child.send_signal(received.si_signo)
                self._stop_with(child)
        for relay in relays:
            relay.finish()
        was_asked = time.monotonic() - self._asked_to_end < _SECONDS_TO_SHUT_DOWN
        was_stopped = was_asked or -child.returncode in (*self._ending, signal.SIGPIPE)
        return Ending(child.returncode, was_stopped, tuple(stream.content() for stream in streams))

    def _note(self, number: int) -> None:
        if number in self._ending and signal.getsignal(number) is not signal.SIG_IGN:
            self._asked_to_end = time.monotonic()
        if number in self._stopping or number == signal.SIGCONT:
            self._asked_to_stop = number if number in self._stopping else None

    def _stop_with(self, child: subprocess.Popen[bytes]) -> None:
        """Stop once the program has stopped, since after Ctrl-Z the shell waits for us."""
        if not self._asked_to_stop or child.returncode is not None:
            return
        with contextlib.suppress(ChildProcessError):
            if os.waitid(os.P_PID, child.pid, os.WSTOPPED | os.WNOHANG):
                number, self._asked_to_stop = self._asked_to_stop, None
                signal.raise_signal(number)
                signal.pthread_sigmask(signal.SIG_UNBLOCK, [number])
                signal.pthread_sigmask(signal.SIG_BLOCK, [number])


@contextlib.contextmanager
def _signals_held() -> Iterator[set[int]]:
    """Block every signal, and give the mask as it was."""
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    try:
        yield set(mask)
    finally:
        while signal.sigtimedwait(signal.valid_signals(), 0):
            pass  # they were meant for the program
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


@contextlib.contextmanager
def _witness() -> Iterator[Callable[[int], bool]]:
    command = [sys.executable, "-I", "-S", "-c", _WITNESS]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, bufsize=0) as witness:

        def got(number: int) -> bool:
            assert witness.stdin and witness.stdout
            if witness.poll() is not None:
                return False
            witness.stdin.write(bytes([number]))
            return witness.stdout.read(1) == b"y"

        try:
            yield got
        finally:
            witness.kill()


def _preparation(mask: set[int]) -> Callable[[], None]:
    """Return the child's set-up: its mask, and a SIGKILL at our death, since we cannot pass that on."""
    import ctypes

    prctl = ctypes.CDLL(None).prctl

    def prepare() -> None:
        prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    return prepare
