"""The rules on snapshots of the recipes' real environments, in milliseconds."""

import re
from pathlib import Path

import pytest
import tomli
from support.snapshots import stored_file

from cudadoctor.model.options import Options
from cudadoctor.report.steps import description
from cudadoctor.workflows import check as workflow

HERE = Path(__file__).parent
RECIPES = tomli.loads((HERE / "recipes.toml").read_text())["recipes"]


def replay(name, tmp_path, **options):
    return workflow.check(Options(snapshot=str(stored_file(name, tmp_path)), **options))


@pytest.mark.parametrize("name", RECIPES)
def test_every_cause_and_an_automatic_repair(name, tmp_path):
    diagnosis, rules = replay(name, tmp_path), RECIPES[name].get("rules", [])
    assert [finding.rule for finding in (*diagnosis.errors, *diagnosis.warnings)] == rules
    assert bool(workflow.plan(diagnosis).automatic) == bool(rules)


@pytest.mark.parametrize(
    ("name", "target", "requirement"),
    [
        ("torch-beside-tensorflow", {}, "torch==2.10.0"),
        ("onnxruntime-healthy", {"driver": "550"}, "onnxruntime-gpu[cuda,cudnn]==1.26.0"),
        ("jax-healthy", {"gpu": ("V100",)}, "nvidia-cudnn-cu12>=9,<9.11"),
        ("cupy-beside-cuda-13", {}, "cupy-cuda13x[ctk]<=14.2.0"),
    ],
)
def test_the_plan_names_the_build(name, target, requirement, tmp_path):
    steps = workflow.plan(replay(name, tmp_path, **target)).automatic
    assert requirement in [word for step in steps for word in step.command or ()]


TARGETS = [
    {"driver": driver, "gpu": (gpu,)}
    for driver, gpu in [("470", "V100"), ("535", "V100"), ("580", "V100"), ("470", "A100"), ("535", "H100")]
]


@pytest.mark.parametrize("name", RECIPES)
@pytest.mark.parametrize("target", TARGETS, ids=str)
def test_advice_about_the_driver_clears_its_finding(name, target, tmp_path):
    diagnosis = replay(name, tmp_path, **target)
    for finding in diagnosis.findings:
        advice = " ".join(goal.text for goal in finding.goals if goal.text)
        newer = re.search(r"driver to (\d+)|cuda-compat-(\d+)", advice)
        if newer:
            # The library of cuda-compat is that of the newest driver for its CUDA.
            driver = newer[1] or {"12": "575", "13": "595"}[newer[2]]
            after = replay(name, tmp_path, **target | {"driver": driver})
            left = [one for one in after.errors if one.subject == finding.subject]
            assert "driver-too-old" not in [one.family for one in left], advice
            # A library without code for the GPU can still be swapped for an older one.
            mended = {rule for step in workflow.plan(after).automatic for rule in step.resolves}
            assert {one.rule for one in left if one.family == "gpu-unsupported"} <= mended, advice


@pytest.mark.parametrize("name", RECIPES)
@pytest.mark.parametrize("target", TARGETS, ids=str)
def test_a_plan_asks_for_nothing_of_the_major_that_it_leaves(name, target, tmp_path):
    diagnosis = replay(name, tmp_path, **target)
    steps = workflow.plan(diagnosis).steps
    swapped = {finding.subject for finding in diagnosis.errors if finding.rule == "driver-too-old"}
    if swapped and all(step.safety != "manual" for step in steps if "driver-too-old" in step.resolves):
        asked = [description(step) for step in steps if not description(step).startswith("Remove")]
        assert [text for text in asked if re.search(r"so\.13|cu13|CUDA 13|separate environments", text)] == []
