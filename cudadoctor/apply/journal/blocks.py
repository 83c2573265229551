"""The marked blocks that a repair writes into activation scripts. Users' files hold the markers."""

from __future__ import annotations

import os
import re
from pathlib import Path

from cudadoctor.apply.system.files import content_of_bytes
from cudadoctor.model.journal import Content

BEGIN = "# >>> cudadoctor: repaired variables; `cudadoctor undo` removes this >>>"
END = "# <<< cudadoctor <<<"
BATCH_BEGIN = "@rem cudadoctor: repaired variables, until `cudadoctor undo`"
BATCH_END = "@rem cudadoctor: end"
_BLOCK = re.compile(
    rf"^(?:{re.escape(BEGIN)}|{re.escape(BATCH_BEGIN)})\r?\n.*?"
    rf"^(?:{re.escape(END)}|{re.escape(BATCH_END)})\r?$\n?",
    re.MULTILINE | re.DOTALL,
)


def is_script(key: str) -> bool:
    """Whether a repair keeps blocks in this file."""
    return bool(re.search(r"(^(bin|Scripts).(de)?[aA]ctivate|.zz-cudadoctor)(\.\w+)?$", key))


def script_text(path: str | Path | None) -> str:
    return os.fsdecode(Path(path).read_bytes()) if path and os.path.isfile(path) else ""


def blocks_in(script: str) -> list[str]:
    return _BLOCK.findall(script)


def content_of_blocks(script: str) -> Content:
    """An editor that only changes the line ends has not edited them."""
    lines = "".join(blocks_in(script)).splitlines()
    return "blocks:" + content_of_bytes(os.fsencode("\n".join(lines)))


def without_blocks(script: str) -> str:
    return _BLOCK.sub("", script)


def with_blocks_of(earlier: str, script: str) -> str:
    """The script with each block as it is in `earlier`, or without it."""
    old_blocks = iter(blocks_in(earlier))
    return _BLOCK.sub(lambda _: next(old_blocks, ""), script)


def with_block(block: str, script: str) -> str:
    """The script with this block in the place of its own, or else at its end."""
    script = script.removeprefix("\ufeff")  # it would hide a marker on the first line
    if not script or has_stray_marker(script):
        return block
    return with_blocks_of(block, script) if blocks_in(script) else script.removesuffix("\n") + "\n" + block


def has_stray_marker(script: str) -> bool:
    """An edit has cut a block, so its end can no longer be told."""
    rest = without_blocks(script)
    return any(marker in rest for marker in (BEGIN, END, BATCH_BEGIN, BATCH_END))
