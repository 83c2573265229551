"""The search for a release, on an index of tiny compiled packages that no file of ours describes."""

import json
import os
import pty
import signal
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from repair_harness import fingerprint, make_venv
from support.binaries import shared_library
from support.indexes import publish
from tiny_torch import (
    DOCTOR,
    KERNELS,
    doctor,
    fix,
    moves,
    use_index,
)


@pytest.fixture(autouse=True)
def index(tiny_index):
    return tiny_index


@pytest.fixture
def broken(tmp_path, monkeypatch):
    """Makes an environment whose add-on was compiled against another torch."""

    def make(installer="uv", torch="2.5.1", kernels="0.5.0", last="kernels"):
        patient = make_venv(tmp_path / "my énv", installer, separate=True)
        patient.install("--no-deps", f"torch=={torch}", f"kernels=={kernels}")
        os.utime(next(patient.site.glob(f"{last}-*.dist-info")), (time.time() + 60,) * 2)
        monkeypatch.setenv("VIRTUAL_ENV", str(patient.prefix))
        return patient

    return make


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_the_release_of_the_frameworks_time_is_found_applied_and_undone(broken, installer):
    patient = broken(installer)
    before = fingerprint(patient.prefix)
    fixed = fix("--yes")
    assert (moves(fixed), fixed["tried"]) == ([("kernels", "0.5.0", "0.2.1")], [])
    assert patient.versions() == {"torch": "2.5.1", "kernels": "0.2.1"}
    doctor("undo", "--yes")
    assert fingerprint(patient.prefix) == before


def test_the_import_judges_what_the_files_cannot(broken, index):
    failing = {"kernels/__init__.py": "import torch\ntorch.absent\n"}
    index.kernels("0.2.1", "2.5.1", more=failing, uploaded="2024-12-10")
    patient = broken()
    said = doctor("fix", "--build", "--yes").stdout
    assert "~ kernels 0.5.0 → 0.2.0" in said and "kernels==0.2.1: " in said
    assert patient.build_of("kernels") == "0.2.0"


def test_an_addon_that_is_too_old_moves_up(broken):
    broken(torch="2.8.0", kernels="0.1.0")
    assert moves(fix("--yes")) == [("kernels", "0.1.0", "0.5.0")]


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_a_dry_run_guesses_and_online_proves_without_a_change(broken, installer):
    patient = broken(installer)
    before = fingerprint(patient.prefix)
    guess = fix("--dry-run")
    assert (guess["proven"], guess["moves"], guess["steps"][0]["safety"]) == (False, [], "unsafe")
    proof = fix("--dry-run", "--online")
    assert (proof["proven"], moves(proof)) == (True, [("kernels", "0.5.0", "0.2.1")])
    assert proof["download"] > 0 and proof["steps"][0]["command"][-1] == "kernels==0.2.1"
    assert fingerprint(patient.prefix) == before


def test_an_index_with_no_dates(broken, index):
    index.fill(dated=False)
    patient = broken()
    fix("--yes")
    assert patient.build_of("kernels") in ("0.2.0", "0.2.1")


def test_a_yanked_release_is_passed_over(broken, index):
    index.kernels("0.2.1", "2.5.1", uploaded="2024-12-10", yanked=True)
    broken()
    assert moves(fix("--yes")) == [("kernels", "0.5.0", "0.2.0")]


@pytest.mark.parametrize(("installer", "variable"), [("pip", "PIP_CONSTRAINT"), ("uv", "UV_CONSTRAINT")])
def test_the_users_constraints_bound_it(broken, installer, variable, tmp_path, monkeypatch):
    broken(installer)
    (tmp_path / "constraints.txt").write_text("kernels!=0.2.1\n")
    monkeypatch.setenv(variable, str(tmp_path / "constraints.txt"))
    assert moves(fix("--yes")) == [("kernels", "0.5.0", "0.2.0")]


def test_a_new_dependency_is_listed(broken, index):
    publish(index.folder, "helper", "1.0", uploaded="2024-01-01")
    index.kernels("0.2.1", "2.5.1", requires=["torch", "helper"], uploaded="2024-12-10")
    broken()
    shown = moves(fix("--dry-run", "--online"))
    assert sorted(shown) == sorted(moves(fix("--yes"))) and ("helper", None, "1.0") in shown


