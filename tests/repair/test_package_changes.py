import inspect
import json
import os
import shutil

import pytest
from repair_harness import Answers, fingerprint, packages
from support.environments import doctor
from support.indexes import publish

from cudadoctor.apply.installers.base import InstallerBackend
from cudadoctor.apply.installers.change import backend_class
from cudadoctor.distributions.installers import INSTALLERS
from cudadoctor.model.actions import VersionChange
from cudadoctor.model.facts.frameworks import Framework
from cudadoctor.model.facts.packages import Package


def test_install_holds_what_is_there_and_undo_works_offline(patient, monkeypatch, tmp_path):
    patient.install("numbers-lib==1.0")
    before = fingerprint(patient.prefix)
    outcome = patient.fix(packages("install", "compiler"))
    assert outcome.state == "repaired", outcome.reason
    assert patient.versions() == {"numbers-lib": "1.0", "compiler": "1.0"}
    assert patient.build_of("compiler") == "1.0"
    assert not list(patient.site.glob("*/direct_url.json"))
    shutil.rmtree(tmp_path / "cache", ignore_errors=True)
    monkeypatch.setenv("PATH", "")
    assert patient.undo().state == "restored"
    assert fingerprint(patient.prefix) == before


def test_a_cpu_build_is_swapped_for_the_same_version_from_another_index(patient, indexes):
    patient.install("engine==1.0+cpu", "numbers-lib==1.0", "vision==1.0")
    assert patient.build_of("engine") == "1.0+cpu"
    before = fingerprint(patient.prefix)
    outcome = patient.fix(packages("install", "engine==1.0", moves=("engine",), index=indexes[1]))
    assert outcome.state == "repaired", outcome.reason
    assert patient.build_of("engine") == "1.0+cu126"
    assert patient.versions() == {
        "engine": "1.0+cu126",
        "numbers-lib": "1.0",
        "vision": "1.0",
        "comm-cu12": "1.0",
    }
    assert outcome.journal.size > 0
    assert patient.undo().state == "restored"
    assert fingerprint(patient.prefix) == before


def test_a_cpu_build_is_swapped_for_the_plain_release(patient):
    patient.install("engine==1.0+cpu")
    outcome = patient.fix(packages("install", "engine==1.0", moves=("engine",)))
    assert outcome.moves == (VersionChange("pip", "engine", "1.0+cpu", "1.0"),), outcome.reason
    assert patient.build_of("engine") == "1.0"


def test_a_build_with_no_mark_in_its_version_is_swapped_too(patient, tmp_path):
    patient.install("engine==1.0")
    publish(tmp_path / "other", "engine", "1.0", {"engine/__init__.py": "BUILD = 'other'"})
    patient.fix(packages("install", "engine==1.0", moves=("engine",), index=(tmp_path / "other").as_uri()))
    assert patient.build_of("engine") == "other"


def test_an_overwritten_library_is_mended_and_its_neighbour_keeps_shared_files(patient):
    patient.install("comm-cu12", "blas")
    patient.install("comm-cu11")
    before = fingerprint(patient.prefix)
    library = patient.site / "vendor/comm/libcomm.so"
    assert patient.fix(packages("remove", "comm-cu11")).state == "repaired"
    assert (patient.site / "vendor/__init__.py").exists()
    assert not library.exists()
    assert patient.fix(packages("reinstall", "comm-cu12==1.0")).state == "repaired"
    assert library.read_text() == "12" * 50
    assert [patient.undo().state for _ in range(3)] == ["restored", "restored", "nothing-to-undo"]
    assert fingerprint(patient.prefix) == before


@pytest.mark.parametrize("link_mode", ["hardlink", "copy"])
def test_a_file_that_the_new_package_overwrites_is_not_edited_in_place(uv_patient, monkeypatch, link_mode):
    uv_patient.install("comm-cu12")
    uv_patient.install("comm-cu11")
    before = fingerprint(uv_patient.prefix)
    os.link(uv_patient.site / "vendor/comm/libcomm.so", "witness")
    monkeypatch.setenv("UV_LINK_MODE", link_mode)
    assert uv_patient.fix(packages("reinstall", "comm-cu12==1.0")).state == "repaired"
    assert os.path.getsize("witness") == 100 and not os.path.samefile(
        "witness", uv_patient.site / "vendor/comm/libcomm.so"
    )
    uv_patient.undo()
    assert fingerprint(uv_patient.prefix) == before


def test_no_package_is_installed_over_the_library_of_another(patient):
    patient.install("comm-cu11")
    before = fingerprint(patient.prefix)
    outcome = patient.fix(packages("install", "blas", "comm-cu12"))
    assert outcome.state == "rolled-back"
    assert "would write over files of comm-cu11 1.0" in outcome.reason and "libcomm.so" in outcome.reason
    assert fingerprint(patient.prefix) == before


def test_reinstall_mends_a_file_that_was_cut_short_in_the_cache_too(uv_patient):
    uv_patient.install("comm-cu12", "--link-mode=hardlink")
    library = uv_patient.site / "vendor/comm/libcomm.so"
    os.truncate(library, 3)
    assert uv_patient.fix(packages("reinstall", "comm-cu12==1.0")).state == "repaired"
    assert library.read_text() == "12" * 50


