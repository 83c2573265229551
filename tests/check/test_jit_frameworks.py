"""CuPy and Numba, which find their compilers and libraries as they run."""

import subprocess

import pytest
from support.binaries import shared_library
from support.frameworks import COMPILER_WHEELS, add_cuda_wheels, add_cupy, add_numba_cuda


def test_cupy_on_wheels_alone_is_healthy(env):
    add_cupy(env)
    add_cuda_wheels(env)
    assert env.quick().rules == []


def test_faults_that_share_a_repair_are_one_finding_and_one_command(env):
    add_cupy(env)
    add_cuda_wheels(env, without=("cublas", "cufft", "cusolver"))
    for name in ("libcublas.so.13", "libcufft.so.12", "libcusolver.so.12"):
        if name in subprocess.getoutput("/sbin/ldconfig -p"):
            pytest.skip("this host's own CUDA libraries would be found")
    messages = [finding["message"] for finding in env.quick().roots]
    assert messages == ["cupy 14.3.0 cannot find cuBLAS, cuFFT and cuSOLVER."]
    assert env.plan().descriptions == ["Install cuda-toolkit[cublas,cufft,cusolver]==12.4.*"]


def test_libraries_of_another_major_are_removed_before_the_right_ones_come(env):
    add_cupy(env)
    add_cuda_wheels(env, major=13)
    assert env.quick().rules == ["library-other-major"]
    remove, install = env.plan().descriptions
    assert remove.startswith("Remove nvidia-cuda-nvrtc, ")
    assert install == "Install cuda-toolkit[cublas,cudart,cufft,curand,cusolver,cusparse,nvrtc]==12.*"


def test_pathfinder_prefers_the_newer_major_even_beside_the_right_one(env):
    add_cupy(env)
    add_cuda_wheels(env, major=12)
    add_cuda_wheels(env, major=13)
    assert env.quick().rules == ["other-major-wins"]


def test_of_two_variants_the_one_that_fits_the_libraries_stays(env):
    add_cupy(env, major=12)
    add_cuda_wheels(env, major=12)
    add_cupy(env, "14.2.0", major=13)
    assert env.quick().rules == ["overwritten-package"]
    assert env.plan().descriptions == ["Remove cupy-cuda13x", "Reinstall cupy-cuda12x==14.3.0"]


def test_cupy_13_does_not_look_in_wheels(env):
    add_cupy(env, "13.6.0")
    add_cuda_wheels(env)
    folders = [env.site / "nvidia" / name / "lib" for name in ("cuda_nvrtc", "cublas")]
    assert env.quick().rules == ["library-unreachable"]
    assert env.plan().descriptions == [f"Put {folder} first on LD_LIBRARY_PATH" for folder in folders]
    assert env.quick(LD_LIBRARY_PATH=":".join(map(str, folders))).rules == []


def test_headers_of_another_major(env, tmp_path):
    add_cupy(env)
    add_cuda_wheels(env, without=("headers",))
    (tmp_path / "include").mkdir()
    (tmp_path / "include/cuda_runtime.h").touch()
    (tmp_path / "include/cuda_runtime_api.h").write_text("#define CUDART_VERSION  13000\n")
    assert env.quick(CUDA_PATH=tmp_path).rules == ["headers-other-major"]
    assert env.plan(CUDA_PATH=tmp_path).descriptions == ["Install cuda-toolkit[cudart]==12.4.*"]


def test_a_library_from_two_releases(env, tmp_path):
    add_cupy(env)
    add_cuda_wheels(env, without=("cublas",))
    light = env.library("nvidia/cublas/lib/libcublasLt.so.12", defines=[f"f{n}" for n in range(200)])
    env.record(
        "nvidia-cublas-cu12",
        "12.4.5.8",
        [light, env.library(light.with_name("libcublas.so.12"), links=[light], runpath="$ORIGIN")],
    )
    assert env.quick().rules == []
    assert env.quick(LD_LIBRARY_PATH=shared_library(tmp_path / "old" / light.name).parent).rules == [
        "library-split"
    ]


@pytest.mark.parametrize(
    ("major", "gpu", "rule", "step"),
    [
        (12, "RTX 5090", "compiler-predates-gpu", "Install nvidia-cuda-nvrtc-cu12>=12.8,<13"),
        (13, "V100", "compiler-dropped-gpu", "Install cupy-cuda12x[ctk]<=14.3.0"),
    ],
)
def test_a_gpu_outside_nvrtcs_range_has_opposite_repairs(env, major, gpu, rule, step):
    add_cupy(env, major=major)
    add_cuda_wheels(env, major=major)
    assert env.quick("--gpu", gpu).rules == [rule]
    assert env.plan("--gpu", gpu).descriptions[-1] == step


@pytest.mark.parametrize(("gpu", "rules"), [("GB10", []), ("B300", ["compiler-predates-gpu"])])
def test_cupy_takes_nvrtcs_highest_architecture_for_a_gpu_above_it(env, gpu, rules):
    """Both are first known to 12.9. A B300 lies below 12.8's highest, so CuPy asks for its own."""
    add_cupy(env)
    add_cuda_wheels(env, minor=8)
    assert env.quick("--gpu", gpu).rules == rules


def test_ptx_for_the_driver_must_not_be_newer_than_it(env):
    add_cupy(env)
    add_cuda_wheels(env, minor=9)
    assert env.quick("--driver", "535").rules == []
    assert env.quick("--driver", "535", CUPY_COMPILE_WITH_PTX=1).rules == ["compiler-newer-than-driver"]


