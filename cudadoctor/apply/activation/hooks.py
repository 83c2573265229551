"""Save a variable change: in variables.json, and in the environment's activation scripts.

`check` and `run` read variables.json. The scripts are written anew from its whole list each time. A conda
environment gets hook files of ours in activate.d and deactivate.d. A venv has no hooks, so its own scripts
get two marked blocks: one inside `deactivate`, which reverts the changes, and one at the end, which makes
them.

shells.py has the code for each shell, and says how to add one. Windows' batch files are in cmd.py.
A Jupyter kernel's change goes to kernel.py instead. Without activation, Python has its start-up hook.
"""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from cudadoctor.apply.activation.cmd import batch_scripts, runnable_by_powershell
from cudadoctor.apply.activation.kernel import save_in_kernel
from cudadoctor.apply.activation.shells import SHELLS, Shell
from cudadoctor.apply.journal import blocks
from cudadoctor.apply.journal.record import Journal
from cudadoctor.apply.system.failures import RepairError
from cudadoctor.apply.system.files import temporary_path
from cudadoctor.model.facts.environment import Environment, VariableChange
from cudadoctor.saved_variables import (
    conda_hook,
    read_saved_changes,
    saved_variables_path,
    saved_variables_text,
    shell_suffixes,
    venv_scripts,
)

Scripts = Iterator[tuple[Path, str]]


def save_change(
    change: VariableChange | None, environment: Environment, journal: Journal, *, hooks: bool
) -> None:
    """Save the change, and write all saved ones into the scripts. With no change, only do the second."""
    if change and not re.fullmatch(r"[A-Za-z_]\w*", change.name, re.ASCII):
        raise RepairError(f"{change.name!r} is not a variable's name")
    if change and environment.kernel and environment.kernel.file:
        save_in_kernel(change, environment.kernel.file, environment, journal)
        return
    path = Path(saved_variables_path(journal.prefix))
    if path.exists() and not os.access(path, os.R_OK):
        raise RepairError(f"{path} cannot be read, so the repairs that it holds would be lost")
    earlier = read_saved_changes(journal.prefix)
    # Only ever appended to: an active shell knows a change by its position.
    changes = (*earlier, change) if change and not _holds(change, earlier) else earlier
    contents = {path: saved_variables_text(changes).encode()}
    if hooks and environment.can_be_activated:
        for script, text in _scripts(environment, journal.prefix, changes):
            contents[script] = os.fsencode(text)
    journal.protect([temporary_path(path)])
    journal.write_files(contents)


def _holds(change: VariableChange, saved: Sequence[VariableChange]) -> bool:
    """Whether it is saved, and no later change undoes it. It comes again where only the hook lacked it."""
    rivals = [
        other
        for other in saved
        if other.name == change.name
        and (other.value == change.value or {other.action, change.action} & {"set", "unset"})
    ]
    return rivals[-1:] == [change]


def _scripts(environment: Environment, prefix: Path, changes: Sequence[VariableChange]) -> Scripts:
    is_conda = environment.kind == "conda"
    scripts = _conda_hooks if is_conda else _venv_scripts
    on_windows, suffixes = environment.platform == "win32", shell_suffixes(environment.platform)
    for shell in (shell for shell in SHELLS if shell.suffix in suffixes):
        for path, text in scripts(shell, prefix, changes):
            yield path, runnable_by_powershell(text) if on_windows else text
    if "bat" in suffixes:
        yield from batch_scripts(prefix, _environment_id(prefix), changes, conda=is_conda)


def _conda_hooks(shell: Shell, prefix: Path, changes: Sequence[VariableChange]) -> Scripts:
    reverting = shell.reverting(_environment_id(prefix), changes)
    # `conda run` activates again in a shell that is already active.
    calls = {
        "activate.d": [*reverting, *shell.changing(_environment_id(prefix), changes)],
        "deactivate.d": reverting,
    }
    for folder, lines in calls.items():
        path = Path(conda_hook(prefix, folder, shell.suffix))
        yield path, blocks.with_block(_block(shell.functions(), *lines), blocks.script_text(path))


def _venv_scripts(shell: Shell, prefix: Path, changes: Sequence[VariableChange]) -> Scripts:
    for path in map(Path, venv_scripts(prefix, shell.suffix)):
        script = blocks.without_blocks(blocks.script_text(path))
        opening = re.search(rf"^{shell.deactivate}.*\n", script, re.MULTILINE)
        if not opening:
            raise RepairError(f"{path} has no `deactivate` function in which to reverse the change")
        head, rest = script[: opening.end()], script[opening.end() :].removesuffix("\n") + "\n"
        reverting = _block(shell.functions(), *shell.reverting(_environment_id(prefix), changes))
        # Every activation script starts by calling its `deactivate`, which defines the functions.
        yield path, head + reverting + rest + _block(*shell.changing(_environment_id(prefix), changes))


def _environment_id(prefix: Path) -> str:
    """An id that tells apart the saved values of two environments that are active in one shell."""
    return hashlib.sha256(os.fsencode(prefix)).hexdigest()[:6].upper()


def _block(*lines: str) -> str:
    return "\n".join([blocks.BEGIN, *lines, blocks.END, ""])
