"""The report gives the answer first, in plain words, and ends with a command that can be pasted."""

import ast
import re
import shlex
import sys

import pytest
from msgspec.structs import replace
from support.binaries import nvcc
from support.environments import Venv, doctor
from support.frameworks import add_torch, add_torch_addon
from support.snapshots import stored_text

from cudadoctor.catalog import load_rules
from cudadoctor.cli.app import COMMANDS, run_command
from cudadoctor.expressions.compiler import _fact_name, parse
from cudadoctor.expressions.logic import ORDERINGS
from cudadoctor.model.facts.frameworks import TestStep as Step
from cudadoctor.model.options import Options
from cudadoctor.report import terminal
from cudadoctor.report.commands import own_command
from cudadoctor.report.rule import rule_lines
from cudadoctor.report.verdict import verdict
from cudadoctor.workflows import check as workflow


@pytest.fixture
def recorded(tmp_path):
    def diagnose(name, **options):
        (tmp_path / "s.json").write_text(stored_text(name))
        return workflow.check(Options(snapshot=str(tmp_path / "s.json"), **options))

    return diagnose


@pytest.mark.parametrize(
    ("name", "gpu", "start", "end"),
    [
        ("torch-healthy", "A100", "torch 2.5.1 looks ready for the target GPU", "but no GPU was tried."),
        ("jax-healthy", "A100", "jax 0.12.1 looks ready", "nothing was imported or run."),
        ("torch-healthy", "RTX 5090", "torch 2.5.1 will not work", "does not support this GPU."),
        ("torchvision-of-another-torch", "A100", "torchvision 0.23.0 will not work", "fit the others."),
    ],
)
def test_the_answer_claims_no_more_than_was_tested(recorded, name, gpu, start, end):
    sentence = verdict(recorded(name, driver="580", gpu=(gpu,)))
    assert sentence.startswith(start) and sentence.endswith(end)


def test_only_a_run_on_the_gpu_says_that_it_works(recorded):
    diagnosis = recorded("torch-healthy")
    ran = (Step("a matrix product", "pass", on_gpu=True),)
    frameworks = tuple(replace(framework, steps=ran) for framework in diagnosis.facts.frameworks)
    diagnosis = replace(diagnosis, facts=replace(diagnosis.facts, frameworks=frameworks))
    assert verdict(diagnosis) == "torch 2.5.1 works on the GPU."
    assert verdict(replace(diagnosis, gaps=("a test hung",))).endswith("the check is incomplete.")


def test_a_teams_policy_is_not_said_to_stop_the_gpu(recorded, tmp_path):
    rule = "id: policy\nfamily: wrong-build\nseverity: error\nfor_each: environment\n"
    (tmp_path / "policy.yaml").write_text(rule + "expect: run.lock\nmessage: Not allowed.")
    diagnosis = recorded("torch-healthy", rules=(str(tmp_path / "policy.yaml"),))
    assert verdict(diagnosis) == "The environment breaks your own rules: policy."


@pytest.mark.parametrize(("variable", "status"), [("PATH", 0), ("CUDA_PATH", 0), ("CUDA_HOME", 1)])
def test_only_cuda_home_asks_about_the_compiler(torch_env, tmp_path, variable, status):
    toolkit = nvcc(tmp_path / "cuda", "99.0")
    value = f"{toolkit}/bin:/usr/bin:/bin" if variable == "PATH" else toolkit
    result = doctor("--env", torch_env.prefix, "--build", "--quick", "--strict", **{variable: value})
    assert result.returncode == status and result.stdout.endswith("--strict --for extensions\n")
    assert ("unknown" in result.stdout.lower()) is bool(status)  # its newest gcc is not in the tables


def test_the_last_lines_lead_from_the_check_to_the_repair(tmp_path, old_toolkit):
    env = Venv(tmp_path / "it's $mine")
    add_torch(env)
    options = ["--env", str(env.prefix), "--quick", "--driver", "550", "--gpu", "RTX 4090"]
    for command in (["check"], ["fix", "--dry-run"]):
        last = doctor(*command, *options, LD_LIBRARY_PATH=old_toolkit).stdout.splitlines()[-1]
        words = shlex.split(last)
        assert words[words.index("cudadoctor") :] == ["cudadoctor", "fix", *options]


@pytest.mark.parametrize(
    ("started", "start"),
    [("cudadoctor.pyz", "./python cudadoctor.pyz"), ("env/bin/cudadoctor", "env/bin/cudadoctor")],
)
def test_the_command_starts_the_doctor_as_the_user_did(monkeypatch, tmp_path, started, start):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "executable", str(tmp_path / "python"))
    monkeypatch.setattr(sys, "argv", [started, "--no-build"])
    assert own_command("fix", Options()) == f"{start} fix --no-build"


def test_a_mirrors_password_is_never_shown(monkeypatch):
    mirror = "https://github.com=https://bob:S3CRET@proxy/github"
    shown = terminal.printable(own_command("fix", Options(mirror=(mirror,))))
    assert "--mirror" in shown and "S3CRET" not in shown
    monkeypatch.setenv("CUDADOCTOR_MIRROR", mirror)
    assert "--mirror" not in own_command("fix", Options(mirror=(mirror,)))


def test_a_slow_check_names_the_package_that_it_waits_for(torch_env, monkeypatch, capsys):
    add_torch_addon(torch_env, "sleepy", requires=["torch"])
    released = torch_env.prefix.parent / "released"
    torch_env.write(
        "sleepy/__init__.py", f"import os, time\nwhile not os.path.exists({str(released)!r}): time.sleep(.05)"
    )
    monkeypatch.setattr(terminal, "_SLOW_SECONDS", -1)
    said = []
    with terminal.progress() as progress:

        def tell(stage):
            progress(stage)
            said.append(stage)
            if said.count("waiting for sleepy") == 2:
                released.touch()

        workflow.check(Options(env=str(torch_env.prefix), build=True, timeout=20), tell)
    assert capsys.readouterr().err.count("cudadoctor: still waiting for sleepy\n") == 1


def test_no_rule_shows_an_inner_name():
    for rule in load_rules():
        text = " ".join(map(terminal.plain_text, rule_lines(replace(rule, source=""))))
        assert not re.search(r"\{[a-z_.]+\}|\\[wdb]\b", text), rule.id
        for node in (*ast.walk(parse(rule.when)), *ast.walk(parse(rule.expect))):
            if isinstance(node, ast.Compare) and type(node.ops[0]) in ORDERINGS:
                sides = [side for side in (node.left, *node.comparators) if isinstance(side, ast.Attribute)]
                # It is the reason for an unknown. Give a new one its words in _COMPARED.
                assert all(" " in _fact_name(side) for side in sides), (rule.id, ast.unparse(node))


def test_the_help_is_whole_and_has_examples(capsys):
    def help_of(*words):
        run_command([*words, "--help"])
        return capsys.readouterr().out

    root = help_of()
    assert "Repair it:" in root and not re.search(r"[a-z,]\.\.\.$", root, re.MULTILINE)
    for name in set(COMMANDS) - {"edit-project"}:
        text = help_of(name)
        assert f"\n  {name} " in root and f"Examples:\n  cudadoctor {name}" in text
        assert max(map(len, text.splitlines())) <= 80, name
