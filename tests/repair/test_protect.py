import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from repair_harness import Answers, RepairTarget, described, fingerprint, make_venv, packages, run, variable
from support.environments import doctor
from support.indexes import publish, publish_conda

from cudadoctor.apply.hold.pip_conf import with_setting, without_setting
from cudadoctor.apply.hold.store import remove_hold, write_hold
from cudadoctor.apply.installers.conda_pins import with_pins
from cudadoctor.apply.journal.hold_blocks import without_hold
from cudadoctor.distributions.settings import pip_settings
from cudadoctor.errors import DoctorError
from cudadoctor.model.facts.environment import Installer
from cudadoctor.model.hold import Held
from cudadoctor.model.options import Options
from cudadoctor.repair.protect import is_protected, lift

HOLD = (Held("engine", "pip", "===1.0"), Held("numbers-lib", "pip", "<2", needed_by=("engine",)))
ADDRESS = "file:///my%20env/.cudadoctor/protect/pip.txt"


@pytest.fixture(autouse=True)
def _pip_reads_its_files(_own_settings, monkeypatch, tmp_path):
    (tmp_path / "users.conf").write_text("[global]\nextra-index-url =\nfind-links =\n")
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "users.conf"))


def activated(patient, *command):
    script = '. "$0/bin/activate"; "$@"'
    return subprocess.run(["sh", "-c", script, patient.prefix, *command], capture_output=True, text=True)


def install(patient, *words):
    installer = patient.environment.pip
    return activated(patient, *installer.command, *["pip"] * (installer.name == "uv"), "install", *words)


def protect(env, *words):
    return doctor("protect", "--env", env.prefix, "--build", "--quick", *words)


def test_the_hold_and_the_users_constraints_both_stop_an_install(patient, tmp_path, monkeypatch):
    run("uv", "pip", "install", "--python", patient.environment.python, "engine==1.0", "numbers-lib==1.0")
    (tmp_path / "own.txt").write_text("compiler<2\n")
    for name in ("PIP_CONSTRAINT", "UV_CONSTRAINT"):
        monkeypatch.setenv(name, str(tmp_path / "own.txt"))
    write_hold(patient.environment, HOLD[:1])

    stopped = install(patient, "vision==2.0")
    assert stopped.returncode == 1
    assert re.search(r"held\W+by\W+cudadoctor\W+protect", stopped.stdout + stopped.stderr)
    assert install(patient, "vision", "compiler").returncode == 0
    assert patient.versions() == dict.fromkeys(("engine", "numbers-lib", "vision", "compiler"), "1.0")


def test_a_repair_passes_over_the_hold_but_not_the_users_constraints(tmp_path, monkeypatch):
    patient = make_venv(tmp_path / "my env", "uv")
    patient.install("engine==1.0", "numbers-lib==1.0")
    (tmp_path / "own.txt").write_text("compiler<2\n")
    monkeypatch.setenv("UV_CONSTRAINT", str(tmp_path / "own.txt"))
    write_hold(patient.environment, HOLD)
    monkeypatch.setenv("UV_CONSTRAINT", activated(patient, "printenv", "UV_CONSTRAINT").stdout.strip())
    before = fingerprint(patient.prefix)

    patient.fix(
        packages("install", "engine==2.0", "numbers-lib==2.0", "compiler", moves=("engine", "numbers-lib"))
    )
    assert patient.versions() == {"engine": "2.0", "numbers-lib": "2.0", "compiler": "1.0"}
    assert patient.undo().state == "restored"
    assert fingerprint(patient.prefix) == before


def test_pip_leaves_an_isolated_build_free(tmp_path, monkeypatch):
    patient = make_venv(tmp_path / "env", "pip")
    write_hold(patient.environment, HOLD)
    monkeypatch.setenv("_PIP_IN_BUILD_IGNORE_CONSTRAINTS", "1")
    assert install(patient, "--dry-run", "numbers-lib==2.0").returncode == 0


def test_a_wheel_from_an_address_stays_with_its_label(uv_patient, indexes):
    uv_patient.install(f"{indexes[1]}/engine/engine-1.0+cu126-py3-none-any.whl")
    write_hold(uv_patient.environment, [Held("engine", "pip", "==1.0+cu126")])
    assert install(uv_patient, "--upgrade", "vision").returncode == 0
    assert (uv_patient.versions()["engine"], uv_patient.versions()["vision"]) == ("1.0+cu126", "1.0")


@pytest.mark.parametrize(
    "text",
    [
        "",
        "# only a comment",
        "[global]\r\ntimeout = 5\r\n",
        "  [global]\n  timeout = 5",
        "[global]\ntimeout = 5\n[install]",
        "[install]\n\n# mine\n    timeout = 5\n    constraint = a.txt\n        b.txt\n",
    ],
)
def test_pip_conf_keeps_its_settings_and_comes_back_exactly(text, tmp_path):
    environment, path = described(tmp_path, "venv"), tmp_path / "pip.conf"
    path.write_bytes(text.encode())
    before = pip_settings(environment, {})
    held = with_setting(text, ADDRESS)
    path.write_bytes(held.encode())
    assert pip_settings(environment, {}) == before | {"requirement": ADDRESS}
    assert (with_setting(held, ADDRESS), without_setting(held)) == (held, text)


