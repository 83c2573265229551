"""The marked blocks that `protect` adds to users' files. No journal holds them, so they come off exactly."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable

IN_SCRIPTS = (
    "# >>> cudadoctor protect: holds the GPU stack; `cudadoctor protect --off` removes this >>>",
    "# <<< cudadoctor protect <<<",
)
# micromamba knows no comments among pins. A pin of no package does nothing, and shows in a refusal.
IN_PINS = ("held-by-cudadoctor-protect ==0", "lift-with-cudadoctor-protect-off ==0")
# A block that has lost its end must not take the user's lines up to the next one's.
_BLOCK = "|".join(
    rf"^{begin}\r?\n(?:(?!{begin}).*\n)*?{end}\r?\n"
    for begin, end in (map(re.escape, markers) for markers in (IN_SCRIPTS, IN_PINS))
)


def hold_block(lines: Iterable[str], newline: str, markers: tuple[str, str] = IN_SCRIPTS) -> str:
    return newline.join([markers[0], *lines, markers[1], ""])


def without_hold(text: str) -> str:
    return edited(text, lambda lines, _: re.sub(_BLOCK, "", lines, flags=re.MULTILINE))


def edited(text: str, edit: Callable[[str, str], str]) -> str:
    """Give `edit` whole lines and their line end. A BOM stays, and so does the lack of a last line end."""
    lines = text.removeprefix("\ufeff")
    newline = "\r\n" if lines.partition("\n")[0].endswith("\r") else "\n"
    missing = newline if lines and not lines.endswith("\n") else ""
    return text.removesuffix(lines) + edit(lines + missing, newline).removesuffix(missing)
