"""Variable changes in the language of each shell.

A change remembers the variable before and after it. Reverting restores the old value where the variable
still has the new one. Otherwise something else has edited it since, as conda does with PATH, and only our
entry is taken out or put back. The memory is exported, since a subshell may be the one that deactivates.
It holds `x` for a variable that is not set, and `x=VALUE` for one that is.

functions.sh, functions.fish and functions.ps1 do this, and are copied into each activation block. Another
shell needs such a file, which defines `_cudadoctor_change` and `_cudadoctor_revert`, a row in SHELLS,
and the names of its scripts in activation_files.py.
"""

from __future__ import annotations

import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import resources

from cudadoctor.model.facts.environment import VariableChange
from cudadoctor.saved_variables import SLOT_PREFIX


@dataclass(frozen=True)
class Shell:
    suffix: str  # of its functions file, and of a conda hook
    deactivate: str  # a pattern for the line that opens a venv's `deactivate`
    quote: Callable[[str], str]

    def functions(self) -> str:
        text = resources.files(__package__).joinpath(f"functions.{self.suffix}").read_text(encoding="utf-8")
        return "\n".join(line for line in text.splitlines() if line and not line.lstrip().startswith("#"))

    def changing(self, environment_id: str, changes: Sequence[VariableChange]) -> list[str]:
        return self._calls("_cudadoctor_change", environment_id, changes)

    def reverting(self, environment_id: str, changes: Sequence[VariableChange]) -> list[str]:
        return self._calls("_cudadoctor_revert", environment_id, changes)[::-1]

    def _calls(self, function: str, environment_id: str, changes: Sequence[VariableChange]) -> list[str]:
        calls = []
        for number, change in enumerate(changes):
            slot = f"{SLOT_PREFIX}{environment_id}_{number}"
            calls.append(f"{function} {slot} {change.action} {change.name} {self.quote(change.value)}")
        return calls


def _quote_for_fish(text: str) -> str:
    return "'" + re.sub(r"['\\]", r"\\\g<0>", text) + "'"


def _quote_for_powershell(text: str) -> str:
    # Typographic quotes end a string too.
    return "'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", text) + "'"


SHELLS = (
    Shell("sh", r"deactivate *\(\) *\{", shlex.quote),
    Shell("fish", r"function deactivate\b", _quote_for_fish),
    Shell("ps1", r"function global:deactivate\b", _quote_for_powershell),
)
