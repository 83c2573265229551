"""A log's line as the program printed it, before a log collector, a terminal or a web page changed it."""

from __future__ import annotations

import html
import re
import unicodedata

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


def without_colours(text: str) -> str:
    return _COLOURS.sub("", text)


def printed_lines(line: str) -> list[str]:
    """One line of JSON can hold a whole traceback."""
    for _ in range(_MOST_LAYERS):
        if _is_escaped(line):
            line = without_colours(_ESCAPE.sub(_unescaped, line))
    line = _ENTITY.sub(lambda entity: html.unescape(entity[0]), line)
    if not line.isascii():
        line = unicodedata.normalize("NFKC", line.translate(_FROM_BYTES).translate(_TO_ASCII))
    return _SPACES.sub(" ", line).split("\n")


def _is_escaped(line: str) -> bool:
    r"""The \n in a Windows path such as bin\nvrtc64_120_0.dll is no line break."""
    return "\\" in line and "\\" not in _ESCAPE.sub("", line) and not _DRIVE.search(line)


def _unescaped(escape: re.Match[str]) -> str:
    code = escape[1] or escape[2]
    return chr(int(code, 16)) if code else _ESCAPED_SPACE.get(escape[3], escape[3])
