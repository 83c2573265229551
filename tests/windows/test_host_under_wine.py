"""cmd, the list of devices, the Visual C++ runtime and Triton's port, under Wine with the real files."""

import json
import os
import shutil
import subprocess

import pytest
from shell_cases import DUMP, WORDS, assert_all_arrived, running, script_for, steps
from wine import ON_WINDOWS, OVERRIDES, install, windows_path

from cudadoctor.model.shells import command_for

pytestmark = pytest.mark.windows

TRITON = "triton-windows==3.5.1.post24"
FOR_TRITON = ("--build", "--for", "triton", "--env")
MICROSOFTS_RUNTIME = {"WINEDLLOVERRIDES": f"{OVERRIDES};msvcp140=n,b"}
# Wine's cmd reads a file in its first code page, whatever chcp says.
ASCII_WORDS = [word for word in WORDS if ON_WINDOWS or word.isascii()]
CARD = r"HKLM\System\CurrentControlSet\Enum\PCI\VEN_10DE&DEV_2684\1"


def run_batch(wine, text):
    script = wine.folder / "repair.bat"
    script.write_text(text, encoding="utf-8", newline="\r\n")
    done = wine.run("cmd", "/c", script, OLD="old", GONE="1")
    assert not (wine.folder / "injected").exists()
    return done


def test_cmd_takes_the_script_and_stops_at_a_failure(wine, monkeypatch):
    python = windows_path(wine.base / "python.exe")
    plan = steps(python, ASCII_WORDS)
    assert_all_arrived(run_batch(wine, script_for("cmd", plan, monkeypatch)).stdout, ASCII_WORDS)
    done = run_batch(wine, script_for("cmd", [running(python, "-c", "exit(3)"), *plan], monkeypatch))
    assert (done.returncode, done.stdout) == (1, "")


def test_cmds_prompt_takes_a_printed_command(wine):
    words = [*ASCII_WORDS, "%PATH%"]
    line = command_for("cmd", [windows_path(wine.base / "python.exe"), "-c", DUMP, *words])
    said, _ = wine.started("cmd").communicate(f"{line}\r\n".encode(), 120)
    assert json.dumps(words) in said.decode(errors="replace")


@pytest.mark.skipif(ON_WINDOWS, reason="it would add a device to the registry")
def test_the_users_shell_and_a_card_without_a_driver(wine):
    values = [
        ("ClassGUID", "REG_SZ", "{4d36e97e-e325-11ce-bfc1-08002be10318}"),  # Other devices
        ("DeviceDesc", "REG_SZ", "3D Video Controller"),
        ("HardwareID", "REG_MULTI_SZ", r"PCI\VEN_10DE&DEV_2684\0PCI\VEN_10DE&DEV_2684&CC_0302"),
    ]
    for name, kind, value in values:
        wine.run("reg", "add", CARD, "/v", name, "/t", kind, "/d", value, "/f")
    try:
        result = wine.doctor("check", "--quick", "--format", "json", "--env", wine.base)
    finally:
        wine.run("reg", "delete", CARD.removesuffix(r"\1"), "/f")
    assert result.rules == ["driver-missing-on-windows"] and "3D Video Controller" in result.words

    # Only the name of the process counts.
    shutil.copy(wine.folder / "prefix/drive_c/windows/system32/cmd.exe", wine.folder / "pwsh.exe")
    words = ("-m", "cudadoctor", "fix", "--dry-run", "--quick", "--format", "shell", "--env", wine.base)
    python = wine.folder / "doctor/Scripts/python.exe"
    assert "trap { break }" in wine.run(wine.folder / "pwsh.exe", "/c", python, *words).stdout
    assert "@echo off" in wine.run("cmd", "/c", python, *words).stdout


@pytest.fixture(scope="module")
def triton(wine):
    prefix = wine.portable("triton")
    install(prefix / "Lib/site-packages", TRITON, "setuptools")
    return prefix


def builds_against_python(wine, prefix):
    source = wine.folder / "launcher.c"
    source.write_text("#include <Python.h>\nPyObject *one(void) { return PyLong_FromLong(1); }\n")
    compiler = prefix / "Lib/site-packages/triton/runtime/tcc/tcc.exe"
    return wine.run(compiler, source, "-shared", "-I", prefix / "include", "-lpython312").returncode == 0


def test_an_embedded_python_gets_its_headers(wine, triton):
    assert not builds_against_python(wine, triton)
    assert wine.doctor("check", "--quick", "--format", "json", *FOR_TRITON, triton).rules == [
        "compiler-missing"
    ]
    certificates = {name: windows_path(os.environ[name]) for name in ("SSL_CERT_FILE",) if name in os.environ}
    result = wine.doctor("fix", "--yes", "--quick", *FOR_TRITON, triton, **certificates)
    assert result.returncode == 0, result.stdout + result.stderr
    assert builds_against_python(wine, triton) and (triton / "libs/python312.lib").exists()
    assert wine.doctor("undo", "--yes", "--env", triton).returncode == 0
    assert not (triton / "include").exists() and not (triton / "libs").exists()


@pytest.fixture
def with_headers(wine, triton):
    """Also with Microsoft's runtime in System32, where Wine has one of its own."""
    shutil.copytree(wine.base / "include", triton / "include")
    system, own = wine.folder / "prefix/drive_c/windows/system32/msvcp140.dll", triton / "msvcp140.dll"
    if not ON_WINDOWS:
        system.rename(wine.folder / "wines.dll")
        shutil.copy(own, system)
    yield triton
    shutil.copy(wine.base / "msvcp140.dll", own)
    shutil.rmtree(triton / "include")
    if not ON_WINDOWS:
        (wine.folder / "wines.dll").replace(system)


def is_repaired_and_undone(wine, prefix, rule, code):
    def runs():
        return wine.run(prefix / "python.exe", "-s", "-c", code, **MICROSOFTS_RUNTIME).returncode == 0

    assert not runs()
    result = wine.doctor("check", "--format", "json", *FOR_TRITON, prefix, **MICROSOFTS_RUNTIME)
    assert result.rules == [rule]
    result = wine.doctor("fix", "--yes", "--quick", *FOR_TRITON, prefix, **MICROSOFTS_RUNTIME)
    assert result.returncode == 0 and runs(), result.stdout + result.stderr
    assert wine.doctor("undo", "--yes", "--env", prefix).returncode == 0
    return not runs()


def test_an_old_runtime_beside_python(wine, with_headers, tmp_path):
    create = ["micromamba", "create", "-y", "-q", "-p", tmp_path / "old", "--platform", "win-64", "--no-deps"]
    subprocess.run([*create, "-c", "conda-forge", "vc14_runtime=14.29"], check=True)
    shutil.copy(tmp_path / "old/msvcp140.dll", with_headers)
    assert is_repaired_and_undone(wine, with_headers, "cpp-runtime-too-old", "import triton")


def test_the_old_runtime_of_pyqt(wine, with_headers):
    (with_headers / "msvcp140.dll").unlink()
    install(with_headers / "Lib/site-packages", "PyQt5==5.15.11")
    code = "import PyQt5.QtCore, triton"
    assert is_repaired_and_undone(wine, with_headers, "cpp-runtime-of-another-package", code)
