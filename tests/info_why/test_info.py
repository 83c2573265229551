import pytest
from support.binaries import shared_library
from support.environments import doctor
from support.frameworks import add_cuda_wheels, add_cupy
from support.questions import ask, part_of

from cudadoctor.binaries.elf import exported_symbols


def test_each_copy_has_its_owner_and_the_losers_are_listed(torch_env, old_toolkit):
    info = ask(torch_env, "info", "--build", LD_LIBRARY_PATH=old_toolkit, NVIDIA_API_KEY="nvapi-0123")
    assert "nvapi-0123" not in str(info)
    linker = part_of(info, "nvjitlink")
    [winner] = linker["winners"]
    assert (winner["copy"]["path"], winner["users"]) == (str(old_toolkit / "libnvJitLink.so.12"), ["torch"])
    assert winner["copy"]["variable"] == "LD_LIBRARY_PATH"
    assert linker["losers"][0]["owner"]["name"] == "nvidia-nvjitlink-cu12"
    assert (info["platform"], info["cupy"]) == ("CUDA", [])


def test_the_real_nvrtc_tells_its_version_architectures_and_missing_calls(numba_env):
    from cuda.bindings import cynvrtc

    info = ask(numba_env, "info", "--build")
    [nvrtc] = info["nvrtc"]
    assert part_of(info, "nvrtc")["winners"][0]["reported"] == "12.9"
    assert {50, 90, 121} <= set(nvrtc["architectures"])
    assert set(nvrtc["lacks"]) == set(cynvrtc.__pyx_capi__) - exported_symbols(nvrtc["path"])
    assert part_of(info, "libdevice")["winners"][0]["copy"]["owner"]["name"] == "nvidia-cuda-nvcc-cu12"
    assert info["python_packages"] == {"NumPy": "2.4.6", "SciPy": None, "Cython": None}


def test_failed_items_show_their_errors_and_the_rest_prints(env):
    add_cupy(env)
    add_cuda_wheels(env)
    env.write("cupy/__init__.py", "raise ImportError('cupy is \\x1b[31mbroken')")
    crash = "__attribute__((constructor)) static void crash(void) { __builtin_trap(); }"
    env.library("nvidia/cufft/lib/libcufft.so.11", source=crash)
    answers = "int curandGetProperty(int which, int *value) { *value = 7 + which; return 0; }"
    env.library("nvidia/curand/lib/libcurand.so.10", source=answers)
    result = doctor("info", "--env", env.prefix, "--build")
    assert result.returncode == 0
    assert "error: ImportError: cupy is \\x1b[31mbroken" in result.stdout
    assert "crashed" in result.stdout.partition("  cuFFT ")[2].partition("  cuRAND ")[0]
    assert "7.8.9  site-packages/nvidia/curand/lib/libcurand.so.10" in result.stdout


def test_quick_loads_and_imports_nothing(env, tmp_path):
    add_cupy(env)
    env.write("cupy/__init__.py", f"open({str(tmp_path / 'ran')!r}, 'w')")
    marks = (
        f'#include <stdio.h>\n__attribute__((constructor)) void m(void) {{ fopen("{tmp_path}/ran", "w"); }}'
    )
    env.nvidia_wheel("nvidia-cublas-cu12", "12.4.5.8", "nvidia/cublas/lib/libcublas.so.12", source=marks)
    info = ask(env, "info", "--build", "--quick")
    assert part_of(info, "cublas")["winners"][0]["copy"]["version"] == "12.4.5.8"
    assert not (tmp_path / "ran").exists()


def test_devices_come_from_the_driver(env, stand_in_driver):
    info = ask(
        env, "info", "--quick", LD_LIBRARY_PATH=stand_in_driver, FAKE_GPUS="8.6,9.0", FAKE_NAME="Stand-in"
    )
    assert [(gpu["name"], gpu["capability"]) for gpu in info["gpus"]] == [
        ("Stand-in", "8.6"),
        ("Stand-in", "9.0"),
    ]
    assert (info["driver_cuda"], info["driver_error"]) == ("12.8", None)


@pytest.mark.parametrize(("words", "started"), [((), True), (("--build",), False)])
def test_a_build_step_does_not_start_the_driver(torch_env, stand_in_driver, tmp_path, words, started):
    log = tmp_path / "calls"
    info = ask(
        torch_env, "info", *words, LD_LIBRARY_PATH=stand_in_driver, FAKE_LOG=log, FAKE_FAIL="cuInit=803"
    )
    assert log.exists() == started
    assert ("803" in (info["driver_error"] or "")) == started


def test_rocm(env, tmp_path):
    root = tmp_path / "rocm"
    shared_library(root / "lib/libhipblas.so.2")
    (root / ".info").mkdir()
    (root / ".info/version").write_text("6.4.1-83\n")
    env.record("cupy-rocm-7-0", "14.0.0", [env.write("cupy/__init__.py")])
    info = ask(env, "info", "--build", "--quick", ROCM_HOME=root)
    assert (info["platform"], info["rocm_root"], info["rocm_version"]) == ("ROCm", str(root), "6.4.1")
    assert info["rocm_libraries"][0]["path"] == str(root / "lib/libhipblas.so.2")
