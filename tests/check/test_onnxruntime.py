"""onnxruntime, whose CUDA provider has no search path of its own."""

from support.binaries import shared_library
from support.frameworks import cudnn_files


def add_onnxruntime(env, cublas):
    provider = env.library("onnxruntime/capi/libonnxruntime_providers_cuda.so", links=[cublas])
    env.record("onnxruntime-gpu", "1.22.0", [provider, env.write("onnxruntime/__init__.py")])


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
