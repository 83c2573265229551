"""Standard output and error. Users' text is shown as text: it can carry no escape sequence or markup."""

from __future__ import annotations

import contextlib
import io
import os
import re
import shutil
import sys
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TextIO

from cudadoctor.json_text import to_json

Span = str | tuple[str, str]  # text, or text and a rich style
Line = Sequence[Span]

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_WIDEST = 110


def prepare() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def width() -> int:
    return max(40, min(shutil.get_terminal_size((80, 24)).columns, _WIDEST))


def visible(text: str) -> str:
    """Control characters, and bytes that are no text, as their escapes."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def wrapped(text: str, indent: int = 0) -> list[str]:
    """For text that starts at column `indent`. Paths and other long words stay whole."""
    room = max(20, width() - indent)
    return textwrap.wrap(visible(text), room, break_long_words=False, break_on_hyphens=False) or [""]


def paragraph(text: str, indent: int = 0) -> list[Line]:
    return [[" " * indent + line] for line in wrapped(text, indent)]


def styled(span: Span) -> tuple[str, str]:
    return (span, "") if isinstance(span, str) else span


def text_of(line: Line) -> str:
    return "".join(styled(span)[0] for span in line)


def plain_text(line: Line) -> str:
    """The line as it is shown where there is no colour."""
    return visible(text_of(line)).rstrip()


def show(lines: Iterable[Line], stream: TextIO | None = None) -> None:
    """Lines are never wrapped here, so that a command can be copied."""
    stream = stream or sys.stdout
    if not stream.isatty():
        write("".join(f"{plain_text(line)}\n" for line in lines), stream)
        return
    from rich.console import Console
    from rich.text import Text

    rows = []
    for line in lines:
        spans = [(visible(text), style) for text, style in map(styled, line)]
        rows.append(Text.assemble(*spans))
    Console(file=stream, soft_wrap=True).print(Text("\n").join(rows))


def write(text: str, stream: TextIO | None = None) -> None:
    """For text that is already safe for its reader: a script, Markdown or JSON."""
    stream = stream or sys.stdout
    try:
        stream.write(text)
        stream.flush()
    except BrokenPipeError:
        # The reader has seen enough, as `head` has. The exit status still tells the verdict.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def write_json(document: object) -> None:
    write(to_json(document, indent=2) + "\n")


def complain(message: str) -> None:
    show(([("cudadoctor: ", "bold red"), line] for line in message.split("\n")), sys.stderr)


def report_bug() -> None:
    import traceback

    traceback.print_exc()
    complain("this is a bug in cudadoctor; please report it with the lines above")


@contextlib.contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """A spinner on a terminal's standard error, and nothing elsewhere."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status("starting") as status:
        yield lambda text: status.update(Text(visible(text)))
