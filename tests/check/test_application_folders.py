"""Finding an application's Python, and starting it as the launcher does."""

import os
import sys

import pytest
from support.environments import Venv, doctor

from cudadoctor.discover.environment import interpreter
from cudadoctor.discover.environment.applications import application_of
from cudadoctor.discover.environment.interpreter import choose_python
from cudadoctor.discover.environment.launchers import read_launcher
from cudadoctor.discover.workers import locate
from cudadoctor.errors import DoctorError

SHELL = {"PATH": "/usr/bin:/bin"}


def lay_out(folder, *names, **scripts):
    """Empty files, or folders for names that end in a slash; `run_sh` is the text of run.sh."""
    for name in names:
        path = folder / name
        (path if name.endswith("/") else path.parent).mkdir(parents=True, exist_ok=True)
        path.touch()
    for name, text in scripts.items():
        (folder / ".".join(name.rsplit("_", 1))).write_text(text)
    return folder


@pytest.mark.parametrize(
    ("prefix", "files", "name", "code"),
    [
        ("venv", ["custom_nodes/", "comfy/"], "ComfyUI", "."),
        (".venv", ["custom_nodes/", "models/", "user/"], "ComfyUI Desktop", "."),
        (
            "python_embeded",
            ["ComfyUI/main.py", "ComfyUI/custom_nodes/", "ComfyUI/comfy/"],
            "ComfyUI",
            "ComfyUI",
        ),
        ("venv", ["launch.py", "webui.py", "extensions-builtin/"], "Stable Diffusion web UI", "."),
        ("system/python", ["webui/launch.py", "webui/modules_forge/"], "Forge", "webui"),
        ("installer_files/env", ["server.py", "one_click.py"], "text-generation-webui", "."),
        ("portable_env", ["server.py", "user_data/"], "text-generation-webui", "."),
        ("app/env", ["pinokio.js"], "painter", "app"),
        ("venv", ["../../settings.json"], "painter", "."),
    ],
)
def test_each_layout_is_found_from_its_folder_from_inside_and_from_its_python(
    tmp_path, monkeypatch, prefix, files, name, code
):
    top = lay_out(tmp_path / "Packages/painter", f"{prefix}/bin/python", "outputs/", *files)
    python = str(top / prefix / "bin/python")
    assert choose_python(str(top), SHELL) == (python, "--env")
    for folder in (top, top / "outputs", top / code):
        monkeypatch.chdir(folder)
        assert choose_python(None, SHELL)[0] == python
    application = application_of(str(top / prefix), "/", SHELL)
    assert (application.name, application.code) == (name, str(top / code))


def test_a_plug_ins_folder_leads_to_the_application(tmp_path, monkeypatch):
    lay_out(tmp_path, "venv/bin/python", "custom_nodes/masks/")
    monkeypatch.chdir(tmp_path / "custom_nodes/masks")
    assert choose_python(None, SHELL) == (str(tmp_path / "venv/bin/python"), "this folder")


@pytest.mark.parametrize("script", ["run_tests_sh", "train_sh", "plots_sh"])
def test_a_plain_project_has_a_python_and_is_no_application(tmp_path, monkeypatch, script):
    lay_out(tmp_path, "venv/bin/python", "src/", "extensions/", **{script: "venv/bin/python tool.py\n"})
    assert application_of(str(tmp_path / "venv"), "/", SHELL) is None
    assert choose_python(str(tmp_path), SHELL)[0] == str(tmp_path / "venv/bin/python")
    monkeypatch.chdir(tmp_path / "src")
    assert choose_python(None, {"PATH": os.path.dirname(sys.executable)})[1] == "PATH"


def test_several_pythons_are_listed_unless_the_launcher_names_one(tmp_path):
    lay_out(tmp_path, "venv/bin/python", "env/bin/python", "runtime/bin/python3")
    with pytest.raises(DoctorError, match=r"several Pythons: env, venv\. Name one with --env"):
        choose_python(str(tmp_path), SHELL)
    lay_out(tmp_path, start_sh="./runtime/bin/python3 main.py")
    assert choose_python(str(tmp_path), SHELL)[0] == str(tmp_path / "runtime/bin/python3")
    others = application_of(str(tmp_path / "runtime"), "/", SHELL).other_pythons
    assert others == (str(tmp_path / "env"), str(tmp_path / "venv"))


def test_an_applications_python_that_is_gone_is_named(tmp_path, monkeypatch):
    lay_out(tmp_path, "venv/bin/", "custom_nodes/")
    (tmp_path / "venv/bin/python").symlink_to("/gone/python3.10")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(DoctorError, match=r"link to /gone/python3\.10, which is gone"):
        choose_python(None, SHELL)


def test_an_embedded_python_that_runs_the_doctor_comes_before_path(tmp_path, monkeypatch):
    prefix = lay_out(tmp_path, "embedded/python312._pth", "empty/") / "embedded"
    monkeypatch.chdir(tmp_path / "empty")
    for name in ("prefix", "base_prefix"):
        monkeypatch.setattr(interpreter.sys, name, str(prefix))
    monkeypatch.setattr(interpreter.sys, "executable", str(prefix / "python.exe"))
    assert choose_python(None, SHELL) == (sys.executable, "this Python")


