"""Which repairs fail, which stand unverified, and which are verified."""

from itertools import pairwise

import pytest
from msgspec.structs import replace
from repair_harness import described, variable

from cudadoctor.model.facts import Facts, Gap, KernelTest, frameworks
from cudadoctor.model.facts.driver import Driver
from cudadoctor.model.facts.host import Host
from cudadoctor.model.facts.packages import Package
from cudadoctor.model.findings import Check, Diagnosis, Finding
from cudadoctor.model.plans import Plan
from cudadoctor.repair.verdict import Round, judge
from cudadoctor.report.steps import reason_text

PLAN = Plan((replace(variable("unset", "CUDA_HOME"), repairs=(("fault", "torch"),)),))
DIED = "the test of torch exited with status 7"


def typed(message):
    tested = [name for name in ("torch", "torchvision") if f"the test of {name} " in message]
    return Gap(message, *tested)


@pytest.fixture
def diagnosis(tmp_path):
    def build(gaps=(), steps=(), **outcomes):
        torch = frameworks.Framework(
            "torch", Package("torch", "2.5.1", "pip", ""), "torch", "cuda", steps=steps
        )
        facts = Facts(
            described(tmp_path, "venv"),
            Host("Linux"),
            Driver(),
            frameworks=(torch,),
            gaps=tuple(map(typed, gaps)),
        )
        checks = tuple(Check(rule, "torch", outcome, "no version") for rule, outcome in outcomes.items())
        failed = [check.rule for check in checks if check.outcome == "fail"]
        findings = tuple(Finding(rule, "wrong-build", "error", "torch", "It is wrong.") for rule in failed)
        return Diagnosis(facts, findings, checks, gaps)

    return build


def verdict(*diagnoses):
    """The failures, and what is left unverified, where a round lies between each diagnosis and the next."""
    failures, doubts, _ = judge([Round(before, PLAN, PLAN, after) for before, after in pairwise(diagnoses)])
    return list(map(reason_text, failures)), list(map(reason_text, doubts))


@pytest.mark.parametrize("after", [{"fault": "pass", "side": "pass"}, {"fault": "skip", "side": "skip"}, {}])
def test_a_fault_that_passes_or_no_longer_applies_is_verified(diagnosis, after):
    assert verdict(diagnosis(fault="fail", side="pass"), diagnosis(**after)) == ([], [])


def test_a_fault_that_turns_unknown_stands_unverified(diagnosis):
    why = "The fault of torch may remain: no version [fault]"
    assert verdict(diagnosis(fault="fail"), diagnosis(fault="unknown")) == ([], [why])


def test_so_does_the_fault_of_a_later_round(diagnosis):
    seen = diagnosis(fault="fail"), diagnosis(deeper="fail"), diagnosis(deeper="unknown")
    assert verdict(*seen) == ([], ["The fault of torch may remain: no version [deeper]"])


def test_a_passing_check_that_turns_unknown_stands_unverified(diagnosis):
    why = "A check of torch that passed is now unknown: no version [side]"
    assert verdict(diagnosis(fault="fail", side="pass"), diagnosis(side="unknown")) == ([], [why])


@pytest.mark.parametrize("before", ["unknown", "skip"])
def test_a_check_that_never_had_an_answer_is_not_held_against_the_repair(diagnosis, before):
    assert verdict(diagnosis(fault="fail", side=before), diagnosis(side="unknown")) == ([], [])


@pytest.mark.parametrize("earlier", [(), ("the test of torchvision gave no answer",)])
def test_a_probe_that_newly_dies_is_a_failure(diagnosis, earlier):
    failures, _ = verdict(diagnosis(earlier, fault="fail", live="pass"), diagnosis((DIED,)))
    assert failures == [f"The repair left the examination incomplete: {DIED}"]


def test_a_probe_that_an_earlier_round_revived_must_stay_alive(diagnosis):
    failures, _ = verdict(diagnosis((DIED,), fault="fail"), diagnosis(deeper="fail"), diagnosis((DIED,)))
    assert DIED in failures[0]


def test_any_other_new_gap_is_a_failure_too(diagnosis):
    failures, _ = verdict(diagnosis(fault="fail"), diagnosis(("the loader did not answer",)))
    assert failures == ["The repair left the examination incomplete: the loader did not answer"]


