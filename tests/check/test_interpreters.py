"""Interpreters that are wrappers, or are linked in an unusual way."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from support.binaries import shared_library
from support.environments import doctor

from cudadoctor.discover.environment.interpreter import _linkage

pytestmark = pytest.mark.usefixtures("no_host_toolkit")
REAL = os.path.realpath(sys.executable)
MAIN = "int Py_BytesMain(int, char **); int main(int n, char **v) { return Py_BytesMain(n, v); }"


def compile_program(path, source, *options):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    command = ["gcc", "-x", "c", "-", "-x", "none", "-o", path, *options]
    return subprocess.run(command, input=source, text=True, capture_output=True).returncode == 0


def shell_wrapper(env, folder):
    env.python.unlink()
    env.python.write_text(f'#!/bin/bash\nLD_LIBRARY_PATH={folder} exec -a "$0" {REAL} "$@"\n')
    env.python.chmod(0o755)


def binary_wrapper(env, folder):
    """As Nix's makeBinaryWrapper writes them."""
    body = f'setenv("LD_LIBRARY_PATH", "{folder}", 1); return execv("{REAL}", words);'
    source = f"#include <stdlib.h>\n#include <unistd.h>\nint main(int count, char **words) {{ {body} }}"
    assert compile_program(env.python, source)


@pytest.mark.parametrize("wrap", [shell_wrapper, binary_wrapper])
def test_a_driver_that_only_the_wrapper_supplies(torch_env, stand_in_driver, wrap):
    wrap(torch_env, stand_in_driver)
    result = torch_env.check("--quick")
    assert (result.returncode, result.rules) == (0, [])


def test_a_fault_that_the_wrapper_brings_is_mended_by_the_hook(torch_env, old_toolkit):
    shell_wrapper(torch_env, old_toolkit)
    assert [finding["family"] for finding in torch_env.check("--build").roots] == ["library-shadowed"]
    assert [step["safety"] for step in torch_env.plan().json["steps"]] == ["safe"]
    assert doctor("fix", "--env", torch_env.prefix, "--build", "--yes").returncode == 0
    assert subprocess.run([torch_env.python, "-c", "import torch"], check=False).returncode == 0


def relink(env, home, *options):
    """Give the environment an interpreter that is linked anew. pyvenv.cfg still leads to the same modules."""
    if not compile_program(home / "bin/python", MAIN, *options):
        pytest.skip("this Python's library cannot be linked so")
    env.python.unlink()
    env.python.symlink_to(home / "bin/python")


def test_a_static_python_is_the_one_cause(torch_env, tmp_path):
    archive = Path(*sysconfig.get_config_vars("LIBPL", "LIBRARY"))
    relink(torch_env, tmp_path, "-static", archive, *sysconfig.get_config_var("MODLIBS").split(), "-lm")
    result = torch_env.check("--build")
    assert result.rules == ["interpreter-without-glibc"] and "static" in result.words


@pytest.mark.parametrize("name", ["libc.so", "libc.musl-x86_64.so.1"])
def test_musl_is_known_by_its_own_name_and_by_alpines(tmp_path, name):
    options = ("-nostdlib", "-Wl,--no-as-needed", shared_library(tmp_path / name))
    assert compile_program(tmp_path / "python", "void _start(void) {}", *options)
    assert _linkage(str(tmp_path / "python")) == "musl"


def test_the_rpath_of_a_standalone_python_counts(torch_env, tmp_path, stand_in_driver):
    """python-build-standalone gives its interpreter this RPATH, and a venv reaches it through a link."""
    shared, home = Path(*sysconfig.get_config_vars("LIBDIR", "INSTSONAME")), tmp_path / "standalone"
    relink(torch_env, home, shared, "-Wl,--disable-new-dtags,-rpath,$ORIGIN/../lib")
    shutil.copytree(stand_in_driver, home / "lib")
    (home / "lib" / shared.name).symlink_to(shared)
    assert torch_env.check("--build").rules == []
    answer = doctor("why", "libcuda.so.1", "--env", torch_env.prefix, "--build").stdout
    assert f"RPATH {home}/lib wins libcuda.so.1" in " ".join(answer.split())
