"""The architectures that an NVRTC compiles for, and the calls of cuda-bindings that it lacks."""

from __future__ import annotations

import ctypes
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cudadoctor.probes.runner import Channel


def probe(request: dict[str, Any], channel: Channel) -> None:
    with channel.step("loading NVRTC"):
        nvrtc = ctypes.CDLL(request["path"])
    with channel.side_branch(), channel.step("its architectures"):
        count = ctypes.c_int()
        channel.expect(nvrtc.nvrtcGetNumSupportedArchs(ctypes.byref(count)) == 0, "it gave no count")
        architectures = (ctypes.c_int * count.value)()
        channel.expect(nvrtc.nvrtcGetSupportedArchs(architectures) == 0, "it gave no list")
        channel.say(architectures=list(architectures))
    with channel.step("its calls"):
        from cuda import bindings
        from cuda.bindings import cynvrtc

        lacks = sorted(name for name in cynvrtc.__pyx_capi__ if not hasattr(nvrtc, name))
        channel.say(lacks=lacks, bindings=bindings.__version__)
