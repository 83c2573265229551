"""CUDA_VISIBLE_DEVICES, read as the driver reads it.

Sources: the CUDA Programming Guide's table of environment variables, and torch's `_parse_visible_devices`,
which records what the driver does with repeats and with text after a number.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from cudadoctor.model.values import Record, Visible

_INDEX = re.compile(r"\s*([+-]?\d{1,18})", re.ASCII)  # as strtoul: 1gpu2 is 1
_NAMED = ("GPU-", "MIG-")


class VisibleDevices(Record, frozen=True):
    visible: Visible[tuple[str, ...]] = ()  # The entries that count
    fault: Visible[str | None] = None  # Why the list ends early
    dropped: Visible[tuple[str, ...]] = ()  # Good entries after the bad one
    unverified: Visible[bool] = False  # It names a UUID that could not be checked


class Devices(NamedTuple):
    """What a mask can name. None where that is not known."""

    total: int | None = None
    uuids: Sequence[str] | None = None  # of the GPUs and their MIG instances


def parse_visible_devices(text: str, devices: Devices) -> VisibleDevices:
    if not text.strip():
        return VisibleDevices(fault="it is empty, which is not the same as unset")
    entries = text.split(",")
    named = entries[0].startswith(_NAMED)
    judge = _uuid if named else _index

    chosen: list[str] = []  # the devices before the first bad entry
    dropped: list[str] = []
    first_fault = None
    for entry in entries:
        device, fault = judge(entry, devices)
        if fault:
            first_fault = first_fault or f'"{entry}" {fault}'
        elif first_fault is None:
            chosen.append(device)
        elif device not in chosen:
            dropped.append(entry)

    if len(set(chosen)) < len(chosen):
        return VisibleDevices(fault="it names one GPU twice, which voids the whole list")
    unverified = named and (devices.uuids is None or "/" in text)
    return VisibleDevices(tuple(entries[: len(chosen)]), first_fault, tuple(dropped), unverified)


def _index(entry: str, devices: Devices) -> tuple[str, str | None]:
    """Return the device that the entry stands for, and what is wrong with it."""
    match = _INDEX.match(entry)
    number = int(match[1]) if match else -1
    if number < 0:
        return entry, "is not the index of a GPU"
    if devices.total is not None and number >= devices.total:
        return entry, f"is beyond the last index, {devices.total - 1}"
    return str(number), None


def _uuid(entry: str, devices: Devices) -> tuple[str, str | None]:
    if not entry.startswith(_NAMED):
        return entry, "is no UUID, in a list of UUIDs"
    # Before R470 an instance was MIG-GPU-<uuid>/<GPU instance>/<compute instance>, which NVML does not list.
    if devices.uuids is None or "/" in entry:
        return entry, None
    hits = [uuid for uuid in devices.uuids if uuid.lower().startswith(entry.lower())]
    if len(hits) == 1:
        return hits[0], None
    return entry, "fits several GPUs" if hits else "is the UUID of no GPU here"
