"""The limits that a container, a job or the shell sets: on memory, address space and processors."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import sys
from collections.abc import Iterator

from msgspec.structs import replace

from cudadoctor.discover import sysroot
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.driver import OUT_OF_MEMORY, TEST_MIB
from cudadoctor.model.facts.host import AddressSpace, SharedMemory
from cudadoctor.model.tables.hosts import HostTables

_M_ARENA_MAX = -8  # malloc.h


def shared_memory() -> SharedMemory | None:
    with contextlib.suppress(OSError):
        usage = shutil.disk_usage(sysroot.located("/dev/shm"))
        if usage.total:  # a tmpfs with no limit reports no size
            return SharedMemory(usage.total >> 20, usage.free >> 20)
    return None


def address_space() -> AddressSpace | None:
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_AS)
        if soft != resource.RLIM_INFINITY:
            return AddressSpace(soft >> 20, can_be_lifted=hard == resource.RLIM_INFINITY)
    return None


def spare_address_space() -> None:
    """Keep glibc to one heap under a cap, where its 64 MiB for each thread would stop the doctor itself."""
    if sys.platform == "linux" and address_space():
        import ctypes

        with contextlib.suppress(AttributeError):  # musl has no mallopt
            ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def with_refused_mappings(facts: Facts, tables: HostTables) -> Facts:
    """The facts with what failed for want of address space, since only that makes a cap a fault."""
    cap = facts.host.address_space
    if cap is None:
        return facts
    driver = facts.driver
    refused = [f"cuInit, with {driver.refusal}"] if driver.init_error == OUT_OF_MEMORY else []
    has_room = [gpu for gpu in driver.gpus if (gpu.free_mib or 0) >= TEST_MIB]
    refused += [f"opening {gpu.title}" for gpu in has_room if gpu.error == OUT_OF_MEMORY]
    refused += [what for what, error in _errors(facts) if re.search(tables.no_address_space, error)]
    cap = replace(cap, refused=tuple(dict.fromkeys(refused)))
    return replace(facts, host=replace(facts.host, address_space=cap))


def _errors(facts: Facts) -> Iterator[tuple[str, str]]:
    yield "loading the driver", facts.driver.failure or ""
    steps = [step for test in facts.kernel_tests for step in test.steps]
    for framework in facts.frameworks:
        yield from ((f"loading {need.name}", need.load_error) for need in framework.needs if need.load_error)
        steps += framework.steps
    yield from ((step.name, step.detail) for step in steps if step.outcome == "fail")


def processors() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def gigabytes() -> float | None:
    available = re.search(r"MemAvailable:\s*(\d+) kB", sysroot.text("/proc/meminfo"))
    sizes = [*_group_limits(), *([int(available[1]) << 10] if available else [])]
    return min(sizes) / (1 << 30) if sizes else None


def _group_limits() -> Iterator[int]:
    """The memory limits of our control group and each one above it, in version 2 and in version 1."""
    for controllers, group in re.findall(r"(?m)^\d+:(|memory):(/.*)$", sysroot.text("/proc/self/cgroup")):
        name = "memory.limit_in_bytes" if controllers else "memory.max"
        parts = group.rstrip("/").split("/")
        for folder in ("/".join(parts[:depth]) for depth in range(1, len(parts) + 1)):
            limit = sysroot.text(f"/sys/fs/cgroup/{controllers}{folder}/{name}")
            if limit.isdecimal():
                yield int(limit)
