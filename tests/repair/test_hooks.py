"""Each activation hook, in its real shell."""

import json
import os
import shutil
import sys

import pytest
from repair_harness import AWKWARD, RepairTarget, described, fingerprint, make_venv, run, variable

from cudadoctor.apply.activation.shell_profiles import profile_lines
from cudadoctor.model.facts.environment import VariableChange, with_changes

STEPS = (
    variable("drop", "LD_LIBRARY_PATH", f"/old/{AWKWARD}*"),
    variable("prepend", "LD_LIBRARY_PATH", f"/new/{AWKWARD}"),
    variable("drop", "LD_PRELOAD", "libm.so.6"),
    variable("drop", "ONLY_ENTRY", "/only"),
    variable("prepend", "PATH", "/toolkit/bin"),
    variable("prepend", "WAS_UNSET", "/first"),
    variable("set", "CUDA_HOME", f"-n {AWKWARD}\n$(touch injected)"),
    variable("unset", "CUDA_VISIBLE_DEVICES"),
    variable("unset", "NEVER_SET"),
)
START = {
    "LD_LIBRARY_PATH": f"/keep me;/old/{AWKWARD}*;/old/{AWKWARD}/lib:/keep",
    "LD_PRELOAD": "libdl.so.2 libm.so.6:librt.so.1",
    "ONLY_ENTRY": "/only",
    "CUDA_HOME": "/gone",
    "CUDA_VISIBLE_DEVICES": "",
}
NAMES = {step.variable.name for step in STEPS} - {"PATH"}
DUMP = f"{sys.executable} dump.py"
OPTIONS = {
    "bash": ["-euc"],
    "dash": ["-ec"],
    "zsh": ["-fc"],
    "fish": ["-Nc"],
    "pwsh": ["-NoProfile", "-Command"],
}
FROM_CONDA_FORGE = [pytest.param(name, marks=pytest.mark.tools) for name in ("zsh", "fish", "pwsh")]


def states(request, shell, lines):
    """The variables at each DUMP."""
    with open("dump.py", "w") as file:
        file.write("import json, os; print(json.dumps(dict(os.environ)))")
    program = shutil.which(shell) if shell in ("bash", "dash") else request.getfixturevalue("tools") / shell
    variables = os.environ | START | {"OSTYPE": "linux", "POWERSHELL_TELEMETRY_OPTOUT": "1"}
    variables |= {"POWERSHELL_UPDATECHECK": "Off", "DOTNET_ROOT": f"{os.path.dirname(program)}/../lib/dotnet"}
    output = run(program, *OPTIONS[shell], "\n".join(lines), env=variables)
    assert not os.path.exists("injected")
    return [json.loads(line) for line in output.splitlines()]


def ours(variables):
    return {name: value for name, value in variables.items() if name in NAMES or "CUDADOCTOR" in name}


def assert_changed_then_reversed(before, active, after):
    expected = with_changes(before, [step.variable for step in STEPS], "linux")
    assert {name: active.get(name) for name in NAMES} == {name: expected.get(name) for name in NAMES}
    assert active["PATH"].startswith("/toolkit/bin:")
    assert ours(after) == ours(before)
    assert "/toolkit/bin" not in after["PATH"] and f"{os.getcwd()}/env/bin" not in after["PATH"]


def activation(shell, patient):
    name = {"fish": "activate.fish", "pwsh": "[aA]ctivate.ps1"}.get(shell, "activate")
    return f"{'source' if shell == 'fish' else '.'} {next(patient.prefix.glob(f'bin/{name}'))}"


@pytest.mark.parametrize("shell", ["bash", "dash", *FROM_CONDA_FORGE])
@pytest.mark.parametrize("maker", ["pip", "uv"])
def test_a_venv_applies_the_changes_and_deactivate_reverses_them(request, tmp_path, maker, shell):
    patient = make_venv(tmp_path / "env", maker)
    files = fingerprint(patient.prefix)
    assert patient.fix(*STEPS).state == "repaired"
    activate = activation(shell, patient)
    assert_changed_then_reversed(
        *states(request, shell, [DUMP, activate, activate, DUMP, "deactivate", DUMP])
    )
    patient.undo()
    assert fingerprint(patient.prefix) == files


