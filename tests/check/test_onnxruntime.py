"""onnxruntime, whose CUDA provider has no search path of its own."""

import pytest
from support.binaries import shared_library
from support.frameworks import add_cudnn, add_torch, cudnn_files


def add_onnxruntime(env, cublas, source=""):
    provider = env.library("onnxruntime/capi/libonnxruntime_providers_cuda.so", links=[cublas])
    env.record("onnxruntime-gpu", "1.22.0", [provider, env.write("onnxruntime/__init__.py", source)])


def test_wheels_serve_it_only_after_a_preload(env, tmp_path):
    folder = tmp_path / "cuda/lib64"
    cudnn_files(folder, "9.1.0")
    add_onnxruntime(env, shared_library(folder / "libcublas.so.12"))
    result = env.quick(LD_LIBRARY_PATH=folder)
    assert (result.rules, result.note("onnxruntime-needs-preload")) == ([], None)
    (folder / "libcublas.so.12").unlink()
    env.nvidia_wheel("nvidia-cublas-cu12", "12.4.5.8", "nvidia/cublas/lib/libcublas.so.12")
    result = env.quick(LD_LIBRARY_PATH=folder)
    assert result.rules == []
    assert "preload_dlls()" in result.note("onnxruntime-needs-preload")


SESSION = """
import sys
get_available_providers = lambda: ["CUDAExecutionProvider"]

class InferenceSession:
    def __init__(self, model, providers, enable_fallback=1):
        if {raised!r} and not enable_fallback:
            raise RuntimeError({raised!r})
        print("\\x1b[1;31m{logged}\\x1b[m\\nFailed to create CUDAExecutionProvider.", file=sys.stderr)

    def get_providers(self):
        return ["CPUExecutionProvider"]
"""


@pytest.mark.parametrize(
    ("raised", "logged", "rule"),
    [
        ("", "undefined symbol: cuCtxPushCurrent_v2", "live-test-failed"),
        ("CUDA failure 2: out of memory", "", "gpu-busy"),
    ],
)
def test_a_fall_to_the_cpu_shows_its_own_reason(env, stand_in_driver, raised, logged, rule):
    add_cudnn(env, "9.1.0")
    cublas = env.nvidia_wheel("nvidia-cublas-cu12", "12.4.5.8", "nvidia/cublas/lib/libcublas.so.12")
    add_onnxruntime(env, cublas, SESSION.format(raised=raised, logged=logged))
    env.write("onnxruntime/datasets.py", "get_example = str")
    env.write("numpy.py")
    result = env.check(LD_LIBRARY_PATH=stand_in_driver)
    assert result.rules == [rule]
    assert (raised or logged) in result.words and "\x1b" not in result.words


@pytest.fixture
def for_cuda_11(env, tmp_path):
    links = [shared_library(tmp_path / name) for name in ("libcublas.so.11", "libcufft.so.10")]
    provider = env.library("onnxruntime/capi/libonnxruntime_providers_cuda.so", links=links)
    env.record("onnxruntime-gpu", "1.17.0", [provider, env.write("onnxruntime/__init__.py")])
    return env


def test_alone_it_gets_the_libraries_of_its_own_cuda(for_cuda_11):
    step = for_cuda_11.plan().json["steps"][0]
    assert (
        step["safety"] == "safe" and "11" in step["description"] and "onnxruntime" not in step["description"]
    )


def test_beside_torch_it_gets_the_release_for_that_cuda_and_no_second_one(for_cuda_11, no_host_toolkit):
    add_torch(for_cuda_11)
    assert for_cuda_11.plan().descriptions == ["Install onnxruntime-gpu[cuda,cudnn]==1.23.2"]
