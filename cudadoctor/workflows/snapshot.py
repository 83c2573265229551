"""Take a snapshot, or read the one that --from names."""

from __future__ import annotations

import sys

from cudadoctor.catalog.cuda_tables import load_cuda_tables
from cudadoctor.catalog.survey_tables import load_survey_tables
from cudadoctor.discover.gather import discovery_session
from cudadoctor.discover.survey.collect import take_survey
from cudadoctor.discover.workplace import Progress
from cudadoctor.model.options import Options
from cudadoctor.model.snapshot import Snapshot
from cudadoctor.snapshots import load_snapshot


def snapshot(options: Options, progress: Progress, *, live_tests: bool = True) -> Snapshot:
    if options.snapshot:
        return load_snapshot(options.snapshot)
    tables = load_cuda_tables(sys.platform)
    with discovery_session(options, tables, progress, live_tests=live_tests) as examination:
        progress("taking the inventory")
        return Snapshot(examination.facts, take_survey(examination, load_survey_tables()))
