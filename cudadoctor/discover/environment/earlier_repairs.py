"""What became of an environment's earlier repairs."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence

from cudadoctor.activation_files import CONDA_FOLDERS, SLOT_PREFIX, conda_hook, shell_suffixes, venv_scripts
from cudadoctor.files import matching, read_text
from cudadoctor.model.facts.environment import Environment
from cudadoctor.model.facts.variables import STATE_FOLDER, VariableChange
from cudadoctor.model.journal import JOURNALS
from cudadoctor.saved_variables import saved_variables_path


def unreadable_state(prefix: str) -> str | None:
    """The first path of the repairs' state that this user cannot read, and that would so look absent."""
    folders = [os.path.join(prefix, STATE_FOLDER), os.path.join(prefix, JOURNALS)]
    if not os.path.isdir(folders[0]):
        return None
    # A file of a known name is reached through a folder that cannot be listed.
    needs = [(folders[0], os.X_OK), (saved_variables_path(prefix), os.R_OK), (folders[1], os.R_OK | os.X_OK)]
    needs += [(journal, os.X_OK) for journal in matching(prefix, f"{JOURNALS}/*/")]
    return next((path for path, mode in needs if os.path.exists(path) and not os.access(path, mode)), None)


def scripts_without(saved: Sequence[VariableChange], environment: Environment) -> Iterator[str]:
    """The activation scripts that lack the saved changes. A block is written whole, so its last one tells."""
    if not saved or environment.kind == "system":
        return
    last = re.compile(rf"{SLOT_PREFIX}[0-9A-F]+_{len(saved) - 1}\b")
    for suffix in shell_suffixes(environment.platform):
        if environment.kind == "conda":
            scripts, blocks = [conda_hook(environment.prefix, folder, suffix) for folder in CONDA_FOLDERS], 1
        else:
            # One block makes the changes, and one in `deactivate` reverts them. cmd has a file for each.
            scripts, blocks = venv_scripts(environment.prefix, suffix), 1 if suffix == "bat" else 2
        yield from (script for script in scripts if len(last.findall(read_text(script) or "")) < blocks)


def scripts_that_override(unmet: Sequence[VariableChange], environment: Environment) -> Iterator[str]:
    """conda's hooks that run after ours, and set a variable whose repair is not in effect."""
    if not unmet or environment.kind != "conda":
        return
    suffix = "bat" if environment.platform == "win32" else "sh"
    ours = conda_hook(environment.prefix, CONDA_FOLDERS[0], suffix)
    names = "|".join(re.escape(change.name) for change in unmet)
    for script in matching(os.path.dirname(ours), f"*.{suffix}"):
        if script > ours and re.search(rf"(?m)^[^#\n]*\b({names})=", read_text(script) or ""):
            yield script
