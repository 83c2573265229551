import json
import re
import subprocess

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from support.environments import Venv, doctor
from support.frameworks import add_torch

from cudadoctor.model.actions import RuleAdvice
from cudadoctor.model.findings import Finding
from cudadoctor.model.options import Options
from cudadoctor.model.plans import Step
from cudadoctor.report import github, markdown
from cudadoctor.report.terminal import visible
from cudadoctor.workflows import check as workflow

ODD = "a%0Ab%s::c\n::error::d|e`id`f```g##[error]<b>*h*"
PIECES = [*"%:|`\n\r\\*_<>[]()&#~$-+=.!1a \t\x1b", "::", "```", "%0A", "##[", "&amp;", "1. ", "---"]
odd_texts = st.lists(st.sampled_from(PIECES), min_size=1).map("".join).filter(lambda text: text.strip(" "))


@pytest.fixture(scope="module")
def damaged(tmp_path_factory):
    env = Venv(tmp_path_factory.mktemp("formats") / "env")
    add_torch(env)
    (env.site / "nvidia/nccl/lib/libnccl.so.2").unlink()
    return env.prefix


@pytest.fixture(scope="module")
def diagnosis(damaged):
    return workflow.check(Options(str(damaged), build=True, quick=True))


@pytest.fixture(scope="module")
def odd(tmp_path_factory):
    """An extension with an odd name and no code for the target, in a folder with an odd name."""
    env = Venv(tmp_path_factory.mktemp("odd") / "env")
    record = env.record("blur", "1.0", [env.library("blur/_blur.so", gpu_code=[["sm_90"]])])
    (record / "METADATA").write_text("Name: b%0A::c|d`e\nVersion: 1.0\n")
    record.rename(record.with_name("b%0A::c|d`e-1.0.dist-info"))
    return env.prefix.rename(env.prefix.with_name(ODD))


def check(prefix, format, *arguments, **variables):
    options = ("--build", "--quick", "--ignore=nvcc-other-major")  # this host may have any toolkit
    return doctor("--env", prefix, "--format", format, *options, *arguments, **variables)


def commands(log):
    """What the runner would obey: (name, title, message)."""
    found = []
    for line in log.splitlines():
        if match := re.fullmatch(r"::(\w+) title=([^:,]*)::(.*)", line):
            found.append((match[1], match[2], match[3].replace("%0A", "\n").replace("%25", "%")))
        else:
            assert not line.lstrip().startswith("::") and "##[" not in line
    return found


def rendered(document):
    """The kinds of element, and all their text."""
    blocks = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(document)
    leaves = [leaf for block in blocks for leaf in block.children or [block]]
    return [leaf.type for leaf in leaves], "\n".join(leaf.content for leaf in leaves)


def reported(render, diagnosis, text):
    finding = Finding("rule", "wrong-build", "error", text, text, (text,))
    steps = {finding: [Step(RuleAdvice(text))]}
    return render(msgspec.structs.replace(diagnosis, findings=(finding,)), steps)


def test_github_annotates_each_cause_and_appends_the_summary(damaged, tmp_path):
    summary = tmp_path / "summary.md"
    summary.write_text("An earlier line")
    result = check(damaged, "github", "--driver=550", GITHUB_STEP_SUMMARY=summary)
    (error, title, message), (note, _, _) = commands(result.stdout)
    assert (result.returncode, error, title, note) == (1, "error", "cudadoctor damaged-package", "notice")
    assert "libnccl.so.2" in message and "\nfix: Reinstall" in message
    assert summary.read_text() == "An earlier line\n" + check(damaged, "markdown", "--driver=550").stdout


def test_an_unwritable_summary_does_not_change_the_verdict(torch_env):
    result = check(torch_env.prefix, "github", "--driver=550", "--gpu=A100", GITHUB_STEP_SUMMARY="/no/such")
    assert (result.returncode, commands(result.stdout)) == (0, [])
    assert "no summary was written" in result.stderr


def test_an_incomplete_check_is_annotated(env):
    result = check(env.prefix, "github", GITHUB_STEP_SUMMARY="")
    [(level, _, message)] = commands(result.stdout)
    assert (result.returncode, level) == (3, "error")
    assert "is it the right environment?" in message


def test_markdown_has_what_a_bug_report_needs_and_no_secret(damaged):
    result = check(damaged, "markdown", NVIDIA_API_KEY="nvapi-123456789", CUDA_HOME="/home/ada/cuda")
    text = rendered(result.stdout)[1]
    for wanted in ("1 error", "damaged-package", "torch 2.5.1 (pip): cuda 12.4", "CUDA_HOME=/home/USER"):
        assert wanted in text
    assert result.returncode == 1 and "nvapi" not in text and "/ada" not in text


def test_a_snapshot_cannot_be_repaired_so_none_is_offered(damaged, tmp_path):
    snapshot = tmp_path / "snapshot.json"
    snapshot.write_text(doctor("snapshot", "--env", damaged, "--build", "--quick").stdout)
    replayed = doctor("check", "--from", snapshot)
    assert replayed.returncode == 1 and "cudadoctor fix" not in replayed.stdout
    assert "cudadoctor fix" in check(damaged, "text").stdout


@given(odd_texts)
def test_any_text_stays_text_in_an_annotation(diagnosis, text):
    shown = visible(text)
    expected = ("error", "cudadoctor rule", f"{shown}\n{shown}\nfix: {shown}")
    assert commands(reported(github.log, diagnosis, text)) == [expected]


@given(odd_texts)
def test_any_text_stays_text_in_markdown(diagnosis, text):
    kinds, shown = rendered(reported(markdown.document, diagnosis, text))
    plain_kinds, plain = rendered(reported(markdown.document, diagnosis, "PLAIN"))
    assert kinds == plain_kinds
    assert shown.split() == plain.replace("PLAIN", visible(text)).split()


@pytest.mark.parametrize("format", ["text", "json", "markdown", "github"])
def test_an_odd_name_and_path_stay_text_in_a_report(odd, format):
    result = check(odd, format, "--gpu=A100", GITHUB_STEP_SUMMARY="")
    assert result.returncode == 1, result.stderr
    text = result.stdout
    if format == "json":
        text = visible(result.json["environment"] + result.words)
    elif format == "markdown":
        text = rendered(text)[1]
    elif format == "github":
        [(_, _, message)] = commands(text)
        text = text.replace(r"\x5b", "[") + message
    assert visible(ODD) in text
    assert "b%0a::c|d`e 1.0 holds no code" in text


@pytest.mark.parametrize("format", ["shell", "dockerfile"])
def test_an_odd_path_stays_one_word_in_a_script(torch_env, tmp_path, format):
    """The environment's `python -m pip` is a stand-in that prints where it lives."""
    (torch_env.site / "nvidia/nccl/lib/libnccl.so.2").unlink()
    torch_env.write("pip/__init__.py")
    torch_env.write("pip/__main__.py", "import sys; print(sys.prefix, end='')")
    prefix = torch_env.prefix.rename(tmp_path / ODD)
    script = doctor("fix", "--dry-run", "--env", prefix, "--build", "--quick", "--format", format).stdout
    command = ["sh", "-c", script]
    if format == "dockerfile":
        [run] = [line for line in script.splitlines() if not line.startswith("#")]
        command = json.loads(run.removeprefix("RUN "))
    assert subprocess.run(command, capture_output=True, text=True, cwd=tmp_path).stdout == str(prefix)
