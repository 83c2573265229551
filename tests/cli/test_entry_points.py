import importlib.metadata
import shutil
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest
from support.environments import clean_variables, doctor


def completions(line):
    """bash runs the script that `--show-completion` prints, as at a press of Tab."""
    script = f"""
        source <(cudadoctor --show-completion)
        COMP_WORDS=({line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
        _cudadoctor_completion cudadoctor; echo "${{COMPREPLY[@]}}"
    """
    done = subprocess.run(["bash", "-c", script], env=clean_variables(), capture_output=True, text=True)
    return done.stdout.split()


def test_the_program_and_the_module_give_the_version():
    program = shutil.which("cudadoctor", path=clean_variables()["PATH"])
    expected = f"cudadoctor {importlib.metadata.version('cudadoctor')}\n"
    assert subprocess.check_output([program, "--version"], text=True) == expected
    assert doctor("--version").stdout == expected


def test_the_command_of_printed_scripts_works_but_is_not_offered():
    assert "edit-project" not in doctor("--help").stdout
    assert completions("cudadoctor e") == ["explain"]
    assert "--constrain" in doctor("edit-project", "--help").stdout


def test_a_clone_runs_without_being_installed(tmp_path):
    root, libraries = Path(__file__).parents[2], tmp_path / "libraries"
    for name in ("cudadoctor", "rules"):
        shutil.copytree(root / name, tmp_path / name, ignore=shutil.ignore_patterns("parsed.json"))
    libraries.mkdir()
    for path in Path(msgspec.__file__).parents[1].iterdir():
        if "cudadoctor" not in path.name:
            (libraries / path.name).symlink_to(path)
    for words, expected in (
        ("--version", "cudadoctor 0."),
        ("rules list", "driver-too-old"),
        ("snapshot --build --quick", "schema"),
    ):
        command = [sys.executable, "-S", "-m", "cudadoctor", *words.split()]
        variables = clean_variables(PYTHONPATH=libraries, CUDADOCTOR_ENV=sys.prefix)
        assert expected in subprocess.check_output(command, cwd=tmp_path, env=variables, text=True)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("cudadoctor ch", ["check"]),
        ("cudadoctor fix --dry", ["--dry-run"]),
        ("cudadoctor check --format m", ["markdown"]),
        ("cudadoctor check --ignore image-d", ["image-driver"]),
    ],
)
def test_bash_completes(line, expected):
    assert completions(line) == expected
