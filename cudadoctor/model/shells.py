"""Commands and variables as each shell reads them. Whatever a word holds, it reaches the program as it is."""

from __future__ import annotations

import re
import shlex
from collections.abc import Sequence
from typing import Literal

# `powershell` is the 5.1 that Windows brings, and `pwsh` a later one. `batch` is cmd reading a file.
Shell = Literal["sh", "cmd", "batch", "powershell", "pwsh"]
Settings = Sequence[tuple[str, str]]  # variables, with their values

# PowerShell 5.1 splits an option at a dot or a colon.
_NEEDS_NO_QUOTES = re.compile(r"[\w\\/:.+][\w\\/:.+=-]*|-[\w-]*", re.ASCII)
_SPECIAL_TO_POWERSHELL = re.compile('[`$"\u201c-\u201e]')  # typographic quotes end a string too


def command_for(shell: Shell, words: Sequence[str], settings: Settings = ()) -> str:
    """Return the line that runs the words. On Windows the `settings` outlast the command."""
    line = " ".join(quoted(shell, word) for word in words)
    if shell == "sh":
        return "".join(f"{name}={quoted(shell, value)} " for name, value in settings) + line
    is_cmd = shell in ("cmd", "batch")
    if not is_cmd and line.startswith('"'):
        line = f"& {line}"
    assignments = [assignment(shell, name, value) for name, value in settings]
    return (" && " if is_cmd else "; ").join([*assignments, line])


def quoted(shell: Shell, word: str) -> str:
    """Return one word of a command. Where cmd and PowerShell can read the same text, both get it."""
    if shell == "sh":
        return re.sub("[^\n -~]", _as_printf, shlex.quote(word))  # $(…) would drop a line break
    if _NEEDS_NO_QUOTES.fullmatch(word):
        return word
    if shell in ("cmd", "batch"):
        return _quoted_for_cmd(shell, word)
    if shell == "powershell":
        # It passes on what it has read without an escape, in quotes of its own if that holds a space.
        word = re.sub(r'(\\*)"', r'\1\1\\"', word)
        word = _before_a_quote(word) if re.search(r"\s", word) else word
    return _powershell_string(word)


def assignment(shell: Shell, name: str, value: str | None, separator: str = ":") -> str:
    """Return the line that sets the variable, or with None unsets it."""
    if value and _is_git_bashs_path(shell, name, separator):
        return f'export PATH="$(cygpath -p {quoted(shell, value)})"'
    if shell == "sh":
        return f"unset {name}" if value is None else f"export {name}={quoted(shell, value)}"
    if shell in ("powershell", "pwsh"):
        return f"$env:{name} = {'$null' if value is None else _powershell_string(value)}"
    value = value or ""
    if shell == "batch":
        value = value.replace("%", "%%")
    if '"' not in value and (shell == "batch" or "%" not in value):
        return f'set "{name}={value}"'
    special = '["^&|<>()]' if shell == "batch" else '["^&|<>()%]'
    return "set " + re.sub(special, r"^\g<0>", f'"{name}={value}"')


def prepending(shell: Shell, name: str, entry: str, separator: str) -> str:
    """Return a script's line that puts the entry first on a path."""
    if shell == "sh":
        between = ":" if _is_git_bashs_path(shell, name, separator) else separator
        return f'{assignment(shell, name, entry, separator)}"${{{name}:+{between}${name}}}"'
    line = assignment(shell, name, entry + separator)
    if shell in ("powershell", "pwsh"):
        return f"{line} + $env:{name}"
    return re.sub(r'\^?"$', rf"%{name}%\g<0>", line)


def _is_git_bashs_path(shell: Shell, name: str, separator: str) -> bool:
    """It holds that one variable in the form of Unix."""
    return (shell, name, separator) == ("sh", "PATH", ";")


def _as_printf(character: re.Match[str]) -> str:
    if character[0].isprintable():
        return character[0]
    is_byte = "\udc80" <= character[0] <= "\udcff"
    data = character[0].encode(errors="surrogateescape" if is_byte else "replace")
    escapes = "".join(f"\\{byte:o}" for byte in data)
    return f"""'"$(printf '{escapes}')"'"""


def _quoted_for_cmd(shell: Shell, word: str) -> str:
    word = re.sub(r'(\\*)"', r'\1\1""', word)  # two quotes, so that cmd stays inside the outer ones
    if shell == "batch":
        return '"' + _before_a_quote(word).replace("%", "%%") + '"'
    # At the prompt a % has an escape only outside quotes. The %2B of an address names no variable.
    parts = re.split(r"%(?!\d)", word)
    return "^%".join(part and f'"{_before_a_quote(part)}"' for part in parts) or '""'


def _before_a_quote(text: str) -> str:
    """A program would take a last backslash for the escape of that quote."""
    return text + "\\" * (len(text) - len(text.rstrip("\\")))


def _powershell_string(text: str) -> str:
    return '"' + _SPECIAL_TO_POWERSHELL.sub(r"`\g<0>", text) + '"'
