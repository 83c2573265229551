"""The lines of a requirements file. https://pip.pypa.io/en/stable/reference/requirements-file-format/"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from cudadoctor.distributions.user_files import read_user_text

_COMMENT = re.compile(r"(?:^|\s)#(.*)")
_INCLUDE = re.compile(r"(?:-r|--requirement)[ =]*(.+)")
_INDEX = re.compile(r"(?:-i|--index-url|--extra-index-url)[ =]*(\S+)")


class Line(NamedTuple):
    text: str  # joined with its continuations, and without its comment or its hashes
    file: str
    number: int
    comments: tuple[str, ...] = ()  # its own, and the indented ones below it

    @property
    def is_option(self) -> bool:
        return self.text.startswith("-")

    @property
    def index_address(self) -> str | None:
        match = _INDEX.fullmatch(self.text)
        return match and match[1].strip("'\"")


def lines_of(path: str, text: str) -> list[Line]:
    """Return the logical lines of a requirements file.

    https://pip.pypa.io/en/stable/reference/requirements-file-format/
    """
    lines: list[Line] = []
    is_continued = False
    for number, raw in enumerate(text.split("\n"), 1):
        content, *comment = (part.strip() for part in _COMMENT.split(raw)[:2])
        words = re.sub(r"(^|\s)--hash[ =]\S+", "", content.removesuffix("\\")).strip()
        if lines and (is_continued or (comment and not content and raw[0].isspace())):
            last = lines[-1]
            lines[-1] = last._replace(
                text=f"{last.text} {words}".strip(), comments=(*last.comments, *comment)
            )
        elif content:
            lines.append(Line(words, path, number, tuple(comment)))
        is_continued = content.endswith("\\")
    return lines


def with_includes(lines: Iterable[Line], seen: set[str] | None = None) -> Iterator[Line]:
    """Yield the lines with each `-r FILE` expanded. A file is taken once, so a circle ends."""
    seen = set() if seen is None else seen
    for line in lines:
        include = _INCLUDE.fullmatch(line.text)
        if include is None:
            yield line
            continue
        seen.add(os.path.realpath(line.file))
        path = os.path.normpath(os.path.join(os.path.dirname(line.file), include[1].strip("'\"")))
        if os.path.realpath(path) not in seen:
            seen.add(os.path.realpath(path))
            yield from with_includes(lines_of(path, read_user_text(path)), seen)
