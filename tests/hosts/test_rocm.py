import contextlib
import struct
import zlib

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st
from staged_machine import add_rocm_torch, hip_library, offload_bundle
from support.environments import Venv

from cudadoctor.binaries.fatbin import bundle_entries, gfx_targets
from cudadoctor.binaries.shared_object import Malformed
from cudadoctor.catalog import load_cuda_tables
from cudadoctor.diagnose.gpu_code import gfx_fit
from cudadoctor.discover.host.machine import find_host
from cudadoctor.model.facts.driver import Gpu

TABLES = load_cuda_tables("linux").host

MI200, RX7900, RX6700, RYZEN = 90010, 110000, 100301, 100306
NODES = ("kfd", "dri/renderD128")


@pytest.fixture(scope="module")
def rocm_torch(tmp_path_factory):
    env = Venv(tmp_path_factory.mktemp("rocm") / "env")
    return add_rocm_torch(env, ["gfx90a:xnack-", "gfx90a:xnack+", "gfx1030", "gfx1100", "gfx1101"])


def install_rocm(machine):
    machine.write("/opt/rocm/.info/version", "6.4.1-83\n")
    machine.write("/opt/rocm/bin/hipcc")
    for name in ("libamdhip64.so.6", "libamdhip64.so.6.4.60401", "librocblas.so.4", "libother.so.1"):
        machine.write(f"/opt/rocm/lib/{name}")


def test_rocm_is_reported(machine):
    install_rocm(machine.amd_gpu(MI200, 110001))
    rocm = find_host({"ROCM_HOME": "/gone"}, [], TABLES).rocm
    assert (rocm.root, rocm.version) == (str(machine.root / "opt/rocm"), "6.4.1")
    assert rocm.hipcc == f"{rocm.root}/bin/hipcc"
    assert rocm.libraries == (f"{rocm.root}/lib/libamdhip64.so.6", f"{rocm.root}/lib/librocblas.so.4")
    assert rocm.targets == ("gfx90a", "gfx1101")


def test_rocm_may_be_only_wheels(machine):
    machine.write("/site/_rocm_sdk_core/lib/libamdhip64.so.7")
    assert find_host({}, [str(machine.root / "site")], TABLES).rocm.root == str(
        machine.root / "site/_rocm_sdk_core"
    )


def test_a_rocm_build_on_its_gpu_is_silent(machine, rocm_torch):
    install_rocm(machine.amd_gpu(MI200).nodes(*NODES))
    assert machine.check(rocm_torch).rules == []
    assert machine.card(driver="nouveau").check(rocm_torch).rules == []


def test_a_cuda_build_on_an_amd_machine(machine):
    verdict = machine.amd_gpu(RX7900).nodes(*NODES).check()
    assert verdict.is_only("cuda-build-on-amd", "gfx1100")
    assert "ROCm" in verdict.advice and "NVIDIA's driver" not in verdict.advice and not verdict.automatic


def test_a_cuda_build_for_an_amd_target(machine):
    assert machine.check(gpu=("GFX90A",)).is_only("cuda-build-on-amd", "gfx90a")


def test_an_integrated_radeon_means_nothing(machine, cpu_torch):
    assert machine.amd_gpu(RYZEN).nodes(*NODES).check(cpu_torch).rules == []
    assert machine.healthy().check().rules == []


def test_a_cpu_build_beside_rocm_gets_no_cuda_build(machine, cpu_torch):
    install_rocm(machine.amd_gpu(MI200).nodes(*NODES))
    verdict = machine.check(cpu_torch)
    assert verdict.is_only("cpu-build", "gfx90a") and "ROCm" in verdict.advice and not verdict.automatic


def test_a_rocm_build_on_an_nvidia_machine(machine, rocm_torch):
    verdict = machine.healthy().check(rocm_torch)
    assert verdict.is_only("rocm-build-on-nvidia") and verdict.automatic


def test_no_access_to_kfd(machine, rocm_torch):
    machine.amd_gpu(MI200).write("/.dockerenv")
    assert machine.check(rocm_torch).is_only("rocm-device-missing", "--device /dev/kfd")
    machine.nodes(*NODES, denied=True, mode=0o660)
    assert machine.check(rocm_torch).is_only("rocm-device-denied", "/dev/kfd")


