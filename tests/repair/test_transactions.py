import base64
import functools
import http.server
import os
import socket
import threading
from urllib.parse import urlsplit

import msgspec
import pytest
from repair_harness import Answers, RepairTarget, fingerprint, packages, variable

from cudadoctor.apply.journal import store
from cudadoctor.errors import DoctorError
from cudadoctor.repair.fix import MOST_ROUNDS

STEPS = (packages("install", "blas"), variable("set", "CUDA_HOME", "/opt/cuda"))


@pytest.mark.parametrize(
    ("after", "why"), [("fault", "The fault remains: fault found"), ("sound", "now fails: sound found")]
)
def test_a_repair_that_does_not_verify_is_rolled_back(uv_patient, after, why):
    before = fingerprint(uv_patient.prefix)
    diagnoses = [uv_patient.diagnosis("fault", passed=["sound"]), uv_patient.diagnosis(after)]
    outcome = uv_patient.fix(*STEPS, diagnoses=diagnoses)
    assert (outcome.state, outcome.exit_status()) == ("rolled-back", 1)
    assert why in outcome.reason
    assert fingerprint(uv_patient.prefix) == before


def test_the_repair_of_an_error_stands_beside_a_new_warning(uv_patient):
    after = uv_patient.diagnosis("sound", severity="warning")
    outcome = uv_patient.fix(*STEPS, diagnoses=[uv_patient.diagnosis("fault", passed=["sound"]), after])
    assert (outcome.state, outcome.new_warnings) == ("repaired", after.findings)


def test_the_repair_of_a_warning_does_not(uv_patient):
    before = uv_patient.diagnosis("fault", passed=["sound"], severity="warning")
    outcome = uv_patient.fix(*STEPS, diagnoses=[before, uv_patient.diagnosis("sound", severity="warning")])
    assert outcome.state == "rolled-back" and "--ignore" not in outcome.reason


def test_a_fault_that_was_only_uncovered_is_no_reason_to_roll_back(uv_patient):
    outcome = uv_patient.fix(
        *STEPS, diagnoses=[uv_patient.diagnosis("fault"), uv_patient.diagnosis("deeper")]
    )
    assert (outcome.state, outcome.exit_status()) == ("repaired", 1)


def test_an_uncovered_fault_gets_its_own_round_and_one_undo_takes_back_both(uv_patient):
    before = fingerprint(uv_patient.prefix)
    diagnoses = [uv_patient.diagnosis("fault"), uv_patient.diagnosis("deeper"), uv_patient.diagnosis()]
    outcome = uv_patient.fix(*STEPS, packages("install", "comm-cu12", resolves="deeper"), diagnoses=diagnoses)
    assert outcome.exit_status() == 0
    assert set(uv_patient.versions()) == {"blas", "comm-cu12"}
    uv_patient.undo()
    assert fingerprint(uv_patient.prefix) == before


@pytest.mark.parametrize("further", ["comm-cu12", "nowhere"])
def test_an_uncovered_fault_that_resists_costs_only_its_own_round(uv_patient, further):
    before = fingerprint(uv_patient.prefix)
    diagnoses = [uv_patient.diagnosis("fault"), *[uv_patient.diagnosis("deeper")] * 2]
    more = [packages("remove", "blas", resolves="deeper"), packages("install", further, resolves="deeper")]
    outcome = uv_patient.fix(*STEPS, *more, diagnoses=diagnoses)
    assert (outcome.state, outcome.exit_status()) == ("repaired", 1)
    assert [step.resolves for step in outcome.applied] == [step.resolves for step in STEPS]
    assert outcome.reason and uv_patient.versions() == {"blas": "1.0"}
    uv_patient.undo()
    assert fingerprint(uv_patient.prefix) == before


def test_a_second_round_may_mend_what_the_first_broke(uv_patient):
    diagnoses = [uv_patient.diagnosis("fault", passed=["sound"]), uv_patient.diagnosis("sound")]
    mend = packages("install", "comm-cu12", resolves="sound")
    assert uv_patient.fix(*STEPS, mend, diagnoses=[*diagnoses, uv_patient.diagnosis()]).exit_status() == 0


def test_rounds_are_bounded(uv_patient):
    steps = [variable("set", f"V{n}", "1", resolves=f"fault{n}") for n in range(20)]
    outcome = uv_patient.fix(*steps, diagnoses=[uv_patient.diagnosis(f"fault{n}") for n in range(20)])
    assert len(outcome.applied) == MOST_ROUNDS
    assert outcome.remaining == (steps[MOST_ROUNDS],)


def test_a_declined_plan_changes_nothing(uv_patient):
    before = fingerprint(uv_patient.prefix)
    assert uv_patient.fix(*STEPS, answers=Answers(plan=False)).state == "declined"
    assert fingerprint(uv_patient.prefix) == before


def test_a_bug_rolls_back_and_still_shows(uv_patient):
    before = fingerprint(uv_patient.prefix)
    with pytest.raises(AttributeError):
        uv_patient.fix(*STEPS, diagnoses=[uv_patient.diagnosis("fault"), None])
    assert fingerprint(uv_patient.prefix) == before


