"""A path that is not UTF-8 goes through a repair byte for byte."""

import os
import subprocess

import pytest
from repair_harness import fingerprint
from support.environments import clean_variables, doctor

KEPT = os.fsdecode(b"/kept\xfe")
SHOW_PATH = 'printf %s "$LD_LIBRARY_PATH" | od -An -tx1'


@pytest.fixture
def bad_entry(tmp_path, old_toolkit):
    return old_toolkit.parent.rename(tmp_path / os.fsdecode(b"cuda\xff")) / "lib64"


@pytest.fixture(params=["C.UTF-8", "C"])
def variables(request, bad_entry, toolkit):
    return {"LD_LIBRARY_PATH": f"{bad_entry}:{KEPT}", "CUDA_HOME": toolkit, "LC_ALL": request.param}


def shown_path(output):
    return os.fsdecode(bytes.fromhex(output))


def test_an_entry_is_dropped_and_the_repair_undone(torch_env, bad_entry, variables, tmp_path):
    here = ("--env", torch_env.prefix)
    (tmp_path / "home/.bashrc").write_bytes(b"export LD_LIBRARY_PATH=" + os.fsencode(bad_entry))
    (torch_env.prefix / os.fsdecode(b"bin/tool\xff")).touch()  # the journal lists this folder
    before = fingerprint(torch_env.prefix)

    fixed = doctor("fix", *here, "--build", "--quick", "--yes", **variables)
    assert fixed.returncode == 0, fixed.stdout + fixed.stderr
    assert "Repaired and verified." in fixed.stdout and ".bashrc:1 sets LD_LIBRARY_PATH" in fixed.stdout
    assert torch_env.quick(**variables).rules == []
    subprocess.run([torch_env.python, "-Bc", "import torch"], env=clean_variables(**variables), check=True)

    assert shown_path(doctor("run", *here, "--", "sh", "-c", SHOW_PATH, **variables).stdout) == KEPT
    script = f'. "$0"; {SHOW_PATH}; echo /; deactivate; {SHOW_PATH}'
    for shell in ("bash", "dash"):
        command = [shell, "-ec", script, torch_env.prefix / "bin/activate"]
        output = subprocess.check_output(command, env=clean_variables(**variables), text=True)
        active, after = output.split("/")
        assert (shown_path(active), shown_path(after)) == (KEPT, variables["LD_LIBRARY_PATH"])

    [saved] = doctor("undo", "--list", *here, "--format", "json", **variables).json["repairs"]
    assert str(bad_entry) in saved["steps"][0]
    undone = doctor("undo", "--yes", *here, **variables)
    assert undone.returncode == 0 and "cuda\\udcff" in undone.stdout
    assert fingerprint(torch_env.prefix) == before


def test_the_json_of_fix_names_the_entry(torch_env, bad_entry, variables):
    words = ("--env", torch_env.prefix, "--build", "--quick", "--yes", "--format", "json")
    [step] = doctor("fix", *words, **variables).json["steps"]
    assert step["variable"] == {"action": "drop", "name": "LD_LIBRARY_PATH", "value": str(bad_entry)}


def test_the_plan_as_a_shell_script_keeps_the_other_entries(torch_env, variables):
    words = ("--env", torch_env.prefix, "--build", "--quick", "--dry-run", "--format", "shell")
    script = doctor("fix", *words, **variables).stdout + SHOW_PATH
    output = subprocess.check_output(["sh", "-ec", script], env=clean_variables(**variables), text=True)
    assert shown_path(output) == KEPT
