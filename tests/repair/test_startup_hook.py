"""Repairs in a Python that is started directly, with small real libraries and the real loader."""

import json
import shutil
import subprocess

import pytest
from repair_harness import fingerprint
from support.binaries import shared_library
from support.environments import Venv, clean_variables, doctor
from support.kernels import MODULE, Kernel

from cudadoctor.distributions.startup_hook import hook_files, read_hook
from cudadoctor.model.facts.environment import Environment, Override, Preload, StartupHook, VariableChange

pytestmark = pytest.mark.usefixtures("no_host_toolkit")
OPENS = "import ctranslate2, ctypes; ctypes.CDLL('libcublas.so.12')"
MAPPED = "print(*{line.split(None, 5)[-1] for line in open('/proc/self/maps') if '.so' in line})"


def start(env, code, *options, **variables):
    command = [env.python, "-B", *options, "-c", code]
    return subprocess.run(command, env=clean_variables(**variables), capture_output=True, text=True)


def fix(env, *words, **variables):
    result = doctor("fix", "--build", "--quick", "--env", env.prefix, *words or ["--yes"], **variables)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture
def unreachable(env):
    """CTranslate2 opens cuBLAS by its name, and this cuBLAS does not find its other half by itself."""
    library = env.library("ctranslate2.libs/libctranslate2.so", source='char name[] = "libcublas.so.12";')
    env.record("ctranslate2", "4.6.0", [library, env.write("ctranslate2/__init__.py")])
    half = env.library("nvidia/cublas/lib/libcublasLt.so.12")
    env.record(
        "nvidia-cublas-cu12", "12.9.1", [half, env.library(half.with_name("libcublas.so.12"), links=[half])]
    )
    return env


def described(env):
    sites = (str(env.site),)
    return Environment(
        str(env.prefix), str(env.python), "3", "venv", "--env", "linux", "x86_64", sites, sys_path=sites
    )


def write_hook(env, *overrides, preloads=()):
    hook = StartupHook(tuple(Override(VariableChange(*each[:3]), *each[3:]) for each in overrides), preloads)
    for path, text in hook_files(described(env), hook).items():
        env.write(path, text)
    return hook


def test_a_library_repair_holds_without_activation_outlasts_a_move_and_is_undone(unreachable, tmp_path):
    env, before = unreachable, fingerprint(unreachable.prefix)
    assert start(env, OPENS).returncode == 1
    said = fix(env)
    assert "Repaired and verified" in said and "awaits" not in said
    assert start(env, OPENS, "-I").returncode == 0
    assert "cublas" not in start(env, MAPPED).stdout

    env.prefix = env.prefix.rename(tmp_path / "é moved")
    env.python = env.prefix / "bin/python"
    assert start(env, OPENS).returncode == 0
    assert env.quick().rules == []
    assert doctor("undo", "--yes", "--env", env.prefix).returncode == 0
    assert fingerprint(env.prefix) == before


def test_the_own_copy_beats_one_on_the_path_also_in_a_kernel(torch_env, old_toolkit, tmp_path):
    shell = {"LD_LIBRARY_PATH": old_toolkit}
    assert "undefined symbol" in start(torch_env, "import torch", **shell).stderr
    fix(torch_env, **shell)
    mapped = start(torch_env, f"import torch; {MAPPED}", **shell).stdout
    assert "nvidia/nvjitlink/lib/libnvJitLink.so.12" in mapped and str(old_toolkit) not in mapped
    assert Kernel(tmp_path, [torch_env.python, *MODULE]).check("--quick", **shell).rules == []


def test_fix_gives_a_hook_to_a_repair_that_has_none_and_then_changes_nothing(unreachable):
    env = unreachable
    fix(env)
    saved = (env.prefix / ".cudadoctor/variables.json").read_text()
    (env.site / "00-cudadoctor.pth").unlink()  # as after an earlier release
    result = env.quick()
    assert (result.returncode, result.rules) == (1, ["repair-pending"])
    fix(env)
    assert start(env, OPENS).returncode == 0
    assert (env.prefix / ".cudadoctor/variables.json").read_text() == saved
    repaired = fingerprint(env.prefix)
    assert "awaits" not in fix(env)
    assert fingerprint(env.prefix) == repaired


def test_an_image_gets_the_hook_and_needs_no_env_line(unreachable):
    said = json.loads(fix(unreachable, "--yes", "--image", "--format", "json"))
    assert (said["state"], said["env_lines"]) == ("repaired", [])
    assert start(unreachable, OPENS).returncode == 0
    assert not (unreachable.prefix / ".cudadoctor").exists()


def test_the_printed_script_adds_to_the_hook(unreachable):
    write_hook(unreachable, ("set", "EARLIER", "1"))
    subprocess.run(["sh", "-c", fix(unreachable, "--dry-run", "--format", "shell")], check=True)
    assert start(unreachable, f"{OPENS}; import os; print(os.environ['EARLIER'])").stdout == "1\n"


