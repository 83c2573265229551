"""Compare snapshots."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence

from cudadoctor.catalog import load_rules
from cudadoctor.diagnose import diagnose
from cudadoctor.errors import DoctorError
from cudadoctor.files import matching
from cudadoctor.model.options import Options
from cudadoctor.model.survey.answers import Comparison
from cudadoctor.snapshots import load_snapshot
from cudadoctor.views.diff import Machine, diff_table, grouped
from cudadoctor.workflows.check import tables_for


def diff(paths: Sequence[str], options: Options) -> Comparison:
    """Compare snapshots.

    Among many, an unreadable one does not hide the rest: its node may be the dead one.
    """
    files = []
    for path in paths:
        files += matching(path, "*.[jJ][sS][oO][nN]") if os.path.isdir(path) else [path]
    if len(files) < 2:
        raise DoctorError(f"diff needs two snapshots or more, and got {len(files)}")
    unreadable: list[str] = []
    groups = grouped(_machines(files, options, unreadable))
    if len(files) - len(unreadable) < 2:
        raise DoctorError("\n".join(unreadable))
    return Comparison(groups, tuple(unreadable))


def _machines(files: Sequence[str], options: Options, unreadable: list[str]) -> Iterator[Machine]:
    """Yield one machine at a time, so that a thousand snapshots need not fit in memory together."""
    rules = load_rules(options.rules, options.ignore)
    for file in files:
        try:
            recorded = load_snapshot(file)
        except DoctorError as error:
            unreadable.append(str(error))
            continue
        tables = tables_for(recorded.facts)
        diagnosis = diagnose(recorded.facts, rules, tables)
        yield Machine(file, diagnosis.status, diff_table(diagnosis, recorded.survey, tables))
