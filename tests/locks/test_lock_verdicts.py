"""What the rules find in a lock, and the healthy look-alikes."""

import re
import shlex
from itertools import permutations
from pathlib import Path

import pytest
import yaml
from lock_files import CUDA_12, CUDA_13, judge, uv, uv_lock, written
from support.environments import doctor
from support.indexes import publish

from cudadoctor.catalog import load_cuda_tables
from cudadoctor.distributions.requirements import Dependency, written_name

V100, H100 = ("--driver", "580", "--gpu", "V100"), ("--driver", "580", "--gpu", "H100")
X86 = ("--platform", "linux-64")
RTX_5090 = ("--driver", "580", "--gpu", "RTX 5090")
JAX = "jax==0.7.0 jaxlib==0.7.0 jax-cuda12-plugin==0.7.0 jax-cuda12-pjrt==0.7.0"
SIDE_BY_SIDE = """
[project.optional-dependencies]
old = ["torch==2.10.0"]
new = ["torch==2.11.0"]

[tool.uv]
conflicts = [[{ extra = "old" }, { extra = "new" }]]
"""


@pytest.mark.parametrize(
    ("pins", "target", "rules"),
    [
        ("torch==2.5.1+cpu", (), ["cpu-build"]),
        ("torch==2.5.1", ("--platform", "win-64"), ["cpu-build"]),
        ("torch==2.5.1", (), []),
        ("torch==2.5.1+cu121", RTX_5090, ["gpu-unsupported"]),
        ("torch==2.5.1+cu121", V100, []),
        ("torch==2.5.1+cu124", RTX_5090, ["gpu-unsupported"]),
        ("torch==2.0.1", RTX_5090, ["build-predates-gpu"]),
        ("torch==1.13.1+cu117", H100, ["build-predates-gpu"]),
        ("torch==1.13.1+cu117", ("--gpu", "RTX 4090"), []),
        ("torch==2.9.0+cu129", RTX_5090, []),
        ("cupy-cuda11x==13.6.0", RTX_5090, ["build-predates-gpu"]),
        ("cupy-cuda11x==13.6.0", H100, []),
        ("cupy-cuda13x==13.6.0", V100, ["cuda-dropped-gpu"]),
        ("cupy-cuda13x==13.6.0", H100, []),
        ("unheard-of-cu13==1.0", ("--driver", "535"), ["driver-too-old"]),
        (f"{JAX} nvidia-cudnn-cu12==9.12.0.46", V100, ["cudnn-dropped-gpu"]),
        (f"{JAX} nvidia-cudnn-cu12==9.10.2.21", V100, []),
        ("jax==0.7.0 jaxlib==0.7.0", (), ["cpu-build"]),
        ("torch==2.5.1 torchvision==0.21.0", (), ["addon-version-mismatch"]),
        ("torch==2.5.1 torchvision==0.20.1", (), []),
        ("onnxruntime-gpu==1.22.0 onnxruntime==1.22.0", (), ["overlapping-packages"]),
        ("torch==2.8.0 triton==2.1.0", X86, ["dependency-mismatch"]),
        ("torch==2.8.0 nvidia-cudnn-cu12==9.1.0.70", X86, ["dependency-mismatch"]),
        ("torch==2.8.0+cu129 nvidia-cublas-cu12==12.9.1.4 triton==3.4.0", X86, []),
        ("torch==2.8.0 xformers==0.0.23.post1", X86, ["addon-version-mismatch"]),
        ("torch==2.8.0+nv25.08 triton==3.3.1", X86, []),
        ("torch==2.5.0 torchvision==0.20.1", X86, ["addon-version-mismatch"]),
        ("requests==2.32.0", V100, []),
    ],
)
def test_pins(pins, target, rules, tmp_path):
    assert judge(written(tmp_path, pins.replace(" ", "\n")), *target).rules == rules


@pytest.mark.parametrize(
    ("pins", "target", "rule"),
    [
        ("cupy-cuda12x==14.0.1 cupy-cuda13x==14.0.1", ("--driver", "535"), "driver-too-old"),
        ("cupy-cuda12x==14.0.1 cupy-cuda13x==14.0.1", V100, "cuda-dropped-gpu"),
        (
            "jax==0.7.2 jax-cuda12-plugin==0.7.2 jax-cuda13-plugin==0.7.2",
            ("--driver", "535"),
            "driver-too-old",
        ),
        ("torch==2.5.1 torch==2.5.1+cpu", (), "cpu-build"),
    ],
)
def test_the_order_of_rival_builds_changes_nothing(pins, target, rule, tmp_path):
    for order in permutations(pins.split()):
        result = judge(written(tmp_path, "\n".join(order)), *target)
        assert (result.returncode, result.rules[0]) == (1, rule)


@pytest.fixture(scope="module")
def recorded_index(tmp_path_factory):
    """An index whose wheels declare what the real ones do."""
    folder, tables = tmp_path_factory.mktemp("recorded-index"), load_cuda_tables("linux")
    for name in ("torch", "torchvision", "torchaudio", "vllm", "xformers"):
        for version in {version for versions in tables.pins[name].values() for version in versions}:
            requires = tables.pins_of(name, version)
            publish(folder, name, version, requires=requires)
    for pin in map(Dependency, tables.pins["torch"]):
        for operator, version in pin.bounds:
            if operator in ("==", ">=", "~="):
                publish(folder, pin.name, version.removesuffix(".*"))
    return folder


