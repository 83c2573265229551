"""Choosing the environment, exit statuses, and the text of the report."""

import os
import pty
import subprocess
import sys

import pytest
from support.binaries import shared_library
from support.environments import Venv, clean_variables, doctor


def examined(*arguments, **keywords):
    return doctor("--format", "json", "--quick", *arguments, **keywords).json["environment"]


def test_the_order_in_which_the_environment_is_chosen(tmp_path):
    named, active, local, on_path = (Venv(tmp_path / name) for name in ("named", "active", ".venv", "path"))
    path = {"PATH": f"{on_path.prefix}/bin"}
    assert examined("--env", named.python, cwd=tmp_path, VIRTUAL_ENV=active.prefix) == str(named.prefix)
    assert examined(cwd=tmp_path, VIRTUAL_ENV=active.prefix) == str(active.prefix)
    assert examined(cwd=tmp_path, **path) == str(local.prefix)
    assert examined(**path) == str(on_path.prefix)
    (local.prefix / "uv-receipt.toml").touch()
    assert examined(cwd=tmp_path, **path) == str(on_path.prefix)


def test_a_conda_environment_by_name_and_its_activation_scripts(tmp_path):
    prefix = tmp_path / "envs/science"
    (prefix / "conda-meta").mkdir(parents=True)
    (prefix / "bin").mkdir()
    # A real interpreter that takes this folder for its own prefix, as conda's does.
    (prefix / "bin/python").write_text(
        f'#!/bin/sh\nPYTHONHOME={prefix} exec {os.path.realpath(sys.executable)} "$@"\n'
    )
    (prefix / "bin/python").chmod(0o755)
    (prefix / "lib").mkdir()
    library = os.path.dirname(os.__file__)
    (prefix / "lib" / os.path.basename(library)).symlink_to(library)
    (prefix / "etc/conda/activate.d").mkdir(parents=True)
    (prefix / "etc/conda/activate.d/ours.sh").write_text("echo banner; export CUDA_HOME=$CONDA_PREFIX/cuda")
    result = doctor(
        "run", "--env", "science", "--", "sh", "-c", "echo $CUDA_HOME", MAMBA_ROOT_PREFIX=tmp_path
    )
    assert result.stdout == f"{prefix}/cuda\n"


def test_no_gpu_and_no_gpu_package_is_said_and_exits_0(env):
    for prefix in (env.prefix, sys.prefix):
        result = doctor("--env", prefix)
        assert result.returncode == 0
        assert "There is no GPU here, and no installed package needs one." in result.stdout


def test_build_with_nothing_that_could_use_a_gpu_exits_3(env):
    assert (env.quick().returncode, env.quick().json["status"]) == (3, "incomplete")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("--env", "/nonexistent"), "no such environment"),
        (("--env", "/tmp"), "holds no Python"),
        (("--env", "/bin/false"), "is not a working Python"),
        (("--env", "/etc/passwd"), "is not a working Python"),
        (("--driver", "new"), "R535"),
        (("--gpu", "Voodoo"), "sm_89"),
        (("--format", "xml"), "no format 'xml'"),
        (("--rules", "/nonexistent.yaml"), "No such file"),
    ],
)
def test_bad_input_gets_one_message_and_exits_2(arguments, words):
    result = doctor("check", *arguments)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert words in result.stderr


def test_check_changes_nothing(torch_env):
    before = sorted(torch_env.prefix.rglob("*"))
    torch_env.check("--build")
    assert sorted(torch_env.prefix.rglob("*")) == before


def test_text_fits_80_columns_and_commands_stay_whole(torch_env):
    torch_env.nvidia_wheel("nvidia-nccl-cu11", "2.14.3", "nvidia/nccl/lib/libnccl.so.2")
    options = ("--env", "env", "--build", "--quick")
    report = doctor("check", *options, cwd=torch_env.prefix.parent).stdout
    assert report.startswith("cudadoctor  ./env · Python")
    assert max(map(len, report.splitlines())) <= 80
    plan = doctor("fix", "--dry-run", *options, cwd=torch_env.prefix.parent).stdout
    assert (
        f"uv pip install --no-deps --reinstall --python {torch_env.python} nvidia-nccl-cu12==2.21.5\n" in plan
    )


def on_terminal(*arguments, **variables):
    main, side = pty.openpty()
    command = [sys.executable, "-m", "cudadoctor", *map(str, arguments)]
    with subprocess.Popen(command, stdout=side, stderr=side, env=clean_variables(TERM="xterm", **variables)):
        os.close(side)
        output = b""
        try:
            while chunk := os.read(main, 4096):
                output += chunk
        except OSError:
            os.close(main)
    return output.decode()


def test_a_terminal_gets_progress_and_colour_unless_no_color_is_set(torch_env, monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)
    words = ("--env", torch_env.prefix, "--gpu", "RTX 5090")
    assert "\x1b[1;31m✗" in (shown := on_terminal(*words))
    assert any(step in shown for step in ("starting", "reading", "asking", "trying"))
    assert "31m" not in on_terminal(*words, NO_COLOR=1)


def test_users_text_carries_no_escape_sequence_or_markup(torch_env, tmp_path):
    folder = shared_library(tmp_path / "\x1b[2J[bold]x" / "libnvJitLink.so.12").parent
    shown = on_terminal("--env", torch_env.prefix, "--build", "--quick", LD_LIBRARY_PATH=folder)
    assert "\\x1b[2J[bold]x" in shown and "\x1b[2J" not in shown


def test_plain_options_mean_what_typer_makes_of_them(torch_env):
    pairs = [
        ("--env", torch_env.prefix),
        ("--gpu", "T4"),
        ("--gpu", "B200"),
        ("--format", "json"),
        ("--ignore", "harmless"),
    ]
    plain = doctor("check", "--quick", *(word for pair in pairs for word in pair))
    through_typer = doctor("check", "--quick", *(f"{name}={value}" for name, value in pairs))
    assert (plain.returncode, plain.json) == (through_typer.returncode, through_typer.json)
    assert plain.returncode == 1
