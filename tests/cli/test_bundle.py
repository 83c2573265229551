"""The bundle and the kit of GPU tests, from a Python with no packages and with no network."""

import gzip
import json
import os
import subprocess
import zipfile

import pytest
from support.bundles import built
from support.environments import Result, Venv, clean_variables
from support.frameworks import add_numba_cuda

pytestmark = pytest.mark.cluster


@pytest.fixture
def bare(tmp_path):
    return Venv(tmp_path / "bare")


@pytest.fixture
def offline(tmp_path, toolkit):
    def run(*command, **variables):
        own = {"HOME": tmp_path, "XDG_CACHE_HOME": "", "TMPDIR": tmp_path, "PATH": "/usr/bin:/bin"}
        variables = clean_variables(**own | {"CUDA_HOME": toolkit} | variables)
        command = ["unshare", "--map-root-user", "--net", *command]
        done = subprocess.run(command, env=variables, cwd=tmp_path, capture_output=True, text=True)
        return Result(command, done.returncode, done.stdout, done.stderr)

    return run


def test_it_is_under_40_mb():
    assert built("pyz").stat().st_size < 40e6


def test_it_names_a_fault_and_repairs_it(offline, bare, torch_env, old_toolkit, tmp_path):
    # The doctor must see this folder in the patient's variables, and not import from it.
    (tmp_path / "modules").mkdir()
    (tmp_path / "modules/msgspec.py").write_text("raise ImportError")
    variables = {"LD_LIBRARY_PATH": old_toolkit, "PYTHONPATH": tmp_path / "modules"}
    doctor, options = (bare.python, built("pyz")), ("--env", torch_env.prefix, "--build")
    result = offline(*doctor, "check", *options, "--format", "json", **variables)
    assert [finding["family"] for finding in result.roots] == ["library-shadowed"]
    assert offline(*doctor, "fix", *options, "--yes", **variables).returncode == 0
    shown = offline(*doctor, "run", "--env", torch_env.prefix, "--", "env", **variables).stdout
    assert f"PYTHONPATH={tmp_path}/modules\n" in shown and "LD_LIBRARY_PATH" not in shown


def test_its_own_bindings_launch_the_kernel_whatever_its_python_has(offline, env, stand_in_driver, tmp_path):
    add_numba_cuda(env)
    broken = Venv(tmp_path / "broken")
    broken.write("cuda/__init__.py", "raise ImportError")
    result = offline(broken.python, built("pyz"), "--env", env.prefix, LD_LIBRARY_PATH=stand_in_driver)
    assert "✓ test kernel ran on GPU 0" in result.stdout


def test_it_unpacks_elsewhere_where_there_is_no_home(offline, bare, tmp_path):
    (tmp_path / "file").touch()
    result = offline(bare.python, built("pyz"), "--version", HOME=tmp_path / "file")
    assert result.stdout.startswith("cudadoctor ")
    [folder] = tmp_path.glob("cudadoctor-bundle-*")
    folder.chmod(0o777)
    refused = offline(bare.python, built("pyz"), "--version", HOME=tmp_path / "file")
    assert refused.returncode == 2 and "set SHIV_ROOT" in refused.stderr


def test_another_python_is_told_which_one_is_needed(offline, bare, tmp_path):
    with zipfile.ZipFile(built("pyz")) as old, zipfile.ZipFile(tmp_path / "other.pyz", "w") as new:
        for name in old.namelist():
            if not name.startswith("site-packages"):
                is_target = name.endswith("target.txt")
                new.writestr(name, f"linux {os.uname().machine} 3.99" if is_target else old.read(name))
    result = offline(bare.python, tmp_path / "other.pyz")
    assert result.returncode == 2 and "needs Python 3.99" in result.stderr


def test_the_kit_runs_the_gpu_tests_and_leaves_snapshots(
    offline, bare, working_torch, stand_in_driver, stand_in_nvml, tmp_path
):
    subprocess.run(["tar", "-xf", built("kit"), "-C", tmp_path], check=True)
    kit = tmp_path / "cudadoctor-gpu-tests"
    variables = {
        "CUDADOCTOR_ENV": working_torch.prefix,
        "LD_LIBRARY_PATH": f"{stand_in_driver}:{stand_in_nvml}",
    }
    result = offline("make", "-C", kit, "test-gpu", f"PYTHON={bare.python}", **variables)
    assert result.returncode == 0 and " passed" in result.stdout, result.stdout + result.stderr
    for name in ("as-found", "masked"):
        [file] = kit.glob(f"dist/gpu-snapshots/*-{name}.json.gz")
        assert json.loads(gzip.decompress(file.read_bytes()))["facts"]["driver"]["library"]