@pytest.mark.parametrize("image", [False, True])
def test_an_installer_that_fails_half_way(patient, image):
    """Only uv's environment can be copied, and no image is. There the rehearsal meets the failure first."""
    patient.install("engine==1.0+cpu")
    (patient.site / "vendor").write_text("a file where the second package needs a folder")
    before = fingerprint(patient.prefix)
    outcome = patient.fix(packages("install", "engine==2.0", "blas", moves=("engine",)), image=image)
    is_rehearsed = patient.environment.pip.name == "uv" and not image
    assert (
        outcome.state == ("unchanged" if is_rehearsed else "rolled-back")
        and "failed with status" in outcome.reason
    )
    assert fingerprint(patient.prefix) == before


def test_an_index_that_cannot_be_reached(patient, monkeypatch):
    patient.install("blas")
    before = fingerprint(patient.prefix)
    monkeypatch.setenv("PIP_RETRIES", "0")
    monkeypatch.setenv("UV_HTTP_RETRIES", "0")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        for name in ("PIP_INDEX_URL", "UV_DEFAULT_INDEX"):
            monkeypatch.setenv(name, f"http://me:s3cret@127.0.0.1:{deaf.getsockname()[1]}/simple")
        outcome = patient.fix(packages("remove", "blas"), packages("install", "compiler"))
    assert outcome.state == "rolled-back" and "compiler" in outcome.reason
    assert "s3cret" not in outcome.reason
    assert fingerprint(patient.prefix) == before


class GuardedIndex(http.server.SimpleHTTPRequestHandler):
    def send_head(self):
        if self.headers["Authorization"] == "Basic " + base64.b64encode(b"me:s3cret").decode():
            return super().send_head()
        return self.send_error(401)


def test_an_index_password_is_used_and_kept_nowhere(patient, indexes, capsys):
    handler = functools.partial(GuardedIndex, directory=urlsplit(indexes[0]).path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        index = f"http://me:s3cret@127.0.0.1:{server.server_port}/"
        outcome = patient.fix(packages("install", "blas", index=index))
        server.shutdown()
    assert outcome.state == "repaired", outcome.reason
    files = [path for path in patient.prefix.rglob("*") if path.is_file() and not path.is_symlink()]
    assert not [path for path in files if b"s3cret" in path.read_bytes()]
    said = capsys.readouterr().err
    assert "Install blas from http://127.0.0.1" in said and "s3cret" not in said


@pytest.mark.parametrize(
    ("state", "way"), [({"writable": False}, "--format shell"), ({"externally_managed": True}, "venv")]
)
def test_refusals_offer_a_way_forward(uv_patient, state, way):
    before = fingerprint(uv_patient.prefix)
    with pytest.raises(DoctorError, match=way):
        RepairTarget(msgspec.structs.replace(uv_patient.environment, **state)).fix(*STEPS)
    assert fingerprint(uv_patient.prefix) == before


def test_the_user_can_lift_pep_668(uv_patient, monkeypatch):
    monkeypatch.setenv("PIP_BREAK_SYSTEM_PACKAGES", "1")
    managed = RepairTarget(msgspec.structs.replace(uv_patient.environment, externally_managed=True))
    assert managed.fix(*STEPS).state == "repaired"


@pytest.mark.parametrize(
    ("words", "why"),
    [
        (("install", "compiler==2.0"), "compiler 2.0 was installed"),
        (("uninstall", "compiler"), "compiler was removed"),
    ],
)
def test_undo_refuses_where_the_user_has_changed_the_same_package(uv_patient, words, why):
    uv_patient.fix(packages("install", "compiler==1.0"))
    uv_patient.use_installer(*words)
    before = fingerprint(uv_patient.prefix)
    outcome = uv_patient.undo()
    assert (outcome.state, outcome.exit_status()) == ("refused", 1)
    assert why in outcome.reasons[0]
    assert fingerprint(uv_patient.prefix) == before


def test_undo_keeps_the_users_other_work(uv_patient):
    uv_patient.fix(packages("install", "blas"))
    uv_patient.install("comm-cu12")
    (uv_patient.site / "blas/notes.txt").write_text("mine")
    assert uv_patient.undo().state == "restored"
    assert uv_patient.versions() == {"comm-cu12": "1.0"}
    assert sorted(os.listdir(uv_patient.site / "vendor")) == ["__init__.py", "comm"]
    assert os.listdir(uv_patient.site / "blas") == ["notes.txt"]


def test_undo_works_where_files_cannot_be_linked(uv_patient, monkeypatch):
    def refuse(*_, **__):
        raise OSError(18, "Invalid cross-device link")

    uv_patient.install("engine==1.0+cpu")
    before = fingerprint(uv_patient.prefix)
    monkeypatch.setattr(os, "link", refuse)
    assert uv_patient.fix(packages("remove", "engine")).state == "repaired"
    uv_patient.undo()
    assert fingerprint(uv_patient.prefix) == before


def test_old_journals_are_pruned(uv_patient):
    for number in range(store.KEPT + 2):
        uv_patient.fix(variable("set", "N", str(number)))
    numbers = [store.summary(journal).number for journal in store.journals(uv_patient.prefix)]
    assert numbers == list(range(store.KEPT + 2, 2, -1))


@pytest.mark.parametrize(
    ("text", "why"), [("{", "cannot read"), ("[]", "cannot read"), ('{"schema": 9}', "another version")]
)
def test_a_journal_that_cannot_be_read_is_a_clear_error(uv_patient, text, why):
    uv_patient.fix(*STEPS)
    (uv_patient.prefix / ".cudadoctor/journal/1/finished.json").write_text(text)
    with pytest.raises(DoctorError, match=why):
        uv_patient.undo()
    assert "blas" in uv_patient.versions()
