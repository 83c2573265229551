"""What could not be told never shows as a tick, and the report says what it is."""

import itertools
import json

import pytest
from support.environments import doctor
from support.snapshots import STORE, stored_text

from cudadoctor.model.options import Options
from cudadoctor.report.summary import badges, package_badges, unknowns
from cudadoctor.workflows import check as workflow

HEALTHY = sorted(path.name.removesuffix(".json.gz") for path in STORE.glob("*-healthy.json.gz"))
GPU_STEPS = ("the GPU opens", "the module loads", "the kernel runs", "the numbers are right")
NO_TRACE = "the loader gave no trace"


@pytest.fixture
def document():
    return json.loads(stored_text("torch-healthy"))


@pytest.fixture
def saved(tmp_path):
    def save(document):
        (tmp_path / "s.json").write_text(json.dumps(document))
        return str(tmp_path / "s.json")

    return save


def with_doubt(document):
    """The search for torch's cuFFT has no answer."""
    torch = next(framework for framework in document["facts"]["frameworks"] if framework["name"] == "torch")
    need = next(need for need in torch["needs"] if need.get("component") == "cufft")
    need |= {"found": None, "doubt": NO_TRACE}
    return document


def rule_file(folder, count):
    """Rules that are unknown for every framework, each for a reason of its own."""
    for number in range(count):
        (folder / f"rule{number}.yaml").write_text(
            f"id: rule{number}\nfamily: wrong-build\nseverity: error\nfor_each: framework\n"
            f"expect: packages.absent{number} >= '1'\nmessage: Too old.\n"
        )
    return str(folder)


def all_badges(diagnosis):
    return [*badges(diagnosis), *itertools.chain(*package_badges(diagnosis).values())]


def on_gpu(names):
    return {"frameworks": [], "rungs": [{"name": name, "outcome": "pass", "gpu": 0} for name in names]}


@pytest.mark.parametrize("name", HEALTHY)
def test_a_healthy_environment_has_only_ticks(name, saved):
    diagnosis = workflow.check(Options(snapshot=saved(json.loads(stored_text(name)))))
    assert {badge.mark for badge in all_badges(diagnosis)} == {"pass"}
    assert unknowns(diagnosis) == []


@pytest.mark.parametrize("format", ["text", "markdown"])
def test_a_test_that_dies_takes_the_tick_away(torch_env, format):
    # It ends the process between the steps, so that no step can be blamed.
    torch_env.write("dies.pth", "import os, sys; 'imports.py' in ' '.join(sys.argv) and os._exit(0)\n")
    words = ("--env", torch_env.prefix, "--build", "--ignore", "compiler-mismatch", "--format", format)
    result = doctor("check", *words)
    assert result.returncode == 3
    assert "Incomplete: the test of torch gave no answer" in result.stdout
    assert "? torch 2.5.1" in result.stdout and "✓ torch 2.5.1" not in result.stdout


@pytest.mark.parametrize("format", ["text", "markdown"])
def test_an_unknown_check_takes_the_tick_away_and_is_named(document, saved, format):
    result = doctor("check", "--from", saved(with_doubt(document)), "--format", format)
    assert result.returncode == 0
    assert result.stdout.count(f"Unknown for torch: {NO_TRACE}") == 1
    assert "? torch 2.5.1" in result.stdout and "✓ torch 2.5.1" not in result.stdout


def test_github_names_it_in_the_log_and_in_the_summary(document, saved, tmp_path):
    summary = tmp_path / "summary.md"
    file = saved(with_doubt(document))
    result = doctor("check", "--from", file, "--format", "github", GITHUB_STEP_SUMMARY=summary)
    assert f"::notice title=cudadoctor unknown::Unknown for torch: {NO_TRACE} [" in result.stdout
    assert f"- Unknown for torch: {NO_TRACE}" in summary.read_text()
    assert "? torch 2.5.1" in summary.read_text()


def test_another_package_keeps_its_tick(document, saved):
    diagnosis = workflow.check(Options(snapshot=saved(with_doubt(document))))
    marks = {badge.text.split()[0]: badge.mark for badge in all_badges(diagnosis)}
    assert (marks["torch"], marks["torchvision"]) == ("unknown", "pass")


def test_a_known_fault_outranks_what_is_unknown(document, saved):
    diagnosis = workflow.check(Options(snapshot=saved(with_doubt(document)), driver="470"))
    assert [badge.mark for badge in all_badges(diagnosis) if badge.text.startswith("torch ")] == ["error"]


@pytest.mark.parametrize(("count", "rest"), [(5, []), (7, ["Unknown for 2 more reasons: see --format json"])])
def test_the_reasons_are_bounded_in_number(document, saved, tmp_path, count, rest):
    diagnosis = workflow.check(Options(snapshot=saved(document), rules=(rule_file(tmp_path, count),)))
    sentences = unknowns(diagnosis)
    assert [sentence.rpartition(" ")[2] for sentence in sentences[:5]] == [f"[rule{n}]" for n in range(5)]
    assert sentences[5:] == rest


@pytest.mark.parametrize(
    ("kernel_tests", "badge"),
    [
        ([GPU_STEPS], ("pass", "test kernel ran on GPU 0")),
        ([GPU_STEPS[:1]], ("unknown", "test kernel on GPU 0")),
        ([GPU_STEPS[:3]], ("unknown", "test kernel on GPU 0")),
        ([GPU_STEPS, GPU_STEPS[:2]], ("unknown", "test kernel on GPU 0")),
    ],
    ids=["whole", "only-opened", "numbers-unread", "one-of-two-compilers"],
)
def test_a_gpu_is_ticked_only_once_its_numbers_were_right(document, saved, kernel_tests, badge):
    document["facts"]["ladders"] = [on_gpu(names) for names in kernel_tests]
    diagnosis = workflow.check(Options(snapshot=saved(document)))
    assert [shown for shown in badges(diagnosis) if "GPU" in shown.text] == [badge]


def test_the_real_probe_ends_on_the_step_that_earns_the_tick(env, stand_in_driver):
    result = doctor("check", "--env", env.prefix, LD_LIBRARY_PATH=stand_in_driver)
    assert "✓ test kernel ran on GPU 0" in result.stdout
