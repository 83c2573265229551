"""The rules on snapshots of the recipes' real environments, in milliseconds."""

from pathlib import Path

import pytest
import tomli
from support.snapshots import stored_file

from cudadoctor.model.options import Options
from cudadoctor.workflows import check as workflow

HERE = Path(__file__).parent
RECIPES = tomli.loads((HERE / "recipes.toml").read_text())["recipes"]


def replay(name, tmp_path, **options):
    return workflow.check(Options(snapshot=str(stored_file(name, tmp_path)), **options))


@pytest.mark.parametrize("name", RECIPES)
def test_every_cause_and_an_automatic_repair(name, tmp_path):
    diagnosis, rules = replay(name, tmp_path), RECIPES[name].get("rules", [])
    assert [finding.rule for finding in (*diagnosis.errors, *diagnosis.warnings)] == rules
    assert bool(workflow.plan(diagnosis).automatic) == bool(diagnosis.errors)


@pytest.mark.parametrize(
    ("name", "target", "requirement"),
    [
        ("torch-beside-tensorflow", {}, "torch==2.14.1+cu126"),
        ("onnxruntime-healthy", {"driver": "550"}, "onnxruntime-gpu[cuda,cudnn]==1.26.0"),
        ("jax-healthy", {"gpu": ("V100",)}, "nvidia-cudnn-cu12>=9,<9.11"),
        ("cupy-beside-cuda-13", {}, "cupy-cuda13x[ctk]<=14.2.0"),
    ],
)
def test_the_plan_names_the_build(name, target, requirement, tmp_path):
    steps = workflow.plan(replay(name, tmp_path, **target)).automatic
    assert requirement in [word for step in steps for word in step.command or ()]
