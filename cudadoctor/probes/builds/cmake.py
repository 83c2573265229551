"""Build a CUDA library as llama.cpp does. A package can fetch CMake itself, so nvcc alone will do."""

from __future__ import annotations

import os
import shutil
import subprocess
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cudadoctor.probes.runner import Channel

PROJECT = """
cmake_minimum_required(VERSION 3.18)
project(trial CXX)
find_package(CUDAToolkit REQUIRED)
enable_language(CUDA)
add_library(trial SHARED kernel.cu)
target_link_libraries(trial PRIVATE CUDA::cudart CUDA::cublas)
"""
KERNEL = """
#include <cublas_v2.h>
#include <cuda_fp16.h>

__global__ void fill(half* numbers) { numbers[threadIdx.x] = __float2half(1); }

void launch(half* numbers, cublasHandle_t* handle) {
  cublasCreate(handle);
  fill<<<1, 32>>>(numbers);
}
"""


def probe(request: dict[str, Any], channel: Channel) -> None:
    os.chdir(request["folder"])
    channel.print_to(request["log"])
    for name, text in {"CMakeLists.txt": PROJECT, "kernel.cu": KERNEL}.items():
        with open(name, "w") as file:
            file.write(text)
    generator = "Ninja" if shutil.which("ninja") else "Unix Makefiles" if shutil.which("make") else None
    if generator and shutil.which("cmake"):
        with channel.step("building with CMake"):
            subprocess.run(["cmake", "-G", generator, "-S", ".", "-B", "build"], check=True)
            subprocess.run(["cmake", "--build", "build"], check=True)
        return
    numbers = [entry.partition("-")[0] for entry in os.environ["CUDAARCHS"].split(";") if entry[:1].isdigit()]
    flags = [f"-gencode=arch=compute_{number},code=sm_{number}" for number in numbers]
    if "CUDAHOSTCXX" in os.environ:
        flags += ["-ccbin", os.environ["CUDAHOSTCXX"]]
    with channel.step("building with CMake's nvcc"):
        linking = ["-shared", "-Xcompiler=-fPIC", "-lcublas", "-o", "trial.so"]
        subprocess.run([request["nvcc"], *flags, "kernel.cu", *linking], check=True)
