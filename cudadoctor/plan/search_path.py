"""The smallest change of variables that lets the environment's own copy of a library win."""

from __future__ import annotations

from collections.abc import Iterator

from cudadoctor.model.facts import via
from cudadoctor.model.facts.libraries import NeededFile
from cudadoctor.model.facts.variables import VariableChange


def prefer_own(need: NeededFile) -> Iterator[VariableChange]:
    found, own = need.found, need.installed
    if not (found and own):
        return
    on_path = found.variable is not None and found.variable == need.path_variable
    if found.via == via.USER_SITE:
        yield VariableChange("set", "PYTHONNOUSERSITE", "1")
    elif found.variable in ("LD_PRELOAD", "PYTHONPATH") or (on_path and not found.entry_shared):
        yield VariableChange("drop", found.variable or "", found.entry or "")
    elif need.path_variable and (on_path or not (found.variable or found.owner)):
        yield VariableChange("prepend", need.path_variable, own.folder)