def test_yes_moves_the_framework_as_the_last_resort_that_the_plan_names(broken, index):
    """The add-on is older than torch, and its only earlier release would pass by having no binary."""
    publish(index.folder, "kernels", "0.0.1", uploaded="2020-01-01")
    for version in ("0.1.0", "0.3.0", "0.4.0", "0.5.0"):
        index.kernels(version, "9.9.9", uploaded=KERNELS[version][1], yanked=True)
    broken(torch="2.6.0", kernels="0.2.1")
    assert "move torch instead" in fix("--dry-run")["steps"][0]["description"]
    fixed = fix("--yes")
    assert moves(fixed) == [("torch", "2.6.0", "2.5.1")] and len(fixed["tried"]) == 1


@pytest.mark.parametrize("is_on_index", [True, False])
def test_the_index_tells_whether_a_plainly_tagged_wheel_was_built_here(broken, index, is_on_index):
    patient = broken()
    (patient.site / "kernels-0.5.0.dist-info/WHEEL").write_text("Tag: cp311-cp311-linux_x86_64\n")
    binary = patient.site / "kernels/_C.so"
    of_another_compiler = binary.read_bytes().replace(b"GCC: (", b"XCC: (")
    binary.unlink()
    binary.write_bytes(of_another_compiler)
    if not is_on_index:
        page = index.folder / "kernels/index.html"
        page.write_text("\n".join(line for line in page.read_text().splitlines() if "0.5.0" not in line))
    assert fix("--dry-run")["steps"][0]["safety"] == "unsafe"
    (step,) = fix("--dry-run", "--online")["steps"]
    assert step["command"][-1] == ("kernels==0.2.1" if is_on_index else "kernels==0.5.0")
    assert ("--no-binary=kernels" in step["command"]) != is_on_index


def test_where_no_release_of_either_fits_the_addon_is_to_be_compiled(broken, index):
    index.withdraw("0.2.0", "0.2.1", "0.5.0")
    patient = broken()
    before = fingerprint(patient.prefix)
    said = fix("--yes", status=1)
    assert fingerprint(patient.prefix) == before
    assert said["tried"][0].startswith("kernels==0.2.1: The fault remains")
    (step,) = said["steps"]
    assert step["safety"] == "manual" and "--no-binary=kernels" in step["command"]


def test_a_plan_that_has_changed_is_asked_about_again(broken, index):
    index.withdraw("0.2.0", "0.2.1")
    patient = broken()
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"y\ny\n")
    said = doctor("fix", "--build", "--quick", stdin=terminal)
    assert said.stderr.count("Apply this plan?") == 2
    assert patient.versions() == {"torch": "2.8.0", "kernels": "0.5.0"}


def test_a_declared_pin_is_restored_where_no_release_fits(broken, index):
    index.withdraw("0.2.0", "0.2.1")
    index.kernels("0.5.0", "2.8.0", requires=["torch==2.8.0"], uploaded="2025-09-20")
    broken()
    assert "install torch==2.8.0" in fix("--dry-run")["steps"][0]["description"]
    assert moves(fix("--yes")) == [("torch", "2.5.1", "2.8.0")]


def pin_kernels_to_their_torch(index):
    for version, (torch, date) in KERNELS.items():
        index.kernels(version, torch, requires=[f"torch=={torch}"], uploaded=date)


@pytest.mark.parametrize(
    ("kernels", "last", "moved"),
    [
        ("0.3.0", "torch", ("kernels", "0.3.0", "0.2.1")),
        ("0.5.0", "torch", ("torch", "2.5.1", "2.8.0")),
        ("0.5.0", "kernels", ("kernels", "0.5.0", "0.2.1")),
    ],
    ids=["two months back", "nine months back", "the add-on came last"],
)
def test_declared_pins_come_before_an_addon_of_long_ago(broken, index, kernels, last, moved):
    pin_kernels_to_their_torch(index)
    broken(kernels=kernels, last=last)
    fixed = fix("--yes")
    assert (moves(fixed), fixed["tried"]) == ([moved], [])


def test_the_addon_of_long_ago_is_taken_where_its_pins_cannot_be_restored(
    broken, index, tmp_path, monkeypatch
):
    pin_kernels_to_their_torch(index)
    broken(last="torch")
    (tmp_path / "constraints.txt").write_text("torch<2.6\n")
    monkeypatch.setenv("UV_CONSTRAINT", str(tmp_path / "constraints.txt"))
    assert moves(fix("--yes")) == [("kernels", "0.5.0", "0.2.1")]


