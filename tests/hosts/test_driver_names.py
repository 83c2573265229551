"""The driver under its other names: libcuda.so, which Numba opens first, and Windows' nvcuda.dll."""

import platform

from support.binaries import shared_library
from support.frameworks import add_numba_cuda


def test_a_stubs_folder_on_the_path_breaks_only_numba(machine, env):
    add_numba_cuda(env)
    machine.healthy().driver("/cuda/stubs", cuda=False, nvml=False)
    assert machine.check(env).rules == []
    shared_library(machine.root / "cuda/stubs/libcuda.so", soname="libcuda.so.1")
    assert machine.check(env).is_only("driver-stub-unversioned", "numba-cuda", "/cuda/stubs/libcuda.so")
    assert machine.check().rules == []


def test_it_also_breaks_an_unlisted_package_that_asks_for_that_name_first(machine, env):
    source = 'const char *first = "libcuda.so", *second = "libcuda.so.1";'
    env.record(
        "physics", "1.0", [env.library("physics/core.so", source=source, gpu_code=[["sm_80", "sm_86"]])]
    )
    machine.healthy().driver("/cuda/stubs", cuda=False, nvml=False)
    shared_library(machine.root / "cuda/stubs/libcuda.so", soname="libcuda.so.1")
    assert machine.check(env).is_only("driver-stub-unversioned", "physics")


def test_windows_without_a_driver_gets_windows_advice(machine, monkeypatch):
    """Only the system's name is staged. tests/windows has the search for the DLL, under Wine."""
    monkeypatch.setattr(platform, "system", lambda: "Windows")
    verdict = machine.check()
    assert verdict.is_only("driver-missing-on-windows", "nvcuda.dll") and "nvidia.com" in verdict.advice
    assert machine.driver().check().rules == []
