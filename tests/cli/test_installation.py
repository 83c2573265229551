"""Installing cudadoctor, and the Pythons and dependency versions at the ends of its ranges."""

import json
import shutil
import subprocess
import sys
import zlib
from pathlib import Path

import pytest
from support.environments import Venv, clean_variables, doctor
from support.frameworks import add_numba_cuda, add_torch

pytestmark = pytest.mark.tools
ROOT = Path(__file__).parents[2]
UV = [sys.executable, "-m", "uv", "-q"]


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    def of(version):
        prefix = tmp_path_factory.mktemp("python") / version
        subprocess.run(
            ["micromamba", "create", "-yq", "-p", prefix, "-c", "conda-forge", f"python={version}"],
            check=True,
        )
        return prefix / "bin/python"

    return of


@pytest.fixture
def source(tmp_path):
    for name in ("cudadoctor", "rules"):
        shutil.copytree(ROOT / name, tmp_path / "source" / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "setup.py", "README.md"):
        shutil.copy(ROOT / name, tmp_path / "source")
    return tmp_path / "source"


@pytest.mark.parametrize(("version", "resolution"), [("3.10", "lowest-direct"), ("3.14", "highest")])
def test_a_built_wheel_works_from_outside_the_checkout(
    python, source, tmp_path, stand_in_driver, version, resolution
):
    tool, patient = tmp_path / "tool", Venv(tmp_path / "patient")
    subprocess.run([*UV, "venv", "-p", python(version), tool], check=True)
    subprocess.run(
        [
            *UV,
            "pip",
            "install",
            "-p",
            tool,
            "--resolution",
            resolution,
            "-r",
            source / "pyproject.toml",
            source,
        ],
        check=True,
    )
    shutil.rmtree(source)
    [installed] = tool.glob("lib/*/site-packages/cudadoctor/rules")
    checksums = {str(zlib.crc32(path.read_bytes())) for path in installed.rglob("*.yaml")}
    assert set(json.loads((installed / "parsed.json").read_text())) == checksums
    assert len(checksums) == len(list(installed.rglob("*.yaml")))
    add_numba_cuda(patient)
    variables = clean_variables(LD_LIBRARY_PATH=stand_in_driver, CUDADOCTOR_ENV=patient.prefix)
    expected = {
        "check": "✓ test kernel ran on GPU 0",
        "fix --dry-run --driver 470": "Upgrade the host's driver",
        "rules test": "examples hold",
        "info": "NVRTC",
        "why libdevice": "nvidia-cuda-nvcc-cu12",
        "explain cudaErrorStubLibrary": "driver-stub",
        "snapshot --quick": '"schema"',
        "--help": "undo",
    }
    for words, text in expected.items():
        done = subprocess.run(
            [tool / "bin/cudadoctor", *words.split()], env=variables, cwd="/", capture_output=True, text=True
        )
        assert (done.returncode, done.stderr, text in done.stdout) == (0, "", True), done.stdout


@pytest.mark.parametrize("version", ["3.8", "3.14"])
def test_the_oldest_and_the_newest_patient(python, tmp_path, stand_in_driver, version):
    env = Venv(tmp_path / "env", python(version))
    add_torch(env)
    result = env.check("--build", "--ignore", "compiler-mismatch")
    assert (result.returncode, result.rules) == (0, [])
    quick = doctor("--env", env.prefix, "--quick", LD_LIBRARY_PATH=stand_in_driver)
    assert "✓ driver starts" in quick.stdout
    probes = sorted(map(str, (ROOT / "cudadoctor/probes").rglob("*.py")))
    compiles = "import sys; [compile(open(path, 'rb').read(), path, 'exec') for path in sys.argv[1:]]"
    assert subprocess.run([env.python, "-c", compiles, *probes]).returncode == 0
