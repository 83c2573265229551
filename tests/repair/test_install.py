"""`install`, `fix --keep` and makers' wheels, on an index of tiny compiled packages."""

import json
import shutil

import pytest
from repair_harness import fingerprint, make_venv
from support.indexes import publish
from tiny_torch import LOADS_ITS_BINARY, doctor, fix, moves

from cudadoctor.model.facts.environment import STATE_FOLDER
from cudadoctor.model.options import Options

pytestmark = pytest.mark.usefixtures("tiny_index")


@pytest.fixture
def with_torch(tmp_path, monkeypatch):
    def make(installer="uv"):
        patient = make_venv(tmp_path / "my énv", installer, separate=True)
        patient.install("--no-deps", "torch==2.5.1")
        monkeypatch.setenv("VIRTUAL_ENV", str(patient.prefix))
        return patient

    return make


def install(*words, status=0):
    return json.loads(
        doctor("install", "--build", "--quick", "--format", "json", *words, status=status).stdout
    )


def test_an_add_on_with_no_pin_gets_the_release_that_fits_and_undo_takes_it_back(with_torch):
    patient = with_torch()
    before = fingerprint(patient.prefix)
    assert moves(install("kernels", "--dry-run"))[0][0] == "kernels"
    assert fingerprint(patient.prefix) == before
    assert moves(install("kernels", "--yes")) == [("kernels", None, "0.2.1")]
    assert install("kernels", "--yes")["state"] == "unchanged"
    doctor("undo", "--yes")
    assert fingerprint(patient.prefix) == before


def test_what_cannot_be_met_changes_nothing(with_torch, tiny_index, tmp_path):
    patient = with_torch()
    tiny_index.kernels("1.0", "2.6.0", requires=["torch==2.6.0"], name="vision")
    publish(tiny_index.folder, "plain", "1.0", {"plain.py": ""})
    (tmp_path / "wanted.txt").write_bytes(b"\xef\xbb\xbfPlain\r\n\r\nvision==1.0\r\n")
    before = fingerprint(patient.prefix)
    refused = install("-r", str(tmp_path / "wanted.txt"), "--yes", status=1)
    said = " ".join(refused["tried"][0].split())
    assert "torch 2.5.1 stays" in said and "vision depend on torch==2.6.0" in said
    unknown = install("plain", "nowhere", "--yes", status=1)
    assert unknown["tried"] == ["The index has no nowhere for this Python and platform."]
    assert fingerprint(patient.prefix) == before
    assert ("torch", "2.5.1", "2.6.0") in moves(install("vision", "torch==2.6.0", "--dry-run"))


def test_keep_brings_the_framework_back_and_the_rest_follows(with_torch):
    patient = with_torch()
    patient.install("--no-deps", "torch==2.8.0", "kernels==0.3.0")
    fix("--keep", "torch==2.5.1", "--yes")
    assert patient.versions() == {"torch": "2.5.1", "kernels": "0.2.1"}


def test_a_wheel_comes_from_its_makers_page(with_torch, tiny_index, tmp_path):
    with_torch("pip")
    page = tmp_path / "web/whl/torch-2.5.1+cu124.html"
    tiny_index.kernels("2.1.2", "2.5.1", name="torch_scatter")
    [wheel] = tiny_index.folder.rglob("torch_scatter*.whl")
    page.parent.mkdir(parents=True)
    # As with flash-attn, only the file's name has the label.
    wheel = shutil.move(wheel, page.with_name(wheel.name.replace("2.1.2", "2.1.2+pt25cu124")))
    page.write_text(f'<a href="{wheel.name.replace("+", "%2B")}">{wheel.name}</a>')
    mirror = f"https://data.pyg.org={(tmp_path / 'web').as_uri()}"
    done = install("torch-scatter", "--yes", "--mirror", mirror)
    assert moves(done) == [("torch-scatter", None, "2.1.2")]


