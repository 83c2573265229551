"""The check takes turns where it must, leaves crowded GPUs alone, and tells slow from hung."""

import pytest
from support.frameworks import add_working_torch

from cudadoctor.discover.host import driver
from cudadoctor.discover.live.runner import SharedGpus
from cudadoctor.model.facts.driver import Driver, Gpu, Nvml
from cudadoctor.model.facts.frameworks import TestStep as Step
from cudadoctor.model.facts.visible_devices import VisibleDevices
from cudadoctor.report.summary import badges


def test_the_tests_take_turns_in_exclusive_mode(machine, env):
    add_working_torch(env, hold_seconds=1)
    verdict = machine.healthy().check(env, quick=False, FAKE_GPUS="8.0x", FAKE_LOCKS=machine.root)
    assert (verdict.rules, verdict.gpus_that_ran) == ([], [0])
    assert verdict.diagnosis.facts.framework("torch").examined == "ran on the GPU"


def test_a_crowded_gpu_is_never_opened(machine, working_torch, tmp_path):
    host = {"FAKE_GPUS": "8.0,8.0c,8.0", "CUDA_VISIBLE_DEVICES": "1,2", "FAKE_LOG": tmp_path / "calls"}
    verdict = machine.healthy().check(working_torch, quick=False, **host)
    assert verdict.is_only("gpu-full", "GPU 0 (300 MiB free, so it was left alone)", severity="warning")
    assert {call for call in host["FAKE_LOG"].read_text().split() if "context" in call} == {"context2"}
    assert verdict.diagnosis.facts.framework("torch").examined == "ran on the GPU"
    assert "each process takes 256 MiB of GPU memory" in [badge.text for badge in badges(verdict.diagnosis)]


@pytest.mark.parametrize("free_mib", [300, 9000])
@pytest.mark.parametrize("gpus", ["8.0M", "12.1i"])
def test_a_mig_instance_and_an_integrated_gpu_are_spared_too(machine, tmp_path, gpus, free_mib):
    available = free_mib if gpus.endswith("i") else 100
    memory = f"MemTotal: {128 << 20} kB\nMemFree: 1024 kB\nMemAvailable: {available << 10} kB\n"
    machine.write("/proc/meminfo", memory)
    verdict = machine.healthy().check(FAKE_GPUS=gpus, FAKE_MIG_FREE=free_mib, FAKE_LOG=tmp_path / "calls")
    assert verdict.diagnosis.facts.driver.gpus[0].free_mib == free_mib
    assert ("context0" in (tmp_path / "calls").read_text().split()) == (free_mib > 1024)


def test_not_even_an_import_opens_the_only_gpu_when_it_is_crowded(machine, env, tmp_path):
    add_working_torch(env)
    source = (env.site / "torch/__init__.py").read_text()
    env.write("torch/__init__.py", f"{source}try: ones(device='cuda')\nexcept RuntimeError: pass\n")
    verdict = machine.healthy().check(env, quick=False, FAKE_GPUS="8.0c", FAKE_LOG=tmp_path / "calls")
    assert verdict.diagnosis.facts.framework("torch").examined == "imported"
    assert "context0" not in (tmp_path / "calls").read_text().split()


def test_the_packages_pass_over_a_taken_gpu(machine, working_torch):
    verdict = machine.healthy().check(working_torch, quick=False, FAKE_GPUS="8.0t,8.0m,8.0")
    assert sorted(verdict.rules) == ["gpu-mig-without-instance", "gpu-taken"]
    assert verdict.diagnosis.facts.framework("torch").examined == "ran on the GPU"


def test_a_small_idle_gpu_is_not_crowded():
    assert not Gpu(0, "vGPU", memory_mib=1024, free_mib=900).crowded


@pytest.mark.parametrize(("free_mib", "at_once"), [(1100, 1), (6200, 3)])
def test_the_tests_take_half_of_the_free_memory(free_mib, at_once):
    turn = SharedGpus(Driver(started=True, gpus=(Gpu(0, "L4", free_mib=free_mib),))).turn
    assert sum(turn.acquire(blocking=False) for _ in range(9)) == at_once


def test_the_mask_is_left_alone_where_no_entry_is_sure():
    gpus, nvml = (
        (Gpu(0, "MIG", fault="full"), Gpu(1, "MIG")),
        Nvml(gpus=(Gpu(0, "A100", mig=("MIG-a", "MIG-b")),)),
    )
    assert SharedGpus(Driver(started=True, gpus=gpus, nvml=nvml)).mask == {}
    named = Driver(started=True, gpus=gpus, nvml=nvml, mask=VisibleDevices(("MIG-a", "MIG-b")))
    assert SharedGpus(named).mask == {"CUDA_VISIBLE_DEVICES": "MIG-b"}


@pytest.mark.parametrize(
    ("detail", "output", "busy"),
    [
        ("CUDAError: CUDA_ERROR_DEVICE_UNAVAILABLE: This indicates that", "", True),
        ("no supported devices found for platform CUDA", "failed call: CUDA_ERROR_OUT_OF_MEMORY", True),
        (
            "no supported devices found for platform CUDA",
            "hint: lower the batch size if out of memory",
            False,
        ),
    ],
)
def test_a_busy_gpu_in_each_librarys_words(detail, output, busy):
    assert Step("a product", "fail", detail, output=output, on_gpu=True).busy == busy


def test_a_slow_start_is_a_note_and_its_limit_grows_with_the_gpus(machine, monkeypatch):
    monkeypatch.setattr(driver, "_SECONDS", 1)
    host = {"FAKE_GPUS": ",".join(["9.0"] * 8), "FAKE_START_MS": 400}
    verdict = machine.healthy().nodes(*(f"nvidia{number}" for number in range(8))).check(**host)
    assert (verdict.rules, verdict.notes) == ([], ["driver-starts-slowly"])


def test_the_users_limit_wins(machine):
    verdict = machine.module().nodes().driver(nvml=False).check(timeout=2, FAKE_HANG="cuInit")
    assert verdict.is_only("driver-unresponsive", "cuInit did not return within 2 s")
    assert "--timeout" in verdict.advice.splitlines()[0]


@pytest.mark.parametrize(("code", "rules"), [("compute_80:8.0", []), ("sm_90", ["live-test-failed"])])
def test_a_test_that_waits_for_its_ptx_shows_no_fault(machine, env, code, rules):
    add_working_torch(env, hold_seconds=60, code=[[code]])
    verdict = machine.healthy().check(env, quick=False, timeout=3, FAKE_GPUS="9.0")
    assert verdict.rules == rules
    assert verdict.diagnosis.facts.framework("torch").steps[-1].outcome == ("fail" if rules else "unknown")
