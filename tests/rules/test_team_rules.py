"""A user's rule behaves in a check as it does in `rules test`, and takes nothing from the built-in ones."""

import json
from typing import get_args

import pytest
from support.binaries import program
from support.environments import doctor

from cudadoctor.catalog import load_rules
from cudadoctor.model.rules import Family

pytestmark = pytest.mark.usefixtures("no_host_toolkit")


def rule_file(folder, *rules):
    usual = {"family": "harmless", "severity": "warning", "for_each": "environment", "message": "Banned."}
    path = folder / "team.yaml"
    path.write_text("\n---\n".join(json.dumps({"id": "team"} | usual | rule, indent=1) for rule in rules))
    return path


@pytest.mark.parametrize("severity", ["warning", "error"])
def test_no_family_makes_it_the_cause_of_a_built_in_finding(torch_env, old_toolkit, tmp_path, severity):
    named = {cause for rule in load_rules() for cause in rule.caused_by} & set(get_args(Family))
    bans = [{"id": f"team-{name}", "family": name, "severity": severity, "expect": "False"} for name in named]
    bans.append({"id": "team-need", "for_each": "need", "severity": severity, "expect": "False"})
    options = ("--rules", rule_file(tmp_path, *bans))
    result = torch_env.check("--build", *options, LD_LIBRARY_PATH=old_toolkit)
    assert sorted(result.rules) == sorted(["library-shadowed", *(ban["id"] for ban in bans)])
    assert {finding["caused_by"] for finding in result.json["findings"]} == {None, "library-shadowed"}
    plan = torch_env.plan(*options, LD_LIBRARY_PATH=old_toolkit)
    assert plan.descriptions == [f"Drop {old_toolkit} from LD_LIBRARY_PATH"]


def test_it_can_still_be_the_cause_of_another_of_the_users(torch_env, tmp_path):
    cause = {"id": "team-cause", "family": "package-conflict", "expect": "False"}
    effect = {"id": "team-effect", "expect": "False", "caused_by": ["package-conflict"]}
    assert torch_env.quick("--rules", rule_file(tmp_path, cause, effect)).rules == ["team-cause"]


@pytest.mark.parametrize(
    "use",
    [
        {"expect": 'variables.OMP_NUM_THREADS != "1"'},
        {"expect": "True", "message": '{variables["OMP_NUM_THREADS"]}'},
    ],
)
def test_rules_test_refuses_a_variable_that_is_not_recorded(tmp_path, use):
    result = doctor("rules", "test", rule_file(tmp_path, use))
    assert result.returncode == 2
    assert "team.yaml:" in result.stderr and "OMP_NUM_THREADS is always unknown" in result.stderr


def test_such_a_rule_still_loads_and_is_no_pass(torch_env, tmp_path):
    path = rule_file(tmp_path, {"expect": 'variables.OMP_NUM_THREADS != "1"'})
    result = torch_env.quick("--rules", path, OMP_NUM_THREADS=1)
    assert result.returncode == 0
    assert [check["outcome"] for check in result.json["checks"] if check["rule"] == "team"] == ["unknown"]


def test_schema_2_refuses_such_a_rule_at_load(torch_env, tmp_path):
    result = torch_env.quick(
        "--rules", rule_file(tmp_path, {"schema": 2, "expect": "variables.OMP_NUM_THREADS"})
    )
    assert result.returncode == 2 and "OMP_NUM_THREADS is always unknown" in result.stderr


def test_migration_keeps_a_patterns_backslashes(tmp_path):
    examples = [
        {"is": outcome, "given": {"framework.built_for": backend}}
        for outcome, backend in (("pass", "cuda"), ("fail", "c.da"))
    ]
    rule = {
        "for_each": "framework",
        "expect": r"matches(framework.built_for, '^c\wda$')",
        "examples": examples,
    }
    assert doctor("rules", "test", rule_file(tmp_path, rule)).stdout.endswith("2 of 2 examples hold\n")


@pytest.mark.parametrize(
    ("subject", "expect", "given", "outcome"),
    [
        ("environment", "not driver.missing", {}, "fail"),
        ("environment", "not driver.missing", {"driver.library.kind": "real"}, "pass"),
        ("environment", "not driver.missing", {"driver.started": "true"}, "pass"),
        ("environment", "not driver.missing", {"driver.missing": "false"}, "pass"),
        ("environment", "not driver.missing", {"driver.library": "unknown"}, "unknown"),
        ("environment", "present(driver.gpus) and not driver.data_centre", {}, "pass"),
        ("need", "need.fits", {"need.cuda_major": "12", "need.found.cuda_major": "13"}, "fail"),
        ("need", "present(need.found.name)", {"need.found.version": "9.1"}, "fail"),
        ("framework", "present(parent)", {}, "fail"),
    ],
)
def test_an_example_computes_what_a_check_computes(tmp_path, subject, expect, given, outcome):
    rule = {"for_each": subject, "expect": expect, "examples": [{"is": outcome, "given": given}]}
    assert doctor("rules", "test", rule_file(tmp_path, rule)).stdout.endswith("1 of 1 examples hold\n")


def test_an_unknown_major_is_no_pass_and_does_not_stop_a_released_condition(torch_env, tmp_path):
    program(tmp_path / "cuda/bin/nvcc", "nothing of use")
    is_nvcc = 'need.component == "nvcc"'
    guarded = {
        "id": "team-guarded",
        "for_each": "need",
        "when": f"{is_nvcc} and need.fits",
        "expect": "False",
    }
    expecting = {"id": "team-expecting", "for_each": "need", "when": is_nvcc, "expect": "need.fits"}
    result = torch_env.quick("--rules", rule_file(tmp_path, guarded, expecting), CUDA_HOME=tmp_path / "cuda")
    outcomes = {check["rule"]: check["outcome"] for check in result.json["checks"]}
    assert (outcomes["team-guarded"], outcomes["team-expecting"]) == ("fail", "unknown")


def test_a_package_is_found_however_its_name_is_spelt(torch_env, tmp_path):
    path = rule_file(tmp_path, {"expect": "not present(packages.NVIDIA_nccl_cu12)"})
    assert torch_env.quick("--rules", path).rules == ["team"]
