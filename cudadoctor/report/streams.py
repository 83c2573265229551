"""The standard streams."""

from __future__ import annotations

import io
import os
import sys
from typing import TextIO


class _Output(io.TextIOWrapper):
    """A standard stream, which can be closed, full or without a reader.

    A write never raises, so that a repair under way is neither cut short nor rolled back for it. The failure
    is kept, for the command to report when its work is done.
    """

    failure: OSError | None = None

    def write(self, text: str) -> int:
        try:
            super().write(text)
            self.flush()
        except OSError as error:
            # A reader that has seen enough, as `head` has, loses nothing.
            self.failure = None if isinstance(error, BrokenPipeError) else error
            with open(os.devnull, "wb") as nowhere:
                os.dup2(nowhere.fileno(), self.fileno())
        return len(text)


def prepare_streams() -> None:
    """Wrap the streams, and fill a closed one's number, or the next file opened would get its output."""
    if sys.stdin is None:
        sys.stdin = open(os.open(os.devnull, os.O_WRONLY))  # noqa: SIM115  (so reading it still fails)
    sys.stdout = _output(sys.stdout)
    sys.stderr = _output(sys.stderr)


def _output(stream: TextIO | None) -> TextIO:
    stream = stream or open(os.devnull, "w")  # noqa: SIM115
    if not isinstance(stream, io.TextIOWrapper):
        return stream  # a notebook's
    encoding = stream.encoding
    return _Output(stream.detach(), encoding, errors="backslashreplace")


def encode_as_paths() -> None:
    """Encode standard output as paths are, since a script must keep their bytes whatever the terminal."""
    if isinstance(sys.stdout, _Output):
        sys.stdout.reconfigure(encoding=sys.getfilesystemencoding(), errors="backslashreplace")


def take_output_failure() -> str | None:
    """Return why some of standard output was lost, and forget it."""
    if not isinstance(sys.stdout, _Output):
        return None
    failure, sys.stdout.failure = sys.stdout.failure, None
    return f"cannot write to standard output: {failure.strerror}" if failure else None
