"""A repair deletes and overwrites only its own files."""

import json
import os
import shutil

import pytest
from repair_harness import Answers, fingerprint, packages, variable
from repair_stories import Story
from support.indexes import publish

from cudadoctor.apply.journal import restore
from cudadoctor.apply.system.workspace import Workspace
from cudadoctor.errors import DoctorError

SEEDS = int(os.environ.get("STORY_SEEDS", "1"))
HOME = variable("set", "CUDA_HOME", "/opt/cuda")
UPGRADE = packages("install", "engine==2.0", moves=("engine",))


@pytest.mark.parametrize("seed", range(SEEDS))
def test_no_mix_of_repairs_kills_and_the_users_own_work_loses_a_file(patient, indexes, seed):
    patient.install("engine==1.0+cpu", "comm-cu11")
    plans = [
        [packages("install", "engine==1.0+cu126", moves=("engine",), index=indexes[1])],
        [packages("install", "engine==1.0+cpu", moves=("engine",))],
        [packages("remove", "comm-cu11"), packages("install", "blas")],
        [],
    ]
    Story(patient, seed, plans, patient.install).play(32 if patient.environment.pip.name == "uv" else 12)


def append(path, text):
    content = path.read_text()
    path.unlink()
    path.write_text(content + text)


def on_each_installer_run(monkeypatch, action):
    real_run = Workspace.run

    def run(workspace, name, command, *rest):
        action(command)
        return real_run(workspace, name, command, *rest)

    monkeypatch.setattr(Workspace, "run", run)