@pytest.mark.parametrize(
    ("pins", "target"),
    [
        ("torch==2.8.0 triton==2.1.0", ()),
        ("torch==2.8.0 xformers==0.0.23.post1", ()),
        ("torch==2.8.0 xformers==0.0.32.post2 vllm==0.6.6", ()),
        ("torch==2.11.0 triton==3.6.0 torchvision==0.26.0 cuda-bindings==13.2.0", ("--driver", "535")),
        (
            "torch==2.5.1 triton==3.1.0 xformers==0.0.28.post3 vllm==0.6.6 nvidia-cublas-cu12==12.4.5.8",
            ("--driver", "580", "--gpu", "RTX 5090"),
        ),
    ],
)
def test_the_advice_installs_and_passes(pins, target, recorded_index, tmp_path):
    lines = {written_name(pin): pin for pin in pins.split()}
    before = judge(written(tmp_path, "\n".join(lines.values())), *target, *X86)
    assert before.returncode == 1
    for step in (step["description"] for finding in before.roots for step in finding["steps"]):
        if step.startswith("Remove"):
            lines = {name: pin for name, pin in lines.items() if name not in re.split("[ ,]+", step)}
        lines |= {written_name(pin): pin for pin in re.findall(r"[\w-]+==[\w.]*\w", step)}
    file = written(tmp_path, "\n".join(lines.values()))
    uv(tmp_path, recorded_index, "pip", "compile", file, "--python-platform", "x86_64-manylinux_2_35")
    after = judge(file, *target, *X86)
    assert (after.returncode, after.rules) == (0, [])


def test_xformers_without_its_kernels(tmp_path):
    for placeholder in ("", "mslk==0.0.0"):
        file = written(tmp_path, f"torch==2.11.0\nxformers==0.0.36\n{placeholder}")
        unasked = judge(file)
        assert unasked.rules == [] and "mslk" in unasked.note("dependency-elsewhere")
        asked = judge(file, "--for", "xformers")
        assert (asked.returncode, asked.rules) == (1, ["dependency-elsewhere"])
    real = written(tmp_path, "torch==2.11.0\nxformers==0.0.36\nmslk==1.1.0+cu130")
    assert judge(real, "--for", "xformers").rules == []


def test_two_majors_that_write_one_folder(tmp_path):
    text = f"""\
torch==2.11.0
{CUDA_13}==13.0.96
    # via torch
nvidia-nccl-cu13==2.28.9
    # via torch
jax==0.7.0
jax-cuda12-plugin==0.7.0
    # via jax
{CUDA_12}==12.9.79
    # via jax-cuda12-plugin
nvidia-nccl-cu12==2.28.9
    # via jax-cuda12-plugin
"""
    assert judge(written(tmp_path, text), *H100).rules == ["majors-share-a-folder"]


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        (
            "-i https://example.org/whl/cpu\ntorch==2.5.1",
            "fix: Install torch==2.5.1 from another index than the file names",
        ),
        ("onnxruntime-gpu==1.22.0\nonnxruntime==1.22.0", "fix: Remove onnxruntime"),
    ],
)
def test_the_advice_suits_a_file(text, advice, tmp_path):
    lines = doctor("check", "--lock", written(tmp_path, text), "--format", "github").stdout.splitlines()
    assert lines[1].endswith(advice)


def test_markers_are_those_of_the_target(tmp_path):
    text = "torch==2.5.1+cpu; sys_platform == 'win32' or python_version < '3.10'\n"
    file = written(
        tmp_path, text + "torch==2.5.1+cu124; sys_platform == 'linux' and python_version >= '3.10'"
    )
    assert judge(file).rules == []
    assert judge(file, "--platform", "WIN-64").rules == judge(file, "--python", "3.9").rules == ["cpu-build"]


def test_an_unpinned_framework_is_a_stated_gap(tmp_path):
    assert (
        "torch has no single version"
        in judge(written(tmp_path, "numpy==2.0.0\ntorch\n")).json["incomplete"][0]
    )


def test_extras_that_exclude_each_other_are_judged_apart(index, tmp_path):
    lock = uv_lock(tmp_path, index, SIDE_BY_SIDE)
    one_fits = judge(lock, "--driver", "535")
    assert (one_fits.returncode, one_fits.rules) == (0, [])
    assert "Extra old has torch 2.10.0" in one_fits.note("driver-too-old")
    assert judge(lock, "--driver", "470").rules == ["driver-too-old"] * 2


def test_a_fault_in_a_group_names_the_group(index, tmp_path):
    lock = uv_lock(tmp_path, index, '[dependency-groups]\ntrain = ["trainer"]\ndocs = ["plain"]\n')
    assert "installed with: group train" in judge(lock, "--driver", "535").words


def test_the_hook_and_the_example_job_gate_a_lock(index, tmp_path):
    root = Path(__file__).parents[2]
    (hook,) = yaml.safe_load((root / ".pre-commit-hooks.yaml").read_text())
    job = yaml.safe_load((root / "examples/github-lock-workflow.yml").read_text())["jobs"]["lock"]
    for version, status in (("2.10.0", 0), ("2.11.0", 1)):
        uv_lock(tmp_path, index, f'dependencies = ["torch=={version}"]\n[tool.cudadoctor]\ndriver = "535"\n')
        for _, *words in ([*hook["entry"].split(), *hook["args"]], shlex.split(job["steps"][-1]["run"])):
            assert doctor(*words, cwd=tmp_path).returncode == status
