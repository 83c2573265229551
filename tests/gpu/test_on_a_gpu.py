"""`make test-gpu`: the live tests on a real GPU, with whichever frameworks the chosen environment has.

The environment is chosen as `cudadoctor check` chooses it; CUDADOCTOR_ENV names another.
"""

import json
import os
import subprocess
import sys

import pytest
from support.binaries import shared_library

from cudadoctor.catalog import load_cuda_tables
from cudadoctor.model.values import release

pytestmark = pytest.mark.gpu


def doctor(*arguments, **variables):
    command = [sys.executable, "-m", "cudadoctor", *arguments, "--format", "json"]
    return json.loads(subprocess.run(command, env=os.environ | variables, stdout=subprocess.PIPE).stdout)


def errors(report):
    return [f["rule"] for f in report["findings"] if f["severity"] == "error" and not f["caused_by"]]


def steps(report, subject):
    return [test for test in report["tests"] if test["subject"] == subject]


@pytest.fixture(scope="module", autouse=True)
def facts():
    found = doctor("snapshot", "--quick")["facts"]
    if not found["driver"].get("gpus"):
        pytest.skip("there is no GPU here")
    return found


@pytest.fixture(scope="module")
def report():
    return doctor("check")


def test_the_environment_is_healthy(report):
    assert (errors(report), report["incomplete"]) == ([], [])


def test_the_kernel_gives_the_right_numbers_on_each_gpu(report, facts):
    if release(facts["driver"]["cuda"])[0] < 12:
        pytest.skip("cuda-bindings needs a CUDA 12 driver")
    kernel_steps = steps(report, "kernel test")
    right = {
        step["gpu"]
        for step in kernel_steps
        if (step["step"], step["outcome"]) == ("the numbers are right", "pass")
    }
    assert right == {gpu["index"] for gpu in facts["driver"]["gpus"]}


@pytest.mark.parametrize("name", [spec.name for spec in load_cuda_tables("linux").frameworks])
def test_a_frameworks_own_operation(report, name):
    if not steps(report, name):
        pytest.skip(f"{name} is not installed for the GPU")
    assert [step for step in steps(report, name) if step["outcome"] != "pass"] == []


@pytest.mark.parametrize("mask", ["", "-1", "99"])
def test_hidden_devices(mask):
    assert errors(doctor("check", "--quick", CUDA_VISIBLE_DEVICES=mask)) == ["devices-masked"]


def test_a_stub_first_on_the_path(tmp_path):
    source = "int cuInit(void) { return 34; } int cuDriverGetVersion(void) { return 34; }"
    stub = shared_library(tmp_path / "stubs/libcuda.so.1", source=source)
    path = os.pathsep.join(filter(None, [str(stub.parent), os.environ.get("LD_LIBRARY_PATH")]))
    assert errors(doctor("check", LD_LIBRARY_PATH=path)) == ["driver-stub"]


def test_ptx_that_is_too_new_for_the_driver(facts):
    needs = [need for f in facts.get("frameworks", ()) if f["name"] == "cupy" for need in f["needs"]]
    nvrtc = next((need["found"]["version"] for need in needs if need.get("component") == "nvrtc"), None)
    written, readable = (
        load_cuda_tables("linux").cuda_release(version) for version in (nvrtc, facts["driver"]["cuda"])
    )
    if not (written and readable) or release(written.ptx) <= release(readable.ptx):
        pytest.skip("it needs CuPy with an NVRTC that is newer than the driver")
    report = doctor("check", CUPY_COMPILE_WITH_PTX="1")
    assert errors(report) == ["compiler-newer-than-driver"]
    assert "fail" in [step["outcome"] for step in steps(report, "cupy")]
