"""The hold's block in conda's file of pins, and how our own runs pass over it.

No option ignores only some pins. So a change is solved in a stand-in for the environment that has only the
user's, and its result is then installed with none.
"""

from __future__ import annotations

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from cudadoctor.apply.journal.blocks import script_text
from cudadoctor.apply.journal.hold_blocks import IN_PINS, edited, hold_block, without_hold
from cudadoctor.model.hold import Held

PINS = os.path.join("conda-meta", "pinned")


def with_pins(text: str, held: Sequence[Held]) -> str:
    """Ours come first: of two pins of a package, conda takes the later, and the user's must stay in force."""
    pins = [each.text for each in held]
    return edited(without_hold(text), lambda lines, newline: hold_block(pins, newline, IN_PINS) + lines)


def has_hold(prefix: Path) -> bool:
    pins = script_text(prefix / PINS)
    return pins != without_hold(pins)


def stand_in_without_hold(prefix: Path, folder: Path) -> Path:
    """Fill the folder with all that a dry run reads. Only the records are copies; the rest are links."""
    shutil.copytree(prefix / "conda-meta", folder / "conda-meta")
    (folder / PINS).write_bytes(os.fsencode(without_hold(script_text(prefix / PINS))))
    for path in prefix.iterdir():
        if path.name != "conda-meta" and not folder.is_relative_to(path):
            if os.name != "nt":
                (folder / path.name).symlink_to(path)
            elif "condarc" in path.name and path.is_file():  # links need a privilege there
                shutil.copy(path, folder)
    return folder