@pytest.mark.parametrize(
    ("kernels", "versions"),
    [
        ("0.3.0", {"kernels": "0.2.1", "torch": "2.5.1", "triton": "2.5.1"}),
        ("0.5.0", {"kernels": "0.5.0", "torch": "2.8.0", "triton": "2.8.0"}),
    ],
)
def test_the_present_pins_of_an_addon_do_not_hold_its_move_back(broken, index, kernels, versions):
    """One finding says to move the add-on, and another to meet what it asks of Triton."""
    for version, (torch, date) in KERNELS.items():
        publish(index.folder, "triton", torch, uploaded=date)
        index.kernels(version, torch, requires=[f"torch=={torch}", f"triton=={torch}"], uploaded=date)
    patient = broken(kernels=kernels, last="torch")
    patient.install("triton==2.5.1")
    findings = json.loads(doctor("check", "--build", "--quick", "--format", "json", status=1).stdout)[
        "findings"
    ]
    advice = {finding["rule"]: finding["steps"] for finding in findings}
    assert advice["addon-abi-mismatch"] == advice["dependency-mismatch"] == fix("--dry-run")["steps"]
    fix("--yes")
    assert patient.versions() == versions


def test_a_package_that_moves_along_gets_a_search_of_its_own(broken, index, tmp_path, monkeypatch):
    """As torchaudio does, it stops pinning torch at some release, which the resolver then prefers."""
    pin_kernels_to_their_torch(index)
    for version, (torch, date) in KERNELS.items():
        requires = ["torch" if torch == "2.8.0" else f"torch=={torch}"]
        index.kernels(version, torch, requires, name="sounds", uploaded=date)
    patient = broken(kernels="0.2.1")
    patient.install("sounds==0.3.0")
    (tmp_path / "constraints.txt").write_text("torch==2.5.1\n")
    monkeypatch.setenv("UV_CONSTRAINT", str(tmp_path / "constraints.txt"))
    fixed = fix("--yes")
    assert patient.versions() == {"torch": "2.5.1", "kernels": "0.2.1", "sounds": "0.2.1"}
    assert any(
        sentence.startswith("torch==2.5.1: ") and "sounds 0.5.0" in sentence for sentence in fixed["tried"]
    )


def test_a_manual_step_is_given_once(broken, index):
    index.withdraw("0.2.0", "0.2.1")
    publish(index.folder, "triton", "1.0", uploaded="2024-01-01")
    index.kernels("0.5.0", "2.8.0", requires=["torch==9.0", "triton==9.0"], uploaded="2025-09-20")
    broken().install("triton")
    (step,) = fix("--yes", status=1)["steps"]
    assert step["safety"] == "manual"


def test_pip_is_asked_where_uv_cannot_work_under_its_settings(broken, index, monkeypatch):
    pin_kernels_to_their_torch(index)
    patient = broken("pip", kernels="0.3.0")
    with HTTPServer(("127.0.0.1", 0), Failing) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("PIP_EXTRA_INDEX_URL", f"http://127.0.0.1:{server.server_port}/simple")
        monkeypatch.setenv("PIP_RETRIES", "0")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        said = doctor("fix", "--build", "--quick", "--yes")
        server.shutdown()
    assert "Rehearsing kernels==0.2.1" in said.stderr and patient.build_of("kernels") == "0.2.1"


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_the_command_is_stopped_while_it_verifies(broken, index, tmp_path, monkeypatch, stop):
    monkeypatch.chdir(tmp_path / "home")  # an import cannot leave its mark in the current folder
    mark, prefix = tmp_path / "verifying", str(tmp_path / "my énv")
    waiting = (
        f"import sys, time\nif sys.prefix == {prefix!r}:\n  open({str(mark)!r}, 'w')\n  time.sleep(60)\n"
    )
    index.kernels("0.2.1", "2.5.1", more={"kernels/__init__.py": waiting}, uploaded="2024-12-10")
    patient = broken()
    before = fingerprint(patient.prefix)
    with subprocess.Popen([*DOCTOR, "fix", "--build", "--yes"], stdout=subprocess.PIPE) as process:
        while not mark.exists():
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(stop)
    if stop == signal.SIGKILL:
        assert patient.versions()["kernels"] == "0.2.1"
        assert "repair-unfinished" in doctor("check", "--build", "--quick", status=1).stdout
        doctor("undo", "--yes")
    assert fingerprint(patient.prefix) == before


def test_a_package_from_a_file_holds_up_no_other_repair_and_is_not_fetched_by_name(broken, index):
    for name in ("kernels", "private"):
        helper = shared_library(index.built / f"lib{name}.so")
        binary = shared_library(
            index.built / "_C.so", links=[helper, index.built / "libc10.so"], rpath="$ORIGIN"
        )
        files = {f"{name}/_C.so": binary.read_bytes(), f"{name}/{helper.name}": helper.read_bytes()}
        index.kernels("1.0", "2.5.1", more=files, name=name)
    patient = broken(kernels="1.0")
    patient.install("--no-deps", *index.folder.glob("private/*.whl"))
    for name in ("kernels", "private"):
        (patient.site / name / f"lib{name}.so").unlink()
    steps = json.loads(doctor("fix", "--build", "--dry-run", "--format", "json").stdout)["steps"]
    assert [(step["safety"], step["command"] and step["command"][-1]) for step in steps] == [
        ("safe", "kernels===1.0"),
        ("manual", None),
    ]
    assert "Applied and verified" in doctor("fix", "--build", "--yes", status=1).stdout
    assert (patient.site / "kernels/libkernels.so").exists()


