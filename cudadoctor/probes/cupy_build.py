"""What only CuPy knows: the versions that it was built with, and the toolkit that it settles on.

`show_config` is no use here. It starts the GPU, and one failure ends all of it.
"""

from __future__ import annotations

import contextlib
import importlib
from typing import TYPE_CHECKING, Any, Callable

if TYPE_CHECKING:
    from cudadoctor.probes.runner import Channel


def probe(request: dict[str, Any], channel: Channel) -> None:
    with channel.step("import cupy"):
        import cupy
    details = {}
    for name, ask in questions(cupy, request["gpu"]).items():
        with channel.side_branch(), channel.step(name):
            value = ask()
            details[name] = None if value is None else str(value)
            channel.say(details=details)


def questions(cupy: Any, gpu: bool) -> dict[str, Callable[[], object]]:
    environment, on_hip = cupy._environment, cupy.cuda.runtime.is_hip
    if on_hip:
        toolkit = {"ROCm root": environment.get_rocm_path, "hipcc": environment.get_hipcc_path}
    else:
        toolkit = {"CUDA root": cupy.cuda.get_cuda_path, "nvcc": environment.get_nvcc_path}
    asked: dict[str, Callable[[], object]] = {
        **toolkit,
        "extra include folders": lambda: None if on_hip else ", ".join(includes(cupy)) or None,
        "CUDA build": cupy.cuda.driver.get_build_version,
        "Cython build": lambda: cupy._util.cython_build_ver,
        "NumPy build": lambda: recorded(cupy, "numpy"),
        "cuda-bindings build": lambda: recorded(cupy, "cuda_bindings"),
        "nvmath-python build": lambda: recorded(cupy, "nvmath"),
        "Thrust": lambda: built("cupy.cuda.thrust"),
        "CUB": lambda: built("cupy.cuda.cub"),
        "Jitify": lambda: built("cupy.cuda.jitify"),
        "cuDNN build": lambda: optional(cupy, "cudnn"),
        "NCCL build": lambda: optional(cupy, "nccl"),
        "cuTENSOR build": lambda: recorded(cupy, "cutensor"),
        "cuSPARSELt build": lambda: optional(cupy, "cusparselt"),
    }
    if gpu:  # the runtime starts the driver even to tell its own version
        asked["linked CUDA runtime"] = cupy.cuda.runtime.runtimeGetVersion
    return asked


def includes(cupy: Any) -> list[str]:
    if hasattr(cupy._environment, "_get_include_dir_from_conda_or_wheel"):  # CuPy 13
        return list(cupy._environment._get_include_dir_from_conda_or_wheel(*cupy.cuda.nvrtc.getVersion()))
    if int(cupy.__version__.partition(".")[0]) < 14:
        return []
    from cuda import pathfinder

    return list(filter(None, [pathfinder.find_nvidia_header_directory("cudart")]))


def recorded(cupy: Any, name: str) -> object:
    return getattr(cupy._util, f"{name}_build_ver", None)


def optional(cupy: Any, name: str) -> object:
    """The version of a library that CuPy was built with. Older releases tell only by loading the library."""
    if hasattr(cupy._util, "nccl_build_ver"):
        return recorded(cupy, name)
    if name != "cusparselt":
        cupy._environment._preload_library(name)
    return built(f"cupy_backends.cuda.libs.{name}")


def built(module: str) -> object:
    with contextlib.suppress(ImportError):
        return importlib.import_module(module).get_build_version()
    return None
