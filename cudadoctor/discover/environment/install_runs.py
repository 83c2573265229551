"""The runs of an installer that made the environment, from the records that pip, uv and conda keep.

A wheel's time is that of its dist-info folder, which each install makes anew. The files inside can be links
into uv's cache, and far older.
"""

from __future__ import annotations

import contextlib
import os
import re
import time
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from cudadoctor.distributions.metadata import Distribution
from cudadoctor.files import read_text
from cudadoctor.model.facts.environment import Environment
from cudadoctor.model.facts.packages import Arrival, InstallRun

_LONGEST_PAUSE = 600  # seconds. One large package can take minutes to install or copy
_CLOCK_SKEW = 60
_EARLIEST = 1_262_304_000  # 2010. Reproducible images set their times to 1970, 1980 or 2000
_HISTORY_ENTRY = r"(?ms)^==> (\d+)-(\d+)-(\d+) (\d+):(\d+):(\d+) <==(.*?)(?=^==> |\Z)"
_HISTORY_BUILD = r"(?m)^([-+])(?:\S*[:/])?([^:/\s]+)-([^-\s]+)-([^-\s]+)\s*$"


class _Dated(NamedTuple):
    time: float
    arrival: Arrival
    entry: int | None = None  # its place in conda's history


def find_install_runs(installed: Sequence[Distribution], environment: Environment) -> tuple[InstallRun, ...]:
    """The runs, the earliest first. There are none where the times cannot tell two apart."""
    history = dict(_conda_history(environment.prefix))
    try:
        dated = [history.get(os.path.basename(each.record)) or _by_its_record(each) for each in installed]
        copied = _time_of_copy(environment)
    except OSError:
        return ()
    dated.sort(key=lambda each: (each.time, each.entry or 0))
    now = time.time()
    if not dated or dated[-1].time > now + _CLOCK_SKEW:
        return ()

    runs = [[dated[0]]]
    for last, this in pairwise(dated):
        is_next_entry = None not in (last.entry, this.entry) and last.entry != this.entry
        is_apart = is_next_entry or this.time - last.time > _LONGEST_PAUSE
        # All that came with a copy or an image counts as one run.
        if is_apart and this.time > max(copied, _EARLIEST):
            runs.append([])
        runs[-1].append(this)
    if len(runs) == 1:
        return ()
    return tuple(
        InstallRun(max(0, int(now - run[-1].time)), tuple(each.arrival for each in run)) for run in runs
    )


def _by_its_record(distribution: Distribution) -> _Dated:
    # uv marks every package as requested.
    is_marked = os.path.exists(os.path.join(distribution.record, "REQUESTED"))
    requested = is_marked and distribution.installer.strip() == "pip"
    package = distribution.package
    return _Dated(os.stat(distribution.record).st_mtime, Arrival(package.name, package.version, requested))


def _time_of_copy(environment: Environment) -> float:
    """When the environment was copied, restored or unpacked with its old times kept, or else 0."""
    folder = os.stat(os.path.dirname(environment.site_packages[0]))
    return folder.st_ctime if folder.st_ctime > folder.st_mtime + 1 else 0


def _conda_history(prefix: str) -> Iterator[tuple[str, _Dated]]:
    """Each build that came in, by the name of its record."""
    text = read_text(os.path.join(prefix, "conda-meta", "history"))
    for place, (*date, entry) in enumerate(re.findall(_HISTORY_ENTRY, text) if text else ()):
        builds = re.findall(_HISTORY_BUILD, entry)
        gone = {name: (version, build) for sign, name, version, build in builds if sign == "-"}
        specs = " ".join(re.findall(r"(?m)^# (?:update|install|create) specs: (.*)", entry))
        requested = re.findall(r"""(?:\[|, ?)['"](?:[^'"]*::)?([\w.-]+)""", specs)
        with contextlib.suppress(ValueError, OverflowError):
            year, month, day, hour, minute, second = map(int, date)
            when = time.mktime((year, month, day, hour, minute, second, 0, 0, -1))
            for sign, name, version, build in builds:
                # conda lists a build again where only the spelling of its channel has changed.
                if sign == "+" and gone.get(name) != (version, build):
                    arrival = Arrival(name, version, name in requested, gone.get(name, (None,))[0])
                    yield f"{name}-{version}-{build}.json", _Dated(when, arrival, place)
