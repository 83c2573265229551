"""Commands as a shell of the examined machine takes them."""

from __future__ import annotations

import re
import shlex
import sys
from collections.abc import Sequence

from cudadoctor.report.terminal import CONTROL


def command_line(words: Sequence[str], platform: str = sys.platform) -> str:
    """Return the words as a shell takes them. Give `platform` wherever they can come from a snapshot."""
    if platform != "win32":
        return " ".join(map(shell_word, words))
    # cmd and PowerShell agree only on double quotes.
    return " ".join(word if re.fullmatch(r"[\w\\/:.+-]+", word) else f'"{word}"' for word in words)


def shell_word(word: str) -> str:
    """Return the word quoted, with a printf for each control character and each byte that is no text."""
    return CONTROL.sub(_as_printf, shlex.quote(word))


def _as_printf(character: re.Match[str]) -> str:
    if character[0] == "\n":
        return "\n"  # $(…) would drop it
    is_byte = "\udc80" <= character[0] <= "\udcff"
    data = character[0].encode(errors="surrogateescape" if is_byte else "replace")
    escapes = "".join(f"\\{byte:o}" for byte in data)
    return f"""'"$(printf '{escapes}')"'"""
