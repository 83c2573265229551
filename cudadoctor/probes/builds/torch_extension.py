"""Build a CUDA extension as a package's setup.py does, with the headers that real ones include."""

from __future__ import annotations

import os
import runpy
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cudadoctor.probes.runner import Channel

# ATen is kept out of the passes for the GPUs, since each would read it again for several seconds.
KERNEL = """
#ifndef __CUDA_ARCH__
#include <ATen/cuda/CUDAContext.h>
#endif
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cub/block/block_reduce.cuh>

__global__ void sum(float* numbers) {
  using Reduce = cub::BlockReduce<float, 32>;
  __shared__ Reduce::TempStorage storage;
  numbers[threadIdx.x] = Reduce(storage).Sum(numbers[threadIdx.x]);
}

void launch(float* numbers, cudaStream_t stream) { sum<<<1, 32, 0, stream>>>(numbers); }
"""
BINDING = """
#include <Python.h>
#include <c10/cuda/CUDAStream.h>

void launch(float* numbers, cudaStream_t stream);
void run(float* numbers) { launch(numbers, c10::cuda::getCurrentCUDAStream()); }
"""


def described(error: BaseException, script: str) -> list[object]:
    """The error and its causes, as a failed import's."""
    imports = runpy.run_path(script)
    return [imports["described"](link) for link in imports["chain_of"](error)]


def probe(request: dict[str, Any], channel: Channel) -> None:
    os.chdir(request["folder"])
    channel.print_to(request["log"])
    sources = {"kernel.cu": KERNEL, "binding.cpp": BINDING}
    for name, text in sources.items():
        with open(name, "w") as file:
            file.write(text)
    channel.on_failure = lambda step, error: channel.say(
        raised={step: described(error, request["describer"])}
    )
    with channel.step("building an extension"):
        from setuptools import setup
        from torch.utils.cpp_extension import BuildExtension, CUDAExtension

        setup(
            name="trial",
            script_args=["--quiet", "build_ext"],
            ext_modules=[CUDAExtension("trial", list(sources))],
            cmdclass={"build_ext": BuildExtension},
        )
