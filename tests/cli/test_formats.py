"""The table of formats, and what a plain `check` pays for it."""

import subprocess
import sys

import pytest
from support.environments import clean_variables, doctor
from support.snapshots import stored_file

from cudadoctor.cli.formats import FORMATS
from cudadoctor.cli.settings import resolve


@pytest.mark.parametrize("name", [name for name in FORMATS if name != "requirements"])  # that is resolve's
def test_every_format_can_be_stored_and_printed(name, tmp_path, monkeypatch):
    monkeypatch.setenv("CUDADOCTOR_FORMAT", name)
    assert resolve({"format": None}, tuple(FORMATS))[1] == name
    words = ["check"] if FORMATS[name].print_check else ["fix", "--dry-run"]
    file = stored_file("torch-old-library-on-path", tmp_path)
    result = doctor(*words, "--from", file, "--format", name, GITHUB_STEP_SUMMARY="")
    assert (result.stderr, "LD_LIBRARY_PATH" in result.stdout) == ("", True)


def test_a_plain_check_imports_only_what_it_needs(torch_env):
    command = [sys.executable, "-X", "importtime", "-m", "cudadoctor", "check", "--build", "--quick"]
    done = subprocess.run(
        [*command, "--env", torch_env.prefix], env=clean_variables(), capture_output=True, text=True, cwd="/"
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "cudadoctor.cli.formats" in imported
    unwanted = {"typer", "rich", "cudadoctor.apply", "cudadoctor.snapshots"}
    unwanted |= {f"cudadoctor.report.{name}" for name in ("markdown", "github", "script")}
    assert imported & unwanted == set()