def values_at_start(path, **inherited):
    start = read_launcher(str(path), inherited).starts[-1]
    return {name: setting.value for name, setting in start.settings.items()}


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("export A=1 B='$x y' # C=3", {"A": "1", "B": "$x y"}),
        ("A=1\nB=2\nexport B\nOLD=new", {"B": "2", "OLD": "new"}),
        ('export A="x${OLD:+:$OLD}" B=${NONE:-y}', {"A": "x:old", "B": "y"}),
        ('export "A=1"\nbash user.sh', {"A": "1"}),
        ("unset OLD", {"OLD": None}),
        ('export LD_LIBRARY_PATH="lib:$LD_LIBRARY_PATH"', {"LD_LIBRARY_PATH": "{here}/lib"}),
        ('D="$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)"\nexport A=$D/x', {"A": "{here}/x"}),
        ('if [ -z "$A" ]; then export A=1; fi', {"A": "1"}),
        ("if [[ -f user.sh ]]\nthen\n  source user.sh\nfi", {"USERS": "1"}),
        ("export A=$(nproc)\nexport B=$A C=`id` D=$1", {}),
        ('export A=1\nif lspci | grep -q AMD; then\n export A=2 B=2\nfi\n[ "$1" ] && export C=3', {}),
        ('case "$1" in\n cpu) export A=1;;\nesac\nf() {\n export B=1\n}\nexport C=1', {"C": "1"}),
        ('cat <<END\nexport A=1\nEND\necho "try\nexport B=1"\nA=1 true', {}),
    ],
)
def test_only_what_a_shell_script_plainly_sets_counts(tmp_path, lines, expected):
    lay_out(tmp_path, run_sh=f"#!/bin/sh\n{lines}\npython main.py\nexport LATE=1\n", user_sh="export USERS=1")
    expected = {name: value and value.format(here=tmp_path) for name, value in expected.items()}
    assert values_at_start(tmp_path / "run.sh", OLD="old") == expected


def test_a_launcher_that_starts_another_hands_its_variables_on(tmp_path):
    lay_out(tmp_path, run_sh="export A=1\nB=2 ./webui.sh --listen", webui_sh="python launch.py")
    assert values_at_start(tmp_path / "run.sh") == {"A": "1", "B": "2"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_batch_file_is_read_with_those_that_it_calls(tmp_path, encoding):
    lay_out(
        tmp_path,
        inner_bat='if not defined ENV (set "ENV=%~dp0%venv")\n"%ENV%\\python.exe" -s -X utf8 main.py',
    )
    lines = ["@echo off", "set cuda_visible_devices=1", "rem set A=1", "set OLD=", 'if "%1"=="cpu" set B=1']
    lines += ["if exist x (", "  set C=1", ")", "set /p D=Which?", "call inner.bat", "pause"]
    (tmp_path / "run.bat").write_bytes("\r\n".join(lines).encode(encoding))
    [start] = read_launcher(str(tmp_path / "run.bat"), {"OLD": "old"}).starts
    assert (start.python, start.flags) == (str(tmp_path / "venv/python.exe"), "s")
    assert start.settings["CUDA_VISIBLE_DEVICES"] == ("1", f"{tmp_path / 'run.bat'}:2")
    assert (set(start.settings), start.settings["OLD"].value) == (
        {"CUDA_VISIBLE_DEVICES", "OLD", "ENV"},
        None,
    )


def test_python_starts_as_the_launcher_for_the_gpu_starts_it_and_no_launcher_runs(tmp_path):
    env = Venv(tmp_path / "venv")
    lay_out(
        tmp_path,
        run_gpu_sh=f"touch {tmp_path}/ran\nCUDA_HOME=/opt/cuda exec venv/bin/python -sSE main.py\n",
        run_cpu_sh="export CUDA_VISIBLE_DEVICES=-1\nvenv/bin/python main.py\n",
    )
    patient = locate(str(tmp_path), SHELL | {"PYTHONPATH": str(tmp_path)})
    assert patient.variables == SHELL | {"CUDA_HOME": "/opt/cuda", "PYTHONNOUSERSITE": "1"}
    assert patient.environment.prefix == str(env.prefix)
    assert str(tmp_path) not in patient.environment.sys_path
    assert not patient.environment.runs_site
    assert not (tmp_path / "ran").exists()


def test_the_launchers_line_that_sets_the_variable_at_fault_is_named(tmp_path, numba_env):
    lay_out(tmp_path, start_sh="#!/bin/sh\n\nexport NUMBA_ENABLE_CUDASIM=1\nenv/bin/python main.py\n")
    result = doctor("check", "--build", "--quick", "--format", "json", cwd=tmp_path)
    assert result.rules == ["numba-simulator"]
    assert f"NUMBA_ENABLE_CUDASIM is set by: {tmp_path}/start.sh:3" in result.words


@pytest.mark.parametrize(("mask", "rules"), [("-1", ["devices-masked"]), ("1", [])])
def test_a_launchers_mask_counts_where_the_gpu_is_elsewhere(tmp_path, numba_env, mask, rules):
    lay_out(tmp_path, start_sh=f"#!/bin/sh\nexport CUDA_VISIBLE_DEVICES={mask}\nenv/bin/python main.py\n")
    result = doctor("check", "--build", "--quick", "--format", "json", cwd=tmp_path)
    assert result.rules == rules
    assert not rules or f"is set by: {tmp_path}/start.sh:2" in result.words
