"""What a package needs in order to compile: the compiler, its headers, and a gcc that it accepts."""

import pytest
from support.binaries import program
from support.frameworks import add_cuda_wheels, add_cupy

pytestmark = pytest.mark.usefixtures("no_host_toolkit")


def test_a_gcc_newer_than_nvcc_accepts(torch_env, tmp_path):
    result = torch_env.quick(CC=program(tmp_path / "new/gcc", "gcc (GCC) 15.1.0"))
    assert (result.returncode, result.rules) == (0, ["gcc-too-new"])
    assert "nvcc 12.9 accepts gcc up to 14" in result.words
    assert torch_env.quick(CC=program(tmp_path / "old/gcc", "gcc (GCC) 14.3.0")).rules == []


def test_cupy_13_without_nvrtc(env):
    add_cupy(env, "13.6.0")
    add_cuda_wheels(env, without=("nvrtc",))
    result = env.quick(LD_LIBRARY_PATH=env.site / "nvidia/cublas/lib")
    assert result.rules == ["compiler-missing"]
    assert "cannot find NVRTC" in result.words


def test_headers_of_another_minor_count_only_if_the_package_fails(env):
    add_cupy(env)
    add_cuda_wheels(env, without=("nvrtc", "headers"))
    env.real_wheel("nvidia-cuda-nvrtc-cu12")
    header = env.write("nvidia/cuda_runtime/include/cuda_runtime.h")
    env.record("nvidia-cuda-runtime-cu12", "12.1.105", [header])
    assert env.quick().rules == []
    env.write("cupy/__init__.py", "raise RuntimeError('incomplete type \"__nv_fp8_e8m0\" is not allowed')")
    result = env.check("--build")
    assert result.rules == ["headers-other-minor"]
    assert "NVRTC 12.9 and the headers of CUDA 12.1" in result.words
