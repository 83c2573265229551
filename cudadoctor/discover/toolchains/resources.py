"""The processors and the memory that a build may use here. A container or a job has less than its machine."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from cudadoctor.discover import sysroot


def processors() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 1


def gigabytes() -> float | None:
    available = re.search(r"MemAvailable:\s*(\d+) kB", sysroot.text("/proc/meminfo"))
    sizes = [*_group_limits(), *([int(available[1]) << 10] if available else [])]
    return min(sizes) / (1 << 30) if sizes else None


def _group_limits() -> Iterator[int]:
    """The memory limits of our control group and each one above it, in version 2 and in version 1."""
    for controllers, group in re.findall(r"(?m)^\d+:(|memory):(/.*)$", sysroot.text("/proc/self/cgroup")):
        name = "memory.limit_in_bytes" if controllers else "memory.max"
        for folder in (PurePosixPath(group), *PurePosixPath(group).parents):
            limit = sysroot.text(f"/sys/fs/cgroup/{controllers}{folder}/{name}")
            if limit.isdecimal():
                yield int(limit)
