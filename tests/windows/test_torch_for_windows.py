"""What `resolve` and `check --lock` say of torch for Windows, on any system."""

import pytest
from small_torch import publish_torch
from support.environments import doctor

CU124, CU128 = (f"https://download.pytorch.org/whl/{label}" for label in ("cu124", "cu128"))
WINDOWS = ("--platform", "win-64", "--python", "3.12", "--driver", "570", "--format", "json")


@pytest.fixture
def resolve(env, tmp_path):
    publish_torch(tmp_path)
    index = (tmp_path / "simple").as_uri()
    return lambda *words: doctor("resolve", "--env", env.prefix, *WINDOWS, *words, UV_DEFAULT_INDEX=index)


def pins_and_index(command):
    return {word for word in command if "==" in word}, command[command.index("--extra-index-url") + 1]


def test_the_newest_cuda_build_that_the_driver_runs_is_chosen(resolve):
    answer = resolve("torch", "torchvision", "--gpu", "RTX 5090").json
    [command] = answer["commands"]
    assert pins_and_index(command) == ({"torch==2.7.1+cu128", "torchvision==0.22.1+cu128"}, CU128)
    assert "torch 2.16.0+cu132 uses CUDA 13.2" in answer["reasons"][0]


@pytest.mark.parametrize(
    ("gpu", "pins", "index"),
    [
        ("A100", {"torch==2.5.1+cu124", "torchvision==0.20.1+cu124"}, CU124),
        ("RTX 5090", {"torch==2.7.1+cu128", "torchvision==0.22.1+cu128"}, CU128),
    ],
)
def test_resolve_and_check_give_the_same_command_for_pins(resolve, tmp_path, gpu, pins, index):
    file = tmp_path / "requirements.txt"
    file.write_text("torch==2.5.1\ntorchvision==0.20.1\n")
    [resolved] = resolve("-r", file, "--loosen", "--gpu", gpu).json["commands"]
    [step] = doctor("check", "--lock", file, *WINDOWS, "--gpu", gpu).roots[0]["steps"]
    assert pins_and_index(resolved) == pins_and_index(step["command"]) == (pins, index)
