"""The graphics cards that Device Manager shows, with or without a driver.

The registry would be simpler to read, but it also keeps every card that was ever plugged in.
"""

from __future__ import annotations

import ctypes
import re
import sys
from collections.abc import Iterator
from ctypes import wintypes

from cudadoctor.model.facts.host import Card, Vendor

assert sys.platform == "win32"

_VENDORS: dict[str, Vendor] = {"10DE": "NVIDIA", "1002": "AMD", "8086": "Intel"}
# A card with no driver has no setup class yet, but its PCI class is among its ids.
_DISPLAY_CLASS = re.compile(r"CC_03", re.IGNORECASE)
_PRESENT_OF_ALL_CLASSES = 0x2 | 0x4  # DIGCF_PRESENT and DIGCF_ALLCLASSES
_DESCRIPTION, _HARDWARE_IDS, _COMPATIBLE_IDS, _SERVICE = 0, 1, 2, 4  # SPDRP_*
_HAS_PROBLEM = 0x400  # DN_HAS_PROBLEM
_LONGEST_PROPERTY = 4096

_setup = ctypes.WinDLL("setupapi")
_setup.SetupDiGetClassDevsW.restype = wintypes.HANDLE


class _Device(ctypes.Structure):
    """SP_DEVINFO_DATA."""

    _fields_ = (
        ("size", wintypes.DWORD),
        ("setup_class", wintypes.BYTE * 16),
        ("instance", wintypes.DWORD),
        ("reserved", ctypes.c_void_p),
    )


def graphics_cards() -> Iterator[Card]:
    devices = wintypes.HANDLE(_setup.SetupDiGetClassDevsW(None, "PCI", None, _PRESENT_OF_ALL_CLASSES))
    device, index = _Device(ctypes.sizeof(_Device)), 0
    try:
        while _setup.SetupDiEnumDeviceInfo(devices, index, ctypes.byref(device)):
            index += 1
            ids = _property(devices, device, _HARDWARE_IDS) + _property(devices, device, _COMPATIBLE_IDS)
            model = re.search(r"VEN_(\w{4})&DEV_\w{4}", ids.upper())
            if model and model[1] in _VENDORS and _DISPLAY_CLASS.search(ids):
                driver = _property(devices, device, _SERVICE) or None
                name = _property(devices, device, _DESCRIPTION) or None
                yield Card(_VENDORS[model[1]], model[0], driver, name, _problem(device))
    finally:
        _setup.SetupDiDestroyDeviceInfoList(devices)


def _property(devices: wintypes.HANDLE, device: _Device, number: int) -> str:
    """The text, or the texts of a list with spaces between them. Empty where the device has none."""
    text = ctypes.create_unicode_buffer(_LONGEST_PROPERTY)
    _setup.SetupDiGetDeviceRegistryPropertyW(
        devices, ctypes.byref(device), number, None, text, ctypes.sizeof(text), None
    )
    return ctypes.wstring_at(text, len(text)).replace("\0", " ").strip()


def _problem(device: _Device) -> int | None:
    status, code = wintypes.ULONG(), wintypes.ULONG()
    ctypes.WinDLL("cfgmgr32").CM_Get_DevNode_Status(
        ctypes.byref(status), ctypes.byref(code), device.instance, 0
    )
    return code.value if status.value & _HAS_PROBLEM else None
