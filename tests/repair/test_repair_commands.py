"""fix, undo and run as a user meets them: the real diagnosis and plan, on a tiny stand-in for torch."""

import json
import os
import pty
import signal
import subprocess
import sys

import pytest
from repair_harness import AWKWARD, fingerprint, make_venv, run
from support.indexes import publish
from uv import find_uv_bin

DOCTOR = [sys.executable, "-c", "from cudadoctor.cli import main; main()"]
FIX = ("fix", "--build", "--quick")
SHOW_TOOLKIT = "import os; print(os.getenv('CUDA_HOME'))"
GONE = f"/gone/{AWKWARD}"


@pytest.fixture(autouse=True)
def _torch_index(tmp_path, monkeypatch, _own_settings):
    for version, cuda in (("2.10.0+cpu", None), ("2.10.0", "12.8")):
        files = {"torch/version.py": f"__version__ = {version!r}\ncuda = {cuda!r}\nhip = None\n"}
        publish(tmp_path / "index", "torch", version, files)
    for name in ("PIP_INDEX_URL", "UV_DEFAULT_INDEX"):
        monkeypatch.setenv(name, (tmp_path / "index").as_uri())
    monkeypatch.setenv("UV_OFFLINE", "1")  # a search may go on to PyTorch's index
    # An empty toolkit ends the search before it finds the host's own.
    monkeypatch.setenv("CUDA_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("PATH", os.path.dirname(find_uv_bin()), prepend=os.pathsep)


def with_torch(patient, version, monkeypatch):
    patient.install(f"torch==={version}")
    monkeypatch.setenv("VIRTUAL_ENV", str(patient.prefix))
    return patient


@pytest.fixture
def cpu_build(uv_patient, monkeypatch):
    return with_torch(uv_patient, "2.10.0+cpu", monkeypatch)


@pytest.fixture
def stale_variable(uv_patient, monkeypatch, tmp_path):
    monkeypatch.setenv("CUDA_HOME", GONE)
    (tmp_path / "home/.bashrc").write_text("umask 022\nexport CUDA_HOME=/gone\n")
    return with_torch(uv_patient, "2.10.0", monkeypatch)


def doctor(*words, status=0, stdin=subprocess.DEVNULL):
    result = subprocess.run([*DOCTOR, *words], stdin=stdin, capture_output=True, text=True)
    assert result.returncode == status, result.stdout + result.stderr
    assert "Traceback" not in result.stderr
    return result


def test_fix_then_undo(patient, monkeypatch):
    before = fingerprint(with_torch(patient, "2.10.0+cpu", monkeypatch).prefix)
    assert "Repaired and verified.\n  ~ torch 2.10.0+cpu → 2.10.0" in doctor(*FIX, "--yes").stdout
    repaired = fingerprint(patient.prefix)
    assert "Nothing to repair" in doctor(*FIX, "--yes").stdout
    assert fingerprint(patient.prefix) == repaired
    assert "kept for undo" in doctor("undo", "--list").stdout
    doctor("undo", "--yes")
    assert fingerprint(patient.prefix) == before


def test_json_is_alone_on_standard_output(cpu_build):
    fixed = json.loads(doctor(*FIX, "--yes", "--format", "json").stdout)
    assert (fixed["state"], fixed["steps"][0]["resolves"]) == ("repaired", ["cpu-build"])
    assert fixed["unverified"] == []
    assert len(json.loads(doctor("undo", "--list", "--format", "json").stdout)["repairs"]) == 1
    assert json.loads(doctor("undo", "--yes", "--format", "json").stdout)["state"] == "restored"
    assert "Nothing to undo" in doctor("undo").stdout


def test_no_terminal_and_no_yes(cpu_build):
    before = fingerprint(cpu_build.prefix)
    assert "--yes" in doctor(*FIX, status=2).stderr
    assert fingerprint(cpu_build.prefix) == before
    doctor(*FIX, "--yes")
    assert "--yes" in doctor("undo", status=2).stderr
    assert cpu_build.build_of("torch") == "2.10.0"


@pytest.mark.parametrize(("answer", "status", "build"), [(b"y\n", 0, "2.10.0"), (b"\n", 1, "2.10.0+cpu")])
def test_it_asks_on_a_terminal(cpu_build, answer, status, build):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, answer)
    assert "Apply this plan?" in doctor(*FIX, status=status, stdin=terminal).stderr
    assert cpu_build.build_of("torch") == build


