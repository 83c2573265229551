"""Run one probe: `python -B runner.py PROBE.py REQUEST.json ANSWERS`.

Answers go to a file, one JSON object a line, since libraries print banners on standard output.
Each line is written at once, so that a crash or a hang shows which step it struck.
"""

from __future__ import annotations

import contextlib
import json
import os
import signal
import sys

TYPE_CHECKING = False  # importing typing would double the time of the smallest probes
if TYPE_CHECKING:
    from typing import Any, Callable, Iterator, TextIO


class StepFailed(BaseException):
    """Ends a probe. Not an Exception, so that no outer step reports it again."""


class Channel:
    def __init__(self, file: TextIO, seconds: int) -> None:
        self._file, self._seconds = file, seconds
        self.on_failure: Callable[[str, BaseException], None] = lambda step, error: None

    def run(self, script: str, request: dict[str, Any]) -> None:
        """Run a probe, up to its first failed step."""
        namespace: dict[str, Any] = {"__name__": "probe", "__file__": script}
        with open(script, "rb") as source:
            exec(compile(source.read(), script, "exec"), namespace)
        with self.side_branch():
            namespace["probe"](request, self)

    def say(self, **facts: object) -> None:
        """Give values of the reply. A later value of the same name replaces the earlier one."""
        self._write({"reply": facts})

    def finish(self) -> None:
        self._write({"reply": {"mapped": self.mapped_files()}, "finished": True})

    def next_part(self, separator: str) -> None:
        """End one answer and start the next, also in what the process prints."""
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(Exception):  # a package may have closed or replaced it
                stream.flush()
        with contextlib.suppress(OSError):
            os.write(1, separator.encode())
        self.finish()

    @staticmethod
    def print_to(path: str) -> None:
        """Send all that this process and its children print from here on to a file."""
        with open(path, "wb") as file:
            os.dup2(file.fileno(), 1)
            os.dup2(file.fileno(), 2)

    def skip(self, name: str, why: str) -> None:
        self._write({"step": {"name": name, "outcome": "skip", "detail": why}})

    @contextlib.contextmanager
    def step(self, name: str, gpu: int | None = None, *, on_gpu: bool = False) -> Iterator[None]:
        """Run a step, which passes unless it raises; SkipTest skips it. `error.code` is a CUDA code.

        Only a step that names its `gpu`, or is `on_gpu`, can be excused by a full or busy GPU.
        """
        step = {"name": name, "gpu": gpu, "on_gpu": on_gpu or gpu is not None}
        self._write({"started": step})
        try:
            yield
        except (Exception, SystemExit) as error:
            if type(error).__name__ == "SkipTest":
                self.skip(name, str(error))
                return
            code = None if isinstance(error, SystemExit) else getattr(error, "code", None)
            failure = {"detail": _describe(error), "code": code if isinstance(code, int) else None}
            self._write({"step": {**step, **failure, "outcome": "fail"}})
            self.on_failure(name, error)
            raise StepFailed from error
        self._write({"step": {**step, "outcome": "pass"}})

    @contextlib.contextmanager
    def side_branch(self) -> Iterator[None]:
        """Let the probe go on after a step that fails in this block."""
        with contextlib.suppress(StepFailed):
            yield

    @staticmethod
    def expect(holds: object, complaint: str = "the result is wrong") -> None:
        if not holds:
            raise RuntimeError(complaint)

    @staticmethod
    def mapped_files() -> list[str]:
        """The libraries that this process has really loaded."""
        if sys.platform == "win32":
            return _windows_modules()
        if not os.path.exists("/proc/self/maps"):
            return []
        with open("/proc/self/maps", errors="surrogateescape") as maps:
            paths = {line[line.index("/") : -1] for line in maps if "/" in line}
        return sorted(path for path in paths if ".so" in os.path.basename(path))

    def _write(self, message: dict[str, object]) -> None:
        self._file.write(json.dumps(message) + "\n")
        self._file.flush()
        _end_in(self._seconds)


if sys.platform == "win32":

    def _windows_modules() -> list[str]:
        from ctypes import WinDLL, byref, c_ulong, c_void_p, create_unicode_buffer, sizeof

        kernel, modules, name = WinDLL("kernel32"), (c_void_p * 4096)(), create_unicode_buffer(32768)
        kernel.K32EnumProcessModules(c_void_p(-1), modules, sizeof(modules), byref(c_ulong()))
        names = (name.value for m in modules if m and kernel.GetModuleFileNameW(c_void_p(m), name, len(name)))
        return sorted(map(os.path.realpath, names))


def _end_in(seconds: int) -> None:
    """Set an alarm that ends this process, in case the doctor is killed and cannot."""
    if hasattr(signal, "alarm"):
        signal.alarm(seconds + 2)


def _describe(error: BaseException) -> str:
    """The error and its causes: libraries wrap the loader's message in advice."""
    chain: list[BaseException] = [error]
    while chain[-1].__cause__ and len(chain) < 4:
        chain.append(chain[-1].__cause__)
    return "\n".join(f"{type(link).__name__}: {str(link).strip()[:2000]}" for link in reversed(chain))


def main(probe: str, request_path: str, answers_path: str) -> None:
    with open(request_path) as file:
        request = json.load(file)
    _end_in(request["seconds"])
    if sys.platform == "win32":
        import msvcrt

        # A damaged DLL or a crash would open a dialog box, and wait for a click.
        msvcrt.SetErrorMode(msvcrt.SEM_FAILCRITICALERRORS | msvcrt.SEM_NOGPFAULTERRORBOX)
    here = os.path.dirname(os.path.realpath(__file__))
    sys.path[:] = request.get("sys_path") or [entry for entry in sys.path if os.path.realpath(entry) != here]
    with open(answers_path, "w") as answers:
        channel = Channel(answers, request["seconds"])
        channel.run(probe, request)
        channel.finish()
    sys.stdout.flush()
    os._exit(0)  # GPU libraries are slow, and sometimes crash, as they shut down


if __name__ == "__main__":
    main(*sys.argv[1:])
