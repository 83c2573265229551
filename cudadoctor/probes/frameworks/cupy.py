"""CuPy: an element-wise kernel, a matrix product and an FFT. With no GPU, only compile and load."""

from __future__ import annotations

import contextlib
import re
from typing import TYPE_CHECKING, Any
from unittest import SkipTest, mock

if TYPE_CHECKING:
    from collections.abc import Iterator

    from cudadoctor.probes.runner import Channel

OUT_OF_MEMORY = 2
ROOM = 256 << 20  # with fewer bytes free, cuBLAS and cuDNN may not start
KERNEL = 'extern "C" __global__ void k(float* x) { x[0] = 1; }'


class Compiled(Exception):
    """The kernel compiled, and CuPy went on to load it."""


def probe(request: dict[str, Any], channel: Channel) -> None:
    with channel.step("import cupy"):
        import cupy
    if request["gpu"]:
        compute(cupy, channel)
    elif not cupy.cuda.runtime.is_hip:
        with channel.side_branch(), channel.step("compiling a kernel"):
            compile_kernel(cupy, request["architecture"])
        with channel.side_branch(), channel.step("loading cuBLAS"):
            assert cupy.cuda.cublas
        with channel.step("loading cuFFT"):
            from cupy.cuda import cufft

            cufft.getVersion()


def compute(cupy: Any, channel: Channel) -> None:
    with channel.step("an element-wise kernel", on_gpu=True):
        ones = cupy.ones((8, 8), dtype=cupy.float32)
        channel.expect(((ones + ones).get() == 2).all())
    with channel.side_branch(), channel.step("a matrix product", on_gpu=True), telling_a_full_gpu(cupy):
        channel.expect(((ones @ ones).get() == 8).all())
    with channel.step("an FFT", on_gpu=True):
        channel.expect(abs(cupy.fft.fft(ones[0]).get()[0] - 8) < 1e-3)


def compile_kernel(cupy: Any, architecture: int) -> None:
    """CuPy's own compile call, with its headers, less the three places where it asks for a device."""
    stand_ins: dict[str, Any] = {
        "function": mock.Mock(**{"Module.return_value.load.side_effect": Compiled}),
        "_get_arch": lambda: str(architecture),
        "_get_arch_for_options_for_nvrtc": lambda arch=None: (f"-arch=sm_{architecture}", "cubin"),
    }
    with mock.patch.multiple(cupy.cuda.compiler, create=True, **stand_ins):
        try:
            cupy._core.core.compile_with_cache(KERNEL, arch=str(architecture))
        except Compiled:
            return
        except cupy.cuda.runtime.CUDARuntimeError:
            raise SkipTest("this release of CuPy compiles only with a GPU") from None


@contextlib.contextmanager
def telling_a_full_gpu(cupy: Any) -> Iterator[None]:
    """Give CUDA's code for a lack of memory to an error of a library that had no room to start."""
    try:
        yield
    except RuntimeError as error:
        with contextlib.suppress(Exception):
            did_not_start = re.search("_STATUS_(NOT_INITIALIZED|INTERNAL_ERROR)", str(error))
            if did_not_start and cupy.cuda.runtime.memGetInfo()[0] < ROOM:
                vars(error)["code"] = OUT_OF_MEMORY
        raise