def test_a_labelled_build_comes_from_its_makers_index(with_torch, tiny_index, tmp_path):
    with_torch()
    publish(tmp_path / "web/whl/cu126", "torch", "2.6.0+cu126")
    publish(tmp_path / "web/whl/cu126", "torchvision", "0.21.0+cu126", requires=["torch==2.6.0+cu126"])
    mirror = ("--mirror", f"https://download.pytorch.org={(tmp_path / 'web').as_uri()}")
    install("torchvision==0.21.0+cu126", "--dry-run", *mirror, status=1)  # it needs another torch
    plan = install("torch==2.6.0+cu126", "torchvision==0.21.0+cu126", "--dry-run", *mirror)
    assert moves(plan) == [("torch", "2.5.1", "2.6.0+cu126"), ("torchvision", None, "0.21.0+cu126")]


def test_what_else_requires_the_framework_stays(with_torch, tiny_index):
    for version in ("1.0", "2.0"):
        publish(tiny_index.folder, "trainer", version, requires=["torch"])
    publish(tiny_index.folder, "plain", "1.0", requires=["trainer"])
    with_torch().install("trainer==1.0")
    assert moves(install("plain", "--dry-run")) == [("plain", None, "1.0")]


def test_a_venv_takes_the_pip_list_of_an_environment_file(with_torch, tiny_index, tmp_path):
    with_torch()
    publish(tiny_index.folder, "plain", "1.0")
    file = tmp_path / "environment.yml"
    file.write_text("dependencies:\n- python=3.12\n- pip\n- conda-forge::torch=2.5\n- pip:\n  - plain\n")
    assert moves(install("-r", str(file), "--dry-run")) == [("plain", None, "1.0")]
    file.write_text("dependencies:\n- ffmpeg\n- torch=2.6\n")
    assert "cannot take conda's ffmpeg, torch=2.6" in install("-r", str(file), "--yes", status=2)["error"]


def test_a_wrong_hash_is_named_and_changes_nothing(with_torch, tmp_path):
    patient = with_torch()
    publish(tmp_path / "web", "plain", "1.0")
    [wheel] = (tmp_path / "web").rglob("*.whl")
    wanted = f"plain @ {wheel.as_uri()}#sha256={'0' * 64}"
    said = " ".join(doctor("install", wanted, "--build", "--quick", "--yes", status=1).stdout.split())
    assert "does not have the hash that is listed" in said and "Nothing fits" not in said
    assert patient.versions() == {"torch": "2.5.1"}


@pytest.mark.parametrize(
    ("address", "asked"),
    [
        ("https://github.com/a/b", "https://near/a/b"),
        ("https://github.com/own/c", "https://nearer/x/c"),
        ("https://github.company/a", "https://github.company/a"),
    ],
)
def test_the_longest_whole_start_chooses_the_mirror(address, asked):
    mirrors = ("https://github.com/=https://near/", "https://github.com/own=https://nearer/x")
    assert Options(mirror=mirrors).mirrored(address) == asked


def test_a_source_is_built_only_where_the_user_agrees(with_torch, tiny_index, tmp_path):
    patient, source = with_torch(), tmp_path / "tool"
    publish(source, "tool", "1.0", {"tool.py": ""})
    [wheel] = source.rglob("*.whl")
    (source / "pyproject.toml").write_text(
        '[build-system]\nrequires = []\nbuild-backend = "own"\nbackend-path = ["."]'
    )
    hook = f"def build_wheel(to):\n    return os.path.basename(shutil.copy({str(wheel)!r}, to))"
    (source / "own.py").write_text(f"import os, shutil\n{hook}")
    wanted = f"tool @ {source.as_uri()}"
    assert "--compile" in install(wanted, "--yes", status=1)["steps"][0]["description"]
    install(wanted, "--yes", "--compile")
    assert patient.versions() == {"torch": "2.5.1", "tool": "1.0"}


def test_an_import_that_passed_its_rehearsal_is_not_repeated(with_torch, tiny_index, tmp_path_factory):
    with_torch()
    log = tmp_path_factory.mktemp("imports") / "log"
    counted = {"kernels/__init__.py": f"{LOADS_ITS_BINARY}print(__file__, file=open({str(log)!r}, 'a'))\n"}
    tiny_index.kernels("0.2.2", "2.5.1", more=counted, uploaded="2024-12-11")
    done = json.loads(doctor("install", "kernels==0.2.2", "--build", "--yes", "--format", "json").stdout)
    assert (done["state"], moves(done)) == ("repaired", [("kernels", None, "0.2.2")])
    assert [STATE_FOLDER in line for line in log.read_text().splitlines()] == [True]
