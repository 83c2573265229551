"""Tell what a build is doing, and for how long it has run."""

from __future__ import annotations

import re
import threading
import time
from collections.abc import Callable
from pathlib import Path

from cudadoctor.files import read_bytes, size_of

SECONDS_BETWEEN = 10.0
_TAIL = 1 << 16
_COUNT = re.compile(rb"(?m)^\[ *(\d+/(?!1\])\d+|\d+%)\]")  # as ninja and make print it


class Progress:
    """Within the context, a thread repeats the current stage."""

    def __init__(self, package: str, tell: Callable[[str], None], log: Path) -> None:
        self._package, self._tell, self._log = package, tell, str(log)
        self._stage, self._start = "", time.monotonic()
        self._ended = threading.Event()
        self._thread = threading.Thread(target=self._repeat, daemon=True)

    def __enter__(self) -> Progress:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        self._thread.join()

    def stage(self, doing: str) -> None:
        self._stage = doing
        self._say("")

    def _repeat(self) -> None:
        while not self._ended.wait(SECONDS_BETWEEN):
            tail = read_bytes(self._log, max(0, (size_of(self._log) or 0) - _TAIL), _TAIL)
            counts = _COUNT.findall(tail)
            self._say(f", {counts[-1].decode()}" if counts else "")

    def _say(self, count: str) -> None:
        minutes, seconds = divmod(int(time.monotonic() - self._start), 60)
        self._tell(f"{self._package}: {self._stage}{count} ({minutes}:{seconds:02} so far)")
