"""Packages that have no file in rules/frameworks."""

import pytest
from support.binaries import shared_library


@pytest.fixture
def cublas(tmp_path):
    return shared_library(tmp_path / "build/libcublas.so.12")


def add_llama(env, cublas, source=""):
    library = env.library("llama/lib/libggml-cuda.so", links=[cublas], gpu_code=[["sm_80", "sm_86"]] * 40)
    twin = env.library("llama/lib/libggml-cpu.so")
    front = env.library("llama/lib/libllama.so", links=[library, twin], rpath="$ORIGIN")
    env.record(
        "llama",
        "1.0",
        [library, twin, front, env.write("llama/__init__.py", source)],
    )


def test_it_gets_the_loader_driver_and_architecture_checks(env, cublas):
    add_llama(env, cublas)
    assert env.quick().rules == ["library-missing"]
    assert env.quick("--gpu", "L4", "--driver", "535", LD_LIBRARY_PATH=cublas.parent).rules == []
    assert env.quick("--driver", "470", LD_LIBRARY_PATH=cublas.parent).rules == ["driver-too-old"]
    assert env.quick("--gpu", "T4", LD_LIBRARY_PATH=cublas.parent).rules == ["gpu-unsupported"]


@pytest.mark.parametrize(
    ("source", "rules"), [("", ["library-unreachable"]), ("from cuda import pathfinder", [])]
)
def test_a_wheel_counts_only_if_the_package_loads_it(env, cublas, source, rules):
    add_llama(env, cublas, source)
    env.nvidia_wheel("nvidia-cublas-cu12", "12.4.5.8", "nvidia/cublas/lib/libcublas.so.12")
    assert env.quick().rules == rules


def test_an_optional_plug_in_raises_no_alarm(env, cublas):
    main = env.library("video/libvideo.so", defines=[f"f{n}" for n in range(500)])
    env.record("video", "1.0", [main, env.library("video/plugins/libgpu.so", links=[cublas])])
    assert env.quick().rules == []


def test_a_package_that_carries_cuda_inside_needs_no_driver_on_a_cpu_machine(env):
    env.record("boost", "3.0", [env.library("boost/libboost.so", gpu_code=[["sm_80", "compute_80:9.0"]])])
    assert (env.check().returncode, env.check().rules) == (0, [])
    assert env.quick("--driver", "550").rules == ["driver-too-old"]


def test_one_binary_for_each_cuda_release_raises_no_alarm(env, cublas):
    env.record("ops", "1.0", [env.library(f"ops/libops_cuda{n}.so", links=[cublas]) for n in (118, 124)])
    assert env.quick().rules == []