def test_numba_without_libdevice(numba_env):
    (numba_env.site / "nvidia/cuda_nvcc/nvvm/libdevice/libdevice.10.bc").unlink()
    result = numba_env.quick(CUDA_HOME="/nonexistent")
    assert result.rules == ["damaged-package"]
    assert numba_env.plan(CUDA_HOME="/nonexistent").descriptions == [
        "Reinstall nvidia-cuda-nvcc-cu12==12.9.86"
    ]


def test_a_failed_test_that_names_the_missing_file_is_no_second_error(numba_env):
    (numba_env.site / "nvidia/cuda_nvcc/nvvm/libdevice/libdevice.10.bc").unlink()
    numba_env.write("numba/__init__.py", "open('/nonexistent/libdevice.10.bc')" + " " * 99)
    assert numba_env.check("--build", CUDA_HOME="/nonexistent").rules == ["damaged-package"]


def test_a_metapackage_of_another_major_is_left_alone(env):
    add_cupy(env, "13.6.0")
    add_cuda_wheels(env, without=("cublas",))
    env.record("cuda-toolkit", "13.2.2", [])
    assert "Install nvidia-cublas-cu12" in env.plan().descriptions


def test_a_linker_older_than_nvvm(env):
    add_numba_cuda(env, COMPILER_WHEELS[:2])
    env.nvidia_wheel("nvidia-nvjitlink-cu12", "12.4.127", "nvidia/nvjitlink/lib/libnvJitLink.so.12")
    assert env.quick().rules == ["linker-older-than-compiler"]
    assert env.plan().descriptions == ["Install nvidia-nvjitlink-cu12>=12.9,==12.*"]
    env.record("holder", "1.0", [], ["nvidia-nvjitlink-cu12==12.4.127"])
    assert env.plan().descriptions == ["Install nvidia-cuda-nvcc-cu12==12.4.*"]


def test_wheels_that_another_package_loads_for_cupy_are_a_note(env):
    add_cupy(env, "13.6.0")
    add_cuda_wheels(env)
    assert env.quick().rules == ["library-unreachable"]
    loader = env.write("maths/__init__.py", "# before cupy\nload_nvidia_dynamic_lib('nvrtc')")
    env.record("maths", "1.0", [loader], ["cupy-cuda12x; extra == 'cu12'", "nvidia-cublas-cu12"])
    assert env.quick().rules == []


def test_a_known_fault_that_the_metadata_allows(numba_env):
    (numba_env.site / "numpy-2.4.6.dist-info").rename(numba_env.prefix / "gone")
    numba_env.record("numpy", "2.5.5", [])
    result = numba_env.quick()
    assert result.rules == ["dependency-mismatch"] and "row_stack" in result.words
    assert numba_env.plan().descriptions == ["Install numpy<2.5"]


@pytest.mark.parametrize(("value", "rules"), [("1", ["numba-simulator"]), ("0", []), ("", [])])
def test_the_simulator_is_a_warning(numba_env, value, rules):
    result = numba_env.quick(NUMBA_ENABLE_CUDASIM=value)
    assert (result.returncode, result.rules) == (0, rules)


def add_built_in_numba(env):
    env.record("numba", "0.68.1", [env.write("numba/__init__.py"), env.write("numba/cuda/__init__.py")])


def test_a_stale_variable_ends_built_in_numbas_search(env):
    add_built_in_numba(env)
    assert env.quick(CUDA_HOME="/gone").rules == ["variable-leads-nowhere"]


def test_numba_as_anothers_dependency_raises_no_alarm(env):
    add_built_in_numba(env)
    env.record("librosa", "0.11", [], ["numba>=0.51"])
    assert env.quick(CUDA_HOME="/gone").rules == []
    assert (env.check().returncode, env.check().json["findings"]) == (0, [])


@pytest.mark.parametrize(("value", "rules"), [("1", ["numba-cuda-disabled"]), ("0", [])])
def test_a_variable_turns_numbas_cuda_target_off(numba_env, value, rules):
    result = numba_env.quick(NUMBA_DISABLE_CUDA=value)
    assert (result.returncode, result.rules) == (0, rules)
    assert not rules or "NUMBA_DISABLE_CUDA=1" in result.words


def test_a_dependency_that_was_never_installed(env):
    add_cupy(env)
    add_cuda_wheels(env)
    metadata = env.site / "cupy_cuda12x-14.3.0.dist-info/METADATA"
    metadata.write_text(metadata.read_text().replace("\n\n", "\nRequires-Dist: cuda-pathfinder>=1.3\n\n"))
    result = env.quick()
    assert result.rules == ["dependency-missing"]
    assert "needs cuda-pathfinder, which is not installed" in result.words
    env.record("cuda-pathfinder", "1.10.2", [])
    assert env.quick().rules == []


def test_a_toolkit_that_was_appended_to_cuda_home_becomes_its_value(env, tmp_path):
    env.record("numba", "0.58.0", [env.write("numba/__init__.py"), env.write("numba/cuda/__init__.py")])
    toolkit = tmp_path / "cuda-12.2"
    for name in ("nvvm/lib64/libnvvm.so.4", "lib64/libcudart.so.12", "nvvm/libdevice/libdevice.10.bc"):
        env.library(toolkit / name)
    assert env.plan(CUDA_HOME=f":{toolkit}").descriptions == [f"Set CUDA_HOME to {toolkit}"]
