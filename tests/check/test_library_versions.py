"""A library's version comes from files where it can, and the library is loaded only where that is allowed."""

import pytest
from support.binaries import shared_library
from support.environments import Venv, doctor
from support.frameworks import add_cuda_wheels, add_cudnn, add_cupy, add_tensorflow, add_torch, add_xla_wheels

pytestmark = pytest.mark.usefixtures("no_host_toolkit")

# It notes each time that it is loaded, and each time that it is asked.
NOTING = """
#include <stdio.h>
static void note(const char *what) {{ FILE *log = fopen("{log}", "a"); fputs(what, log); fclose(log); }}
__attribute__((constructor)) static void loaded(void) {{ note("loaded "); }}
int cudaRuntimeGetVersion(int *version) {{ note("asked "); *version = 12040; return 0; }}
int cublasGetProperty(int which, int *value) {{ note("asked "); *value = which ? 1 : 12; return 0; }}
"""


def noting_library(folder, name):
    shared_library(folder / name, source=NOTING.format(log=folder / "log"))
    (folder / "log").touch()
    return folder / "log"


@pytest.fixture
def loose_runtime(env, tmp_path):
    """torch, whose CUDA runtime lies on the path and belongs to no package. Its import does not load it."""
    add_torch(env)
    log = noting_library(tmp_path / "loose", "libcudart.so.12")
    env.library("torch/lib/libtorch_global_deps.so", links=[log.with_name("libcudart.so.12")])
    return log


@pytest.mark.parametrize(
    "command", [["check"], ["info"], ["snapshot"], ["why", "cudart"], ["why", "cudaMalloc"]]
)
def test_quick_loads_no_library(env, loose_runtime, stand_in_driver, command):
    path = f"{loose_runtime.parent}:{stand_in_driver}"
    result = doctor(*command, "--env", env.prefix, "--quick", LD_LIBRARY_PATH=path)
    assert result.returncode == 0, result.stdout + result.stderr
    assert loose_runtime.read_text() == ""


@pytest.mark.parametrize("command", ["check", "info"])
def test_the_runtime_is_asked_only_where_the_driver_has_started(env, loose_runtime, stand_in_driver, command):
    path = f"{loose_runtime.parent}:{stand_in_driver}"
    doctor(command, "--env", env.prefix, "--build", LD_LIBRARY_PATH=path)
    assert "asked" not in loose_runtime.read_text()
    doctor(command, "--env", env.prefix, LD_LIBRARY_PATH=path)
    assert "asked" in loose_runtime.read_text()


def test_another_library_is_asked_under_build(env, tmp_path):
    add_cupy(env, "13.6.0")
    add_cuda_wheels(env)
    log = noting_library(tmp_path / "loose", "libcublas.so.12")
    result = doctor(
        "why", "cublas", "--env", env.prefix, "--build", "--format", "json", LD_LIBRARY_PATH=log.parent
    )
    assert result.json["searches"][0]["winner"]["version"] == "12.1.1"


def test_quick_reads_cudnns_version_from_its_bytes(env, tmp_path):
    add_tensorflow(env)
    add_xla_wheels(env)
    add_cudnn(env, "9.8.0")
    for own in (env.site / "nvidia/cudnn/lib").iterdir():
        shared_library(tmp_path / "old" / own.name, source="int cudnn_graph_version = 0x090100;")
    result = env.quick(LD_LIBRARY_PATH=tmp_path / "old")
    assert result.rules == ["older-library-wins"]
    assert "version 9.1.0" in result.words


def test_quick_reads_nccls_version_from_its_bytes(env, tmp_path):
    add_torch(env)
    source = 'const char *banner = "NCCL version 2.18.1+cuda12.1";'
    old = shared_library(tmp_path / "old/libnccl.so.2", source=source, defines=["ncclCommRegister"])
    result = env.quick(LD_PRELOAD=old)
    assert result.rules == ["library-displaced"]
    assert "version 2.18.1" in result.words


def test_a_wheel_of_another_environment_tells_its_version(torch_env, tmp_path):
    other = Venv(tmp_path / "other")
    name = "nvidia/nvjitlink/lib/libnvJitLink.so.12"
    old = other.nvidia_wheel("nvidia-nvjitlink-cu12", "12.1.105", name, defines=["__nvJitLinkCreate_12_1"])
    result = torch_env.quick(LD_LIBRARY_PATH=old.parent)
    assert result.rules == ["library-shadowed"]
    assert "version 12.1.105" in result.words
