"""The command line on Windows' Python, with real Windows wheels and no GPU."""

import pytest
from wine import download, install, windows_path

pytestmark = pytest.mark.windows

NVRTC_WHEEL = "nvidia-cuda-nvrtc-cu12==12.9.86"
NVRTC = "Lib/site-packages/nvidia/cuda_nvrtc/bin/nvrtc64_120_0.dll"
JSON = ("--build", "--format", "json", "--env")


@pytest.fixture(scope="module")
def numba(wine):
    return wine.venv("numba cuda", "numba-cuda[cu12]==0.30.4", "numpy<2.5", NVRTC_WHEEL, "pip")


def contents(prefix):
    files = (path for path in prefix.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {str(path): (path.stat().st_size, path.stat().st_mtime_ns // 10**9) for path in files}


def test_a_healthy_environment_passes_and_its_compilers_run(wine, numba):
    result = wine.doctor("check", "--build", "--env", numba)
    assert result.returncode == 0, result.stdout + result.stderr
    assert all(f"+ {step}" in result.stdout for step in ("test kernel compiled", "numba-cuda")), result.stdout


def test_a_deleted_dll_is_named_repaired_and_deleted_again(wine, numba, tmp_path):
    download(tmp_path, NVRTC_WHEEL)
    offline = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": windows_path(tmp_path)}
    (numba / NVRTC).rename(tmp_path / "aside")
    broken = contents(numba)
    try:
        result = wine.doctor("check", "--quick", *JSON, numba)
        assert (result.returncode, result.rules) == (1, ["damaged-package"])
        assert "nvrtc64_120_0.dll" in result.words

        result = wine.doctor("fix", "--yes", "--build", "--quick", "--env", numba, **offline)
        assert result.returncode == 0, result.stdout + result.stderr
        assert (numba / NVRTC).read_bytes() == (tmp_path / "aside").read_bytes()

        result = wine.doctor("undo", "--yes", "--env", numba)
        assert result.returncode == 0, result.stdout + result.stderr
        assert contents(numba) == broken
    finally:
        (tmp_path / "aside").replace(numba / NVRTC)


def test_without_build_the_driver_is_missed(wine, numba):
    result = wine.doctor("check", "--quick", "--format", "json", "--env", numba)
    assert result.rules == ["driver-missing-on-windows"]


def test_cuda_13_wheels_are_found_and_the_absent_ones_planned(wine):
    prefix = wine.venv("cupy", "cupy-cuda13x==14.2.0", "nvidia-cuda-nvrtc", "nvidia-cuda-runtime", "pip")
    result = wine.doctor("check", *JSON, prefix)
    assert result.rules == ["library-missing"]
    assert "cublas64_13.dll" in result.words
    assert "nvrtc" not in result.words


def test_a_folder_on_path_repairs_ctranslate2_in_cmd(wine):
    prefix = wine.venv("ctranslate2")
    site = prefix / "Lib/site-packages"
    install(site, "--no-deps", "ctranslate2==4.9.4", "nvidia-cublas-cu12")
    before = contents(prefix)
    result = wine.doctor("fix", "--yes", "--build", "--quick", "--env", prefix)
    assert result.returncode == 0, result.stdout + result.stderr

    script, folder = wine.folder / "shell.bat", windows_path(site / "nvidia/cublas/bin")
    steps = [
        rf"call {windows_path(prefix)}\Scripts\{name}.bat" for name in ("activate", "activate", "deactivate")
    ]
    script.write_text("".join(f"@{step}\r\n@echo %PATH%\r\n" for step in steps))
    paths = wine.run("cmd", "/c", script).stdout.splitlines()
    assert [path.split(";").count(folder) for path in paths] == [1, 1, 0]

    assert wine.doctor("undo", "--yes", "--env", prefix).returncode == 0
    assert contents(prefix) == before


def test_run_activates_a_conda_environment_and_passes_the_status_on(wine):
    script = wine.base / "etc/conda/activate.d/a b.bat"
    script.parent.mkdir(parents=True, exist_ok=True)
    script.write_text('echo noise\r\nset "CUDA_PATH=%CONDA_PREFIX%\\Library"\r\n')
    code = "import os; print(os.environ['CUDA_PATH']); exit(7)"
    result = wine.doctor("run", "--env", wine.base, "--", "python", "-c", code)
    assert (result.returncode, result.stdout.strip()) == (7, windows_path(wine.base / "Library"))


def test_a_child_that_runs_out_of_time_loses_its_own_children(wine):
    script, mark = wine.folder / "tree.py", wine.folder / "survived"
    script.write_text(
        "import os, sys, time\n"
        "from cudadoctor.subprocesses.runner import ProcessRunner\n"
        "python, mark = sys._base_executable, sys.argv[1]\n"
        "child = 'import subprocess, sys; subprocess.run([sys.executable, \"-c\", *sys.argv[1:]])'\n"
        "late = 'import sys, time; print(1, flush=True); time.sleep(12); open(sys.argv[1], \"w\")'\n"
        "with ProcessRunner() as runner:\n"
        "    result = runner.run([python, '-c', child, late, mark], os.environ, 8)\n"
        "time.sleep(14)\n"
        "print(result.status, result.output.strip())\n"
    )
    assert wine.python(script, mark).stdout.split() == ["None", "1"]
    assert not mark.exists()


def test_conda_is_started_past_its_batch_file(wine):
    root = wine.folder / "miniforge"
    for name in ("condabin/conda.bat", "Scripts/conda.exe"):
        (root / name).parent.mkdir(parents=True)
        (root / name).touch()
    code = (
        "import os, sys; from cudadoctor.apply.system import startable; os.environ['PATH'] = sys.argv[1]; "
        "print(*startable(['conda', 'numpy<2']), sep='|')"
    )
    said = wine.python("-c", code, root / "condabin").stdout
    assert said.strip() == windows_path(root / "Scripts/conda.exe") + "|numpy<2"
