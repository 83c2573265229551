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


def test_windows_without_a_driver_gets_windows_advice(machine, monkeypatch):
    """Only the system's name is staged. tests/windows has the search for the DLL, under Wine."""
    monkeypatch.setattr(platform, "system", lambda: "Windows")
    verdict = machine.check()
    assert verdict.is_only("driver-missing-on-windows", "nvcuda.dll") and "nvidia.com" in verdict.advice
    assert machine.driver().check().rules == []
