"""`fix` adds what an application requires, around the GPU stack."""

import re

import pytest
from repair_harness import make_venv
from support.indexes import publish
from tiny_torch import doctor, fix, moves


@pytest.fixture
def application(tmp_path, tiny_index):
    def make(installed, own, plug_in):
        (tmp_path / "custom_nodes/masks").mkdir(parents=True)
        (tmp_path / "requirements.txt").write_text(own)
        (tmp_path / "custom_nodes/masks/requirements.txt").write_text(plug_in)
        patient = make_venv(tmp_path / "venv", "uv")
        patient.install("--no-deps", *installed)
        return patient

    publish(tiny_index.folder, "six", "1.0")
    for version in ("1.0", "2.0", "3.0"):
        publish(tiny_index.folder, "arrays", version)
    return make


def test_lines_that_cannot_be_met_are_printed_and_block_no_other(application, tiny_index, tmp_path):
    publish(tiny_index.folder, "newest", "1.0", requires=["torch>=2.6"])
    publish(tiny_index.folder, "picky", "1.0", requires=["arrays>=2"])
    publish(tiny_index.folder, "masking", "1.0")
    source = tiny_index.folder / "only-source"
    source.mkdir()
    (source / "index.html").write_text('<a href="only_source-1.0.tar.gz">only_source-1.0.tar.gz</a>')
    plug_in = "picky\nonly-source\nmasking\nfar @ https://example.invalid/far-1.0-py3-none-any.whl\n"
    theirs = (tmp_path / "theirs").as_uri()
    publish(tmp_path / "theirs", "private", "1.0")
    plug_in += f"--extra-index-url {theirs}\nprivate\n"
    patient = application(["torch==2.5.1", "arrays==1.0"], "torch\nnewest\nsix\nunheard-of\n", plug_in)

    done = fix("--yes", status=1)
    assert (done["state"], moves(done)) == ("repaired", [("masking", None, "1.0"), ("six", None, "1.0")])
    left = "\n".join(step["description"] for step in done["steps"] if step["safety"] == "manual")
    assert re.search(rf"newest is left out.*torch>=2.6.* {tmp_path}/requirements.txt:2", left)
    assert "picky is left out, because it would replace arrays 1.0 with 3.0" in left
    assert "the index has only-source only as source code" in left
    assert "unheard-of is left out, because the index has no unheard-of." in left
    assert re.search(rf"private is left out.*`fix` does not ask {theirs}", left)
    assert re.search(r"Install far yourself.*requirements.txt:4 takes it from https://example.invalid", left)
    doctor("undo", "--yes")
    assert patient.versions() == {"torch": "2.5.1", "arrays": "1.0"}


def test_a_missing_framework_is_added_and_what_that_uncovers_is_repaired(application):
    patient = application(["kernels==0.2.1"], "torch\n", "")
    fix("--yes")
    assert patient.versions() == {"torch": "2.8.0", "kernels": "0.5.0"}


def test_the_stack_is_repaired_first_and_a_line_that_would_undo_that_is_named(
    application, tiny_index, tmp_path
):
    publish(tiny_index.folder, "pictures", "1.0", requires=["arrays>=2"])
    installed = ["torch==2.5.1", "kernels==0.3.0", "arrays==1.0"]
    patient = application(installed, "torch\npictures\narrays==2.0\n", "six\nkernels==0.3.0\n")
    assert "masks/requirements.txt:2" in doctor("check", "--build", "--quick", status=1).stdout
    done = fix("--yes")
    expected = {"torch": "2.5.1", "kernels": "0.2.1", "pictures": "1.0", "arrays": "2.0", "six": "1.0"}
    assert patient.versions() == expected
    file = str(tmp_path / "custom_nodes/masks/requirements.txt")
    assert done["stale_lines"] == [{"file": file, "line": 2, "text": "kernels==0.3.0"}]
