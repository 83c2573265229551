import json
import os
import shutil
import string
import sys

import pytest
from msgspec.structs import replace
from repair_harness import AWKWARD, RepairTarget, described, packages, run, variable
from support.indexes import publish, publish_conda

from cudadoctor.distributions.installers import command_for
from cudadoctor.errors import DoctorError
from cudadoctor.model.actions import RuleAdvice, Search, VersionChange
from cudadoctor.model.credentials import without_credentials
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.driver import Driver
from cudadoctor.model.facts.environment import Installer, with_changes
from cudadoctor.model.facts.host import Host
from cudadoctor.model.facts.packages import Package
from cudadoctor.model.plans import Plan, Step
from cudadoctor.repair.planner.steps import command_of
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


def run_as_printed(step, patient, form="command"):
    command = command_for(step.packages, patient.environment, installed=patient.versions())
    plan, facts = Plan((replace(step, command=command),)), Facts(patient.environment, Host("Linux"), Driver())
    if form == "shell":
        command = ("sh", "-c", shell_script(plan, facts))
    elif form == "dockerfile":
        command = json.loads(dockerfile_steps(plan, facts).partition("\nRUN ")[2])
    run(*command)


@pytest.mark.parametrize(
    ("old", "form"), [("==1.0+cpu", "command"), ("===1.0", "shell"), ("==1.0+cu130", "dockerfile")]
)
def test_the_printed_command_swaps_a_build_and_moves_nothing_else(patient, indexes, tmp_path, old, form):
    later, maker = tmp_path / "later", tmp_path / "maker"
    publish(later, "engine", "1.0+cu130", requires=["numbers-lib"])
    publish(maker, "engine", "1.0+cu126", requires=["numbers-lib", "comm-cu12"])
    publish(maker, "comm-cu12", "1.0")
    publish(maker, "numbers-lib", "2.0")
    links = ["--find-links", later / "engine"] if "cu130" in old else []
    patient.install(f"engine{old}", "numbers-lib==1.0", *links)
    run_as_printed(packages("install", "engine==1.0", moves=("engine",), index=maker.as_uri()), patient, form)
    assert patient.versions() == {"engine": "1.0+cu126", "numbers-lib": "1.0", "comm-cu12": "1.0"}


def test_the_printed_command_swaps_a_labelled_build_for_the_plain_one(patient):
    patient.install("engine==1.0+cpu", "numbers-lib==1.0")
    run_as_printed(packages("install", "engine==1.0", moves=("engine",)), patient)
    assert patient.versions() == {"engine": "1.0", "numbers-lib": "1.0"}


def test_the_printed_command_keeps_the_framework_of_an_add_on(patient):
    patient.install("engine===1.0", "numbers-lib==1.0")
    search = Search("vision", unfit="3.0", beside="engine", beside_version="1.0")
    run_as_printed(packages("install", searches=(search,)), patient)
    assert patient.versions() == {"engine": "1.0", "numbers-lib": "1.0", "vision": "1.0"}


def test_the_printed_command_finds_an_addon_that_the_makers_index_lacks(patient, tmp_path):
    maker = tmp_path / "maker"
    publish(maker, "engine", "1.0+cu126")
    patient.install("engine===1.0", "numbers-lib==1.0")
    moves = ("engine", "vision")
    step = packages(
        "install", "engine==1.0+cu126", "vision", moves=moves, index=maker.as_uri(), index_lacks_some=True
    )
    run_as_printed(step, patient)
    assert patient.versions() == {"engine": "1.0+cu126", "numbers-lib": "1.0", "vision": "1.0"}


def test_the_printed_command_of_a_resolved_step_makes_just_its_moves(patient, indexes):
    patient.install("engine==1.0+cpu", "numbers-lib==1.0")
    moves = [("compiler", None, "1.0"), ("engine", "1.0+cpu", "1.0+cu126"), ("comm-cu12", None, "1.0")]
    resolved = tuple(VersionChange("pip", *move) for move in moves)
    step = packages(
        "install", "compiler", "engine==1.0", moves=("engine",), index=indexes[1], resolved=resolved
    )
    run_as_printed(step, patient)
    assert patient.versions() == {name: new for name, _, new in moves} | {"numbers-lib": "1.0"}


def test_the_printed_removal_and_reinstall_touch_one_package(patient):
    patient.install("engine===1.0", "numbers-lib==1.0", "compiler==1.0")
    (patient.site / "engine/__init__.py").unlink()
    run_as_printed(packages("reinstall", "engine==1.0"), patient)
    run_as_printed(packages("remove", "compiler"), patient)
    assert patient.versions() == {"engine": "1.0", "numbers-lib": "1.0"}
    assert patient.build_of("engine") == "1.0"


@pytest.mark.tools
@pytest.mark.parametrize("name", ["micromamba", "mamba", "conda"])
def test_condas_printed_commands_do_no_more_than_the_plan(request, tmp_path, monkeypatch, name):
    program = shutil.which(name) or str(request.getfixturevalue("tools") / name)
    channel, prefix = tmp_path / "channel", tmp_path / "env"
    for version in ("1.0", "2.0"):
        publish_conda(channel, "numbers", version)
        publish_conda(channel, "helper", version)
        publish_conda(channel, "engine", version, depends=["helper", "numbers"])
    monkeypatch.setenv("CONDA_CHANNELS", channel.as_uri())
    monkeypatch.setenv("CONDA_PKGS_DIRS", str(tmp_path / "cache"))
    run(program, "create", "--yes", "-p", prefix, "numbers=1.0")
    patient = RepairTarget(described(prefix, "conda", conda=Installer(name, (program,))))
    resolved = tuple(VersionChange("conda", package, None, "1.0 0") for package in ("engine", "helper"))
    run_as_printed(packages("install", "engine", manager="conda", resolved=resolved), patient)
    run_as_printed(packages("reinstall", "engine=1.0=0", manager="conda"), patient, "shell")
    assert patient.versions() == dict.fromkeys(("numbers", "helper", "engine"), "1.0 0")
    run_as_printed(packages("remove", "helper", manager="conda"), patient, "dockerfile")
    assert patient.versions() == dict.fromkeys(("numbers", "engine"), "1.0 0")


def test_the_planner_tells_the_command_which_build_is_installed(facts):
    facts = replace(facts, packages=(Package("engine", "1.0+cu130", "pip", "/site"),))
    change = packages("install", "engine==1.0", moves=("engine",), index="https://a.example/cu126").packages
    assert command_of(change, facts)[-1] == "engine==1.0,!=1.0+cu130"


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