def test_an_edit_is_told_by_its_content_and_not_by_its_time(uv_patient):
    uv_patient.fix(packages("install", "blas"))
    library = uv_patient.site / "vendor/blas/libblas.so"
    times = library.stat()
    library.unlink()
    library.write_text("mine")
    os.utime(library, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert uv_patient.undo().reasons == (
        f"{library.relative_to(uv_patient.prefix)} has changed since the repair",
    )
    library.write_text("blas")
    assert uv_patient.undo().state == "restored"


def test_an_activation_script_keeps_the_users_lines_and_loses_only_its_own_repair(uv_patient):
    script = uv_patient.prefix / "bin/activate"
    uv_patient.fix(variable("set", "FIRST", "1"))
    after_the_first = script.read_text()
    uv_patient.fix(HOME)
    append(script, "export MINE=1\n")
    assert uv_patient.undo().notes == ("bin/activate keeps what was changed in it since.",)
    assert script.read_text() == after_the_first + "export MINE=1\n"


def test_an_edit_inside_a_block_is_refused(uv_patient):
    uv_patient.fix(HOME)
    script = uv_patient.prefix / "bin/activate"
    script.write_text(script.read_text().replace("/opt/cuda", "/opt/mine"))
    assert uv_patient.undo().reasons == ("bin/activate has changed since the repair",)


def test_an_edit_between_two_rounds_survives(uv_patient):
    script = uv_patient.prefix / "bin/activate"
    before = script.read_text()

    class Editing(Answers):
        def approves_plan(self, plan, diagnosis):
            append(script, "# mine\n")
            return True

    uv_patient.fix(HOME, variable("set", "B", "1", resolves="deeper"), answers=Editing())
    uv_patient.undo()
    assert script.read_text() == before + "# mine\n" * 2


def test_an_edit_made_while_undo_asks_is_seen(uv_patient, monkeypatch):
    uv_patient.fix(packages("install", "blas"))
    module = uv_patient.site / "blas/__init__.py"
    monkeypatch.setattr(Answers, "approves_undo", lambda *_: append(module, "# mine") or True)
    assert uv_patient.undo().state == "refused"


def test_a_roll_back_stops_at_a_file_that_the_user_changed_during_the_repair(uv_patient):
    module = uv_patient.site / "blas/__init__.py"

    def diagnoses():
        yield uv_patient.diagnosis("fault")
        append(module, "# mine")
        yield uv_patient.diagnosis("fault")

    with pytest.raises(DoctorError, match=r"blas/__init__\.py has changed"):
        uv_patient.fix(packages("install", "blas"), diagnoses=diagnoses())
    module.rename("kept")
    assert uv_patient.undo().state == "restored" and uv_patient.versions() == {}


def test_a_users_file_is_not_overwritten_by_a_new_package(uv_patient):
    (uv_patient.prefix / "bin/engine").write_text("my own script")
    before = fingerprint(uv_patient.prefix)
    assert "Move away " in uv_patient.fix(packages("install", "engine")).reason
    assert fingerprint(uv_patient.prefix) == before


def test_a_folder_of_the_users_where_a_file_must_come_back(uv_patient):
    uv_patient.install("engine==1.0+cpu")
    uv_patient.fix(UPGRADE)
    (uv_patient.site / "engine/cpu.py").mkdir()
    (uv_patient.site / "engine/cpu.py/notes").write_text("mine")
    [reason] = uv_patient.undo().reasons
    assert reason.endswith("engine/cpu.py/notes is in the way")


@pytest.mark.parametrize("rehearsed", [True, False])
def test_another_installer_that_moves_our_package_first_is_left_to_it(uv_patient, monkeypatch, rehearsed):
    """It strikes during the rehearsal, or else during the download."""
    uv_patient.install("engine==1.0+cpu")
    on_each_installer_run(
        monkeypatch, lambda words: "--prefix" in words and uv_patient.install("engine===1.0")
    )
    assert "another installer has changed engine" in uv_patient.fix(UPGRADE, image=not rehearsed).reason
    assert uv_patient.versions()["engine"] == "1.0"


def test_a_later_package_keeps_a_file_that_it_shares(uv_patient):
    uv_patient.install("comm-cu11")
    uv_patient.fix(packages("remove", "comm-cu11"))
    uv_patient.install("comm-cu12")
    [reason] = uv_patient.undo().reasons
    assert reason.endswith("libcomm.so now belongs to comm-cu12 1.0")


def test_undo_says_first_which_later_packages_would_lose_a_requirement(uv_patient, monkeypatch, tmp_path):
    uv_patient.install("engine===1.0")
    uv_patient.fix(UPGRADE, packages("install", "blas"))
    publish(tmp_path / "own", "app", "1.0", requires=["blas", "engine>=2", "engine<1; os_name == 'nt'"])
    uv_patient.install("app", "--index", (tmp_path / "own").as_uri())
    asked = []
    monkeypatch.setattr(Answers, "approves_undo", lambda _, repair: asked.extend(repair.unmet))
    assert uv_patient.undo().state == "declined"
    assert asked == [
        "app 1.0 needs blas, which would be removed",
        "app 1.0 needs engine>=2, which would go back to 1.0",
    ]


def test_an_interrupted_undo_says_so_and_can_be_finished(uv_patient, monkeypatch):
    before = fingerprint(uv_patient.prefix)
    uv_patient.fix(packages("install", "blas"), HOME)

    def interrupt(_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(restore, "_rebuild_folders", interrupt)
        outcome = uv_patient.undo()
    assert (outcome.state, outcome.reasons) == ("failed", ("It was interrupted.",))
    assert uv_patient.undo().state == "restored"
    assert fingerprint(uv_patient.prefix) == before


def test_after_a_kill_half_a_file_goes_and_a_script_that_nothing_vouches_for_is_set_aside(
    uv_patient, tmp_path
):
    publish(tmp_path / "own", "big", "1.0", {"big/lib.so": "x" * 10000}, script="big")
    uv_patient.install("blas")
    before = fingerprint(uv_patient.prefix)
    step = packages("install", "big", index=(tmp_path / "own").as_uri())
    uv_patient.fix(step)
    [manifest] = uv_patient.prefix.glob(".cudadoctor/journal/1/finished.json")
    document = json.loads(manifest.read_text()) | {"installing": True}
    document["written"]["bin/big"] = ["?"]
    manifest.rename(manifest.with_name("unfinished.json")).write_text(json.dumps(document))
    shutil.rmtree(uv_patient.site / "big-1.0.dist-info")
    (uv_patient.site / "big/lib.so").unlink()
    (uv_patient.site / "big/lib.so").write_text("x" * 4096)
    [note] = uv_patient.undo().notes
    [script] = uv_patient.prefix.glob(".cudadoctor/set-aside/*/bin/big")
    assert str(script.parents[1]) in note
    assert fingerprint(uv_patient.prefix) == before