def test_a_missing_target_and_the_override_that_serves(machine, rocm_torch):
    verdict = machine.amd_gpu(RX6700).nodes(*NODES).check(rocm_torch)
    assert verdict.is_only("rocm-gpu-unsupported", "gfx1031", "gfx1030")
    assert "HSA_OVERRIDE_GFX_VERSION=10.3.0" in verdict.advice
    assert machine.check(rocm_torch, HSA_OVERRIDE_GFX_VERSION="10.3.0").rules == []


def test_a_declared_target(machine, rocm_torch):
    assert machine.check(rocm_torch, gpu=("gfx942", "gfx90a")).is_only("rocm-gpu-unsupported", "gfx942")
    assert machine.check(rocm_torch, gpu=("gfx90a",)).rules == []


def test_an_unserved_integrated_gpu_is_a_note(machine, rocm_torch):
    verdict = machine.amd_gpu(RX7900, RYZEN).nodes(*NODES).check(rocm_torch)
    assert (verdict.rules, verdict.notes) == ([], ["rocm-gpu-partly-served"])


@pytest.mark.parametrize(
    ("value", "rule", "severity"),
    [
        ("10.3.0", "rocm-override-wrong", "error"),
        ("gfx1100", "rocm-override-wrong", "error"),
        ("11.0.2", "rocm-override-needless", "error"),
        ("11.0.1", "rocm-override-needless", "warning"),
    ],
)
def test_a_stale_override(machine, rocm_torch, value, rule, severity):
    verdict = machine.amd_gpu(RX7900).nodes(*NODES).check(rocm_torch, HSA_OVERRIDE_GFX_VERSION=value)
    assert verdict.is_only(rule, f"HSA_OVERRIDE_GFX_VERSION={value}", severity=severity)


def test_masks_narrow_each_other(machine, rocm_torch):
    machine.amd_gpu(MI200, MI200).nodes(*NODES)
    assert machine.check(rocm_torch, HIP_VISIBLE_DEVICES="1").rules == []
    verdict = machine.check(rocm_torch, ROCR_VISIBLE_DEVICES="1", HIP_VISIBLE_DEVICES="1")
    assert verdict.is_only("rocm-devices-masked", 'HIP_VISIBLE_DEVICES="1"')


def test_a_generic_target_serves_its_family():
    fit = gfx_fit(["gfx11-generic"], [Gpu(0, "", gfx="gfx1103"), Gpu(1, "", gfx="gfx1201")], None, TABLES.amd)
    assert (fit.served, fit.unserved) == (("gfx1103",), ("gfx1201",))


BUNDLE = offload_bundle(["gfx942:sramecc+", "gfx10-3-generic"])
NARROW = offload_bundle(["gfx942"])
BOTH = ("gfx942", "gfx10-3-generic")


def compressed(version, method, packed):
    layout, size = ("<HHI12x", 24) if version == 2 else ("<HHQ16x", 32)
    return (b"CCOB" + struct.pack(layout, version, method, size + len(packed)) + packed).ljust(4096, b"\0")


@pytest.mark.parametrize(
    ("content", "targets"),
    [
        (NARROW.ljust(4096, b"\0") + BUNDLE, BOTH),
        (compressed(2, 0, zlib.compress(BUNDLE)), BOTH),
        (compressed(3, 1, zstandard.compress(NARROW)) + compressed(3, 1, zstandard.compress(BUNDLE)), BOTH),
        (compressed(3, 1, b"not zstd"), ()),
        (compressed(9, 1, zstandard.compress(BUNDLE)), ()),
        (BUNDLE[:-5], ()),
    ],
    ids=["plain", "zlib", "zstd", "garbled", "a later format", "cut short"],
)
def test_bundles_are_read_whole_or_not_at_all(tmp_path, content, targets):
    assert gfx_targets([str(hip_library(tmp_path / "lib.so", content))]) == targets


@given(st.integers(0, len(BUNDLE) - 1), st.integers(0, 255))
def test_a_damaged_table_is_read_or_refused(at, byte):
    with contextlib.suppress(Malformed):
        assert len(list(bundle_entries(BUNDLE[:at] + bytes([byte]) + BUNDLE[at + 1 :]))) <= 3
