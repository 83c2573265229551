"""A Windows job object: closing it kills its processes, and so does the end of ours."""

from __future__ import annotations

import contextlib
import ctypes
import sys

assert sys.platform == "win32"

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.CreateJobObjectW.restype = _kernel.OpenProcess.restype = ctypes.c_void_p
# JOBOBJECT_EXTENDED_LIMIT_INFORMATION, as 32-bit words.
_EXTENDED_LIMITS, _WORDS, _FLAGS_WORD = 9, 36, 4
_KILL_ON_CLOSE = 0x2000
_SET_QUOTA_AND_TERMINATE = 0x0101


class JobObject:
    def __init__(self, pid: int) -> None:
        job = ctypes.c_void_p(_kernel.CreateJobObjectW(None, None))
        process = ctypes.c_void_p(_kernel.OpenProcess(_SET_QUOTA_AND_TERMINATE, False, pid))
        limits = (ctypes.c_uint32 * _WORDS)()
        limits[_FLAGS_WORD] = _KILL_ON_CLOSE
        _kernel.SetInformationJobObject(job, _EXTENDED_LIMITS, limits, ctypes.sizeof(limits))
        _kernel.AssignProcessToJobObject(job, process)
        _kernel.CloseHandle(process)
        self._handles = [job]

    def close(self) -> None:
        """Close the handle only once, though two threads may call this."""
        with contextlib.suppress(IndexError):
            _kernel.CloseHandle(self._handles.pop())
