"""Give variable changes a home: the saved list, and the environment's activation scripts."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from cudadoctor.apply.activation.cmd import batch_scripts, runnable_by_powershell
from cudadoctor.apply.activation.shells import POWERSHELL, SHELLS, Shell
from cudadoctor.apply.journal.record import Journal
from cudadoctor.apply.system.failures import RepairError
from cudadoctor.apply.system.files import draft_of, replace_content
from cudadoctor.model.facts.environment import Environment
from cudadoctor.model.facts.variables import VariableChange
from cudadoctor.saved_variables import read_saved_changes, saved_variables_path, saved_variables_text

_BEGIN = "# >>> cudadoctor: repaired variables; `cudadoctor undo` removes this >>>"
_END = "# <<< cudadoctor <<<"
_BLOCK = re.compile(rf"^{re.escape(_BEGIN)}\n.*?^{re.escape(_END)}\n", re.MULTILINE | re.DOTALL)

Scripts = Iterator[tuple[Path, str]]


def saved_list(prefix: Path) -> Path:
    return Path(saved_variables_path(prefix))


def save_change(change: VariableChange, environment: Environment, journal: Journal, *, hooks: bool) -> None:
    if not re.fullmatch(r"[A-Za-z_]\w*", change.name, re.ASCII):
        raise RepairError(f"{change.name!r} is not a variable's name")
    path = saved_list(journal.prefix)
    earlier = read_saved_changes(journal.prefix)
    # Only ever appended to: an active shell knows a change by its position.
    changes = (*earlier, change)
    contents = {path: saved_variables_text(changes).encode()}
    if hooks and environment.kind != "system":
        contents |= {at: os.fsencode(text) for at, text in _scripts(environment, journal.prefix, changes)}
    journal.protect([*contents, draft_of(path)])
    for target, content in contents.items():
        replace_content(target, content)


def _scripts(environment: Environment, prefix: Path, changes: Sequence[VariableChange]) -> Scripts:
    is_conda = environment.kind == "conda"
    scripts = _conda_hooks if is_conda else _venv_scripts
    if environment.platform != "win32":
        yield from (script for shell in SHELLS for script in scripts(shell, prefix, changes))
        return
    # Not sh: Git Bash has a PATH of another form.
    yield from ((at, runnable_by_powershell(text)) for at, text in scripts(POWERSHELL, prefix, changes))
    yield from batch_scripts(prefix, _owner(prefix), changes, conda=is_conda)


def _conda_hooks(shell: Shell, prefix: Path, changes: Sequence[VariableChange]) -> Scripts:
    reverting = shell.reverting(_owner(prefix), changes)
    # `conda run` activates again in a shell that is already active.
    calls = {"activate.d": [*reverting, *shell.changing(_owner(prefix), changes)], "deactivate.d": reverting}
    for folder, lines in calls.items():
        # Hooks run in the order of their names, and ours has the last word.
        yield prefix / "etc/conda" / folder / f"zz-cudadoctor.{shell.suffix}", _block(shell.functions(), *lines)


def _venv_scripts(shell: Shell, prefix: Path, changes: Sequence[VariableChange]) -> Scripts:
    for path in (path for path in prefix.glob("*/[aA]ctivate*") if path.name in shell.venv_scripts):
        script = _BLOCK.sub("", os.fsdecode(path.read_bytes()))
        opening = re.search(rf"^{shell.deactivate}.*\n", script, re.MULTILINE)
        if not opening:
            raise RepairError(f"{path} has no `deactivate` function in which to reverse the change")
        head, rest = script[: opening.end()], script[opening.end() :].removesuffix("\n") + "\n"
        reverting = _block(shell.functions(), *shell.reverting(_owner(prefix), changes))
        # Every activation script starts by calling its `deactivate`, which defines the functions.
        yield path, head + reverting + rest + _block(*shell.changing(_owner(prefix), changes))


def _owner(prefix: Path) -> str:
    """Tells apart the memories of two environments that are active in one shell."""
    return hashlib.sha256(os.fsencode(prefix)).hexdigest()[:6].upper()


def _block(*lines: str) -> str:
    return "\n".join([_BEGIN, *lines, _END, ""])
