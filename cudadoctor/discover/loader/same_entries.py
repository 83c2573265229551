"""Entries of a path that are written differently and name the same thing. Dropping one leaves the others."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterator

from cudadoctor.discover.environment.patient import Patient
from cudadoctor.discover.loader.base import Loader
from cudadoctor.model.facts.variables import SameEntries


def find_same_entries(patient: Patient, loader: Loader) -> Iterator[SameEntries]:
    for variable in (loader.path_variable, "LD_PRELOAD", "PYTHONPATH"):
        entries = list(dict.fromkeys(patient.path_entries(variable)))
        if len(entries) < 2:
            continue
        groups = defaultdict(list)
        for entry in entries:
            path = _preloaded_by(entry, loader) if variable == "LD_PRELOAD" else entry
            groups[os.path.normcase(os.path.realpath(path))].append(entry)
        yield from (SameEntries(variable, tuple(group)) for group in groups.values() if len(group) > 1)


def _preloaded_by(entry: str, loader: Loader) -> str:
    """The file that an entry of LD_PRELOAD loads. The trace has no line for a file's second name."""
    traced = loader.at_start().loaded.get(entry)
    return traced or (entry if "/" in entry else loader.find(entry) or entry)
