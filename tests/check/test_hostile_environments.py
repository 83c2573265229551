"""Hostile but real environments give a report: no traceback, no hang, and no false alarm."""

import os
import shutil
import subprocess
import sys

import pytest
from support.binaries import shared_library
from support.environments import Venv, clean_variables, doctor
from support.frameworks import add_torch

TORCH_INFO = "torch-2.5.1.dist-info"


def garbage(path):
    path.write_bytes(bytes(range(256)) * 20 + b'\n"unclosed,a.so,sha256=x,1\n,,\n.so,,' + b"9" * 5000 + b"\n")


def editable(env):
    source = env.prefix.parent / "source"
    source.mkdir()
    shutil.move(env.site / "torch", source / "torch")
    (source / "nvidia").symlink_to(env.site / "nvidia")
    env.record("torch", "2.5.1", [env.write("torch.pth", str(source))])
    env.write(f"{TORCH_INFO}/direct_url.json", '{"dir_info": {"editable": true}}')


HOSTILE = {
    "no METADATA": lambda env: (env.site / TORCH_INFO / "METADATA").unlink(),
    "no RECORD": lambda env: (env.site / TORCH_INFO / "RECORD").unlink(),
    "corrupt METADATA": lambda env: garbage(env.site / TORCH_INFO / "METADATA"),
    "corrupt RECORD": lambda env: garbage(env.site / TORCH_INFO / "RECORD"),
    "unreadable requirement": lambda env: env.record(
        "torch", "2.5.1", [], ["a (>=1.*,~=2) ; what", "[", "b>=1;extra=="]
    ),
    "pip's leftovers": lambda env: shutil.copytree(env.site / TORCH_INFO, env.site / "~orch-2.4.0.dist-info"),
    "two dist-infos": lambda env: env.record("torch", "2.4.0", [env.site / "torch/version.py"]),
    "a dist-info that is a file": lambda env: env.write("odd.dist-info"),
    "editable": editable,
    "a symlink loop": lambda env: (env.site / "loop.dist-info").symlink_to("loop.dist-info"),
    "a FIFO for a record": lambda env: (
        (env.site / "x-1.dist-info").mkdir() or os.mkfifo(env.site / "x-1.dist-info/RECORD")
    ),
    "a .pth that prints": lambda env: env.write("noisy.pth", "import sys; print('{'); sys.stderr.write('!')"),
    "a .pth that fails": lambda env: env.write("broken.pth", "import no_such_module"),
    "a damaged journal folder": lambda env: (env.prefix / ".cudadoctor").touch(),
}


@pytest.mark.parametrize("name", HOSTILE)
def test_a_working_torch_passes(torch_env, name):
    HOSTILE[name](torch_env)
    result = torch_env.check("--build", "--ignore", "compiler-mismatch")
    assert (result.returncode, result.rules, result.stderr) == (0, [], "")


def test_a_fifo_or_a_loop_named_like_a_library(torch_env, tmp_path):
    (tmp_path / "lib").mkdir()
    os.mkfifo(tmp_path / "lib/libcuda.so")
    os.mkfifo(tmp_path / "lib/libnvJitLink.so.12")
    (tmp_path / "lib/libnccl.so.2").symlink_to("libnccl.so.2")
    result = torch_env.quick("--ignore", "compiler-mismatch", LD_LIBRARY_PATH=tmp_path / "lib")
    assert (result.returncode, result.rules) == (3, [])
    assert "libcuda.so is a FIFO" in result.json["incomplete"][0]


def test_system_site_packages(torch_env, tmp_path):
    outer = Venv(tmp_path / "outer")
    outer.write("system.pth", f"import site; site.addsitedir({str(torch_env.site)!r})")
    (torch_env.site / "nvidia/nccl/lib/libnccl.so.2").unlink()
    (step,) = outer.plan("--ignore", "compiler-mismatch").json["steps"]
    assert step["safety"] == "manual" and "outside the environment" in step["description"]


@pytest.mark.parametrize(
    "locale", [{"LC_ALL": "C.UTF-8"}, {"LC_ALL": "C", "PYTHONUTF8": 0, "PYTHONCOERCECLOCALE": 0}]
)
def test_bytes_that_are_no_text(torch_env, tmp_path, locale):
    folder = tmp_path / os.fsdecode(b"caf\xe9 \xff")
    shutil.copytree(shared_library(tmp_path / "old/libnvJitLink.so.12").parent, folder)
    result = torch_env.quick("--ignore", "compiler-mismatch", LD_LIBRARY_PATH=folder, **locale)
    assert result.rules == ["library-shadowed"]
    text = doctor("--env", torch_env.prefix, "--build", LD_LIBRARY_PATH=folder, **locale)
    assert (text.returncode, text.stderr) == (1, "")


def test_a_closed_pipe(env):
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "cudadoctor", "--env", env.prefix]
    done = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE, env=clean_variables())
    os.close(writing)
    assert (done.returncode, done.stderr) == (0, b"")


def test_an_unreadable_package_folder_makes_the_report_incomplete(env):
    # Root reads everything, unless it gives up the capability.
    wrapper = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
    if wrapper and (not shutil.which("setpriv") or subprocess.run([*wrapper, "true"]).returncode):
        pytest.skip("root cannot give up its capabilities here")
    env.site.chmod(0)
    result = doctor("--env", env.prefix, wrapper=wrapper)
    env.site.chmod(0o755)
    assert result.returncode == 3
    assert "could not be listed" in " ".join(result.stdout.split())


def test_an_import_that_crashes_is_evidence(env):
    add_torch(env)
    env.write("torch/__init__.py", "import os; print('last words', flush=True); os.abort()" + " " * 300)
    result = env.check("--build", "--ignore", "compiler-mismatch")
    assert result.rules == ["live-test-failed"]
    assert "import torch crashed (Aborted)" in result.words and "last words" in result.words
