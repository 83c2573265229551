"""Standard output and error. Users' text is shown as text, with no secret, escape sequence or markup."""

from __future__ import annotations

import contextlib
import io
import os
import re
import shutil
import sys
import textwrap
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, lru_cache
from typing import Any, TextIO

from cudadoctor.json_text import to_json
from cudadoctor.model.credentials import is_plain, with_public_addresses, without_credentials
from cudadoctor.model.shells import Settings, Shell, command_for
from cudadoctor.own_secrets import own_secrets

Span = str | tuple[str, str]  # text, or text and a rich style
Line = Sequence[Span]

CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_WIDEST = 110
_SLOW_SECONDS = 10
# Windows writes to a file or a pipe in a code page that lacks some of these, and PowerShell garbles the rest.
_ASCII_SIGNS = {"✓": "+", "✗": "x", " · ": " | ", " × ": " x ", " → ": " -> ", "…": "..."}
# In JSON, what Verbatim is in text: commands, and the words of ours that programs compare.
_KEYS_TO_RUN = ("command", "commands", "project_commands", "variable", "env_lines", "links")
_OUR_WORDS = (
    "rule",
    "family",
    "severity",
    "status",
    "outcome",
    "safety",
    "caused_by",
    "resolves",
    "examined",
)
# A plain word here is a package's name or its version, whatever else it may be.
_NAMES = ("subject", "cause_subject", "name", "module", "manager", "kind", "version", "old", "new", "step")


class Verbatim(str):
    """A command to copy. To hide more than the credentials of its addresses would break it."""


def width() -> int:
    return max(40, min(shutil.get_terminal_size((80, 24)).columns, _WIDEST))


def visible(text: str) -> str:
    """Return the text with control characters, and bytes that are no text, as their escapes."""
    return CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


_without_credentials = lru_cache(maxsize=1024)(without_credentials)


def public(text: str) -> str:
    """Return the text without secrets. Call it before a split or an escape parts a secret from its name."""
    return _without_credentials(text, own_secrets())


def printable(text: str) -> str:
    return visible(with_public_addresses(text) if isinstance(text, Verbatim) else public(text))


def wrapped(text: str, indent: int = 0) -> list[str]:
    """Return the lines of a text that starts at column `indent`. Paths and other long words stay whole."""
    room = max(20, width() - indent)
    return textwrap.wrap(printable(text), room, break_long_words=False, break_on_hyphens=False) or [""]


def paragraph(text: str, indent: int = 0) -> list[Line]:
    return [[" " * indent + line] for line in wrapped(text, indent)]


def styled(span: Span) -> tuple[str, str]:
    return (span, "") if isinstance(span, str) else span


def text_of(line: Line) -> str:
    return "".join(styled(span)[0] for span in line)


def plain_text(line: Line) -> str:
    """Return the line as it is shown where there is no colour."""
    return "".join(printable(styled(span)[0]) for span in line).rstrip()


def show(lines: Iterable[Line], stream: TextIO | None = None) -> None:
    """Print the lines. None is wrapped here, so that a command can be copied."""
    stream = stream or sys.stdout
    if not stream.isatty():
        write("".join(f"{plain_text(line)}\n" for line in lines), stream)
        return
    from rich.console import Console
    from rich.text import Text

    rows = []
    for line in lines:
        spans = [(printable(text), style) for text, style in map(styled, line)]
        rows.append(Text.assemble(*spans))
    Console(file=stream, soft_wrap=True).print(Text("\n").join(rows))


def write(text: str, stream: TextIO | None = None) -> None:
    """Print text that is already safe for its reader: a script, Markdown or JSON."""
    (stream or sys.stdout).write(text)


def write_json(document: object) -> None:
    write(to_json(public_value(document), indent=2) + "\n")


def public_value(value: Any, key: str = "") -> Any:
    """Return plain data without secrets. The `key` that it stands under tells what must stay whole."""
    if isinstance(value, dict):
        return {
            name: public_value(item, key if key in _KEYS_TO_RUN else name) for name, item in value.items()
        }
    if isinstance(value, list | tuple):
        return tuple(public_value(item, key) for item in value)
    if not isinstance(value, str) or key in _OUR_WORDS:
        return value
    if key in _KEYS_TO_RUN:
        return with_public_addresses(value)
    if key in _NAMES:
        return _without_credentials(value, tuple(secret for secret in own_secrets() if not is_plain(secret)))
    return public(value)


def complain(message: str) -> None:
    show(([("cudadoctor: ", "bold red"), line] for line in public(message).split("\n")), sys.stderr)


def quote_error(text: str) -> None:
    """Print another library's lines without secrets, since they may repeat the user's."""
    show(([line] for line in public(text).splitlines()), sys.stderr)


def report_bug() -> None:
    import traceback

    quote_error(traceback.format_exc())
    complain("this is a bug in cudadoctor; please report it with the lines above")


@contextlib.contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """Give a function that says what is under way: to a spinner, or in a log only once that takes long."""
    if not sys.stderr.isatty():
        yield _SlowStages().tell
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status("starting") as status:
        yield lambda text: status.update(Text(printable(text)))


class _SlowStages:
    def __init__(self) -> None:
        self._stage, self._due = "", 0.0

    def tell(self, stage: str) -> None:
        if stage != self._stage:
            self._stage, self._due = stage, time.monotonic() + _SLOW_SECONDS
        elif time.monotonic() > self._due:
            self._due = float("inf")
            show([[f"cudadoctor: still {stage}"]], sys.stderr)


class _Output(io.TextIOWrapper):
    """A standard stream, which can be closed, full or without a reader.

    A write never raises, so that a repair under way is neither cut short nor rolled back for it. The failure
    is kept, for the command to report when its work is done.
    """

    failure: OSError | None = None
    is_script = False

    def write(self, text: str) -> int:
        shown = text
        if not (self.is_script or self.encoding.lower().startswith("utf")):
            for sign, plain in _ASCII_SIGNS.items():
                shown = shown.replace(sign, plain)
        try:
            super().write(shown)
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
        sys.stdout.is_script = True


def take_output_failure() -> str | None:
    """Return why some of standard output was lost, and forget it."""
    if not isinstance(sys.stdout, _Output):
        return None
    failure, sys.stdout.failure = sys.stdout.failure, None
    return f"cannot write to standard output: {failure.strerror}" if failure else None


def command_line(words: Sequence[str], platform: str = sys.platform, settings: Settings = ()) -> str:
    """Return the words as the user's shell takes them. Give `platform` wherever a snapshot can name it."""
    return command_for(users_shell(platform), words, settings)


_WINDOWS_SHELLS: dict[str, Shell] = {"cmd": "cmd", "powershell": "powershell", "pwsh": "pwsh"}


@cache
def users_shell(platform: str) -> Shell:
    """On Windows, the nearest shell among the processes that started this one, and else cmd."""
    if platform != "win32":
        return "sh"
    if sys.platform == "win32":
        import shellingham

        with contextlib.suppress(OSError):
            return _WINDOWS_SHELLS.get(shellingham.detect_shell()[0], "sh")
    return "cmd"
