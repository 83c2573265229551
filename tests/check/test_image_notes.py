"""With no target declared, the report says what the image will need."""

import pytest

DRIVER = "torch 2.5.1 needs driver 525 or newer, for CUDA 12."
GPUS = "torch 2.5.1 has code for sm_70 sm_75 sm_80 sm_86 sm_90."


@pytest.mark.parametrize(
    ("target", "notes"),
    [
        ((), [DRIVER, GPUS]),
        (("--driver=550",), [GPUS]),
        (("--gpu=A100",), [DRIVER]),
        (("--driver=550", "--gpu=A100"), []),
    ],
)
def test_only_the_undeclared_half_gets_a_note_which_fails_nothing(torch_env, target, notes):
    result = torch_env.quick("--strict", "--ignore=nvcc-other-major", *target)
    assert [f["message"] for f in result.json["findings"] if f["rule"].startswith("image-")] == notes
    assert (result.returncode, result.json["status"]) == (0, "ok")


def test_a_package_that_compiles_at_run_time_gets_its_compilers_range(numba_env):
    notes = [finding["message"] for finding in numba_env.quick().json["findings"]]
    assert "numba-cuda 0.30.4 compiles its kernels when it runs, for sm_50 to sm_121." in notes


def test_there_is_none_beside_a_driver(torch_env, stand_in_driver):
    findings = torch_env.check("--quick", LD_LIBRARY_PATH=stand_in_driver).json["findings"]
    assert not [finding for finding in findings if finding["rule"].startswith("image-")]


def test_a_driver_inside_an_image_gets_a_note(torch_env, stand_in_driver, no_host_toolkit):
    result = torch_env.quick(LD_LIBRARY_PATH=stand_in_driver)
    assert result.rules == []
    assert "real libcuda.so.1" in result.note("driver-in-image")


def test_a_slimmed_package_that_nothing_needs_gets_a_note(torch_env, no_host_toolkit):
    torch_env.nvidia_wheel("nvidia-cufft-cu12", "11.2.1.3", "nvidia/cufft/lib/libcufft.so.11").unlink()
    result = torch_env.quick()
    assert result.rules == []
    assert "nvidia-cufft-cu12 11.2.1.3 lacks files" in result.note("incomplete-package")