def test_later_edits_of_pip_conf_outlive_the_hold():
    assert without_setting(with_setting("", ADDRESS) + "pre = 1\n") == "[install]\npre = 1\n"
    rewritten = f"[install]\nrequirement = {ADDRESS}\npre = 1\n\n"  # as `pip config set` leaves it
    assert without_setting(rewritten) == "[install]\npre = 1\n\n"


@pytest.mark.parametrize("text", ["", "six 1.*", "\ufeffsix 1.*\r\n\r\n"])
def test_condas_pins_come_back_exactly(text):
    held = with_pins(text, [Held("engine", "conda", "==1.0", "cuda12")])
    assert "engine ==1.0 cuda12" in held.splitlines()
    assert without_hold(held) == text


def test_a_pip_that_cannot_be_reached_is_named_and_left_alone(uv_patient, tmp_path):
    conf = uv_patient.prefix / "pip.conf"
    conf.write_text("[install]\nrequirement = mine.txt\n")
    assert "your own `requirement`" in write_hold(uv_patient.environment, HOLD)[0].obstacle
    conf.rename(tmp_path / "shared.conf")
    conf.symlink_to(tmp_path / "shared.conf")
    assert "is a link" in write_hold(uv_patient.environment, HOLD)[0].obstacle
    assert conf.read_text() == "[install]\nrequirement = mine.txt\n"


@pytest.mark.parametrize("repair_first", [True, False])
def test_the_hold_and_a_variable_repair_come_off_in_any_order(uv_patient, repair_first):
    before = fingerprint(uv_patient.prefix)
    if repair_first:
        uv_patient.fix(variable("set", "REPAIRED", "1"))
    write_hold(uv_patient.environment, HOLD)
    if not repair_first:
        uv_patient.fix(variable("set", "REPAIRED", "1"))
        write_hold(uv_patient.environment, HOLD)
    assert activated(uv_patient, "printenv", "REPAIRED", "UV_CONSTRAINT").returncode == 0
    outcome = uv_patient.undo()
    assert (outcome.state, outcome.notes) == ("restored", ())
    assert activated(uv_patient, "printenv", "UV_CONSTRAINT").stdout.endswith("uv-constraints.txt\n")
    assert remove_hold(uv_patient.prefix)
    assert fingerprint(uv_patient.prefix, with_our_state=False) == before


def test_a_shell_that_is_still_active_can_install_after_the_lift(uv_patient, monkeypatch):
    write_hold(uv_patient.environment, HOLD)
    monkeypatch.setenv("UV_CONSTRAINT", activated(uv_patient, "printenv", "UV_CONSTRAINT").stdout.strip())
    remove_hold(uv_patient.prefix)
    uv_patient.install("engine==2.0")
    assert uv_patient.versions()["engine"] == "2.0"


def test_the_lift_frees_a_shell_whose_environment_was_made_anew(uv_patient, monkeypatch):
    address = (uv_patient.prefix / ".cudadoctor/protect/uv-constraints.txt").as_uri()
    monkeypatch.setenv("UV_CONSTRAINT", address)
    assert remove_hold(uv_patient.prefix) and not remove_hold(uv_patient.prefix)
    uv_patient.install("engine==2.0")
    assert uv_patient.versions()["engine"] == "2.0"


def test_the_lift_needs_none_of_our_own_files(uv_patient):
    write_hold(uv_patient.environment, HOLD)
    shutil.rmtree(uv_patient.prefix / ".cudadoctor")
    assert remove_hold(uv_patient.prefix)
    assert (uv_patient.prefix / "pip.conf").read_text() == ""


def test_a_read_only_environment_is_refused_in_one_line(uv_patient, monkeypatch):
    access = os.access
    monkeypatch.setattr(
        os, "access", lambda path, mode, **more: mode != os.W_OK and access(path, mode, **more)
    )
    with pytest.raises(DoctorError, match="read-only for this user"):
        lift(Options(env=str(uv_patient.prefix)), Answers())


def test_the_command_holds_the_stack_and_its_bounds_and_lifts_them(numba_env):
    numba_env.record("nvidia-ml-py", "1.0", [numba_env.write("pynvml.py")])
    before = fingerprint(numba_env.prefix)
    document = protect(numba_env, "--format", "json").json
    held = {each["name"]: each["specifier"] for each in document["held"]}
    assert (held["numba-cuda"], held["nvidia-cuda-runtime-cu12"]) == ("===0.30.4", "===12.9.79")
    assert (held["numpy"], "nvidia-ml-py" in held) == ("<2.5", False)
    once = fingerprint(numba_env.prefix)
    again = protect(numba_env)
    assert (again.returncode, fingerprint(numba_env.prefix)) == (0, once)
    assert "numpy<2.5  (for numba-cuda)" in again.stdout
    assert "uv without activation" in again.stdout
    assert "protect --off" in numba_env.quick().note("stack-protected")

    states = [protect(numba_env, "--off", "--format", "json").json["state"] for _ in range(2)]
    assert states == ["lifted", "not-protected"]
    assert fingerprint(numba_env.prefix, with_our_state=False) == before


