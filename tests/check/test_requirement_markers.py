"""Requirements are judged for the examined environment's platform and Python."""

import platform

import pytest
from msgspec.structs import replace
from support.frameworks import add_torch

from cudadoctor.distributions.requirements import Dependency, with_extras_merged
from cudadoctor.model.facts.environment import Environment

pytestmark = pytest.mark.usefixtures("no_host_toolkit")

LINUX = Environment("/env", "/env/bin/python", "3.9.2", "venv", "--env", "linux", "x86_64")
WINDOWS = replace(LINUX, platform="win32", python_version="3.12.1")
ELSEWHERE, HERE = 'platform_machine == "s390x"', f'platform_machine == "{platform.machine()}"'


def require(record, *requirements):
    headers = "".join(f"Requires-Dist: {text}\n" for text in requirements)
    (record / "METADATA").write_text(f"Name: torch\nVersion: 2.5.1\n{headers}")


def test_the_plan_takes_the_pin_of_this_platform(env):
    require(add_torch(env), f"nvidia-nccl-cu12==2.18.1; {ELSEWHERE}", f"nvidia-nccl-cu12==2.21.5; {HERE}")
    (env.site / "nvidia/nccl/lib/libnccl.so.2").unlink()
    for file in (env.site / "nvidia_nccl_cu12-2.21.5.dist-info").iterdir():
        file.unlink()
    (env.site / "nvidia_nccl_cu12-2.21.5.dist-info").rmdir()
    assert env.plan().descriptions == ["Install nvidia-nccl-cu12==2.21.5"]


@pytest.mark.parametrize(("marker", "rules"), [(ELSEWHERE, []), (HERE, ["library-too-old"])])
def test_a_minimum_counts_only_on_its_own_platform(env, marker, rules):
    record = add_torch(env)
    cudnn = env.nvidia_wheel("nvidia-cudnn-cu12", "8.9.2", "nvidia/cudnn/lib/libcudnn.so.7")
    env.library("torch/lib/libtorch_global_deps.so", links=[cudnn], rpath=cudnn.parent)
    require(record, f"nvidia-cudnn-cu12>=9.1; {marker}")
    assert env.quick().rules == rules


@pytest.mark.parametrize(
    ("text", "on_linux", "on_windows"),
    [
        ("a", True, True),
        ("a (>=1) ; platform_system == 'Linux' and platform_machine == 'x86_64'", True, False),
        ("a; platform_machine == 'AMD64' and os_name == 'nt'", False, True),
        ("a; python_version < '3.10'", True, False),
        ("a; extra == 'and_cuda' and sys_platform == 'linux'", True, False),
        ("a; extra == 'test'", False, False),
        ("a; no such marker", False, False),
    ],
)
def test_markers(text, on_linux, on_windows):
    dependency = Dependency(text)
    assert [dependency.applies(where, ["and-cuda"]) for where in (LINUX, WINDOWS)] == [on_linux, on_windows]


@pytest.mark.parametrize(
    ("text", "name", "specifier", "extras"),
    [
        (
            "Numba_CUDA[cu12, Extra] (>=0.2, <1) ; python_version > '3'",
            "numba-cuda",
            ">=0.2,<1",
            ("cu12", "extra"),
        ),
        ("cudnn >=9.1,<10.0a0", "cudnn", ">=9.1,<10.0a0", ()),
        ("python_abi 3.12.* *_cp312", "python-abi", "", ()),
    ],
)
def test_the_parts_of_a_requirement(text, name, specifier, extras):
    dependency = Dependency(text)
    assert (dependency.name, dependency.specifier, dependency.extras) == (name, specifier, extras)


def test_extras_of_one_package_merge():
    wanted = ["cuda-toolkit[nvrtc]==12.*", "cuda-toolkit[cublas]==12.*", "cuda-version=12"]
    assert with_extras_merged(wanted) == ("cuda-toolkit[cublas,nvrtc]==12.*", "cuda-version=12")
