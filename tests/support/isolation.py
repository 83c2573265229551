"""Run a command on a kernel that offers less, as a container's does: `isolation.py KIND COMMAND...`."""

import ctypes
import errno
import os
import platform
import struct
import subprocess
import sys

_UNSHARE, _LANDLOCK = {"x86_64": 272, "aarch64": 97}.get(platform.machine()), 444
_REFUSED = {"overlay": [], "landlock": [_UNSHARE], "none": [_UNSHARE, _LANDLOCK]}
# Whoever runs the tests becomes a user without privileges, who owns the same files.
_AS_A_USER = ("unshare", "--user", "--map-user=1234", "--map-group=1234")
_WANTED = {"overlay": "overlay", "overlay-as-user": "overlay", "landlock": "read-only", "none": "none"}
_TRIAL = """
import sys, tempfile
from cudadoctor.subprocesses.runner import Protection, isolation_of
with tempfile.TemporaryDirectory() as scratch:
    print(isolation_of(Protection().adding([sys.argv[1]], [scratch])))
"""
KINDS = tuple(_WANTED)


def wrapper_for(kind, folder):
    """The words before a command. Skips the test where this machine lacks the mechanism."""
    import pytest

    words = _AS_A_USER if kind == "overlay-as-user" else (sys.executable, "-I", __file__, kind)
    trial = subprocess.run([*words, sys.executable, "-c", _TRIAL, folder], capture_output=True, text=True)
    if trial.stdout.strip() != _WANTED[kind]:
        pytest.skip(f"this kernel offers no {kind}")
    return words


def _refuse(numbers):
    """Install a seccomp filter."""
    load, jump_if_equal, give, error, allow = 0x20, 0x15, 0x06, 0x50000, 0x7FFF0000
    steps = [(load, 0, 0, 0)]
    for number in numbers:
        steps += [(jump_if_equal, 0, 1, number), (give, 0, 0, error | errno.EPERM)]
    steps.append((give, 0, 0, allow))
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    libc, no_new_privileges, set_filter = ctypes.CDLL(None), 38, 22
    assert libc.prctl(no_new_privileges, 1, 0, 0, 0) == 0
    assert libc.prctl(set_filter, 2, struct.pack("HP", len(steps), ctypes.addressof(code))) == 0


if __name__ == "__main__":
    _refuse(_REFUSED[sys.argv[1]])
    os.execvp(sys.argv[2], sys.argv[2:])
