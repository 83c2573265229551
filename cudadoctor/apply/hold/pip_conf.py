"""The hold's line in an environment's pip.conf.

It is `requirement`, naming a file that only includes the constraints. pip takes one value for each setting,
so a `constraint` here would hide the user's own, and PIP_CONSTRAINT would hide it. The lines are known by
their words and not by markers, since `pip config set` rewrites the file without its comments.
"""

from __future__ import annotations

import re

from cudadoctor.apply.journal.hold_blocks import edited
from cudadoctor.model.facts.environment import HOLD_FOLDER

_COMMENT = "# cudadoctor protect holds the GPU stack with the next line; `cudadoctor protect --off` lifts it"
_OWN_HEADER = "[install]  # added by cudadoctor protect"
_LINES = re.compile(rf"^[ \t]*({re.escape(_COMMENT)}|requirement *= *file:\S*/{HOLD_FOLDER}/\S*)\r?\n", re.M)
_HEADER = re.compile(r"^[ \t]*\[install\].*\n", re.M)
_NEXT_ENTRY = re.compile(r"^([ \t]*)([^#;\s])", re.M)


def with_setting(text: str, address: str) -> str:
    def add(lines: str, newline: str) -> str:
        header = _HEADER.search(lines)
        place = header.end() if header else 0
        # A line that is indented further than ours would continue its value.
        following = _NEXT_ENTRY.search(lines, place)
        indent = following[1] if following else ""
        added = [
            *([] if header else [_OWN_HEADER]),
            indent + _COMMENT,
            f"{indent}requirement = {address}",
            "",
        ]
        return lines[:place] + newline.join(added) + lines[place:]

    return edited(without_setting(text), add)


def without_setting(text: str) -> str:
    def remove(lines: str, _: str) -> str:
        head, header, rest = _LINES.sub("", lines).partition(_OWN_HEADER)
        following = _NEXT_ENTRY.search(rest)
        if header and following and following[2] != "[":
            return f"{head}[install]{rest}"  # the user has put settings under it
        return head + rest.partition("\n")[2]

    return edited(text, remove)
