"""`run --diagnose` gives the one cause of a failure, and none where the environment has no part in it."""

import signal

import pytest
from support.environments import Venv
from support.frameworks import add_torch, add_torch_addon
from support.imports import LOAD, SWALLOW, absent_library, add_gpu_package, add_python_package

SWALLOWING = "try:\n    import torch\nexcept OSError:\n    raise SystemExit(7)"
LAUNCHER = (
    "import subprocess as s, sys\ns.run([sys.executable, '-c', sys.argv[1]], stderr=s.DEVNULL, check=True)"
)
NCCL = "nvidia/nccl/lib/libnccl.so.2"


def test_a_swallowed_error_behind_a_launcher_gets_its_finding(run, torch_env):
    (torch_env.site / NCCL).unlink()
    status, output, said = run("python", "-c", LAUNCHER, SWALLOWING)
    assert (status, output) == (1, "")
    assert "The likely cause: > libnccl.so.2: cannot open" in said
    assert "[damaged-package]" in said and said.endswith(
        f"cudadoctor fix --env {torch_env.prefix} --build --quick"
    )


def test_the_variables_of_a_launch_script_count(run, torch_env, old_toolkit):
    status, _, said = run("sh", "-c", f"LD_LIBRARY_PATH={old_toolkit} python -c 'import torch'")
    assert status == 1 and "The cause:" in said and "[library-shadowed]" in said
    assert said.endswith("The command itself sets LD_LIBRARY_PATH, so change it there.")


def test_a_load_that_only_the_program_makes_is_judged_and_other_faults_are_left_out(run, torch_env):
    (torch_env.site / NCCL).unlink()
    cublas = {"links": [absent_library(torch_env, "libcublas.so.11")]}
    large = {"defines": [f"f{n}" for n in range(400)]}
    add_gpu_package(torch_env, "lazy", LOAD + "load('libcore.so')", libcore=large, libextra=cublas)
    said = run("python", "-c", "import lazy; lazy.load('libextra.so')")[2]
    assert "The cause:" in said and "lazy 1.0 cannot find cuBLAS." in said
    assert "nccl" not in said and said.endswith(f"fix --env {torch_env.prefix} --build --quick --for lazy")


def test_a_fault_that_it_survived_is_not_made_the_cause_of_its_own_error(run, torch_env):
    add_torch_addon(torch_env, "attention", calls="_ZN3c105Error4thenEv")
    torch_env.write("attention/__init__.py", SWALLOW + "attempt('_C.so')")
    said = run("python", "-c", "import torch, attention; {}['rate']")[2]
    assert "may be unrelated" in said and "[addon-abi-mismatch]" in said
    assert "Nothing that it printed" in run("python", "-c", "import torch; {}['rate']")[2]


def test_a_failed_import_is_blamed_by_the_full_check(run, torch_env):
    add_torch_addon(torch_env, "attention", requires=["torch"])
    torch_env.write("attention/__init__.py", "from torch import removed_long_ago")
    said = run("python", "-c", "import attention", options=["--build"])[2]
    assert "The cause:" in said and "[import-mismatch]" in said


@pytest.mark.parametrize(("module", "last"), [("__init__", "--build --for tables"), ("fast", "'numpy<2'")])
def test_a_package_for_another_numpy_is_named_with_a_repair(run, env, module, last):
    add_python_package(env, "numpy", version="2.2")
    error = "raise ValueError('numpy.dtype size changed, may indicate binary incompatibility')"
    add_python_package(env, "tables", requires=["numpy"], **{"fast": "", module: error})
    said = run("python", "-c", "import tables.fast", options=["--build"])[2]
    assert "The cause:" in said and "tables 1.0 does not work with numpy 2.2" in said
    assert last in said.partition("To repair it")[2]


def test_a_library_that_no_package_needs_is_named(run, torch_env):
    said = run("python", "-c", "import torch, ctypes; ctypes.CDLL('libnccl.so.1')")[2]
    assert "The cause: > libnccl.so.1: cannot open" in said and "cudadoctor why libnccl.so.1 --env" in said


def test_a_fault_of_the_program_gets_advice_whatever_else_is_broken(run, torch_env):
    (torch_env.site / NCCL).unlink()
    script = (
        "print('libnccl.so.2: cannot open shared object file'); raise RuntimeError('CUDA out of memory.')"
    )
    said = run("python", "-c", script)[2]
    assert "The environment is not at fault." in said and "smaller batch" in said


@pytest.mark.parametrize("to_file", [False, True])
def test_what_any_program_printed_counts(start, tmp_path, to_file):
    log = tmp_path / "log"
    log.write_text("an earlier run: CUDA driver is a stub library\n")
    with log.open("a") as file:
        streams = {"stdout": file} if to_file else {}
        process = start("sh", "-c", "echo 'ld: cannot find -lcudart'; exit 2", **streams)
        said = process.communicate()[1].decode()
    assert process.returncode == 2 and "stub" not in said
    assert "cudadoctor check --env" in said and said.endswith("--build --for extensions\n")


def test_a_crash_keeps_its_signal_and_gets_its_cause(run, torch_env):
    library = torch_env.site / NCCL
    library.write_bytes(library.read_bytes()[:6000])
    status, _, said = run("sh", "-c", "ulimit -c 0; exec python -c 'import torch'")
    assert status == -signal.SIGBUS
    assert "crashed (Bus error)" in said and "[damaged-package]" in said


def test_the_environment_that_it_really_ran_in_is_examined(run, tmp_path):
    other = Venv(tmp_path / "other")
    add_torch(other)
    (other.site / NCCL).unlink()
    said = run(other.python, "-c", SWALLOWING)[2]
    assert "[damaged-package]" in said and f"It ran in {other.prefix}" in said
