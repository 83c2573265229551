import json
import os

import pytest
from support.binaries import shared_library
from support.environments import doctor
from support.questions import ask, save_snapshot
from support.snapshots import stored_file, stored_text

from cudadoctor.model.options import Options
from cudadoctor.workflows import check as workflow

QUICK = ("--build", "--quick")
# Real environments, and each one's root causes.
REAL = {
    "torch-healthy": [],
    "torch-old-library-on-path": ["library-shadowed"],
    "torch-overwritten-nccl": ["overwritten-package"],
    "cupy-conda-healthy": [],
    "cupy-without-libraries": ["compiler-missing"],
    "numba-without-compiler": ["compiler-missing"],
}


def verdict(result):
    return result.returncode, [(f["rule"], f["subject"], f["caused_by"]) for f in result.json["findings"]]


@pytest.mark.parametrize("name", REAL)
def test_rules_judge_real_environments(name, tmp_path):
    diagnosis = workflow.check(Options(snapshot=str(stored_file(name, tmp_path))))
    assert [finding.rule for finding in (*diagnosis.errors, *diagnosis.warnings)] == REAL[name]
    assert bool(workflow.plan(diagnosis).steps) == bool(REAL[name])


def test_a_replay_needs_no_environment(torch_env, old_toolkit, tmp_path):
    file = save_snapshot(torch_env, tmp_path / "s.json", *QUICK, LD_LIBRARY_PATH=old_toolkit)
    live, plan = torch_env.quick(LD_LIBRARY_PATH=old_toolkit), torch_env.plan(LD_LIBRARY_PATH=old_toolkit)
    torch_env.prefix.rename(tmp_path / "gone")
    replayed = doctor("check", "--from", "-", "--format", "json", stdin=file.read_text())
    assert live.returncode == 1
    assert verdict(replayed) == verdict(live)
    steps = doctor("fix", "--dry-run", "--from", file, "--format", "json").json["steps"]
    assert [step["resolves"] for step in steps] == [step["resolves"] for step in plan.json["steps"]] != []


def test_nothing_in_a_snapshot_is_run(tmp_path):
    document = json.loads(stored_text("cupy-without-libraries"))
    program = tmp_path / "program"
    program.write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    program.chmod(0o755)
    document["facts"]["environment"] |= {
        "python": str(program),
        "pip": {"name": "uv", "command": [str(program)]},
    }
    file = tmp_path / "s.json"
    file.write_text(json.dumps(document))
    commands = (["check"], ["fix", "--dry-run"], ["fix", "--yes"], ["info"], ["why", "cublas"])
    assert [doctor(*words, "--from", file).returncode for words in commands] == [1, 0, 2, 0, 0]
    assert not (tmp_path / "ran").exists()


def test_only_variables_that_matter_are_kept_and_no_one_is_named(torch_env, tmp_path):
    home = tmp_path / "people/wilhelmina"
    shared_library(home / "cuda/lib64/libnvJitLink.so.12", defines=["__nvJitLinkCreate_12_1"])
    variables = {"HOME": home, "USER": "wilhelmina", "LD_LIBRARY_PATH": home / "cuda/lib64"}
    secrets = {"NVIDIA_API_KEY": "nvapi-0123456789", "MY_DIARY": "dear-diary"}
    file = save_snapshot(torch_env, tmp_path / "s.json", *QUICK, **variables, **secrets)
    assert not any(word in file.read_text() for word in ("wilhelmina", *secrets.values(), "MY_DIARY"))
    replayed = doctor("check", "--from", file, "--format", "json")
    assert verdict(replayed) == verdict(torch_env.quick(**variables))
    assert "/home/USER/cuda/lib64/libnvJitLink.so.12" in replayed.words


def test_paths_that_are_no_text_survive(torch_env, tmp_path):
    folder = tmp_path / os.fsdecode(b"caf\xe9")
    shared_library(folder / "libnvJitLink.so.12", defines=["__nvJitLinkCreate_12_1"])
    file = save_snapshot(torch_env, tmp_path / "s.json", *QUICK, LD_LIBRARY_PATH=folder)
    assert file.read_bytes().isascii()
    assert "caf\udce9/libnvJitLink" in doctor("check", "--from", file, "--format", "json").words
    for words in (
        ["why", "nvjitlink", "--from"],
        ["info", "--from"],
        ["diff", stored_file("torch-healthy", tmp_path)],
    ):
        assert "caf\\udce9" in doctor(*words, file).stdout


def test_a_snapshot_carries_the_inventory(numba_env, tmp_path):
    file = save_snapshot(numba_env, tmp_path / "s.json", "--build")
    live, recorded = (
        ask(numba_env, "info", "--build"),
        doctor("info", "--from", file, "--format", "json").json,
    )
    assert recorded["nvrtc"][0]["architectures"] == live["nvrtc"][0]["architectures"] != []
    versions = [
        [[w["copy"]["version"] for w in p["winners"]] for p in i["libraries"]] for i in (live, recorded)
    ]
    assert versions[0] == versions[1]
