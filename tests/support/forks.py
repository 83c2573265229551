"""Run the command line in a child of fork_server.py, which saves the start of Python and of cudadoctor."""

import atexit
import json
import os
import re
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

# Python or the loader reads these as a process starts, so a fork would not obey them.
# LD_LIBRARY_PATH is not among them: tests set it for the examined Python, which is always a new process.
READ_AT_START = re.compile(r"PYTHON|LD_(?!LIBRARY_PATH)|LC_|LANG|TZ$")


def _read_at_start(variables):
    return {name: value for name, value in variables.items() if READ_AT_START.match(name)}


class Forks:
    """The server starts with the first command, and runs one at a time."""

    def __init__(self, variables):
        self._variables = variables
        self._lock = threading.Lock()
        self._server = self._channel = None
        atexit.register(self._stop)

    def can_run(self, variables):
        return sys.platform == "linux" and _read_at_start(variables) == _read_at_start(self._variables)

    def run(self, arguments, *, env, cwd, input, timeout):
        """As subprocess.run of `python -m cudadoctor`, with its output captured as text."""
        request = {"arguments": arguments, "variables": env, "cwd": os.path.abspath(cwd), "umask": _umask()}
        stdin, stdout, stderr = os.pipe(), os.pipe(), os.pipe()
        with self._lock, ThreadPoolExecutor(3) as pool:
            pool.submit(_write, stdin[1], input)
            outputs = [pool.submit(_read, pipe[0]) for pipe in (stdout, stderr)]
            try:
                child = self._fork(request, [stdin[0], stdout[1], stderr[1]])
                status = self._wait(child, arguments, timeout)
            except BaseException:
                self._stop()  # or the next command would get this one's answer
                raise
        return subprocess.CompletedProcess(arguments, status, *(output.result() for output in outputs))

    def _fork(self, request, streams):
        try:
            if not self._server:
                self._start()
            socket.send_fds(self._channel, [json.dumps(request).encode()], streams)
            return self._answer(None)
        except ConnectionError:
            raise RuntimeError(f"the fork server ended:\n{self._server.communicate()[1]}") from None
        finally:
            for stream in streams:
                os.close(stream)

    def _wait(self, child, arguments, timeout):
        try:
            return self._answer(timeout)
        except BaseException as error:
            with suppress(ProcessLookupError):
                os.kill(child, signal.SIGKILL)
            if isinstance(error, TimeoutError):
                raise subprocess.TimeoutExpired(arguments, timeout) from None
            raise

    def _answer(self, timeout):
        self._channel.settimeout(timeout)
        if not (answer := self._channel.recv(32)):
            raise ConnectionError
        return int(answer)

    def _start(self):
        self._channel, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        command = [sys.executable, Path(__file__).with_name("fork_server.py"), str(theirs.fileno())]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with theirs:
            self._server = subprocess.Popen(
                command, env=self._variables, cwd="/", pass_fds=[theirs.fileno()], text=True, **pipes
            )

    def _stop(self):
        if self._server:
            self._channel.close()
            self._server.communicate()
            self._server = None


def _umask():
    return int(re.search(r"Umask:\s*(\d+)", Path("/proc/self/status").read_text())[1], 8)


def _write(descriptor, text):
    with suppress(BrokenPipeError), open(descriptor, "w") as pipe:
        pipe.write(text)


def _read(descriptor):
    with open(descriptor) as pipe:
        return pipe.read()