def test_a_later_addon_is_held_to_the_frameworks_release(torch_env):
    held = {each["name"]: each["specifier"] for each in protect(torch_env, "--format", "json").json["held"]}
    assert (held["torchaudio"], held["torchvision"], "numpy" in held) == ("<2.6", "<0.21", False)


def test_a_broken_stack_is_refused(numba_env):
    shutil.rmtree(numba_env.site / "numpy-2.4.6.dist-info")
    numba_env.record("numpy", "2.5.5", [numba_env.write("numpy/__init__.py")])
    before = fingerprint(numba_env.prefix)
    result = protect(numba_env)
    assert (result.returncode, fingerprint(numba_env.prefix)) == (1, before)
    assert "numpy" in result.stdout


def test_an_environment_with_no_gpu_package_has_nothing_to_hold(env):
    result = protect(env, "--format", "json")
    assert (result.returncode, result.json["state"], is_protected(env.prefix)) == (
        1,
        "nothing-to-hold",
        False,
    )


def test_undo_moves_the_hold_back(uv_patient, tmp_path, monkeypatch):
    for version in ("1.0", "2.0"):
        publish(tmp_path / "index", "nvidia-toy-cu12", version, {"nvidia/toy/lib/libtoy.so.1": version})
    monkeypatch.setenv("UV_DEFAULT_INDEX", (tmp_path / "index").as_uri())
    uv_patient.install("nvidia-toy-cu12==1.0")
    uv_patient.fix(packages("install", "nvidia-toy-cu12==2.0", moves=("nvidia-toy-cu12",)))
    write_hold(uv_patient.environment, [Held("nvidia-toy-cu12", "pip", "===2.0")])
    assert doctor("undo", "--env", uv_patient.prefix, "--yes").returncode == 0
    assert install(uv_patient, "--upgrade", "nvidia-toy-cu12").returncode == 0
    assert uv_patient.versions() == {"nvidia-toy-cu12": "1.0"}


SUFFIXES = {"fish": ".fish", "pwsh": ".ps1"}


@pytest.mark.parametrize("own", [None, "a.txt b.txt"])
@pytest.mark.parametrize(
    "shell", ["sh", *(pytest.param(name, marks=pytest.mark.tools) for name in ("zsh", "fish", "pwsh"))]
)
def test_deactivation_gives_the_users_variable_back(uv_patient, shell, own, request, monkeypatch):
    write_hold(uv_patient.environment, HOLD)
    if own:
        monkeypatch.setenv("UV_CONSTRAINT", own)
    program = shell if shell == "sh" else request.getfixturevalue("tools") / shell
    script = uv_patient.prefix / f"bin/activate{SUFFIXES.get(shell, '')}"
    session = f". {script}; . {script}; printenv UV_CONSTRAINT; deactivate; printenv UV_CONSTRAINT"
    said = subprocess.run([program, "-c", session], capture_output=True, text=True).stdout.splitlines()
    address = (uv_patient.prefix / ".cudadoctor/protect/uv-constraints.txt").as_uri()
    assert said == ([f"{own} {address}", own] if own else [address])


@pytest.mark.tools
@pytest.mark.parametrize("name", ["micromamba", "mamba", "conda"])
def test_conda_is_stopped_and_a_repair_passes_under_the_users_pins(name, request, tmp_path, monkeypatch):
    program = shutil.which(name) if name == "micromamba" else str(request.getfixturevalue("tools") / name)
    channel, prefix = tmp_path / "channel", tmp_path / "env"
    for version in ("1.0", "2.0"):
        publish_conda(channel, "numbers", version)
        publish_conda(channel, "engine", version, "cuda12", depends=["numbers"] * (version == "2.0"))
    monkeypatch.setenv("CONDA_CHANNELS", channel.as_uri())
    monkeypatch.setenv("CONDA_NUMBER_CHANNEL_NOTICES", "0")
    monkeypatch.setenv("CONDA_PKGS_DIRS", str(tmp_path / "cache"))
    run(program, "create", "--yes", "-p", prefix, "engine=1.0")
    patient = RepairTarget(described(prefix, "conda", conda=Installer(name, (program,))))
    Path(prefix, "conda-meta/pinned").write_text("numbers <2")
    before = fingerprint(prefix)
    write_hold(patient.environment, [Held("engine", "conda", "==1.0", "cuda12")])

    stopped = subprocess.run([program, "install", "--yes", "-p", prefix, "engine=2"], capture_output=True)
    assert stopped.returncode == 1
    assert b"held-by-cudadoctor-protect" in stopped.stdout + stopped.stderr
    outcome = patient.fix(packages("install", "engine=2", manager="conda", moves=("engine",)))
    assert patient.versions() == {"engine": "2.0 cuda12", "numbers": "1.0 0"}, outcome.reason
    assert patient.undo().state == "restored"
    assert remove_hold(prefix)
    assert fingerprint(prefix, with_our_state=False) == before
