"""What a folder is called, above all one around the environment, decides nothing."""

import pytest
from support.environments import Venv
from support.frameworks import add_cuda_wheels, add_cupy, add_torch
from support.imports import absent_library

FOLDERS = ["plain", "cuda", "tests", "stubs", "j.sommer"]


def cupy_without_cublas(env):
    """CuPy 13 links cuBLAS, and has no RPATH to its wheel."""
    add_cupy(env, "13.6.0")
    add_cuda_wheels(env, without=("cublas",))
    return env.site / "nvidia/cublas/lib", env.site / "nvidia/cuda_nvrtc/lib"


@pytest.mark.parametrize("entry", ["usr/local/nvidia/lib", "other/site-packages/nvidia/cublas/lib"])
def test_a_folder_outside_the_environment_is_not_its_wheels(env, tmp_path, entry):
    cublas, _ = cupy_without_cublas(env)
    (tmp_path / entry).mkdir(parents=True)
    assert f"Put {cublas} first on LD_LIBRARY_PATH" in env.plan(LD_LIBRARY_PATH=tmp_path / entry).descriptions


def test_one_wheels_folder_on_the_path_does_not_lead_to_another_wheel(env):
    cublas, nvrtc = cupy_without_cublas(env)
    assert f"Put {cublas} first on LD_LIBRARY_PATH" in env.plan(LD_LIBRARY_PATH=nvrtc).descriptions


def test_a_wheels_folder_that_is_on_the_path_through_a_link_is_not_put_there_again(env, tmp_path):
    cublas, nvrtc = cupy_without_cublas(env)
    (tmp_path / "link").symlink_to(env.site)
    path = f"{nvrtc}:{tmp_path / 'link' / cublas.relative_to(env.site)}"
    (install,) = env.plan(LD_LIBRARY_PATH=path).descriptions
    assert install.startswith("Install ")


@pytest.mark.parametrize("folder", FOLDERS)
def test_a_lost_library_is_found_wherever_the_environment_lies(machine, tmp_path, folder):
    env = Venv(tmp_path / folder / "env")
    add_torch(env)
    env.nvidia_wheel("nvidia-curand-cu12", "10.3.5.147", "nvidia/curand/lib/libcurand.so.10").unlink()
    damage = machine.healthy().check(env).diagnosis.facts.damage
    assert [entry.package.name for entry in damage] == ["nvidia-curand-cu12"]


@pytest.mark.parametrize("folder", FOLDERS)
def test_the_environments_own_copy_is_known_wherever_it_lies(tmp_path, folder):
    env = Venv(tmp_path / folder / "env")
    add_cupy(env, "13.6.0")
    add_cuda_wheels(env)
    assert env.quick().rules == ["library-unreachable"]


@pytest.mark.parametrize("folder", FOLDERS)
def test_a_binary_with_a_twin_for_the_cpu_is_known_wherever_it_lies(machine, tmp_path, folder):
    env = Venv(tmp_path / folder / "env")
    runtime = absent_library(env, "libcudart.so.12")
    files = [env.library("duo/libduo_cuda.so", links=[runtime], gpu_code=[["sm_80"]] * 200)]
    env.record("duo", "1.0", [*files, env.library("duo/libduo_cpu.so"), env.write("duo/__init__.py")])
    assert machine.healthy().check(env).diagnosis.facts.framework("duo").role == "either"
