"""Read the texts in a binary's constants, such as the names of the libraries that it opens as it runs."""

from __future__ import annotations

import contextlib
import mmap
import re
from collections.abc import Iterator

from cudadoctor.binaries.shared_object import SharedObject
from cudadoctor.files import open_regular

_MOST_CONSTANTS = 64 << 20  # more than that is kernels or weights
_LONGEST_NAME = 48
# Only a text that ends with the name can be handed to dlopen. One with words before it is a message.
_WHOLE_NAME = re.compile(rb"(?<![ \w])lib[\w+-]+\.so[.\w%{}]*\Z")


def library_names(path: str, binary: SharedObject) -> frozenset[str]:
    """The texts that are a library's file name, or a template for one."""
    names = set()
    with _constants(path, binary) as (content, start, end):
        # A search for a fixed text is many times quicker than a pattern.
        while (at := content.find(b".so", start, end)) >= 0:
            before = content[max(at - _LONGEST_NAME, 0) : at].rpartition(b"\0")[2]
            after, terminator, _ = content[at : at + _LONGEST_NAME].partition(b"\0")
            if terminator and (match := _WHOLE_NAME.search(before + after)):
                names.add(match[0].decode())
            start = at + len(after)
    return frozenset(names)


def first_text(path: str, binary: SharedObject, pattern: str) -> str | None:
    with _constants(path, binary) as (content, start, end):
        match = re.search(pattern.encode(), content[start:end])
    return match[0].decode(errors="replace") if match else None


@contextlib.contextmanager
def _constants(path: str, binary: SharedObject) -> Iterator[tuple[mmap.mmap | bytes, int, int]]:
    """The file's content, and where its constants start and end. None are there if it cannot be read."""
    start, size = binary.sections.get(".rodata", (0, 0))
    with contextlib.ExitStack() as stack:
        content: mmap.mmap | bytes = b""
        with contextlib.suppress(OSError, ValueError):
            file = stack.enter_context(open_regular(path))
            content = stack.enter_context(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        yield content, min(start, len(content)), min(start + min(size, _MOST_CONSTANTS), len(content))
