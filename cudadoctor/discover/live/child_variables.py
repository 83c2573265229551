"""The variables of a process that imports packages: the patient's, with nowhere lasting to write."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping

from cudadoctor.discover.context import DiscoveryContext

_HOLDS_PATHS = re.compile(r".*(PATH|HOME|DIR|ROOT|PRELOAD)")
_EMPTY_MEANS_HERE = ("PATH", "LD_LIBRARY_PATH", "PYTHONPATH")


def import_variables(variables: Mapping[str, str], folder: str, context: DiscoveryContext) -> dict[str, str]:
    """The variables of a child that may write only in `folder`, its home. Relative paths are spelt out."""
    table, user_site = context.tables.imports, context.patient.environment.user_site
    changed = {name: _absolute(name, value) for name, value in variables.items()}
    if user_site and context.patient.environment.platform != "win32":
        changed.setdefault("PYTHONUSERBASE", os.path.expanduser("~/.local"))
    changed |= {name: os.path.join(folder, name.lower()) for name in table.folders if name in variables}
    changed |= {"HOME": folder, "LD_DEBUG": "files", "LD_DEBUG_OUTPUT": os.path.join(folder, "loader")}
    return changed | table.offline


def _absolute(name: str, value: str) -> str:
    if not (value and _HOLDS_PATHS.fullmatch(name)):
        return value
    entries = []
    for entry in value.split(os.pathsep):
        is_path = os.path.exists(entry) or (not entry and name in _EMPTY_MEANS_HERE)
        entries.append(os.path.abspath(entry) if is_path and not os.path.isabs(entry) else entry)
    return os.pathsep.join(entries)
