"""Pass a program's output on, byte for byte, and keep its start and its end.

A terminal is stood in for by a terminal, and a pipe by a pipe. A file needs no relay, since it can be read
again.
"""

from __future__ import annotations

import contextlib
import fcntl
import os
import select
import stat
import subprocess
import sys
import termios
import threading
import time

from cudadoctor.files import read_bytes

_IFLAG, _OFLAG, _LFLAG, _SPECIAL_CHARACTERS = 0, 1, 3, 6  # in termios's list
HEAD, TAIL = 256 << 10, 1 << 20
_CHUNK = 1 << 16
_SMALL, _PAUSE = 1024, 0.005  # a pause after a small read spares the program a wake-up for each line
_MOST_BUFFERED = 1 << 20  # what a pipe can hold
_COPY = "import os\nwhile data := os.read(0, 65536):\n    while data: data = data[os.write(1, data):]"


class SecondTerminal:
    """The terminal that a watched program writes to. Its input and /dev/tty stay the real one.

    Some programs handle the keyboard through their output: curses sets its modes there, and a pager reads
    keys there.
    """

    def __init__(self, real: int) -> None:
        self._real = real
        self.ends = self._ours, theirs = os.openpty()
        self._name = os.ttyname(theirs)
        modes = termios.tcgetattr(real)
        modes[_OFLAG] &= ~termios.OPOST  # the real terminal turns \n into \r\n
        termios.tcsetattr(theirs, termios.TCSANOW, modes)
        self._modes = termios.tcgetattr(self._ours)
        self.copy_size()

    @property
    def wants_keys(self) -> bool:
        return not self._modes[_LFLAG] & termios.ICANON

    def copy_size(self) -> None:
        with contextlib.suppress(OSError):
            fcntl.ioctl(self._ours, termios.TIOCSWINSZ, fcntl.ioctl(self._real, termios.TIOCGWINSZ, bytes(8)))

    def serve(self) -> None:
        with contextlib.suppress(OSError, termios.error):
            self._copy_modes()
            if self.wants_keys and select.select([self._real], [], [], 0)[0] and self._has_reader():
                os.write(self._ours, os.read(self._real, 1024))

    def _copy_modes(self) -> None:
        modes = termios.tcgetattr(self._ours)
        if modes != self._modes:
            self._modes, real = modes, termios.tcgetattr(self._real)
            for index in (_IFLAG, _LFLAG, _SPECIAL_CHARACTERS):
                real[index] = modes[index]
            termios.tcsetattr(self._real, termios.TCSANOW, real)

    def _has_reader(self) -> bool:
        """Return whether a process waits for a key. Linux then refuses even an empty read by a second."""
        descriptor = os.open(self._name, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
        try:
            os.read(descriptor, 0)
        except BlockingIOError:
            return True
        finally:
            os.close(descriptor)
        return False


class KeptOutput:
    def __init__(self) -> None:
        self._head, self._tail, self._has_gap = bytearray(), bytearray(), False

    def add(self, data: bytes) -> None:
        room = HEAD - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        if len(self._tail) > TAIL:
            del self._tail[:-TAIL]
            self._has_gap = True

    def content(self) -> bytes:
        return bytes(self._head + b"\n" * self._has_gap + self._tail)


class FileOutput:
    """The program writes to the file itself."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        self._start = os.fstat(descriptor).st_size

    def content(self) -> bytes:
        status, path = os.fstat(self.descriptor), f"/proc/self/fd/{self.descriptor}"
        start, end = self._start if self._start <= status.st_size else 0, status.st_size
        if end - start <= HEAD + TAIL:
            return read_bytes(path, start, end - start)
        return b"\n".join([read_bytes(path, start, HEAD), read_bytes(path, end - TAIL, TAIL)])


class Relay:
    """The program gets `descriptor` in place of `target`."""

    def __init__(self, target: int) -> None:
        self._target, self._kept = target, KeptOutput()
        self._terminal = SecondTerminal(target) if os.isatty(target) else None
        self._source, self.descriptor = self._terminal.ends if self._terminal else os.pipe()
        self._stop_reader, self._stop_writer = os.pipe()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def start(self) -> None:
        """Start relaying. Call it once the program has its copy of the descriptor."""
        os.close(self.descriptor)
        self._thread.start()

    def copy_size(self) -> None:
        if self._terminal and self._source >= 0:
            self._terminal.copy_size()

    def finish(self) -> None:
        """Pass on what the program left behind."""
        os.write(self._stop_writer, b".")
        self._thread.join()

    def content(self) -> bytes:
        return self._kept.content()

    def _run(self) -> None:
        # Reading a terminal fails once its last writer is gone. Where our own reader is gone, closing the
        # source gives the program the broken pipe that it would have had.
        with contextlib.suppress(OSError, EOFError):
            poll = select.poll()
            poll.register(self._source, select.POLLIN)
            poll.register(self._stop_reader, select.POLLIN)
            while self._stop_reader not in (ready := dict(poll.poll(self._patience()))):
                if self._terminal:
                    self._terminal.serve()
                if ready and self._pass_on() < _SMALL:
                    time.sleep(_PAUSE)
            left = _MOST_BUFFERED
            while left > 0 and self._source in dict(poll.poll(0)):
                left -= self._pass_on()
            self._hand_over()
        if self._terminal:
            self._terminal.serve()  # the last thing that a program does is to restore the modes
        source, self._source = self._source, -1
        os.close(source)

    def _patience(self) -> int | None:
        """Return the milliseconds to wait. Nothing wakes us for a change of modes, or a wait for a key."""
        if self._terminal is None:
            return None
        return 20 if self._terminal.wants_keys else 250

    def _pass_on(self) -> int:
        data = os.read(self._source, _CHUNK)
        if not data:
            raise EOFError
        self._kept.add(data)
        rest = data
        while rest:
            try:
                rest = rest[os.write(self._target, rest) :]
            except BlockingIOError:
                select.select([], [self._target], [])
        return len(data)

    def _hand_over(self) -> None:
        """Start a relay that outlives us, for the output of a process that the program left running."""
        command = [sys.executable, "-I", "-S", "-c", _COPY]
        quiet = subprocess.DEVNULL
        subprocess.Popen(
            command, stdin=self._source, stdout=self._target, stderr=quiet, start_new_session=True
        )


def outputs() -> tuple[Relay | FileOutput, Relay | FileOutput]:
    """Return the stand-ins for standard output and error. If both lead to one place, one keeps the order."""
    first = _output(1)
    if os.path.sameopenfile(1, 2) and isinstance(first, Relay):
        return first, first
    return first, _output(2)


def _output(descriptor: int) -> Relay | FileOutput:
    mode = os.fstat(descriptor).st_mode
    if os.isatty(descriptor) or stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode):
        with contextlib.suppress(OSError, termios.error):  # a container may have no terminals to give
            return Relay(descriptor)
    return FileOutput(descriptor)
