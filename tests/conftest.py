import signal
import subprocess
from pathlib import Path

import pytest
from hypothesis import settings
from support.binaries import nvcc, shared_library
from support.environments import Venv
from support.frameworks import add_numba_cuda, add_torch, add_working_torch

pytest_plugins = ["support.rule_coverage"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# A shell's background job ignores SIGINT, and so would every process that a test interrupts.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption("--new-processes", action="store_true", help="start every command anew, and fork none")


@pytest.fixture(autouse=True)
def _new_processes(request, monkeypatch):
    if request.config.getoption("new_processes") or request.node.get_closest_marker("new_processes"):
        monkeypatch.setattr("support.environments.FORKS", None)


@pytest.fixture
def env(tmp_path):
    """An empty venv."""
    return Venv(tmp_path / "env")


@pytest.fixture
def torch_env(env):
    add_torch(env)
    return env


@pytest.fixture
def numba_env(env):
    add_numba_cuda(env)
    return env


@pytest.fixture(scope="session")
def stand_in_driver(tmp_path_factory):
    """A folder for LD_LIBRARY_PATH. support/driver.c lists the variables that steer it."""
    folder = tmp_path_factory.mktemp("driver")
    source = Path(__file__).parent / "support/driver.c"
    options = ["-shared", "-fPIC", "-Wl,-Bsymbolic,-soname,libcuda.so.1"]
    subprocess.run(["gcc", *options, source, "-o", folder / "libcuda.so.1"], check=True)
    return folder


@pytest.fixture(scope="session")
def stand_in_nvml(tmp_path_factory):
    """A folder for LD_LIBRARY_PATH, with the management library of the same host."""
    source = f'#include "{Path(__file__).parent / "support/nvml.c"}"'
    return shared_library(tmp_path_factory.mktemp("nvml") / "libnvidia-ml.so.1", source=source).parent


@pytest.fixture(scope="session")
def working_torch(tmp_path_factory):
    env = Venv(tmp_path_factory.mktemp("working") / "env")
    add_working_torch(env)
    return env


@pytest.fixture
def toolkit(tmp_path):
    return nvcc(tmp_path / "cuda-12.9", "12.9")


@pytest.fixture
def no_host_toolkit(monkeypatch, toolkit):
    """CUDA_HOME names a CUDA 12 toolkit, so that the host's own plays no part."""
    monkeypatch.setattr(Venv, "defaults", {"CUDA_HOME": toolkit})


@pytest.fixture
def old_toolkit(tmp_path):
    """A folder for LD_LIBRARY_PATH whose nvJitLink lacks what the miniature torch needs."""
    folder = tmp_path / "cuda-12.1/lib64"
    shared_library(folder / "libnvJitLink.so.12", defines=["__nvJitLinkCreate_12_1"])
    return folder
