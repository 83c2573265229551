"""Read what glibc's loader logs under LD_DEBUG=files: the loads that a process tried, and why they failed."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass

_FILE = re.compile(r"\s*\d+:\t(opening )?file=(.*?) \[\d+\]; +(.*?)(?: \[\d+\])?")
_ERROR = re.compile(r"\s*\d+:\t(.*?): error: (?:symbol lookup|version lookup|relocation) error: (.*) \(\w+\)")
_REQUIRED_BY = re.compile(r"\(required by (.*)\)$")
_LONGEST_LINE = 20_000


@dataclass(unsafe_hash=True)
class FailedLoad:
    """One dlopen. Where the file itself was not found, or is no library, `path` is None."""

    name: str  # as it was asked for
    caller: str
    path: str | None = None
    missing: str | None = None  # a library that it links, directly or not, and that was not found
    complaint: str | None = None  # else the loader's words, such as "undefined symbol: x"
    requester: str | None = None  # the file that needs the library or the symbol

    @property
    def message(self) -> str:
        """The failure in the words of dlerror."""
        if self.complaint:
            return f"{self.requester}: {self.complaint}"
        return f"{self.missing or self.name}: cannot open shared object file"


def failed_loads(log: str) -> list[FailedLoad]:
    """The failed loads, in order. One that succeeded later, as after a preload, is not among them."""
    tried: list[FailedLoad] = []
    opened: set[str] = set()
    for line in log.split("\n"):
        if len(line) > _LONGEST_LINE:
            continue
        if match := _FILE.fullmatch(line):
            name, event = match[2], match[3]
            if match[1]:
                opened |= {name, os.path.basename(name)}
            elif event.startswith("dynamically loaded by "):
                tried.append(FailedLoad(name, event.removeprefix("dynamically loaded by ")))
            elif tried and tried[-1].path is None:
                _follow(tried[-1], name, event)
        elif tried and tried[-1].path is None and "error: " in line and (match := _ERROR.fullmatch(line)):
            required_by = _REQUIRED_BY.search(match[2])
            tried[-1].complaint, tried[-1].missing = match[2], None
            tried[-1].requester = required_by[1] if required_by else match[1]
    failed = [load for load in tried if load.name not in opened]
    # Without a link map, what followed in the log was about something else.
    return [load if load.path else FailedLoad(load.name, load.caller) for load in failed]


def _follow(load: FailedLoad, name: str, event: str) -> None:
    if event.startswith("needed by "):
        load.missing, load.requester = name, event.removeprefix("needed by ")
    elif event == "generating link map":
        load.missing = None
    elif event == "destroying link map":
        load.path = name
