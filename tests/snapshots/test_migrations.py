"""Snapshots from before a field existed are judged as new ones are."""

import json

import pytest
from support.snapshots import stored_text

from cudadoctor.model.options import Options
from cudadoctor.report.summary import driver_steps
from cudadoctor.snapshots import load_snapshot
from cudadoctor.workflows import check as workflow

LIBRARY = {"name": "libcuda.so.1", "copy": {"path": "/usr/lib64/libcuda.so.1"}, "kind": "real"}
STARTED = {
    "library": LIBRARY,
    "version": "580.65.06",
    "cuda": "13.0",
    "gpus": [{"index": 0, "name": "A100", "capability": "8.0"}],
    "started": True,
}
FULL = "RuntimeError: CUDA error: out of memory"


def old_snapshot(folder, driver=STARTED, torch_steps=(), kernel_steps=(), survey=None):
    document = json.loads(stored_text("torch-healthy"))
    facts = document["facts"]
    facts |= {"build": False, "driver": driver, "ladders": [{"frameworks": [], "rungs": kernel_steps}]}
    for framework in facts["frameworks"]:
        framework["rungs"] = torch_steps if framework["name"] == "torch" else []
    document["survey"] = survey or {}
    (folder / "old.json").write_text(json.dumps(document))
    return str(folder / "old.json")


def failed(name, **fields):
    return {"name": name, "outcome": "fail", "detail": FULL, **fields}


@pytest.mark.parametrize(
    ("steps", "severity", "rule"),
    [
        ({"torch_steps": [failed("a matrix product")]}, "warning", "gpu-busy"),
        ({"kernel_steps": [failed("the kernel runs", gpu=0)]}, "warning", "gpu-busy"),
        ({"torch_steps": [failed("import torch")]}, "error", "live-test-failed"),
        ({"kernel_steps": [failed("NVRTC compiles")]}, "error", "live-test-failed"),
        ({"torch_steps": [failed("a compilation", on_gpu=False)]}, "error", "live-test-failed"),
    ],
    ids=["framework-on-gpu", "kernel-on-gpu", "import", "compiler", "a-recorded-value-stays"],
)
def test_out_of_memory_is_a_busy_gpu_only_in_a_step_that_used_one(tmp_path, steps, severity, rule):
    diagnosis = workflow.check(Options(snapshot=old_snapshot(tmp_path, **steps)))
    roots = (*diagnosis.errors, *diagnosis.warnings)
    assert [(finding.severity, finding.rule) for finding in roots] == [(severity, rule)]


def test_no_step_used_a_gpu_where_the_driver_did_not_start(tmp_path):
    steps = [failed("a compilation"), {"name": "its work on a GPU", "outcome": "skip"}]
    facts = load_snapshot(old_snapshot(tmp_path, driver={}, torch_steps=steps)).facts
    assert [step.on_gpu for step in facts.framework("torch").steps] == [False, None]


@pytest.mark.parametrize(
    ("failure", "steps"),
    [
        ("OSError: libcuda.so.1: invalid ELF header", [("the driver loads", "fail")]),
        ("loading the driver was killed by SIGSEGV", [("the driver loads", "fail")]),
        ("cuInit did not return within 20 s", [("the driver loads", "pass"), ("cuInit", "fail")]),
    ],
)
def test_a_drivers_failure_tells_whether_it_loaded(tmp_path, failure, steps):
    facts = load_snapshot(old_snapshot(tmp_path, driver={"library": LIBRARY, "failure": failure})).facts
    assert [(step.name, step.outcome) for step in driver_steps(facts)] == steps


@pytest.mark.parametrize(
    ("stem", "file"),
    [
        ("cublas64_12", r"C:\cuda\cublas64_12.dll"),
        ("libcublas", "/cuda/libcublas.so.12"),
        (None, "/bin/nvcc"),
    ],
)
def test_a_stored_stem_still_names_the_main_file(tmp_path, stem, file):
    survey = {"stocks": [{"name": "part", "title": "a part", "stem": stem}]}
    [component] = load_snapshot(old_snapshot(tmp_path, survey=survey)).survey.components
    assert component.is_main_file(file)


def test_a_gaps_sentence_tells_which_live_test_it_is_about(tmp_path):
    said = [
        "the test of jax exited with status 7",
        "the kernel test gave no answer",
        "the loader did not answer",
    ]
    document = json.loads(stored_text("torch-healthy"))
    document["facts"]["gaps"] = said
    (tmp_path / "old.json").write_text(json.dumps(document))
    diagnosis = workflow.check(Options(snapshot=str(tmp_path / "old.json")))
    assert [gap.subject for gap in diagnosis.facts.gaps] == ["jax", "kernel test", said[2]]
    assert list(diagnosis.gaps) == said


@pytest.mark.parametrize(
    ("driver", "timed_out"),
    [
        ({"failure": "cuInit did not return within 20 s"}, True),
        ({"gpus": [{"index": 0, "name": "GPU", "fault": "opening it did not return within 20 s"}]}, True),
        ({"failure": "cuInit was killed by SIGSEGV"}, False),
    ],
)
def test_a_drivers_failure_tells_whether_it_timed_out(tmp_path, driver, timed_out):
    assert load_snapshot(old_snapshot(tmp_path, driver=driver)).facts.driver.timed_out is timed_out
