"""`resolve`, with the real uv on a local index."""

import subprocess

import pytest
from lock_files import CUDA_12, judge, uv, uv_variables, written
from support.environments import clean_variables, doctor
from support.indexes import publish, serving

TORCH_FILES = {"torch/version.py": "cuda = '12.8'\n"}


@pytest.fixture
def resolve(env, index, tmp_path):
    def run(*words, address=None):
        variables = uv_variables(address or index.as_uri(), tmp_path) | run.variables
        return doctor("resolve", *words, "--env", env.prefix, cwd=tmp_path, **variables)

    run.variables = {"UV_NO_CONFIG": "1", "PIP_CONFIG_FILE": "/dev/null", "NO_PROXY": "127.0.0.1"}
    return run


def wanted(result):
    return {one["name"]: one["version"] for one in result.json["packages"] if one["wanted"]}


def test_the_newest_set_where_it_fits(resolve):
    result = resolve("torch", "torchaudio", "--driver", "580", "--format", "json")
    assert (wanted(result), result.json["reasons"]) == ({"torch": "2.11.0", "torchaudio": "2.11.0"}, [])


def test_an_add_on_with_no_pin_follows_its_framework_back(resolve, index, env, tmp_path):
    result = resolve("torch", "torchaudio", "--driver", "535", "--format", "json")
    assert wanted(result) == {"torch": "2.10.0", "torchaudio": "2.10.0"}
    assert result.json["reasons"][0] == "torch 2.11.0 uses CUDA 13.0, but the driver stops at CUDA 12.2."
    wheels = [*index.glob("torch*/*-2.10.0-*.whl"), *index.glob(f"{CUDA_12}/*.whl")]
    assert result.json["download"] == sum(wheel.stat().st_size for wheel in wheels)
    assert not list(env.site.iterdir())
    (command,) = result.json["commands"]
    variables = clean_variables(**uv_variables(index.as_uri(), tmp_path), **resolve.variables)
    subprocess.run(command, env=variables, check=True, capture_output=True)
    assert (env.site / "torchaudio-2.10.0.dist-info").exists()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("requirements.txt", "# ours\nTorch>=2\n"),
        ("pyproject.toml", '[project]\nname = "sim"\n[dependency-groups]\ngpu = ["torch>=2"]\n'),
    ],
)
def test_the_pins_for_a_file_pass_the_check_of_a_lock(name, text, resolve, tmp_path):
    (tmp_path / name).write_text(text, "utf-8-sig", newline="\r\n")
    pins = resolve("-r", name, "--driver", "535", "--format", "requirements").stdout
    assert pins.split() == [f"{CUDA_12}==12.8.90", "torch==2.10.0"]
    assert judge(written(tmp_path, pins, "pins.txt"), "--driver", "535").rules == []


def test_a_release_that_the_tables_lack_is_not_taken_for_a_fit(resolve, tmp_path):
    for version in ("1.26.0", "1.27.0", "1.28.0"):
        publish(tmp_path / "index", "onnxruntime-gpu", version)
    address = (tmp_path / "index").as_uri()
    result = resolve("onnxruntime-gpu", "--driver", "550", "--format", "json", address=address)
    assert wanted(result) == {"onnxruntime-gpu": "1.26.0"}


@pytest.fixture
def install(env, tmp_path):
    def run(name, version, files=None, requires=()):
        publish(tmp_path / "own", name, version, files, requires)
        words = ["--no-deps", "--python", env.prefix, f"{name}=={version}"]
        uv(tmp_path, tmp_path / "own", "pip", "install", *words)

    return run


@pytest.mark.parametrize("version", ["2.10.0", "2.10.0+cu128"])
def test_a_working_framework_stays(version, resolve, install, index, env, tmp_path):
    install("torch", version, TORCH_FILES)
    result = resolve("torchaudio", "--driver", "580", "--format", "json")
    assert wanted(result) == {"torchaudio": "2.10.0"}
    assert f"stays: torch {version}." in result.json["notes"][0]
    (command,) = result.json["commands"]
    variables = clean_variables(**uv_variables(index.as_uri(), tmp_path), **resolve.variables)
    subprocess.run(command, env=variables, check=True, capture_output=True)
    installed = sorted(path.name for path in env.site.glob("torch*.dist-info"))
    assert installed == [f"torch-{version}.dist-info", "torchaudio-2.10.0.dist-info"]
    assert resolve("torch", "--driver", "580", "--format", "json").json["commands"] == []
    blocked = resolve("trainer", "--driver", "580", "--format", "json")
    assert (blocked.returncode, blocked.json["commands"]) == (1, [])


def test_another_version_is_taken_where_it_is_asked_for_and_add_ons_follow(resolve, install):
    install("torch", "2.10.0", TORCH_FILES)
    install("torchaudio", "2.10.0", requires=["torch==2.10.0"])
    result = resolve("torch>=2.11", "--driver", "580", "--format", "json")
    assert wanted(result) == {"torch": "2.11.0", "torchaudio": "2.11.0"}


def test_a_build_that_does_not_fit_is_replaced(resolve, install):
    install("torch", "2.11.0", {"torch/version.py": "cuda = '13.0'\n"})
    assert wanted(resolve("torch", "--driver", "535", "--format", "json")) == {"torch": "2.10.0"}


def test_nothing_fits(resolve):
    result = resolve("trainer", "plain", "--driver", "535", "--format", "json")
    assert (result.returncode, result.json["packages"]) == (1, [])
    assert result.json["obstacle"].startswith("trainer rules it out.")
    assert result.json["lowest_driver"].startswith("580")
    assert resolve("trainer", "--driver", "535", "--format", "requirements").stdout == ""


def test_requirements_that_contradict_each_other(resolve):
    result = resolve("trainer", "torch<2.11", "--driver", "580")
    assert result.returncode == 1 and "cannot be met together" in result.stdout


@pytest.mark.parametrize(
    ("words", "message"), [((), "nothing to resolve"), (("torch>>2",), "no requirement")]
)
def test_bad_input(words, message, resolve):
    result = resolve(*words)
    assert result.returncode == 2 and message in result.stderr


def test_an_index_that_fails_is_not_taken_for_an_answer(resolve, tmp_path):
    with serving(tmp_path) as server:
        address = server.address
    resolve.variables["UV_HTTP_RETRIES"] = "0"
    result = resolve("torch", "--driver", "580", address=address)
    assert result.returncode == 2 and "the index could not be asked" in result.stderr


@pytest.mark.parametrize("offers", [["metadata", "hash"], ["metadata"]])
def test_no_wheel_is_fetched_where_the_index_offers_metadata(offers, resolve, tmp_path):
    for version, wheel in (("2.10.0", f"{CUDA_12}==12.8.90"), ("2.11.0", "nvidia-cuda-runtime==13.0.96")):
        publish(tmp_path / "index", "torch", version, requires=[wheel], uploaded="2026-01-01", offers=offers)
        publish(tmp_path / "index", *wheel.split("=="), uploaded="2025-01-01", offers=offers)
    with serving(tmp_path / "index") as server:
        result = resolve("torch", "--driver", "535", "--format", "json", address=server.address)
    assert wanted(result) == {"torch": "2.10.0"} and bool(result.json["download"]) == ("hash" in offers)
    assert any(path.endswith(".metadata") for path in server.asked)
    assert [path for path in server.asked if path.endswith(".whl")] == []