def test_a_variable_changes_only_while_it_is_at_fault(env, tmp_path):
    toolkit = env.write("nvidia/cu13/bin/nvcc").parents[1]
    hook = write_hook(
        env,
        ("set", "CUDA_HOME", str(toolkit), "/gone"),
        ("set", "CUDA_PATH", str(tmp_path / "removed since")),
        ("unset", "FORCED", "", "é\udcff'\n"),
        ("prepend", "CPATH", str(toolkit)),
    )
    assert read_hook(described(env)) == hook
    code = "import os; print(*map(os.getenv, ['CUDA_HOME', 'CUDA_PATH', 'FORCED', 'CPATH']))"
    faulty = start(env, code, CUDA_HOME="/gone", FORCED="é\udcff'\n", CPATH="/a")
    assert faulty.stdout == f"{toolkit} None None {toolkit}:/a\n"
    assert start(env, code, CUDA_HOME="/mine", FORCED="1").stdout == f"/mine None 1 {toolkit}\n"


def test_pythons_own_paths_are_edited_too(env, tmp_path):
    (env.prefix / "pyvenv.cfg").write_text(
        (env.prefix / "pyvenv.cfg").read_text().replace("= false", "= true")
    )
    user_site = tmp_path / "user" / env.site.relative_to(env.prefix)
    for folder in (tmp_path / "other", tmp_path / "kept", user_site):
        folder.mkdir(parents=True)
    variables = {"PYTHONPATH": f"{tmp_path}/other/:{tmp_path}/kept", "PYTHONUSERBASE": tmp_path / "user"}
    code = "import sys; print(*sys.path, sep='\\n')"
    before = set(start(env, code, **variables).stdout.splitlines())
    write_hook(env, ("drop", "PYTHONPATH", f"{tmp_path}/other/"), ("set", "PYTHONNOUSERSITE", "1"))
    after = set(start(env, code, **variables).stdout.splitlines())
    assert before - after == {f"{tmp_path}/other", str(user_site)}


@pytest.mark.parametrize(
    "damage", ["no library", "no folder", "not a library", "cut", "bytes", "data", "no script"]
)
def test_python_starts_and_imports_whatever_became_of_the_hook(env, damage):
    library = env.library("nvidia/lib/libone.so.1")
    env.write("package.py")
    write_hook(env, ("set", "ONE", "1"), preloads=(Preload("package", str(library.parent), (library.name,)),))
    script = env.site / "00-cudadoctor.py"
    text = script.read_bytes()
    {
        "no library": library.unlink,
        "no folder": lambda: shutil.rmtree(library.parent),
        "not a library": lambda: library.write_bytes(b"\x7fELF\2" + b"\xff" * 99),
        "cut": lambda: script.write_bytes(text[:-40]),
        "bytes": lambda: script.write_bytes(b"\0\xff" + text),
        "data": lambda: script.write_bytes(text.replace(b"'folder'", b"7")),
        "no script": script.unlink,
    }[damage]()
    result = start(env, "import package; print('started')", "-W", "error")
    assert (result.stdout, result.stderr) == ("started\n", "")
    assert (read_hook(described(env)) is None) == (damage in ("cut", "bytes", "data", "no script"))


@pytest.mark.parametrize("version", ["3.8", "3.13"])
def test_other_pythons_run_it(tmp_path, version):
    python = shutil.which(f"python{version}")
    if not python or subprocess.run([python, "-V"], capture_output=True).returncode:
        pytest.skip(f"needs Python {version}")
    env = Venv(tmp_path / "env", python)
    library = shared_library(tmp_path / "lib/libone.so.1")
    env.write("package.py", "import ctypes; ctypes.CDLL('libone.so.1')")
    write_hook(env, ("set", "ONE", "1"), preloads=(Preload("package", str(library.parent), ("libone.*",)),))
    assert start(env, "import os, package; print(os.environ['ONE'])", "-X", "dev").stdout == "1\n"


def test_the_hook_has_the_last_word_after_a_launcher(torch_env, old_toolkit, tmp_path):
    launcher = tmp_path / "start.sh"
    launcher.write_text(f"export LD_LIBRARY_PATH={old_toolkit}\n{torch_env.python} -B {tmp_path}/main.py\n")
    (tmp_path / "main.py").write_text("import torch")
    assert torch_env.quick().rules == ["library-shadowed"]
    assert "Repaired and verified" in fix(torch_env)
    subprocess.run(["sh", launcher], env=clean_variables(), check=True)


def test_an_image_gets_env_lines_for_what_python_cannot_make(torch_env, old_toolkit):
    words = ("fix", "--yes", "--image", "--quick", "--format", "json", "--env", torch_env.prefix)
    result = doctor(*words, LD_PRELOAD=old_toolkit / "libnvJitLink.so.12")
    assert (result.returncode, result.json["env_lines"]) == (1, ['ENV LD_PRELOAD=""'])
