"""Files that users stored with a release open whole."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from public_shapes import key_paths, todays_key
from support.environments import Venv, doctor

from cudadoctor.snapshots import load_snapshot, snapshot_text

V1, V2 = Path(__file__).parent / "v1", Path(__file__).parent / "v2"
SNAPSHOTS = ["v1/snapshot", "v2/snapshot", "v2/snapshot-extensions"]


def stored(name):
    return json.loads((Path(__file__).parent / f"{name}.json").read_text())


REWORDED = {
    '"nvcc-refused"': '"nvcc-other-major"',
    "is built for CUDA 12.4, but would build extensions with nvcc": (
        "needs the nvcc of CUDA 12.4 for building extensions, but gets nvcc"
    ),
    "point CUDA_HOME at it.": "point CUDA_HOME at it. `--for extensions` tries a real build.",
    '"loses: ': '"not loaded: ',
    "The live test of": "The test of",
    "again, with the same options.": "again.",
}


def verdict_of(snapshot):
    """With the changes that CHANGELOG.md announces: one rule's id, and some words."""
    text = json.dumps(stored(f"{snapshot}-verdict"))
    for then, now in REWORDED.items():
        text = text.replace(then, now)
    return json.loads(text)


def replay(snapshot, *words):
    return doctor(*words, "--from", Path(__file__).parent / f"{snapshot}.json", "--format", "json")


def assert_says_the_same(records, released):
    for now, then in zip(records, released, strict=True):
        assert {name: now[name] for name in then} == then  # later versions may add keys


@pytest.fixture(params=["v1", "v2"])
def repair(request):
    return stored(f"{request.param}/repair")


@pytest.fixture
def repaired(repair, tmp_path):
    """The environment as the release's `fix` left it, times included."""
    env = Venv(tmp_path / "env")
    for script in env.prefix.glob("bin/[aA]ctivate*"):
        script.unlink()
    for name, text in repair["after"].items():
        (env.prefix / name).parent.mkdir(parents=True, exist_ok=True)
        (env.prefix / name).write_text(text)
    journal = json.loads(repair["after"][".cudadoctor/journal/1/finished.json"])
    for name, stamp in journal["left"].items():
        if stamp:
            os.utime(env.prefix / name, ns=(stamp[1], stamp[1]))
    return env


@pytest.mark.parametrize("snapshot", SNAPSHOTS)
def test_a_snapshot_gives_the_findings_and_the_plan_that_it_gave(snapshot):
    verdict = verdict_of(snapshot)
    assert_says_the_same(replay(snapshot, "check").json["findings"], verdict["findings"])
    assert_says_the_same(replay(snapshot, "fix", "--dry-run").json["steps"], verdict["steps"])


@pytest.mark.parametrize("snapshot", ["v1/snapshot", "v2/snapshot"])
def test_a_snapshot_still_answers_why(snapshot):
    assert replay(snapshot, "why", "nvjitlink").json["searches"][0]["winner"]["via"] == "LD_LIBRARY_PATH"


@pytest.mark.parametrize("snapshot", SNAPSHOTS)
def test_a_snapshot_loses_no_key(snapshot):
    rewritten = json.loads(snapshot_text(load_snapshot(str(Path(__file__).parent / f"{snapshot}.json"))))
    assert set(map(todays_key, key_paths(stored(snapshot)))) <= key_paths(rewritten)


def test_a_journal_is_listed_and_taken_back(repair, repaired):
    [listed] = doctor("undo", "--list", "--env", repaired.prefix, "--format", "json").json["repairs"]
    assert listed["moves"] == [{"manager": "pip", "name": "torch", "old": "2.10.0+cpu", "new": "2.10.0"}]
    assert doctor("undo", "--yes", "--env", repaired.prefix).returncode == 0
    names = {*repair["before"], *repair["after"]}
    left = {name: (repaired.prefix / name).read_text() for name in names if (repaired.prefix / name).exists()}
    assert left == repair["before"]


