"""Numba, with either CUDA target: a kernel that calls libdevice. With no GPU, only compile it."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cudadoctor.probes.runner import Channel


def sine(x: Any) -> None:
    x[0] = math.sin(x[0])


def probe(request: dict[str, Any], channel: Channel) -> None:
    with channel.step("import numba.cuda"):
        import numpy
        from numba import config, cuda, float32
    if config.ENABLE_CUDASIM or config.DISABLE_CUDA:
        channel.skip("a kernel that calls libdevice", "Numba's CUDA target is switched off")
    elif request["gpu"]:
        with channel.step("a kernel that calls libdevice", on_gpu=True):
            numbers = cuda.to_device(numpy.ones(1, dtype=numpy.float32))
            cuda.jit(sine)[1, 1](numbers)
            channel.expect(abs(numbers.copy_to_host()[0] - math.sin(1)) < 1e-5)
    else:
        with channel.step("compiling a kernel that calls libdevice"):
            cuda.compile_ptx(sine, (float32[:],), cc=divmod(request["architecture"], 10))
