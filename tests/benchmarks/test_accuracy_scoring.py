"""The accuracy benchmark's marking, which its headline figures rest on."""

import pytest

from benchmarks.accuracy.installs import installs
from benchmarks.accuracy.scoring import alarms, gives_name, named_first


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
