"""Read a log of any size in bounded memory, and find the lines that a pattern matches.

`blocks` turns chunks of bytes into text, and drops each line that differs from an earlier one only in its
counters, which is most of a training log. `Pattern` skips a whole block that lacks the words of which every
match holds one. Both are only for speed. Each line is first restored to what the program printed,
before a log collector, a terminal or a web page changed it.

A new kind of counter goes in _COUNTERS, which must never match an error code. `needed_words` may always
answer with an empty word, so let it do that for any syntax that it does not follow.
"""

from __future__ import annotations

import codecs
import html
import itertools
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property

from cudadoctor.expressions.compiler import compile_pattern
from cudadoctor.model.credentials import without_credentials

MAX_LINE = 4000  # a longer line is read in overlapping pieces
_OVERLAP = 400
_MOST_REMEMBERED = 200_000
# Counters and time stamps, so that the lines of a training loop count as one. Error codes are shorter.
_COUNTERS = re.compile(r"\d[\d.:,e+-]{3,}|(?<=[\[=/])\d+(?=[\]/ ,])|\d+(?=[/%])|(?<=step )\d+|(?<=epoch )\d+")
_NOT_LITERAL = re.compile(r"\\.|\[(?:\\.|[^\]\\])*\]|\{\d*,?\d*\}")
_INNER_GROUP = re.compile(r"\([^()]*\)")
_MOST_LAYERS = 3  # a message in JSON, in a collector's JSON, in a query's result
_COLOURS = re.compile(
    r"(?:\x1b|\\x1b|\\033|\\u001[bB]|\^\[|#033|␛)"
    r"(?:\[[0-?]*[ -/]*[@-~]|\([A-Z]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\))"
)
_ESCAPE = re.compile(r"""\\(?:u([\da-fA-F]{4})|x([\da-fA-F]{2})|([\\"'/nrt]))""")
_DRIVE = re.compile(r"\b[A-Z]:\\[a-z]")
_ENTITY = re.compile(r"&(?:#\d{1,6}|#x[\da-fA-F]{1,5}|quot|apos|amp|lt|gt|nbsp);")
_SPACES = re.compile(r"[ \t]{2,}|\t")
_ESCAPED_SPACE = {"n": "\n", "r": "\n", "t": " "}
# A byte that is not UTF-8 is most often from a Western Windows.
_FROM_BYTES = {0xDC00 + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(0x80, 0x100)}
_TO_ASCII = str.maketrans(
    dict.fromkeys("‘’‚‛′", "'")
    | dict.fromkeys("“”„‟", '"')
    | dict.fromkeys("‐‑‒–−", "-")
    | dict.fromkeys("\u0085\u2028\u2029", "\n")
    | dict.fromkeys("\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff", "")
)


def blocks(chunks: Iterable[bytes], secrets: Sequence[str]) -> Iterator[str]:
    """Yield the log as blocks of whole, plain lines, with repeated lines left out."""
    seen: set[int] = set()
    rest = ""
    for chunk in decoded(iter(chunks)):
        # Dropping NULs also makes UTF-16 readable where it was appended to another log.
        text = (rest + chunk.replace("\0", "")).replace("\r", "\n")
        whole, _, rest = text.rpartition("\n")
        if len(rest) > MAX_LINE:
            whole, rest = text, rest[-_OVERLAP:]
        yield _unseen(whole, seen, secrets)
    yield _unseen(rest, seen, secrets)


def decoded(chunks: Iterator[bytes]) -> Iterator[str]:
    """Return the chunks as text, from UTF-8 or from the UTF-16 that Windows PowerShell's `>` writes."""
    first = next(chunks, b"")
    is_utf16 = first.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) and b"\0" in first
    encoding, errors = ("utf-16", "replace") if is_utf16 else ("utf-8", "surrogateescape")
    return codecs.iterdecode(itertools.chain([first], chunks), encoding, errors)


def _unseen(text: str, seen: set[int], secrets: Sequence[str]) -> str:
    lines = without_colours(text).split("\n")
    fresh: list[str] = []
    for line in dict.fromkeys(lines):
        shape = hash(_COUNTERS.sub("", line))
        if shape in seen:
            continue
        seen.add(shape)
        for printed in printed_lines(line):
            fresh += _pieces(printed, secrets)
    if len(seen) > _MOST_REMEMBERED:
        seen.clear()
    return "\n".join(fresh)


def _pieces(line: str, secrets: Sequence[str]) -> list[str]:
    if len(line) <= MAX_LINE:
        return [line]
    line = without_credentials(line, secrets)  # a cut could part a secret from its name
    return [line[start : start + MAX_LINE] for start in range(0, len(line), MAX_LINE - _OVERLAP)]


class Pattern:
    """A regular expression is slow over megabytes, so a word that it needs is looked for first."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._words = [word.lower() for word in needed_words(text)]

    @cached_property
    def regex(self) -> re.Pattern[str]:
        """Compiled on use, since most logs lack most patterns' words."""
        return compile_pattern(self._text)

    def lines(self, block: str, lowered: str) -> Iterator[str]:
        """Yield the lines that match. `lowered` is the block in lower case, made once for all patterns."""
        words = [word for word in self._words if word in lowered]
        if not words:
            return
        word = words[0] if len(words) == 1 else ""
        for line in block.split("\n"):
            if word in line.lower() and self.regex.search(line):
                yield line


@cache
def needed_words(pattern: str) -> list[str]:
    """Return, for each alternative, the longest text that its matches hold; empty where that is unclear."""
    is_verbose = re.match(r"\(\?\w*x", pattern)
    has_long_escape = re.search(r"\\[xuUN0-9]", pattern)
    # A count such as {2} becomes a star, and each escape, class and group a dot. The rest is literal.
    outline = _NOT_LITERAL.sub(lambda match: "*" if match[0].startswith("{") else ".", pattern)
    while _INNER_GROUP.search(outline):
        outline = _INNER_GROUP.sub(".", outline)
    if is_verbose or has_long_escape:
        return [""]
    # A character before * or ? may be absent, so it goes with them.
    return [max(re.split(r".[*?]|[.+^$*?]", part), key=len) for part in outline.split("|")]


def without_colours(text: str) -> str:
    return _COLOURS.sub("", text)


def printed_lines(line: str) -> list[str]:
    """Return the lines that the program printed. One line of JSON can hold a whole traceback."""
    for _ in range(_MOST_LAYERS):
        if _is_escaped(line):
            line = without_colours(_ESCAPE.sub(_unescaped, line))
    line = _ENTITY.sub(lambda entity: html.unescape(entity[0]), line)
    if not line.isascii():
        line = unicodedata.normalize("NFKC", line.translate(_FROM_BYTES).translate(_TO_ASCII))
    return _SPACES.sub(" ", line).split("\n")


def _is_escaped(line: str) -> bool:
    r"""Return whether backslashes are escapes. The \n in a path such as bin\nvrtc64_120_0.dll is none."""
    return "\\" in line and "\\" not in _ESCAPE.sub("", line) and not _DRIVE.search(line)


def _unescaped(escape: re.Match[str]) -> str:
    code = escape[1] or escape[2]
    return chr(int(code, 16)) if code else _ESCAPED_SPACE.get(escape[3], escape[3])