def test_it_says_so_when_another_package_has_to_move(patient):
    patient.install("numbers-lib==1.0")
    answers = Answers()
    assert patient.fix(packages("install", "compiler==2.0"), answers=answers).state == "repaired"
    assert answers.asked_moves == [VersionChange("pip", "numbers-lib", "1.0", "2.0")]


def test_another_package_stays_without_consent(uv_patient):
    uv_patient.install("numbers-lib==1.0")
    answers = Answers(plan=False)
    assert uv_patient.fix(packages("install", "compiler==2.0"), answers=answers).state == "declined"
    assert answers.asked_moves == [VersionChange("pip", "numbers-lib", "1.0", "2.0")]
    assert uv_patient.versions() == {"numbers-lib": "1.0"}


def test_another_package_stays_for_a_mere_warning(uv_patient):
    uv_patient.install("numbers-lib==1.0")
    diagnoses = [uv_patient.diagnosis("fault", severity="warning")]
    outcome = uv_patient.fix(packages("install", "compiler==2.0"), diagnoses=diagnoses)
    assert "would move numbers-lib, and a warning is no reason" in outcome.reason
    assert uv_patient.versions() == {"numbers-lib": "1.0"}


def test_a_package_that_pins_the_moving_one_follows_it(uv_patient):
    uv_patient.install("vision==1.0")
    answers = Answers()
    uv_patient.fix(packages("install", "engine==2.0", moves=("engine",)), answers=answers)
    assert answers.asked_moves == [VersionChange("pip", "vision", "1.0", "2.0")]
    assert uv_patient.versions()["vision"] == "2.0"


@pytest.mark.parametrize("kind", ["irreplaceable", "framework", "conda"])
def test_some_packages_never_move(uv_patient, kind):
    uv_patient.install("numbers-lib==1.0")
    package = Package(
        "numbers-lib", "1.0", "pip", "", irreplaceable="editable" if kind == "irreplaceable" else None
    )
    frameworks = (Framework("numbers", package, "numbers_lib", "cuda"),) if kind == "framework" else ()
    if kind == "conda":
        (uv_patient.site / "numbers_lib-1.0.dist-info/INSTALLER").write_text("conda\n")
    before = fingerprint(uv_patient.prefix)
    diagnosis = uv_patient.diagnosis("fault", packages=(package,), frameworks=frameworks)
    outcome = uv_patient.fix(packages("install", "compiler==2.0"), diagnoses=[diagnosis])
    assert outcome.state == "unchanged" and "numbers-lib" in outcome.reason
    assert fingerprint(uv_patient.prefix) == before


def test_a_conda_package_that_was_built_with_pip_is_condas_to_discovery_and_to_a_repair(uv_patient):
    uv_patient.install("numbers-lib==1.0")
    info = uv_patient.site / "numbers_lib-1.0.dist-info"
    (info / "INSTALLER").write_text("pip\n")
    sizes = {str(path.relative_to(uv_patient.prefix)): path.stat().st_size for path in info.iterdir()}
    paths = [{"_path": name, "size_in_bytes": size} for name, size in sizes.items()]
    record = {"name": "numbers-lib", "version": "1.0", "files": list(sizes), "paths_data": {"paths": paths}}
    (uv_patient.prefix / "conda-meta").mkdir()
    (uv_patient.prefix / "conda-meta/numbers-lib-1.0-0.json").write_text(json.dumps(record))

    facts = doctor("snapshot", "--env", uv_patient.prefix, "--build", "--quick").json["facts"]
    assert [(one["name"], one["manager"]) for one in facts["packages"]] == [("numbers-lib", "conda")]
    before = fingerprint(uv_patient.prefix)
    outcome = uv_patient.fix(packages("install", "numbers-lib==2.0", moves=("numbers-lib",)))
    assert outcome.state == "unchanged" and "numbers-lib" in outcome.reason
    removal = uv_patient.fix(packages("remove", "numbers-lib"))
    assert "would replace numbers-lib 1.0, which belongs to conda" in removal.reason
    assert fingerprint(uv_patient.prefix) == before


@pytest.mark.parametrize("name", INSTALLERS)
def test_every_installer_has_a_complete_backend(name):
    backend = backend_class(name)
    assert issubclass(backend, InstallerBackend) and not inspect.isabstract(backend)


def test_a_package_with_no_record_is_left_alone(uv_patient):
    uv_patient.install("blas")
    (uv_patient.site / "blas-1.0.dist-info/RECORD").unlink()
    assert "no list of its files" in uv_patient.fix(packages("remove", "blas")).reason
    assert "blas" in uv_patient.versions()


def test_an_image_keeps_no_journal_and_no_cache(patient, tmp_path):
    shutil.rmtree(tmp_path / "cache", ignore_errors=True)
    outcome = patient.fix(packages("install", "compiler"), image=True)
    assert (outcome.exit_status(), patient.build_of("compiler")) == (0, "2.0")
    assert not (patient.prefix / ".cudadoctor").exists()
    assert not (tmp_path / "cache").exists()
