"""The compile-and-run test: real compilers, and a stand-in driver that checks the calls."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support.environments import clean_variables

from cudadoctor.probes import kernel

LAUNCH = [
    "cuInit",
    "cuDeviceGet",
    "cuDevicePrimaryCtxRetain",
    "cuCtxSetCurrent",
    "cuModuleLoadData",
    "cubin",
    "cuModuleGetFunction",
    "cuMemAlloc",
    "cuMemcpyHtoD",
    "cuLaunchKernel",
    "cuCtxSynchronize",
    "cuMemcpyDtoH",
    "cuMemFree",
    "cuModuleUnload",
    "cuDevicePrimaryCtxRelease",
]
STEP_OF = {
    "cuCtxSetCurrent": "the GPU opens",
    **dict.fromkeys(("cuModuleLoadData", "cuModuleGetFunction"), "the module loads"),
    **dict.fromkeys(LAUNCH[7:], "the kernel runs"),
}


def steps(result, subject="kernel test"):
    return {(t["step"], t["gpu"]): t["outcome"] for t in result.json["tests"] if t["subject"] == subject}


def test_the_compile_steps_run_with_no_gpu(numba_env):
    result = numba_env.check("--build")
    assert steps(result) == {
        ("NVRTC compiles", None): "pass",
        ("NVVM links libdevice", None): "pass",
        ("nvJitLink links", None): "pass",
        ("the kernel runs", None): "skip",
    }
    assert (result.returncode, result.rules) == (0, [])


def test_the_launch_sequence_runs_nvrtcs_cubin_on_each_gpu(numba_env, stand_in_driver, tmp_path):
    log = tmp_path / "calls"
    result = numba_env.check(LD_LIBRARY_PATH=stand_in_driver, FAKE_GPUS="8.6,9.0", FAKE_LOG=log)
    assert [call for call in log.read_text().split() if call in LAUNCH][-2 * len(LAUNCH) :] == LAUNCH * 2
    assert steps(result)["the numbers are right", 0] == steps(result)["the numbers are right", 1] == "pass"
    assert (result.returncode, result.rules) == (0, [])


def test_with_no_compiler_the_kernel_runs_from_ptx(env, stand_in_driver, tmp_path):
    result = env.check(LD_LIBRARY_PATH=stand_in_driver, FAKE_LOG=tmp_path / "calls")
    assert "ptx" in (tmp_path / "calls").read_text().split()
    assert steps(result)["NVRTC compiles", None] == "skip"
    assert steps(result)["the numbers are right", 0] == "pass"


def test_the_ptx_text_is_valid_for_old_and_new_gpus(numba_env, tmp_path):
    (tmp_path / "k.ptx").write_bytes(kernel.PTX)
    for gpu in ("sm_50", "sm_120"):
        ptxas = numba_env.site / "nvidia/cuda_nvcc/bin/ptxas"
        assert subprocess.run([ptxas, f"-arch={gpu}", "k.ptx"], cwd=tmp_path).returncode == 0


@pytest.mark.parametrize(("call", "failing_step"), STEP_OF.items())
def test_every_error_return_fails_its_step(env, stand_in_driver, call, failing_step):
    result = env.check(LD_LIBRARY_PATH=stand_in_driver, FAKE_FAIL=f"{call}=719")
    assert [step for (step, _), outcome in steps(result).items() if outcome == "fail"] == [failing_step]
    assert (result.returncode, result.rules) == (1, ["live-test-failed"])
    assert f"{call} returned CUDA_ERROR_LAUNCH_FAILED (719)" in result.words


def test_wrong_numbers_fail(env, stand_in_driver):
    result = env.check(LD_LIBRARY_PATH=stand_in_driver, FAKE_WRONG=1)
    assert steps(result)["the numbers are right", 0] == "fail"
    assert result.rules == ["live-test-failed"]


def test_one_bad_gpu_does_not_hide_the_others(env, stand_in_driver):
    faults = {"FAKE_GPUS": "8.0,8.0,8.0", "FAKE_ONLY_GPU": 1, "FAKE_FAIL": "cuLaunchKernel=719"}
    outcomes = steps(env.check(LD_LIBRARY_PATH=stand_in_driver, **faults))
    assert [outcomes["the kernel runs", gpu] for gpu in range(3)] == ["pass", "fail", "pass"]


@pytest.mark.parametrize(
    ("failure", "rule"), [("cuMemAlloc=2", "gpu-busy"), ("cuDevicePrimaryCtxRetain=46", "gpu-taken")]
)
def test_a_full_or_busy_gpu_is_not_a_broken_one(env, stand_in_driver, failure, rule):
    result = env.check(LD_LIBRARY_PATH=stand_in_driver, FAKE_FAIL=failure)
    assert (result.returncode, result.rules) == (0, [rule])


def test_a_crash_is_a_finding(env, stand_in_driver):
    result = env.check(LD_LIBRARY_PATH=stand_in_driver, FAKE_CRASH="cuLaunchKernel")
    assert (result.returncode, result.rules) == (1, ["live-test-failed"])
    assert "the kernel runs crashed (Segmentation fault)" in result.words


def test_a_cuda_11_driver_leaves_the_launch_to_the_frameworks(env, stand_in_driver):
    result = env.check(LD_LIBRARY_PATH=stand_in_driver, FAKE_VERSION=11040)
    assert (result.returncode, steps(result)["the kernel runs", None]) == (0, "skip")


def test_a_corrupt_libdevice_fails_its_step(numba_env):
    libdevice = numba_env.site / "nvidia/cuda_nvcc/nvvm/libdevice/libdevice.10.bc"
    size = libdevice.stat().st_size
    numba_env.write(libdevice, "x" * size)
    result = numba_env.check("--build")
    assert steps(result)["NVVM links libdevice", None] == "fail"
    assert (result.returncode, result.rules) == (1, ["live-test-failed"])


def probes_with(marker):
    def has_marker(process):
        try:
            return marker.encode() in (process / "environ").read_bytes()
        except OSError:
            return False

    return [process for process in Path("/proc").glob("[0-9]*") if has_marker(process)]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_doctor_leaves_no_probe_behind(env, stand_in_driver, tmp_path, stop):
    log = tmp_path / "calls"
    variables = clean_variables(LD_LIBRARY_PATH=stand_in_driver, FAKE_HANG="cuInit", FAKE_LOG=log)
    command = [sys.executable, "-m", "cudadoctor", "--env", env.prefix]
    with subprocess.Popen(command, env=variables, stderr=subprocess.PIPE) as doctor:
        while not (log.exists() and "cuInit" in log.read_text()) and doctor.poll() is None:
            time.sleep(0.02)
        os.kill(doctor.pid, stop)
        assert b"Traceback" not in doctor.communicate()[1]
    assert doctor.returncode not in (0, 1)
    assert probes_with(str(log)) == []
