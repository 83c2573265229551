"""Read the texts in a binary's constants, such as the names of the libraries that it opens as it runs."""

from __future__ import annotations

import re

from cudadoctor.binaries.shared_object import SharedObject
from cudadoctor.files import read_bytes

_MOST_CONSTANTS = 64 << 20  # more than that is kernels or weights
_LONGEST_NAME = 48
# Only a text that ends with the name can be handed to dlopen. One with words before it is a message.
_WHOLE_NAME = re.compile(rb"(?<![ \w])lib[\w+-]+\.so[.\w%{}]*\Z")


def library_names(path: str, binary: SharedObject) -> frozenset[str]:
    """The texts that are a library's file name, or a template for one."""
    content, names, start = _constants(path, binary), set(), 0
    # A search for a fixed text is many times quicker than a pattern.
    while (at := content.find(b".so", start)) >= 0:
        before = content[max(at - _LONGEST_NAME, 0) : at].rpartition(b"\0")[2]
        after, terminator, _ = content[at : at + _LONGEST_NAME].partition(b"\0")
        if terminator and (match := _WHOLE_NAME.search(before + after)):
            names.add(match[0].decode())
        start = at + len(after)
    return frozenset(names)


def first_text(path: str, binary: SharedObject, pattern: str) -> str | None:
    match = re.search(pattern.encode(), _constants(path, binary))
    return match[0].decode(errors="replace") if match else None


def _constants(path: str, binary: SharedObject) -> bytes:
    start, size = binary.sections.get(".rodata", (0, 0))
    return read_bytes(path, start, min(size, _MOST_CONSTANTS)) if start < 1 << 40 else b""
