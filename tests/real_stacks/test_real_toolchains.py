"""Real compilers from wheels, conda and a system folder. Our verdict must be that of a real build."""

import os
import shutil
import subprocess
import sys
from typing import NamedTuple

import pytest
from support.environments import doctor
from support.private_mounts import PRIVATE

pytestmark = pytest.mark.stacks
TORCH_12, TORCH_13 = "torch==2.5.1", "torch==2.16.0"
NVCC = "nvidia-cuda-nvcc=={0}.* nvidia-cuda-crt=={0}.* nvidia-nvvm=={1}.*"
SMALL = "cuda-nvcc-impl cuda-cudart-dev"
WHOLE = f"{SMALL} libcublas-dev libcusparse-dev libcusolver-dev"
# Not our own trial: other sources, and no ninja.
REAL_BUILD = """
import os, tempfile
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension
with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    open("scale.cu", "w").write('''#include <ATen/cuda/CUDAContext.h>
    __global__ void twice(float* x) { x[0] *= 2; }
    void scale(float* x) { twice<<<1, 1, 0, at::cuda::getCurrentCUDAStream()>>>(x); }''')
    open("device.cpp", "w").write('''#include <c10/cuda/CUDAGuard.h>
    void use(int index) { c10::cuda::CUDAGuard guard(index); }''')
    setup(name="scale", script_args=["-q", "build_ext"], cmdclass={"build_ext": BuildExtension.with_options(use_ninja=False)},
          ext_modules=[CUDAExtension("scale", ["scale.cu", "device.cpp"])])
"""  # noqa: E501


class Case(NamedTuple):
    wheels: str
    rule: str | None
    wheel_home: bool = False  # CUDA_HOME names the wheels' toolkit
    link: bool = False
    conda: str | None = None  # the environment is conda's, with these packages
    system: str | None = None  # conda's packages, laid out as NVIDIA's installer does, in /usr/local/cuda
    gcc: str | None = None


CASES = {
    "wheels-matching": Case(f"{TORCH_13} {NVCC.format('13.2', '13.2')}", None, True, True),
    "wheels-without-link": Case(f"{TORCH_13} {NVCC.format('13.2', '13.2')}", "build-lacks-library", True),
    "wheels-newer-nvcc": Case(f"{TORCH_13} {NVCC.format('13.5', '13.5')}", "nvcc-other-headers", True, True),
    "wheels-newer-nvvm": Case(f"{TORCH_13} {NVCC.format('13.2', '13.5')}", "nvcc-other-headers", True, True),
    "conda-matching": Case(TORCH_12, None, conda=f"cuda-version=12.4 cuda-nvcc {WHOLE}"),
    "conda-without-nvcc": Case(TORCH_12, "nvcc-missing", conda=""),
    "conda-other-major": Case(TORCH_12, "nvcc-other-major", conda="cuda-version=13.0 cuda-nvcc"),
    "system-matching": Case(TORCH_12, None, system=f"cuda-version=12.4 {WHOLE}"),
    "system-other-minor": Case(TORCH_12, None, system=f"cuda-version=12.6 {WHOLE}"),
    "system-small": Case(TORCH_12, "build-lacks-header", system=f"cuda-version=12.4 {SMALL}"),
    "system-other-major": Case(TORCH_13, "nvcc-other-major", system=f"cuda-version=12.4 {SMALL}"),
    "system-newer-gcc": Case(TORCH_12, "gcc-too-new", system=f"cuda-version=12.4 {WHOLE}", gcc="14"),
}


@pytest.fixture
def prefix(tmp_path):
    yield tmp_path / "env"
    shutil.rmtree(tmp_path)


def conda_create(prefix, specs):
    command = ["micromamba", "create", "-y", "-q", "-p", prefix, "-c", "conda-forge", *specs.split()]
    subprocess.run(command, check=True)
    return prefix


def build(case, prefix):
    """Returns the variables of a shell that uses it."""
    uv, variables = [sys.executable, "-m", "uv", "-q"], {"TORCH_CUDA_ARCH_LIST": "8.0"}
    if case.conda is None:
        subprocess.run([*uv, "venv", "-p", os.environ.get("STACK_PYTHON", "3.12"), prefix], check=True)
    else:
        conda_create(prefix, f"python=3.12 {case.conda}")
    packages = [*case.wheels.split(), "numpy", "setuptools"]
    subprocess.run([*uv, "pip", "install", "-p", prefix, *packages], check=True)
    wheel_root = next(prefix.glob("lib/python3.*/site-packages")) / "nvidia/cu13"
    if case.wheel_home:
        variables["CUDA_HOME"] = wheel_root
    if case.link:
        (wheel_root / "lib/libcudart.so").symlink_to("libcudart.so.13")
    if case.system:
        root = variables["SYSTEM_TOOLKIT"] = conda_create(prefix.parent / "system", case.system)
        shutil.rmtree(root / "include", ignore_errors=True)
        (root / "include").symlink_to("targets/x86_64-linux/include")
        (root / "lib64").symlink_to("targets/x86_64-linux/lib")
    if case.gcc:
        programs = conda_create(prefix.parent / "gcc", f"gxx={case.gcc}") / "bin"
        variables |= {"CC": programs / "gcc", "CXX": programs / "g++"}
    folders = [
        os.path.dirname(sys.executable),
        os.path.dirname(shutil.which("micromamba")),
        "/usr/bin",
        "/bin",
    ]
    return variables | {"PATH": os.pathsep.join(folders), "wrapper": PRIVATE}


def run_python(prefix, variables, *words):
    return doctor("run", "--env", prefix, "--", prefix / "bin/python", "-B", *words, seconds=900, **variables)


def repair(prefix, variables, *options):
    words = ("--yes", "--env", prefix, "--build", "--for", "extensions", *options)
    result = doctor("fix", *words, seconds=900, **variables)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize("name", CASES)
def test_our_verdict_is_that_of_a_real_build(name, prefix):
    case = CASES[name]
    variables = build(case, prefix)
    real = run_python(prefix, variables, "-c", REAL_BUILD)
    assert (real.returncode == 0) == (case.rule is None), real.stdout + real.stderr
    for depth in (["--quick"], []):
        words = ("--env", prefix, "--build", "--for", "extensions", "--format", "json", *depth)
        result = doctor("check", *words, seconds=900, **variables)
        assert result.rules == [case.rule] * bool(case.rule), result.roots
    if case.rule:
        repair(prefix, variables, "--quick")
        real = run_python(prefix, variables, "-c", REAL_BUILD)
        assert real.returncode == 0, real.stdout + real.stderr


def test_after_the_repair_an_extension_from_pypi_builds_and_imports(prefix):
    variables = build(Case(f"{TORCH_13} pip", "nvcc-missing"), prefix) | {"FORCE_CUDA": 1}
    repair(prefix, variables)
    install = (
        "install",
        "--no-cache-dir",
        "--no-build-isolation",
        "--no-deps",
        "--no-binary=diso",
        "diso==0.1.4",
    )
    result = run_python(prefix, variables, "-m", "pip", *install)
    assert result.returncode == 0, result.stdout + result.stderr
    result = run_python(prefix, variables, "-c", "import torch, diso._C; print(diso._C.CUDMCFloat)")
    assert "CUDMCFloat" in result.stdout, result.stderr
