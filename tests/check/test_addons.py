"""Packages that are built against torch, and must match it."""

import pytest
from support.frameworks import add_torch, add_torch_addon

pytestmark = pytest.mark.usefixtures("no_host_toolkit")


def add_torchvision(env, build, torch="2.5.1"):
    add_torch_addon(env, "torchvision", "0.20.1", requires=[f"torch=={torch}"])
    env.write("torchvision/version.py", f"__version__ = '0.20.1+{build}'")


def add_bitsandbytes(env, version, *builds):
    files = [env.library(f"bitsandbytes/libbitsandbytes_cuda{build}.so") for build in builds]
    env.record("bitsandbytes", version, [*files, env.write("bitsandbytes/__init__.py")])


def test_an_addon_of_another_cuda_minor_is_silent(torch_env):
    add_torchvision(torch_env, "cu121")
    assert torch_env.quick().rules == []


@pytest.mark.parametrize(
    ("build", "torch", "rule", "words"),
    [
        ("cpu", "2.5.1", "addon-cpu-build", "CPU-only build"),
        ("cu118", "2.5.1", "addon-other-cuda", "built for CUDA 11"),
        ("cu124", "2.5.0", "addon-version-mismatch", "needs torch==2.5.0"),
    ],
)
def test_an_addon_that_does_not_match_its_torch(torch_env, build, torch, rule, words):
    add_torchvision(torch_env, build, torch)
    result = torch_env.quick()
    assert result.rules == [rule]
    assert words in result.words


def test_a_variable_forces_a_binary_of_another_major(torch_env):
    add_bitsandbytes(torch_env, "0.50.2", 118, 121, 124)
    result = torch_env.quick(BNB_CUDA_VERSION=118)
    assert result.rules == ["variant-forced"]
    assert "BNB_CUDA_VERSION" in result.words and "libbitsandbytes_cuda118.so" in result.words
    assert torch_env.quick(BNB_CUDA_VERSION=121).rules == []


def test_an_old_release_needs_a_binary_of_torchs_own_minor(torch_env):
    add_bitsandbytes(torch_env, "0.45.5", 118, 121)
    result = torch_env.quick()
    assert result.rules == ["variant-missing"]
    assert "no binary for CUDA 12.4" in result.words


def test_a_new_release_falls_back_to_the_nearest_minor(torch_env):
    add_bitsandbytes(torch_env, "0.50.2", 118, 121)
    assert torch_env.quick().rules == []


def test_the_framework_moves_up_for_an_add_on_that_needs_a_newer_library_than_it_pins(env):
    add_torch(env)
    links = [env.site / "torch/lib/libc10.so", env.site / "nvidia/nccl/lib/libnccl.so.2"]
    binary = env.library("collective/_C.so", calls=["ncclCommShrink"], links=links)
    env.record("collective", "1.0", [binary, env.write("collective/__init__.py")], ["torch"])
    assert env.quick().rules == ["library-lacks-symbol"]
    assert "torch>2.5.1" in env.plan().commands[0]