def test_an_image_is_searched_under_the_journal(broken, index):
    index.withdraw("0.2.1")
    patient = broken()
    assert moves(fix("--yes", "--image")) == [("kernels", "0.5.0", "0.2.0")]
    assert not (patient.prefix / ".cudadoctor").exists()


class Failing(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_error(500)

    def log_message(self, *_):
        pass


@pytest.mark.parametrize("answers", [True, False])
def test_an_index_that_fails_or_is_not_there(broken, monkeypatch, answers):
    patient = broken()
    before = fingerprint(patient.prefix)
    with HTTPServer(("127.0.0.1", 0), Failing) as server:
        if answers:
            threading.Thread(target=server.serve_forever, daemon=True).start()
        else:
            server.server_close()
        use_index(f"http://127.0.0.1:{server.server_port}/simple", monkeypatch)
        monkeypatch.setenv("UV_HTTP_RETRIES", "0")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        offered = fix("--dry-run", "--online")
        assert offered["tried"][0].startswith("The index could not be asked")
        assert not offered["proven"] and offered["steps"] == fix("--dry-run")["steps"]
        assert fix("--yes", status=1)["state"] == "rolled-back"
        if answers:
            server.shutdown()
    assert fingerprint(patient.prefix) == before


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_rehearsal_that_is_stopped_leaves_nothing(broken, index, tmp_path, monkeypatch, stop):
    monkeypatch.chdir(tmp_path / "home")  # an import cannot leave its mark in the current folder
    mark = tmp_path / "rehearsing"
    waiting = f"import sys, time, torch\nopen({str(mark)!r}, 'w').write(sys.prefix)\ntime.sleep(60)\n"
    index.kernels("0.2.1", "2.5.1", more={"kernels/__init__.py": waiting}, uploaded="2024-12-10")
    patient = broken()
    before = fingerprint(patient.prefix)
    command = [*DOCTOR, "fix", "--build", "--yes"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, start_new_session=True) as process:
        while not (mark.exists() and mark.read_text()):
            assert process.poll() is None
            time.sleep(0.05)
        os.killpg(process.pid, stop)
        said = process.stdout.read()
    copy = mark.read_text()
    assert copy != str(patient.prefix) and ("interrupted" in said) == (stop == signal.SIGINT)
    assert patient.versions()["kernels"] == "0.5.0"
    assert "repair-unfinished" not in doctor("check", "--build", "--quick", status=1).stdout
    doctor("undo", "--yes")
    assert not os.path.exists(copy)
    assert fingerprint(patient.prefix) == before


def test_a_download_too_large_for_the_disk_is_refused_first(broken, index):
    page = index.folder / "kernels/index.html"
    patient = broken()
    page.write_text(page.read_text().replace('data-size="', 'data-size="9000000000'))
    before = fingerprint(patient.prefix)
    assert "MB of disk" in " ".join(doctor("fix", "--build", "--quick", "--yes", status=1).stdout.split())
    assert fingerprint(patient.prefix) == before


def test_a_dependency_is_not_moved_for_a_package_that_fails_anyway(broken, index):
    source = "import kernels, torch\ntorch.of_a_later_release\n"
    binary = shared_library(index.built / "_ops.so", links=[index.built / "libc10.so"]).read_bytes()
    files = {"trainer/__init__.py": source, "trainer/_ops.so": binary}
    publish(index.folder, "trainer", "1.0", files, ["kernels", "torch"], uploaded="2025-09-20")
    patient = broken()
    patient.install("trainer")
    findings = json.loads(doctor("check", "--build", "--format", "json", status=1).stdout)["findings"]
    causes = [one["subject"] for one in findings if one["severity"] == "error" and not one["caused_by"]]
    assert causes == ["kernels"]
    before = fingerprint(patient.prefix)
    fixed = json.loads(doctor("fix", "--build", "--yes", "--format", "json", status=1).stdout)
    assert fixed["state"] == "rolled-back"
    assert "no release mends: trainer 1.0" in fixed["reason"]
    assert fingerprint(patient.prefix) == before
