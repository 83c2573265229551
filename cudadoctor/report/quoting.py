"""Commands as a shell of the examined machine takes them."""

from __future__ import annotations

import re
import shlex
import sys
from collections.abc import Sequence


def command_line(words: Sequence[str], platform: str = sys.platform) -> str:
    """Give `platform` wherever the command can come from a snapshot."""
    if platform != "win32":
        return shlex.join(words)
    # cmd and PowerShell agree only on double quotes.
    return " ".join(word if re.fullmatch(r"[\w\\/:.+-]+", word) else f'"{word}"' for word in words)