def test_an_old_journal_spares_the_users_work_and_goes_by_contents(repair, repaired):
    manifest = repaired.prefix / ".cudadoctor/journal/1/finished.json"
    journal = json.loads(manifest.read_text())
    if journal["schema"] == 1:  # that release took for its own whatever appeared while the installer ran
        journal["files"]["runs/model.pt"], journal["folders"]["runs"] = None, None
    manifest.write_text(json.dumps(journal))
    (repaired.prefix / "runs").mkdir()
    (repaired.prefix / "runs/model.pt").write_text("weights")
    script, [module] = (
        repaired.prefix / "bin/activate",
        repaired.prefix.glob("lib/python3.11/*/torch/version.py"),
    )
    script.write_text(script.read_text() + "export MINE=1\n")
    text, times = module.read_text(), module.stat()
    module.write_text(text.replace("12.8", "12.9"))
    os.utime(module, ns=(times.st_atime_ns, times.st_mtime_ns))
    refusal = doctor("undo", "--yes", "--env", repaired.prefix)
    assert refusal.returncode == 1 and "torch/version.py has changed" in refusal.stdout

    module.write_text(text)
    assert doctor("undo", "--yes", "--env", repaired.prefix).returncode == 0
    assert (repaired.prefix / "runs/model.pt").read_text() == "weights"
    assert script.read_text() == repair["before"]["bin/activate"] + "export MINE=1\n"
    assert module.read_text() == "cuda = None\nhip = None\n"


def test_saved_variables_still_apply(repaired):
    command = (sys.executable, "-c", "import os; print(os.environ.get('CUDA_HOME'))")
    assert doctor("run", "--env", repaired.prefix, "--", *command, CUDA_HOME="/gone").stdout == "None\n"
    shutil.rmtree(repaired.prefix / ".cudadoctor")
    assert doctor("run", "--env", repaired.prefix, "--", *command, CUDA_HOME="/gone").stdout == "/gone\n"


@pytest.mark.parametrize(
    ("release", "said"),
    [(V1, "1 valid rule · 3 of 3 examples hold\n"), (V2, "7 valid rules · 34 of 34 examples hold\n")],
    ids=["v1", "v2"],
)
def test_a_rule_file_loads_and_its_examples_hold(release, said):
    result = doctor("rules", "test", release / "team-rule.yaml")
    assert (result.returncode, result.stdout) == (0, said)


@pytest.mark.parametrize("snapshot", ["v2/snapshot", "v2/snapshot-extensions"])
def test_a_rule_file_finds_and_advises_what_it_did(snapshot):
    then, rules = verdict_of(snapshot)["team"], ("--rules", V2 / "team-rule.yaml")
    report = replay(snapshot, "check", *rules).json
    findings = [finding for finding in report["findings"] if finding["rule"].startswith("team-")]
    assert_says_the_same(findings, then["findings"])
    checks = [check for check in report["checks"] if check["rule"].startswith("team-")]
    assert {f"{check['rule']}:{check['subject']}": check["outcome"] for check in checks} == then["outcomes"]
    steps = replay(snapshot, "fix", "--dry-run", *rules).json["steps"]
    assert [step["description"] for step in steps if step["resolves"][0].startswith("team-")] == then["steps"]


def test_settings_keep_their_meaning(torch_env, tmp_path):
    shutil.copy(V1 / "settings.toml", tmp_path / "pyproject.toml")
    shutil.copy(V1 / "team-rule.yaml", tmp_path)
    result = doctor("check", cwd=tmp_path)
    assert (result.returncode, result.rules) == (1, ["driver-too-old"])
    judged = {check["rule"] for check in result.json["checks"]}
    assert {"team-numba-cache", "gpu-unsupported"} <= judged
    assert not {"nvcc-other-major", "live-test-failed"} & judged


def test_later_settings_keep_their_meaning(torch_env, tmp_path):
    shutil.copy(V2 / "settings.toml", tmp_path / "pyproject.toml")
    shutil.copy(V2 / "team-rule.yaml", tmp_path)
    result = doctor("check", cwd=tmp_path)
    assert (result.returncode, result.rules[0]) == (1, "driver-too-old")
    judged = {check["rule"] for check in result.json["checks"]}
    assert "gpu-unsupported" in judged
    assert not {"team-fits", "live-test-failed", "nvcc-other-major"} & judged


@pytest.mark.parametrize("name", ["nvcc-refused", "NVCC-refused:torch"])
def test_a_merged_rules_id_is_still_ignored(name):
    assert replay("v2/snapshot-extensions", "check", "--ignore", name).rules == ["build-lacks-package"]


def test_schema_2_knows_none_of_the_removed_names(tmp_path):
    text = (V2 / "team-rule.yaml").read_text().replace("schema: 1\n", "").replace("id: ", "schema: 2\nid: ")
    (tmp_path / "rules.yaml").write_text(text)
    result = doctor("rules", "test", tmp_path / "rules.yaml")
    assert result.returncode == 2 and "nvcc-refused is no rule or family" in result.stderr
    refused = set(re.findall(r"unknown name `(\w+)`", result.stderr))
    assert refused >= {"fits", "found_major", "built_for", "rungs", "displaced_by_older", "override_fits"}


def test_a_merged_rules_id_is_still_explained():
    assert doctor("explain", "nvcc-refuses-gcc", "--format", "json").json["rule"]["id"] == "gcc-too-new"
