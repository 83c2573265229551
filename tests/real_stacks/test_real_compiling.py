"""Real packages, compiled with conda-forge's toolkit and then imported."""

import os
import shutil
import subprocess
import sys

import pytest
from msgspec.structs import replace

from cudadoctor.apply.system.workspace import lock_environment
from cudadoctor.distributions.requirements import Dependency
from cudadoctor.model.options import Options
from cudadoctor.repair.compiling import build_wheel
from cudadoctor.workflows.check import check

pytestmark = pytest.mark.stacks


@pytest.mark.parametrize(
    ("installed", "wanted", "imports"),
    [
        ("torch==2.5.1", "torchsort==0.1.10", "torch, torchsort.isotonic_cuda"),
        ("numpy", "s2fft==1.5.0", "s2fft_lib._s2fft"),
    ],
)
def test_a_package_is_compiled_with_no_toolkit_on_the_host(tmp_path, installed, wanted, imports):
    prefix, uv = tmp_path / "env", [sys.executable, "-m", "uv", "-q"]
    subprocess.run([*uv, "venv", "-p", os.environ.get("STACK_PYTHON", "3.12"), prefix], check=True)
    subprocess.run([*uv, "pip", "install", "-p", prefix, installed], check=True)
    facts = check(Options(env=str(prefix), quick=True, driver="570", gpu=("A100",))).facts
    with lock_environment(prefix, print) as workspace:
        wheel = build_wheel(Dependency(wanted), replace(facts, toolkits=()), workspace, print)
    subprocess.run([*uv, "pip", "install", "-p", prefix, "--no-deps", wheel], check=True)
    done = subprocess.run([prefix / "bin/python", "-c", f"import {imports}"], capture_output=True, text=True)
    shutil.rmtree(prefix)
    assert done.returncode == 0, done.stderr
