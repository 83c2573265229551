import json

import pytest
from support.environments import Venv, doctor
from support.frameworks import add_torch
from support.questions import save_snapshot
from support.snapshots import stored_file, stored_text


@pytest.fixture(scope="module")
def healthy(tmp_path_factory):
    return stored_file("torch-healthy", tmp_path_factory.mktemp("stored"))


def node(folder, name, driver="570.86.10", kernel="6.8", **variables):
    document = json.loads(stored_text("torch-healthy"))
    document["facts"]["driver"]["version"] = driver
    document["facts"]["host"]["description"] = f"Linux {kernel}"
    document["facts"]["variables"] |= {
        "SLURM_JOB_ID": name,
        "CUDA_VISIBLE_DEVICES": f"GPU-{name}",
        **variables,
    }
    (folder / f"{name}.json").write_text(json.dumps(document))


def test_what_can_break_cuda_comes_first(healthy, tmp_path):
    broken = stored_file("torch-old-library-on-path", tmp_path)
    result = doctor("diff", healthy, broken, "--format", "json")
    good, bad = result.json["groups"]
    assert (result.returncode, good["status"], good["differences"], bad["status"]) == (0, "ok", [], "error")
    breaking = [(d["topic"], d["name"]) for d in bad["differences"] if d["matters"]]
    assert breaking[0][0] == "finding"
    assert {("library", "torch: nvJitLink"), ("variable", "LD_LIBRARY_PATH")} <= set(breaking)
    assert all(d["matters"] for d in bad["differences"][: len(breaking)])
    assert doctor("diff", healthy, broken, "--strict").returncode == 1


def test_equal_environments_in_other_folders_are_equal(torch_env, tmp_path):
    twin = Venv(tmp_path / "twin")
    add_torch(twin)
    first, second = (save_snapshot(e, e.prefix / "s.json", "--build", "--quick") for e in (torch_env, twin))
    assert "The 2 snapshots are equal" in doctor("diff", first, second).stdout
    twin.record("requests", "2.32.0", [])
    result = doctor("diff", "--strict", first, save_snapshot(twin, second, "--build", "--quick"))
    assert result.returncode == 0 and "Can break CUDA" not in result.stdout
    assert "requests: (none) → 2.32.0" in result.stdout


def test_the_odd_ones_out(tmp_path):
    node(tmp_path, "a-patched", kernel="6.9")
    node(tmp_path, "b-old-driver", driver="535.104.05")
    node(tmp_path, "c-no-p2p", NCCL_P2P_DISABLE="1")
    for number in range(12):
        node(tmp_path, f"n{number}")
    usual, *odd = doctor("diff", tmp_path, "--format", "json").json["groups"]
    assert len(usual["snapshots"]) == 12
    assert [[d["name"] for d in group["differences"]] for group in odd] == [
        ["driver"],
        ["NCCL_P2P_DISABLE"],
        ["kernel"],
    ]
    text = doctor("diff", tmp_path).stdout
    assert "15 snapshots in 4 groups" in text and "570.86.10 → 535.104.05" in text


def test_a_dead_node_does_not_hide_the_rest(healthy, tmp_path):
    (tmp_path / "dead.json").touch()
    many, two = doctor("diff", healthy, healthy, tmp_path), doctor("diff", healthy, tmp_path)
    assert (many.returncode, two.returncode, two.stdout) == (2, 2, "")
    assert "equal" in many.stdout and "dead.json: the file is empty" in many.stderr


def test_one_snapshot_is_too_few(healthy):
    result = doctor("diff", healthy)
    assert result.returncode == 2 and "two snapshots or more" in result.stderr
