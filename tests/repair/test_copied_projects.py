"""A journal belongs to the folder that it lies in now."""

import json
import shutil
from pathlib import Path

import pytest
from repair_harness import RepairTarget, described, make_venv, variable

from cudadoctor.apply.journal import store

FILES = ("pyproject.toml", "uv.lock")


@pytest.fixture(params=[3, 2], ids="schema {}".format)
def project(request, tmp_path):
    """Its repair has changed its manifest and its lock file."""
    folder = tmp_path / "original"
    patient = make_venv(folder / ".venv", "uv")
    for name in FILES:
        (folder / name).write_text("before")
    journal = store.start(patient.prefix, [str(patient.site)])
    journal.write_files({folder / name: b"repaired" for name in FILES})
    journal.finish()
    if request.param == 2:
        manifest = journal.folder / "finished.json"
        document = json.loads(manifest.read_text())
        del document["prefix"], document["left_alone"]
        manifest.write_text(json.dumps(document | {"schema": 2}))
    return folder


def undo(prefix):
    outcome = RepairTarget(described(prefix, "venv")).undo()
    assert outcome.state == "restored"
    return outcome


def contents(folder):
    return {(folder / name).read_text() for name in FILES}


def test_a_copy_and_its_original_are_undone_apart(project, tmp_path):
    copy = Path(shutil.copytree(project, tmp_path / "deeper/copy", symlinks=True))
    assert not undo(copy / ".venv").notes
    assert (contents(copy), contents(project)) == ({"before"}, {"repaired"})
    undo(project / ".venv")
    assert contents(project) == {"before"}


def test_a_moved_project_is_undone_where_it_is_now(project, tmp_path):
    moved = project.rename(tmp_path / "moved")
    undo(moved / ".venv")
    assert contents(moved) == {"before"} and not project.exists()


def test_a_copy_of_the_environment_alone_leaves_the_project_and_says_so(project, tmp_path):
    shutil.copytree(project / ".venv", tmp_path / "other/.venv", symlinks=True)
    notes = undo(tmp_path / "other/.venv").notes
    assert [note.split()[0] for note in notes] == [str(project / name) for name in FILES]
    assert contents(project) == {"repaired"} and [path.name for path in (tmp_path / "other").iterdir()] == [
        ".venv"
    ]


def test_an_environment_that_moves_alone_still_takes_back_its_projects_files(project, tmp_path):
    (tmp_path / "other").mkdir()
    undo((project / ".venv").rename(tmp_path / "other/.venv"))
    assert contents(project) == {"before"}


def test_a_copy_with_nothing_outside_is_undone_in_silence(uv_patient, tmp_path):
    uv_patient.fix(variable("set", "CUDA_HOME", "/opt/cuda"))
    copy = Path(shutil.copytree(uv_patient.prefix, tmp_path / "copy", symlinks=True))
    assert not undo(copy).notes
    assert "/opt/cuda" not in (copy / "bin/activate").read_text()
    assert "/opt/cuda" in (uv_patient.prefix / "bin/activate").read_text()
