"""The guard of support/rule_coverage.py, on a suite of its own."""

import subprocess
import sys
from pathlib import Path

import pytest
from support.environments import clean_variables

SETTINGS = f"""
[pytest]
testpaths = suite
pythonpath = "{Path(__file__).parents[1]}"
addopts = -m 'not slow'
"""
SUITE = """
import os
import pytest
from support.environments import TRIGGERED
from cudadoctor.catalog import load_rules

@pytest.mark.parametrize("rule", [rule.id for rule in load_rules()])
def test_rule(rule):
    if rule != os.environ.get("LEFT_OUT"):
        TRIGGERED.add(rule)
"""


def run_suite(folder, *words, **variables):
    (folder / "suite").mkdir()
    (folder / "pytest.ini").write_text(SETTINGS)
    (folder / "suite/conftest.py").write_text('pytest_plugins = ["support.rule_coverage"]')
    (folder / "suite/test_all.py").write_text(SUITE)
    command = [sys.executable, "-m", "pytest", "-q", "-p", "xdist", f"--basetemp={folder}/tmp", *words]
    variables = clean_variables(PYTEST_ADDOPTS="", PYTEST_DISABLE_PLUGIN_AUTOLOAD=1, **variables)
    return subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)


def test_a_whole_run_names_the_one_rule_that_no_worker_triggered(tmp_path):
    result = run_suite(tmp_path, "-n", "2", LEFT_OUT="gcc-too-new")
    assert result.returncode == 1
    assert "Machine.check: gcc-too-new\n" in result.stdout


def test_a_whole_run_that_triggers_every_rule_passes(tmp_path):
    assert run_suite(tmp_path).returncode == 0


@pytest.mark.parametrize("words", [["suite/test_all.py"], ["-k", "driver"], ["-m", "parametrize"]])
def test_a_selection_is_not_judged(tmp_path, words):
    assert run_suite(tmp_path, *words, LEFT_OUT="gcc-too-new").returncode == 0
