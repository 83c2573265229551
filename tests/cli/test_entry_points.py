import importlib.metadata
import shutil
import subprocess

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
