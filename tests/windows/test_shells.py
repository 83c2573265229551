"""Commands and scripts for cmd and PowerShell. test_host_under_wine.py runs them in Wine's cmd."""

import os
import shutil
import subprocess
import sys

import pytest
from shell_cases import DUMP, FACTS, WORDS, assert_all_arrived, running, script_for, steps

from cudadoctor.errors import DoctorError
from cudadoctor.model.shells import assignment, command_for, prepending, quoted


@pytest.mark.parametrize(
    ("word", "cmd", "powershell"),
    [
        ("torch==2.5.1+cu124", "torch==2.5.1+cu124", "torch==2.5.1+cu124"),
        ("cuda-version>=12,<13", '"cuda-version>=12,<13"', '"cuda-version>=12,<13"'),
        ("t%2Bcu.whl", '"t%2Bcu.whl"', '"t%2Bcu.whl"'),
        ("C:\\%TEMP%\\$x", '"C:\\\\"^%"TEMP"^%"\\$x"', '"C:\\%TEMP%\\`$x"'),
        ("C:\\a b\\", '"C:\\a b\\\\"', '"C:\\a b\\\\"'),
        ('a "&" b', '"a ""&"" b"', '"a \\`"&\\`" b"'),
    ],
)
def test_a_word(word, cmd, powershell):
    assert (quoted("cmd", word), quoted("powershell", word)) == (cmd, powershell)


def test_a_quoted_program_and_its_variable():
    words, settings = ["C:\\My Work\\conda.exe", "install"], [("A", "1")]
    assert command_for("cmd", words, settings) == 'set "A=1" && "C:\\My Work\\conda.exe" install'
    assert command_for("pwsh", words, settings) == '$env:A = "1"; & "C:\\My Work\\conda.exe" install'


def test_quotes_in_a_value_open_no_way_out():
    assert assignment("batch", "A", '"x"&y%') == 'set ^"A=^"x^"^&y%%^"'


def test_git_bash_gets_its_own_form_of_path():
    assert (
        prepending("sh", "PATH", "C:\\a", ";") == """export PATH="$(cygpath -p 'C:\\a')""${PATH:+:$PATH}\""""
    )


def test_a_batch_file_is_called_and_a_line_break_refused(monkeypatch):
    assert "\ncall conda install a%%%%b\n" in script_for(
        "cmd", [running("conda", "install", "a%b")], monkeypatch
    ).replace('"', "")
    with pytest.raises(DoctorError, match="line break"):
        script_for("cmd", [running("uv", "a\nb")], monkeypatch)


@pytest.fixture
def powershell(tmp_path):
    program = shutil.which("pwsh") or pytest.skip("needs pwsh")

    def run(text, shell="pwsh"):
        # The later PowerShell can pass arguments as 5.1 does.
        legacy = "$PSNativeCommandArgumentPassing = 'Legacy'\n" if shell == "powershell" else ""
        (tmp_path / "repair.ps1").write_text(legacy + text, encoding="utf-8")
        variables = {"HOME": str(tmp_path), "POWERSHELL_TELEMETRY_OPTOUT": "1", **FACTS.variables}
        command = [program, "-NoProfile", "-File", "repair.ps1"]
        done = subprocess.run(
            command, cwd=tmp_path, env=os.environ | variables, capture_output=True, text=True
        )
        assert not (tmp_path / "injected").exists()
        return done

    return run


@pytest.mark.windows
@pytest.mark.parametrize("shell", ["pwsh", "powershell"])
def test_powershell_takes_the_script_and_the_printed_command(powershell, shell, tmp_path, monkeypatch):
    python = tmp_path / "R&D $x" / "python"
    python.parent.mkdir()
    python.symlink_to(sys.executable)
    # Unlike 5.1, it doubles a last backslash itself.
    words = [word for word in WORDS if shell == "pwsh" or not word.endswith("\\")]
    text = script_for(shell, steps(str(python), words), monkeypatch)
    assert text.isascii()
    done = powershell(text + command_for(shell, [str(python), "-c", DUMP, *words]), shell)
    by_script, by_line = done.stdout.splitlines()
    assert_all_arrived(by_script, words)
    assert_all_arrived(by_line, words)


@pytest.mark.windows
@pytest.mark.parametrize("failing", [(sys.executable, "-c", "exit(3)"), ("no-such-program",)])
def test_a_powershell_script_stops_at_a_failure(powershell, failing, monkeypatch):
    done = powershell(script_for("pwsh", [running(*failing), *steps(sys.executable)], monkeypatch))
    assert (done.returncode, done.stdout) == (1, "")