def test_a_build_that_does_not_help_is_not_installed(cpu_build, tmp_path):
    publish(tmp_path / "index", "torch", "2.10.0", {"torch/version.py": "cuda = None\n"})
    before = fingerprint(cpu_build.prefix)
    assert "The fault remains" in doctor(*FIX, "--yes", status=1).stdout
    assert fingerprint(cpu_build.prefix) == before


def probe_killer(last_words):
    """A .pth file that ends each framework's probe before its first step, and no other process."""
    is_probe = 'any("probes/imports.py" in word for word in sys.argv)'
    return f"import os, sys; {is_probe} and (print({last_words}, flush=True), os._exit(7))\n"


def test_a_build_whose_probe_dies_is_not_installed(cpu_build, tmp_path):
    files = {"torch/version.py": "cuda = '12.8'\nhip = None\n", "killer.pth": probe_killer("'oh no'")}
    publish(tmp_path / "index", "torch", "2.10.0", files)
    before = fingerprint(cpu_build.prefix)
    said = doctor("fix", "--build", "--yes", status=1).stdout
    assert "The repair left the examination incomplete: the test of torch" in " ".join(said.split())
    assert "verified" not in said
    assert fingerprint(cpu_build.prefix) == before


def test_a_probe_that_was_dead_before_costs_no_repair_but_leaves_it_unverified(stale_variable):
    (stale_variable.site / "killer.pth").write_text(probe_killer("os.getpid()"))
    said = doctor("fix", "--build", "--yes", status=3).stdout
    verdict = "could not be fully verified:\n  The examination is incomplete: the test of torch"
    assert verdict in said and "and verified" not in said
    assert "/gone" not in doctor("run", "--", "sh", "-c", 'echo "$CUDA_HOME"').stdout


def test_a_build_that_cannot_be_read_stands_unverified(cpu_build, tmp_path):
    publish(tmp_path / "index", "torch", "2.10.0", {"torch/version.py": ""})
    fixed = json.loads(doctor(*FIX, "--yes", "--format", "json").stdout)
    why = "The fault of torch may remain: what torch 2.10.0 is built for could not be read [cpu-build]"
    assert fixed["state"] == "repaired" and why in fixed["unverified"]
    assert cpu_build.build_of("torch") == "2.10.0"


def test_every_command_notices_an_interrupted_repair(cpu_build):
    doctor(*FIX, "--yes")
    journal = cpu_build.prefix / ".cudadoctor/journal/1"
    (journal / "finished.json").rename(journal / "unfinished.json")
    assert "repair-unfinished" in doctor("check", "--build", "--quick", status=1).stdout
    assert "unfinished" in doctor("run", "--", "true").stderr
    assert "Took back the interrupted repair" in doctor(*FIX, "--yes").stderr


def test_undo_needs_no_working_python(cpu_build):
    doctor(*FIX, "--yes")
    (cpu_build.prefix / "bin/python").unlink()
    doctor("undo", "--yes")
    assert cpu_build.versions() == {"torch": "2.10.0+cpu"}


def test_the_plan_as_a_shell_script_works(patient, monkeypatch):
    with_torch(patient, "2.10.0+cpu", monkeypatch)
    run("sh", "-c", doctor(*FIX, "--dry-run", "--format", "shell").stdout)
    assert patient.build_of("torch") == "2.10.0"


