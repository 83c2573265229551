"""Read a log of any size in bounded memory, and find the lines that a pattern matches.

`blocks` turns chunks of bytes into text, and drops each line that differs from an earlier one only in its
counters, which is most of a training log. `Pattern` skips a whole block that lacks a word that every match
must hold. Both are only for speed.

A new kind of counter goes in _COUNTERS, which must never match an error code. `needed_word` may always
answer with an empty word, so let it do that for any syntax that it does not follow.
"""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterable, Iterator

from cudadoctor.expressions.compiler import compile_pattern

MAX_LINE = 4000  # a longer line is read in overlapping pieces
_OVERLAP = 400
_MOST_REMEMBERED = 200_000
_ESCAPES = re.compile(r"(?:\x1b|\\x1b|\\033|\\u001b)(?:\[[0-?]*[ -/]*[@-~]|\([A-Z])")
# Counters and time stamps, so that the lines of a training loop count as one. Error codes are shorter.
_COUNTERS = re.compile(r"\d[\d.:,e+-]{3,}|(?<=[\[=/])\d+(?=[\]/ ,])|\d+(?=[/%])|(?<=step )\d+|(?<=epoch )\d+")
_NOT_LITERAL = re.compile(r"\\.|\[(?:\\.|[^\]\\])*\]|\{\d*,?\d*\}")
_INNER_GROUP = re.compile(r"\([^()]*\)")


def blocks(chunks: Iterable[bytes]) -> Iterator[str]:
    """The log as blocks of whole lines, free of colour codes, with repeated lines left out."""
    decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
    seen: set[int] = set()
    rest = ""
    for chunk in chunks:
        # Dropping NULs also makes UTF-16, as PowerShell redirects it, readable.
        text = (rest + decoder.decode(chunk.replace(b"\0", b""))).replace("\r", "\n")
        whole, _, rest = text.rpartition("\n")
        if len(rest) > MAX_LINE:
            whole, rest = text, rest[-_OVERLAP:]
        yield _unseen(whole, seen)
    yield _unseen(rest, seen)


def _unseen(text: str, seen: set[int]) -> str:
    lines = _ESCAPES.sub("", text).split("\n")
    fresh = []
    for line in dict.fromkeys(lines):
        shape = hash(_COUNTERS.sub("", line))
        if shape in seen:
            continue
        seen.add(shape)
        fresh += [line[start : start + MAX_LINE] for start in range(0, len(line), MAX_LINE - _OVERLAP)]
    if len(seen) > _MOST_REMEMBERED:
        seen.clear()
    return "\n".join(fresh)


class Pattern:
    """A regular expression is slow over megabytes, so a word that it needs is looked for first."""

    def __init__(self, text: str) -> None:
        self.regex = compile_pattern(text)
        self._word = needed_word(text).lower()

    def lines(self, block: str, lowered: str) -> Iterator[str]:
        """`lowered` is the block in lower case, which the caller makes once for all patterns."""
        if self._word not in lowered:
            return
        for line in block.split("\n"):
            if self._word in line.lower() and self.regex.search(line):
                yield line


def needed_word(pattern: str) -> str:
    """The longest text that every match must hold; empty where that is not plain to see."""
    is_verbose = re.match(r"\(\?\w*x", pattern)
    has_long_escape = re.search(r"\\[xuUN0-9]", pattern)
    # A count such as {2} becomes a star, and each escape, class and group a dot. The rest is literal.
    outline = _NOT_LITERAL.sub(lambda match: "*" if match[0].startswith("{") else ".", pattern)
    while _INNER_GROUP.search(outline):
        outline = _INNER_GROUP.sub(".", outline)
    if "|" in outline or is_verbose or has_long_escape:
        return ""
    # A character before * or ? may be absent, so it goes with them.
    return max(re.split(r".[*?]|[.+^$*?]", outline), key=len)
