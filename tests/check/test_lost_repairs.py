"""Repairs that something else has undone or closed since."""

import json
import os
import subprocess
import venv

import pytest
from support.environments import check, doctor
from test_conda_activation import prefix  # noqa: F401 - a fixture

SAVED = {"schema": 1, "changes": [{"action": "drop", "name": "LD_LIBRARY_PATH", "value": "/old"}]}


def save(folder):
    """As after a repair whose scripts are gone."""
    (folder / ".cudadoctor").mkdir()
    (folder / ".cudadoctor/variables.json").write_text(json.dumps(SAVED))
    return folder / ".cudadoctor/variables.json"


def fix(folder, *words, **variables):
    return doctor("fix", "--yes", "--quick", "--env", folder, *words, HOME=folder, **variables)


def after(script):
    command = ["/bin/sh", "-c", f'{script}; echo "$LD_LIBRARY_PATH"']
    return subprocess.check_output(command, env={"LD_LIBRARY_PATH": "/old:/keep"}, text=True).strip()


def test_a_venv_that_was_made_again(env):
    saved, activate = save(env.prefix), env.prefix / "bin/activate"
    assert fix(env.prefix).returncode == 0
    venv.create(env.prefix, symlinks=True)
    rewritten = activate.read_bytes()
    active = {"VIRTUAL_ENV": env.prefix, "LD_LIBRARY_PATH": "/old:/keep"}
    result = env.check("--quick", **active)
    assert result.rules == ["repair-lost"] and str(activate) in result.words

    script = fix(env.prefix, "--dry-run", "--format", "shell").stdout
    assert "# Left to `cudadoctor fix`" in script and "&&" not in script
    assert "Repaired and verified" in fix(env.prefix, **active).stdout
    assert after(f". {activate}") == "/keep"
    assert json.loads(saved.read_text()) == SAVED
    assert doctor("undo", "--yes", "--env", env.prefix).returncode == 0
    assert activate.read_bytes() == rewritten


def test_condas_own_activation_sets_the_variable(prefix):  # noqa: F811
    save(prefix)
    hooks = prefix / "etc/conda/activate.d"
    (prefix / "conda-meta/state").write_text('{"env_vars": {"LD_LIBRARY_PATH": "/old:/keep"}}')
    (hooks / "cuda.sh").write_text("export LD_LIBRARY_PATH=/old:$LD_LIBRARY_PATH")
    assert "Repaired and verified" in fix(prefix).stdout
    assert after(f'for script in {hooks}/*.sh; do . "$script"; done') == "/keep"

    (prefix / "etc/conda/deactivate.d/zz-cudadoctor.sh").unlink()
    (hooks / "cuda.sh").rename(hooks / "zzz.sh")
    assert sorted(check(prefix, "--quick").rules) == ["repair-lost", "repair-overridden"]


@pytest.mark.parametrize("closed", ["", "variables.json", "journal/1"])
def test_what_this_user_cannot_read_is_not_taken_for_absent(env, closed):
    path = save(env.prefix).parent / closed
    if closed != "variables.json":
        path.mkdir(parents=True, exist_ok=True)
    path.chmod(0)
    # Root reads anything, unless it gives that right up.
    plain = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
    result = doctor("check", "--quick", "--env", env.prefix, wrapper=plain)
    path.chmod(0o700)
    said = " ".join(result.stdout.split())
    assert result.returncode == 3, said + result.stderr
    assert "this user cannot read" in said and "no error" not in said.lower()
