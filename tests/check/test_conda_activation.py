"""A conda environment that is not active gets the variables that its scripts would set."""

import os
import sys

import pytest
from support.environments import doctor

import cudadoctor
from cudadoctor.discover.environment import conda_scripts


@pytest.fixture
def prefix(tmp_path):
    """A real interpreter that takes this folder for its own prefix, as conda's does."""
    prefix, library = tmp_path / "science", os.path.dirname(os.__file__)
    for folder in ("conda-meta", "bin", "lib", "etc/conda/activate.d"):
        (prefix / folder).mkdir(parents=True)
    launcher = f'#!/bin/sh\nPYTHONHOME={prefix} exec {os.path.realpath(sys.executable)} "$@"\n'
    (prefix / "bin/python").write_text(launcher)
    (prefix / "bin/python").chmod(0o755)
    (prefix / "lib" / os.path.basename(library)).mkdir()
    for name in set(os.listdir(library)) - {"site-packages"}:
        (prefix / "lib" / os.path.basename(library) / name).symlink_to(os.path.join(library, name))
    return prefix


@pytest.mark.parametrize(
    ("script", "ending"), [("exit 7", "ended with status 7"), ("exit 0", "ended the shell"), ("false", None)]
)
def test_a_script_that_ends_the_shell_is_a_gap(prefix, script, ending):
    (prefix / "etc/conda/activate.d/ours.sh").write_text(script)
    result = doctor("check", "--env", prefix, "--quick", "--format", "json")
    assert result.returncode == (3 if ending else 0)
    assert [ending in gap for gap in result.json["incomplete"]] == ([True] if ending else [])
    assert bool(doctor("run", "--env", prefix, "--", "true").stderr) == bool(ending)


def test_a_script_that_hangs_is_a_gap(prefix, monkeypatch):
    (prefix / "etc/conda/activate.d/ours.sh").write_text("sleep 60")
    monkeypatch.setattr(conda_scripts, "SECONDS", 0.5)
    [gap] = cudadoctor.check(prefix, quick=True).incomplete
    assert "did not return in time" in gap