def test_a_script_format_needs_dry_run(cpu_build):
    assert "--dry-run" in doctor(*FIX, "--yes", "--format", "shell", status=2).stderr
    assert cpu_build.build_of("torch") == "2.10.0+cpu"


def test_a_variable_repair_needs_no_activation_and_is_planned_once(stale_variable, tmp_path):
    said = doctor(*FIX, "--yes").stdout
    for words in ("with no activation", f"{tmp_path}/home/.bashrc:2"):
        assert words in said
    repaired = fingerprint(stale_variable.prefix)
    assert run(stale_variable.environment.python, "-Bc", SHOW_TOOLKIT) == "None\n"
    assert "repair-pending" not in doctor("check", "--build", "--quick").stdout
    assert "awaits" not in doctor(*FIX, "--yes").stdout
    assert fingerprint(stale_variable.prefix) == repaired
    assert "/gone" not in doctor("run", "--", "sh", "-c", 'echo "$CUDA_HOME"').stdout


def test_an_image_keeps_the_hook_and_nothing_else(stale_variable):
    before = fingerprint(stale_variable.prefix)
    assert "\nENV " not in doctor("fix", "--quick", "--yes", "--image").stdout
    assert run(stale_variable.environment.python, "-Bc", SHOW_TOOLKIT) == "None\n"
    assert {k: v for k, v in fingerprint(stale_variable.prefix).items() if "00-cudadoctor" not in k} == before


def test_run_passes_on_options_the_status_and_signals(tmp_path, monkeypatch):
    monkeypatch.chdir(make_venv(tmp_path / ".venv", "uv").prefix.parent)
    script = "import sys; print(sys.prefix, sys.argv[1]); sys.exit(7)"
    assert doctor("run", "python", "-c", script, "--env", status=7).stdout == f"{tmp_path}/.venv --env\n"
    assert "cannot run nowhere" in doctor("run", "--", "nowhere", status=127).stderr
    script = "trap 'exit 9' USR1; echo ready; while :; do sleep 0.05; done"
    with subprocess.Popen([*DOCTOR, "run", "--", "sh", "-c", script], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGUSR1)
    assert process.returncode == 9


def in_private_mounts(script, *arguments):
    unshare = ["unshare", "-m" if os.geteuid() == 0 else "-Urm"]
    return run(*unshare, "sh", "-ec", script, "-", *arguments)


@pytest.mark.tools
def test_a_read_only_prefix_is_refused(cpu_build):
    script = 'mount --bind -o ro "$VIRTUAL_ENV" "$VIRTUAL_ENV"; "$@" 2>&1 || echo "status $?"'
    said = in_private_mounts(script, *DOCTOR, *FIX, "--yes")
    assert "is read-only" in said and "status 2" in said


@pytest.mark.tools
@pytest.mark.parametrize("free_pages", [0, 1, 3, 8, 100, 300])
def test_a_full_disk(patient, monkeypatch, tmp_path, free_pages):
    """The disk fills at a different stage each time, from the first manifest to the install itself."""
    files = {"torch/version.py": "cuda = '12.8'\n", "torch/lib/big.bin": os.urandom(800_000)}
    publish(tmp_path / "index", "torch", "2.10.0", files | {"torch/zeros.bin": bytes(800_000)})
    with_torch(patient, "2.10.0+cpu", monkeypatch)
    script = f"""
        cp -a "$VIRTUAL_ENV" pristine; mount -t tmpfs -o size=4m none "$VIRTUAL_ENV"
        cp -a pristine/. "$VIRTUAL_ENV"; cat /dev/zero > "$VIRTUAL_ENV/filler" 2>/dev/null || true
        truncate -s -{free_pages * 4096} "$VIRTUAL_ENV/filler"
        "$@" 2>&1 || echo "status $?"
        diff -r --no-dereference -x filler pristine "$VIRTUAL_ENV"
    """
    said = in_private_mounts(script, *DOCTOR, *FIX, "--yes")
    assert "No space left" in said and "as it was" in said and "status 1" in said
