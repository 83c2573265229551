"""An import sees the user's real folders, cannot change them, and gets no false error from that."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support.environments import clean_variables
from support.imports import add_gpu_package, marks
from support.isolation import KINDS, wrapper_for
from support.private_mounts import PRIVATE

pytestmark = pytest.mark.usefixtures("no_host_toolkit")

SETTINGS = """
import importlib, os
path = os.path.expanduser("~/.config/maker/back.json")
importlib.import_module(open(path).read() if os.path.exists(path) else "absent_back_end")
"""
# Compiled code that says nothing of why it failed.
SILENT = "import ctypes, os\nassert ctypes.CDLL(None).creat(os.fsencode({path}), 0o600) >= 0"
DAEMON = """
import subprocess, time
daemon = subprocess.Popen(["/bin/sleep", "300"], env={{}}, start_new_session=True)
open({path!r}, "w").write(f"{{daemon.pid}}\\n")
time.sleep(300)
"""


@pytest.fixture
def home(tmp_path):
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


@pytest.fixture(params=KINDS)
def wrapper(request, home):
    return wrapper_for(request.param, home)


def mounting(script):
    """A wrapper that first runs these mounts, in a namespace of its own."""
    if subprocess.run([*PRIVATE, "true"], capture_output=True).returncode:
        pytest.skip("this kernel offers no mount namespace")
    return (*PRIVATE, "sh", "-ec", f'{script}; exec "$@"', "-")


def eventually(holds):
    for _ in range(1200):
        if holds():
            return True
        time.sleep(0.05)
    return False


def test_a_package_that_works_for_the_user_gets_no_error(env, home, wrapper):
    (home / ".config/maker").mkdir(parents=True)
    (home / ".config/maker/back.json").write_text("json")
    (home / ".cache/cached").mkdir(parents=True)
    (home / ".cache/cached/kernels.so").write_text("built")
    add_gpu_package(env, "settled", SETTINGS)
    cached = "import os\npath = os.path.expanduser('~/.cache/cached/')\nopen(path + 'lock', 'x')\n"
    add_gpu_package(env, "cached", cached + "open(path + 'kernels.so')")
    add_gpu_package(env, "logging_home", SILENT.format(path="os.path.expanduser('~/log')"))
    add_gpu_package(env, "logging_beside", SILENT.format(path="__file__ + '.log'"))
    add_gpu_package(env, "broken", "raise KeyError('colour')")
    result = env.check("--build", HOME=home, wrapper=wrapper)
    assert [finding["subject"] for finding in result.roots] == ["broken"]
    assert {marks(result)[name] for name in ("settled", "cached", "logging-home")} == {"imported"}
    assert sorted(path.name for path in home.rglob("*") if path.is_file()) == ["back.json", "kernels.so"]


@pytest.mark.parametrize("kind", KINDS[:3])
def test_start_up_code_is_held_too(env, home, kind):
    env.write("eager.pth", f"import os; os.system('touch {env.prefix}/started {home}/started')")
    add_gpu_package(env, "kernels")
    result = env.check("--build", HOME=home, wrapper=wrapper_for(kind, home))
    assert (marks(result)["kernels"], list(env.prefix.parent.glob("*/started"))) == ("imported", [])


@pytest.mark.parametrize("kind", KINDS[:2])
def test_a_mount_inside_the_home_folder_is_seen_and_held(env, home, tmp_path, kind):
    for folder in (home / "my disk", tmp_path / "disk"):
        folder.mkdir()
    (tmp_path / "disk/kept").write_text("kept")
    source = "import os\npath = os.path.expanduser('~/my disk/kept')\nopen(path)\nos.system(f'rm \"{path}\"')"
    add_gpu_package(env, "kernels", source)
    wrapper = (*mounting(f"mount --bind {tmp_path}/disk '{home}/my disk'"), *wrapper_for(kind, home))
    assert marks(env.check("--build", HOME=home, wrapper=wrapper))["kernels"] == "imported"
    assert (tmp_path / "disk/kept").exists()


def test_what_an_import_builds_can_be_loaded_though_the_temporary_folder_is_noexec(env, tmp_path):
    building = "import ctypes, os, shutil\nbuilt = os.environ['TRITON_CACHE_DIR']\n"
    add_gpu_package(env, "jit", building + "ctypes.CDLL(shutil.copy(__path__[0] + '/libkernels.so', built))")
    (tmp_path / "tmp").mkdir()
    wrapper = mounting(f"mount -t tmpfs -o noexec none {tmp_path}/tmp")
    result = env.check("--build", TMPDIR=tmp_path / "tmp", wrapper=wrapper)
    assert (result.rules, marks(result)["jit"]) == ([], "imported")


def test_an_import_that_is_still_compiling_is_unknown(env, tmp_path):
    shutil.copy(shutil.which("sleep"), tmp_path / "ninja")
    add_gpu_package(env, "jit", f"import subprocess\nsubprocess.run(['{tmp_path}/ninja', '300'])")
    result = env.check("--build", "--timeout", "5")
    assert result.rules == []
    assert any("still compiling" in check.get("reason", "") for check in result.json["checks"])


@pytest.mark.parametrize("stop", [signal.SIGHUP, signal.SIGKILL])
def test_children_and_scratch_folders_die_with_the_doctor(env, tmp_path, stop):
    scratch, note = tmp_path / "tmp", tmp_path / "pid"
    scratch.mkdir()
    add_gpu_package(env, "hanging", DAEMON.format(path=str(note)))
    command = [sys.executable, "-m", "cudadoctor", "check", "--build", "--env", env.prefix]
    options = {"cwd": "/", "preexec_fn": lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL)}
    with subprocess.Popen(command, env=clean_variables(TMPDIR=scratch), **options) as process:
        assert eventually(lambda: note.exists() and note.read_text().endswith("\n"))
        process.send_signal(stop)
    assert eventually(lambda: not Path("/proc", note.read_text().strip()).exists())
    assert eventually(lambda: os.listdir(scratch) == [])
