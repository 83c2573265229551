"""`resolve --loosen`, with the real uv on a local index."""

import pytest
from lock_files import CUDA_12, CUDA_13, uv_variables
from support.environments import doctor
from support.indexes import publish

from cudadoctor.distributions.pins import diff_of
from cudadoctor.distributions.requested import read_requested


@pytest.fixture
def resolve(env, tmp_path):
    index = tmp_path / "index"
    publish(index, CUDA_12, "12.1.105")
    publish(index, CUDA_12, "12.8.90")
    publish(index, CUDA_13, "13.0.96")
    publish(index, "torch", "2.1.2", requires=[f"{CUDA_12}==12.1.105"])
    publish(index, "torch", "2.8.0", requires=[f"{CUDA_12}==12.8.90", "maths>=2"])
    publish(index, "torch", "2.11.0", requires=[f"{CUDA_13}==13.0.96"])
    for version in ("1.0", "2.0", "3.0"):
        publish(index, "maths", version)
        publish(index, "trainer", version, requires=["torch"])
    variables = uv_variables(index.as_uri(), tmp_path) | {"UV_NO_CONFIG": "1", "PIP_CONFIG_FILE": "/dev/null"}
    return lambda *words: doctor("resolve", *words, "--env", env.prefix, cwd=tmp_path, **variables)


def changed(diff):
    return [line for line in diff if line[0] in "+-"]


def test_a_new_card_moves_only_what_must_move_and_by_the_least(resolve, tmp_path):
    (tmp_path / "base.txt").write_text("-c held.txt\ntrainer==1.0\nTorch == 2.1.2  # ours\n")
    (tmp_path / "held.txt").write_text("maths==1.0\n")
    result = resolve("-r", "base.txt", "--loosen", "--driver", "570", "--gpu", "RTX 5090", "--format", "json")
    assert changed(result.json["diff"].splitlines()) == [
        *("--- base.txt", "+++ base.txt", "-Torch == 2.1.2  # ours", "+Torch==2.8.0  # ours"),
        *("--- held.txt", "+++ held.txt", "-maths==1.0", "+maths==2.0"),
    ]
    torch, maths = result.json["moved"]
    assert "no code for RTX 5090" in torch["reason"] and "beside the torch" in maths["reason"]
    assert result.json["commands"][0][-3:] == ["trainer==1.0", "torch==2.8.0", "maths==2.0"]


def test_an_old_driver_moves_a_pin_down(resolve):
    words = ("trainer==1.0", "torch==2.11.0", "--driver", "535")
    refused = " ".join(resolve(*words).stdout.split())
    assert "Nothing fits. torch==2.11.0 rules it out." in refused and "Add --loosen" in refused
    result = resolve(*words, "--loosen", "--format", "requirements")
    assert {"torch==2.8.0", "trainer==1.0"} < set(result.stdout.split())
    assert "torch==2.11.0 → torch==2.8.0" in result.stderr


def test_a_release_from_before_the_tables_moves_and_its_libraries_go(resolve, tmp_path):
    publish(tmp_path / "index", "torch", "1.10.2")
    publish(tmp_path / "index", "nvidia-nccl-cu11", "2.14.3")
    pins = ("torch==1.10.2", "nvidia-nccl-cu11==2.14.3")
    result = resolve(*pins, "--loosen", "--driver", "570", "--gpu", "RTX 5090", "--format", "json")
    torch, nccl = sorted(result.json["moved"], key=lambda move: move["name"], reverse=True)
    assert (torch["new"], nccl["new"]) == ("torch==2.8.0", None)
    assert "older than any build with code for RTX 5090" in torch["reason"]


def test_where_no_move_helps_the_first_answer_stands(resolve):
    result = resolve("absent==1.0", "--loosen", "--driver", "570", "--format", "json")
    assert (result.returncode, result.json["moved"]) == (1, [])
    assert "absent" in result.json["obstacle"] and "No move" in result.json["notes"][0]


@pytest.mark.parametrize(
    ("name", "before", "old", "new", "after"),
    [
        (
            "r.txt",
            "torch==2.1.2 ; os_name != 'x' \\\n  --hash=sha256:a \\\n  --hash=sha256:b\ntorchx==2.1.2\n",
            'torch==2.1.2; os_name != "x"',
            'torch==2.8.0; os_name != "x"',
            ["torch==2.8.0 ; os_name != 'x'"],
        ),
        (
            "r.txt",
            "six\nCuPy_cuda11x>=11,<12\n",
            "CuPy_cuda11x<12,>=11",
            "cupy-cuda12x==13.0",
            ["cupy-cuda12x==13.0"],
        ),
        ("r.txt", "-i https://h.example/cu118\nsix\n", "-i https://h.example/cu118", None, []),
        (
            "pyproject.toml",
            '[project]\ndependencies = ["six", "jax[cuda11_pip] ~= 0.4.1"]  # jax\n',
            "jax[cuda11-pip]~=0.4.1",
            "jax[cuda12]==0.5.3",
            ['dependencies = ["six", "jax[cuda12]==0.5.3"]  # jax'],
        ),
        (
            "pyproject.toml",
            '[tool.poetry.dependencies]\ntorch = {version = "2.1.2", optional = false}\n',
            "torch==2.1.2",
            "torch==2.8.0",
            ['torch = {version = "2.8.0", optional = false}'],
        ),
        (
            "environment.yml",
            "dependencies:\n  - main::pytorch=2.1.2=cuda118  # gpu\n  - six\n",
            "main::pytorch=2.1.2=cuda118",
            "main::pytorch=2.7.1",
            ["  - main::pytorch=2.7.1  # gpu"],
        ),
        (
            "environment.yml",
            'name: x\ndependencies:\n  - pip: [six, "torch==2.1.2"]\n',
            "torch==2.1.2",
            "torch==2.8.0",
            ['  - pip: [six, "torch==2.8.0"]'],
        ),
    ],
)
def test_the_diff_keeps_the_rest_of_the_line(name, before, old, new, after, tmp_path):
    (tmp_path / name).write_text(before, "utf-8-sig", newline="\r\n")
    pins = {pin.text: pin for pin in read_requested([], [str(tmp_path / name)], "linux").pins}
    _, _, *lines = changed(diff_of({pins[old]: new}))
    assert [line[1:] for line in lines if line[0] == "+"] == after
    assert lines[0][0] == "-" and "torchx" not in str(lines)
