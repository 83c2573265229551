"""The regression suite's scoring, and its comparison of files."""

import os
import shutil

import pytest

from benchmarks.regression.doctors import alarms, gives_name, named_first
from benchmarks.regression.installs import installs
from benchmarks.regression.repairs import Noted


def finding(message, severity="error", family="missing-library", caused_by=None):
    return {
        "message": message,
        "evidence": [],
        "severity": severity,
        "family": family,
        "caused_by": caused_by,
    }


@pytest.mark.parametrize(
    ("text", "name", "expected"),
    [
        ("torch 2.6.0 is too new", "torch", True),
        ("torchvision cannot load", "torch", False),
        ("onnxruntime-gpu is damaged", "onnxruntime", False),
        ("see /envs/torch/lib/libx.so", "torch", False),
        ("nvidia_nccl_cu11 overwrote it", "nvidia-nccl-cu11", True),
        ("NumPy 2 is too new", "numpy", True),
        ("libcudart.so.12 is missing", "libcudart.so.1", False),
    ],
)
def test_only_a_whole_name_outside_the_prefix_counts(text, name, expected):
    assert gives_name(text, [name], "/envs/torch") == expected


def test_notes_and_consequences_are_not_alarms():
    assert not alarms({"findings": [finding("a", "info"), finding("b", caused_by="a")]})


def test_the_name_must_be_in_the_first_alarm():
    report = {"findings": [finding("numpy is old", "warning"), finding("torch was moved")]}
    assert named_first(report, ["numpy"], "/env", explained=True)
    assert not named_first(report, ["torch"], "/env", explained=True)


def test_unexplained_names_a_broken_install_but_not_damage():
    report = {"findings": [finding("torch failed", family="unexplained")]}
    assert named_first(report, ["torch"], "/env", explained=False)
    assert not named_first(report, ["torch"], "/env", explained=True)


def test_the_list_is_large_enough_and_its_judges_are_python():
    listed = list(installs())
    assert len({install.name for install in listed}) == len(listed) >= 60
    assert sum(bool(install.cuda) for install in listed) >= 10
    for install in listed:
        compile(install.judge, install.name, "exec")


def rewrite(path, text):
    path.unlink()
    path.write_text(text)


def relink(path, target):
    path.unlink()
    path.symlink_to(target)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda copy: rewrite(copy / "shared", "old"), []),
        (lambda copy: rewrite(copy / "own", "old"), []),
        (lambda copy: (copy / "__pycache__").mkdir(), []),
        (lambda copy: (copy / ".cudadoctor").mkdir(), []),
        (lambda copy: rewrite(copy / "shared", "new"), ["shared"]),
        (lambda copy: (copy / "shared").write_text("longer"), ["shared"]),
        (lambda copy: (copy / "own").write_text("new"), ["own"]),
        (lambda copy: (copy / "own").chmod(0o700), ["own"]),
        (lambda copy: (copy / "shared").unlink(), ["shared"]),
        (lambda copy: relink(copy / "link", "shared"), ["link"]),
        (lambda copy: (copy / "folder").mkdir(), ["folder"]),
    ],
)
def test_only_contents_links_and_modes_count(tmp_path, change, expected):
    original, copy = tmp_path / "original", tmp_path / "copy"
    original.mkdir()
    (original / "shared").write_text("old")
    shutil.copytree(original, copy, copy_function=os.link)
    (copy / "own").write_text("old")
    (copy / "link").symlink_to("own")
    noted = Noted(copy, original)
    change(copy)
    assert noted.differences() == expected