@pytest.mark.parametrize("earlier", [DIED, "the test of torch did not return within 150 s"])
def test_a_gap_that_was_there_before_only_leaves_it_unverified(diagnosis, earlier):
    why = f"The examination is incomplete: {DIED}"
    assert verdict(diagnosis((earlier,), fault="fail"), diagnosis((DIED,))) == ([], [why])


def test_a_release_with_no_cuda_only_hides_the_fault(diagnosis):
    def with_ranker(diagnosed, version, *, has_cuda):
        package = Package("ranker", version, "pip", "")
        ranker = frameworks.Framework("ranker", package, "ranker", "cuda", known=False)
        facts = replace(diagnosed.facts, packages=(package,), frameworks=(ranker,) * has_cuda)
        return replace(diagnosed, facts=facts)

    before = with_ranker(diagnosis(fault="fail"), "2.0", has_cuda=True)
    assert verdict(before, with_ranker(diagnosis(), "1.0", has_cuda=True))[0] == []
    assert "ranker 1.0 has no CUDA" in verdict(before, with_ranker(diagnosis(), "1.0", has_cuda=False))[0][0]


def test_removing_the_last_framework_is_no_failure(diagnosis):
    after = replace(diagnosis(), gaps=("nothing could use a GPU",))
    why = "The examination is incomplete: nothing could use a GPU"
    assert verdict(diagnosis(fault="fail"), after) == ([], [why])


@pytest.mark.parametrize("outcome", ["skip", "fail"])
def test_a_live_test_that_cannot_be_repeated_stands_unverified(diagnosis, outcome):
    passed = frameworks.TestStep("a product", "pass", on_gpu=True)
    busy = replace(passed, outcome=outcome, detail="out of memory")
    why = "A test of torch that passed could not be repeated: a product: out of memory"
    assert verdict(diagnosis(steps=(passed,), fault="fail"), diagnosis(steps=(busy,))) == ([], [why])


def test_so_does_the_kernel_test(diagnosis):
    def with_step(diagnosed, *step):
        test = KernelTest((), (frameworks.TestStep("launch", *step, gpu=0, on_gpu=True),))
        return replace(diagnosed, facts=replace(diagnosed.facts, kernel_tests=(test,)))

    seen = with_step(diagnosis(fault="fail"), "pass"), with_step(diagnosis(), "fail", "out of memory")
    why = "A test of CUDA that passed could not be repeated: launch: out of memory"
    assert verdict(*seen) == ([], [why])


def test_a_note_that_the_repair_turns_into_an_error_is_not_the_old_fault(diagnosis):
    before = diagnosis(fault="fail")
    note = Finding("fault", "package-mismatch", "info", "cupy", "It needs a newer NumPy.")
    after = replace(before, findings=(replace(note, severity="error"),))
    before = replace(before, findings=(*before.findings, note))
    assert verdict(before, after)[0] == []


def test_a_new_error_of_a_healthy_package_is_a_failure_though_its_rule_did_not_apply(diagnosis):
    def with_cupy(diagnosed, *findings):
        cupy = frameworks.Framework(
            "cupy", Package("cupy", "14", "pip", ""), "cupy", "cuda", build_evidence="its name"
        )
        facts = replace(diagnosed.facts, frameworks=(*diagnosed.facts.frameworks, cupy))
        return replace(diagnosed, facts=facts, findings=(*diagnosed.findings, *findings))

    harm = Finding("overwritten", "package-conflict", "error", "cupy", "Its library is gone.")
    failures, _ = verdict(with_cupy(diagnosis(fault="fail")), with_cupy(diagnosis(), harm))
    assert failures == ["A package that was healthy now has an error: Its library is gone. [overwritten]"]
    # A fault of the whole environment may have hidden it.
    mask = Finding("masked", "gpu-hidden", "error", "environment", "No GPU is visible.")
    assert verdict(with_cupy(diagnosis(fault="fail"), mask), with_cupy(diagnosis(), harm))[0] == []


def test_a_package_that_the_repair_brought_must_not_fail_without_a_cause(diagnosis):
    after = diagnosis()
    brought = frameworks.Framework("numba-cuda", Package("numba-cuda", "0.1", "pip", ""), "numba", "cuda")
    error = Finding("live", "unexplained", "error", "numba-cuda", "It fails.")
    after = replace(after, facts=replace(after.facts, frameworks=(brought,)), findings=(error,))
    assert "It fails." in verdict(diagnosis(fault="fail"), after)[0][0]