@pytest.mark.parametrize("shell", ["bash", *FROM_CONDA_FORGE])
def test_deactivate_keeps_what_the_user_added_meanwhile(request, uv_patient, shell):
    uv_patient.fix(*STEPS)
    edit = {
        "fish": "set -gx LD_LIBRARY_PATH $LD_LIBRARY_PATH /mine",
        "pwsh": "$env:LD_LIBRARY_PATH += ':/mine'",
    }.get(shell, "LD_LIBRARY_PATH=$LD_LIBRARY_PATH:/mine")
    (after,) = states(request, shell, [activation(shell, uv_patient), edit, "deactivate", DUMP])
    assert sorted(after["LD_LIBRARY_PATH"].split(":")) == sorted(
        ["/keep me", f"/old/{AWKWARD}*", f"/old/{AWKWARD}/lib", "/keep", "/mine"]
    )


@pytest.mark.tools
@pytest.mark.parametrize("shell", ["bash", "zsh", "fish", "pwsh"])
@pytest.mark.parametrize("conda", ["micromamba", "conda"])
def test_conda_applies_the_changes_and_deactivate_reverses_them(request, tmp_path, tools, conda, shell):
    prefix = tmp_path / "env"
    run("micromamba", "create", "--yes", "--offline", "--prefix", prefix)
    files = fingerprint(prefix)
    patient = RepairTarget(described(prefix, "conda"))
    assert patient.fix(*STEPS).state == "repaired"
    name = "powershell" if shell == "pwsh" else shell
    hook = f"{tools}/conda shell.{name} hook" if conda == "conda" else f"micromamba shell hook -s {name}"
    load = {"fish": f"{hook} | source", "pwsh": f"{hook} | Out-String | Invoke-Expression"}
    activate = f"{conda} activate {prefix}"
    start = [load.get(shell, f'set +u; eval "$({hook})"'), DUMP]
    cycle = [activate, DUMP, f"{conda} deactivate", DUMP]
    before, active, after, _, after_twice = states(request, shell, [*start, *cycle, activate, *cycle])
    assert_changed_then_reversed(before, active, after)
    assert ours(after_twice) == ours(before)
    patient.undo()
    assert fingerprint(prefix) == files


def test_a_second_repair_keeps_the_first_and_undo_takes_back_only_itself(request, uv_patient):
    uv_patient.fix(variable("set", "FIRST", "1"))
    files = fingerprint(uv_patient.prefix)
    uv_patient.fix(variable("set", "SECOND", "2"))
    (active,) = states(request, "bash", [activation("bash", uv_patient), DUMP])
    assert (active["FIRST"], active["SECOND"]) == ("1", "2")
    uv_patient.undo()
    assert fingerprint(uv_patient.prefix) == files


def test_a_linked_activation_script_is_replaced_and_not_edited(uv_patient, tmp_path):
    os.link(uv_patient.prefix / "bin/activate", "witness")
    uv_patient.fix(*STEPS)
    assert "cudadoctor" not in (tmp_path / "witness").read_text()


def test_a_name_that_is_code_is_refused(uv_patient):
    assert "not a variable's name" in uv_patient.fix(variable("set", "A;id", "1")).reason


def test_an_image_gets_no_hook_and_fails_until_its_dockerfile_sets_the_variables(uv_patient):
    files = fingerprint(uv_patient.prefix)
    outcome = uv_patient.fix(*STEPS, image=True)
    assert (outcome.state, outcome.exit_status()) == ("repaired", 1)
    assert fingerprint(uv_patient.prefix) == files


def test_the_profile_line_that_sets_a_bad_value_is_named(tmp_path):
    lines = [
        "# export LD_LIBRARY_PATH=$HOME/cuda/lib64",
        "export TOOLKIT=~/cuda",
        'export LD_LIBRARY_PATH="$TOOLKIT/lib64/stubs:$LD_LIBRARY_PATH"',
        'export LD_LIBRARY_PATH="${TOOLKIT}/lib64:$LD_LIBRARY_PATH"',
    ]
    (tmp_path / "home/.bashrc").write_text("\n".join(lines))
    found = profile_lines([VariableChange("drop", "LD_LIBRARY_PATH", f"{tmp_path}/home/cuda/lib64")])
    assert [(line.path, line.number) for line in found] == [(f"{tmp_path}/home/.bashrc", 4)]


def test_saved_changes_that_cannot_be_read_are_not_overwritten(uv_patient, monkeypatch):
    uv_patient.fix(variable("set", "CUDA_HOME", "/first"))
    before, access = fingerprint(uv_patient.prefix), os.access
    # Root may read anything, so a mode alone would deny nothing.
    monkeypatch.setattr(
        os, "access", lambda path, mode: "variables.json" not in str(path) and access(path, mode)
    )
    outcome = uv_patient.fix(variable("set", "CUDA_PATH", "/second"))
    assert outcome.state == "rolled-back" and "cannot be read" in outcome.reason
    assert fingerprint(uv_patient.prefix) == before
