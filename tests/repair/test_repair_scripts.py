import json
import os
import string
import sys

import pytest
from msgspec.structs import replace
from repair_harness import AWKWARD, described, packages, run, variable

from cudadoctor.distributions.installers import command_for
from cudadoctor.errors import DoctorError
from cudadoctor.model.actions import RuleAdvice
from cudadoctor.model.credentials import without_credentials
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.driver import Driver
from cudadoctor.model.facts.environment import Installer, with_changes
from cudadoctor.model.facts.host import Host
from cudadoctor.model.plans import Plan, Step
from cudadoctor.report.script import dockerfile_steps, env_lines, kernel_entry, shell_script

VARIABLES = {"LD_LIBRARY_PATH": f"/old:/{AWKWARD}", "CUDA_VISIBLE_DEVICES": ""}
STEPS = (
    variable("drop", "LD_LIBRARY_PATH", "/old"),
    variable("prepend", "LD_LIBRARY_PATH", f"/new/{AWKWARD}"),
    variable("prepend", "CPATH", "/include"),
    variable("set", "CUDA_HOME", AWKWARD),
    variable("unset", "CUDA_VISIBLE_DEVICES"),
)
CHANGES = [step.variable for step in STEPS]
REPAIRED = with_changes(VARIABLES, CHANGES, "linux")
MANUAL = Step(RuleAdvice("Ask your\ntouch injected"), command=("sudo", "x\ntouch injected"))


@pytest.fixture
def facts(tmp_path):
    environment = described(tmp_path, "venv", pip=Installer("uv", ("uv",)))
    return Facts(environment, Host("Linux"), Driver(), variables=VARIABLES)


def with_command(step, environment):
    return replace(step, command=command_for(step.packages, environment))


def test_a_sourced_script_sets_the_variables_and_text_stays_text(facts, tmp_path):
    (tmp_path / "repair.sh").write_text(shell_script(Plan((*STEPS, MANUAL)), facts))
    dump = f'{sys.executable} -c "import json, os; print(json.dumps(dict(os.environ)))"'
    seen = json.loads(
        run("sh", "-c", f". ./repair.sh && {dump}", env=VARIABLES | {"PATH": os.environ["PATH"]})
    )
    assert {change.name: seen.get(change.name) for change in CHANGES} == REPAIRED | {
        "CUDA_VISIBLE_DEVICES": None
    }
    assert not os.path.exists("injected")


def test_a_script_stops_at_the_first_failure_and_spares_the_shell(facts, tmp_path):
    steps = [
        replace(packages("install", "blas"), command=command) for command in (("false",), ("touch", "second"))
    ]
    (tmp_path / "repair.sh").write_text(shell_script(Plan(tuple(steps)), facts))
    assert run("sh", "-c", '. ./repair.sh; echo "$?"') == "1\n"
    assert not os.path.exists("second")


def test_the_printed_command_swaps_a_build_of_the_same_version(patient, indexes, facts, monkeypatch):
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", indexes[0])
    patient.install("engine==1.0+cpu")
    run(
        *command_for(
            packages("install", "engine==1.0", moves=("engine",), index=indexes[1]).packages,
            patient.environment,
        )
    )
    assert patient.build_of("engine") == "1.0+cu126"


def test_dockerfile_steps(facts):
    install = with_command(packages("install", "numpy<2.5"), facts.environment)
    lines = dockerfile_steps(Plan((install, *STEPS, MANUAL)), facts).splitlines()
    run_line, *others = [line for line in lines if not line.startswith("#")]
    assert json.loads(run_line.removeprefix("RUN ")) == ["env", "UV_NO_CACHE=1", *install.command]
    assert others[2:] == [
        'ENV CPATH="/include${CPATH:+:$CPATH}"',
        'ENV CUDA_HOME="a b\'c\\"d \\$HOME `id` é\\\\ ‘x’"',
    ]
    assert "# ENV cannot unset a variable: delete the line that sets CUDA_VISIBLE_DEVICES." in lines


def test_env_lines_state_each_path_once():
    assert [line.split("=")[0] for line in env_lines(CHANGES[:3], REPAIRED)] == [
        "ENV LD_LIBRARY_PATH",
        "ENV CPATH",
    ]


def test_a_dockerfile_refuses_a_value_that_is_not_utf8(facts):
    with pytest.raises(DoctorError, match="not UTF-8"):
        dockerfile_steps(Plan((variable("set", "CUDA_HOME", "/x\udcfe"),)), facts)


def test_a_line_break_cannot_become_a_dockerfile_instruction(facts):
    with pytest.raises(DoctorError, match="line break"):
        dockerfile_steps(Plan((variable("set", "CUDA_HOME", "/x\nRUN id"),)), facts)


def test_control_characters_reach_no_script_and_the_value_survives(facts, tmp_path):
    odd = "/a\x1b[31m\r\x07\x7f\x9b\u202e\u2028b"
    steps = (variable("set", "CUDA_HOME", odd), Step(RuleAdvice(odd), command=("x", odd)))
    script = shell_script(Plan(steps), facts)
    dockerfile = dockerfile_steps(
        Plan((replace(packages("install", odd), command=("x", odd)), steps[1])), facts
    )
    assert (script + dockerfile).replace("\n", "").isprintable()
    assert json.loads(dockerfile.splitlines()[1].removeprefix("RUN ")) == ["env", "UV_NO_CACHE=1", "x", odd]
    (tmp_path / "repair.sh").write_text(script)
    dump = run("sh", "-c", '. ./repair.sh; printf %s "$CUDA_HOME" | od -An -v -tx1')
    assert bytes.fromhex(dump).decode() == odd
    with pytest.raises(DoctorError, match="control character"):
        dockerfile_steps(Plan(steps), facts)


def test_the_kernel_entry_survives_jupyters_expansion():
    entry = json.loads("{" + kernel_entry(CHANGES, REPAIRED, "python") + "}")
    assert {
        name: string.Template(v).safe_substitute(os.environ) for name, v in entry["env"].items()
    } == REPAIRED
    assert entry["argv"][:4] == ["env", "-u", "CUDA_VISIBLE_DEVICES", "python"]


@pytest.mark.parametrize(
    "address",
    [
        "https://me:s3cret@index.example/simple",
        "https://me:s3@cret@index.example/simple",
        "https://s3cret@index.example/simple",
        "https://index.example/t/s3cret/channel",
        "https://index.example/simple/a.whl?token=s3cret",
    ],
)
def test_credentials_reach_no_script(facts, address):
    step = packages("install", "blas", index=address)
    plan = Plan((with_command(step, facts.environment),))
    assert "cret" not in shell_script(plan, facts) + dockerfile_steps(plan, facts)
    assert "https://index.example/" in without_credentials(address)
