"""NVIDIA's and AMD's real libraries and tools, on a host that is staged with unshare. There is no GPU."""

import os
import platform
import re
import shutil
import subprocess
import sys

import pytest
from staged_machine import add_rocm_torch
from support.environments import Venv, doctor

from cudadoctor.binaries.fatbin import gfx_targets

pytestmark = [
    pytest.mark.tools,
    pytest.mark.skipif(platform.machine() != "x86_64", reason="the packages are those for x86-64"),
]

# As root, a real libcuda makes /dev/nvidiactl, so /dev is private.
BARE = """
dev=$(mktemp -d); mount -t tmpfs none "$dev"
for node in null zero urandom; do touch "$dev/$node"; mount --bind /dev/$node "$dev/$node"; done
mount --move "$dev" /dev; rmdir "$dev"
mount -t tmpfs none /proc/driver; mount -t tmpfs none /sys
"""
CARD = """
card=/sys/bus/pci/devices/0000:01:00.0; mkdir -p $card
echo 0x10de > $card/vendor; echo 0x030000 > $card/class
"""
KFD = """
nodes=/sys/class/kfd/kfd/topology/nodes; mkdir -p $nodes/0 $nodes/1; touch /dev/kfd
echo 'gfx_target_version 0' > $nodes/0/properties; echo 'gfx_target_version {}' > $nodes/1/properties
"""


@pytest.fixture(scope="module")
def staged():
    """Gives the words that run a command on a bare host, after the given shell lines."""
    unshare = ["unshare", "-m" if os.geteuid() == 0 else "-Urm"]
    if not shutil.which("unshare") or subprocess.run([*unshare, "sh", "-ec", BARE]).returncode:
        pytest.skip("unshare is not permitted here")
    return lambda lines="": [*unshare, "sh", "-ec", f'{BARE}{lines}\nexec "$@"', "-"]


@pytest.fixture(scope="module")
def nvidia(tmp_path_factory):
    """conda-forge's libcuda as a host's driver, and the toolkit's stub."""
    folder = tmp_path_factory.mktemp("nvidia")
    for name, package in (("compat", "cuda-compat=13.2"), ("stub", "cuda-driver-dev_linux-64=12.4")):
        subprocess.run(
            ["micromamba", "create", "-yq", "-p", folder / name, "-c", "conda-forge", package], check=True
        )
    stubs = folder / "stub/targets/x86_64-linux/lib/stubs"
    (stubs / "libcuda.so.1").symlink_to("libcuda.so")
    return {"driver": (folder / "compat/cuda-compat").rename(folder / "host"), "stubs": stubs}


def unpacked(folder, *packages):
    download = ["apt-get", "download", *packages]
    if not shutil.which("apt-get") or subprocess.run(download, cwd=folder, capture_output=True).returncode:
        pytest.skip(f"apt-get cannot download {packages[0]} here")
    for package in list(folder.glob("*.deb")):
        subprocess.run(["dpkg", "-x", package, folder], check=True)
    return folder


@pytest.fixture(scope="module")
def amd(tmp_path_factory):
    return unpacked(tmp_path_factory.mktemp("amd"), "librocrand1", "rocminfo")


def check(env, wrapper, *folders, **variables):
    path = ":".join(map(str, folders))
    return env.check(
        "--quick", "--ignore=compiler-mismatch", wrapper=wrapper, LD_LIBRARY_PATH=path, **variables
    )


def test_a_real_libcuda_without_its_module(cuda_torch, staged, nvidia):
    result = check(cuda_torch, staged(CARD), nvidia["driver"])
    assert result.rules == ["driver-module-not-loaded"]
    assert "error 100 (CUDA_ERROR_NO_DEVICE)" in result.words and "0000:01:00.0" in result.words


def test_a_real_libcuda_on_a_card_that_nouveau_holds(cuda_torch, staged, nvidia):
    result = check(cuda_torch, staged(CARD + "ln -s ../nouveau $card/driver"), nvidia["driver"])
    assert result.rules == ["driver-other-module"]


def test_the_real_stub_wins_only_from_the_front(cuda_torch, staged, nvidia):
    result = check(cuda_torch, staged(), nvidia["stubs"], nvidia["driver"])
    assert result.rules == ["driver-stub"] and "error 34" in result.words
    assert "driver-stub" not in check(cuda_torch, staged(), nvidia["driver"], nvidia["stubs"]).rules


def test_a_real_linux_driver_inside_wsl(cuda_torch, staged, nvidia, stand_in_driver, tmp_path):
    wsl = f"""
    touch /dev/dxg; mkdir -p {tmp_path}/top/wsl/lib; cp {stand_in_driver}/libcuda.so.1 {tmp_path}/top/wsl/lib
    mount -t overlay none -o lowerdir={tmp_path}/top:/usr/lib /usr/lib
    """
    if subprocess.run([*staged(wsl), "true"]).returncode:
        pytest.skip("overlay mounts are not permitted here")
    result = check(cuda_torch, staged(wsl), nvidia["driver"], "/usr/lib/wsl/lib")
    assert result.rules == ["wsl-linux-driver"]
    assert check(cuda_torch, staged(wsl), "/usr/lib/wsl/lib", nvidia["driver"]).rules == []


def test_a_real_compat_library_names_the_drivers_that_it_takes(cuda_torch, staged, nvidia):
    image = staged(
        f"mount -t tmpfs none /usr/local/cuda 2>/dev/null || mount -t tmpfs none /usr/local; "
        f"mkdir -p /usr/local/cuda; ln -s {nvidia['driver']} /usr/local/cuda/compat"
    )
    for driver, cuda in (("570", "13.2"), ("550", "12.4")):
        words = ("--env", cuda_torch.prefix, "--quick", "--driver", driver, "--gpu", "H100")
        assert doctor("snapshot", *words, wrapper=image).json["facts"]["driver"]["cuda"] == cuda


def test_a_full_check_under_gvisor(working_torch, stand_in_driver, stand_in_nvml, tmp_path):
    runsc = unpacked(tmp_path, "runsc") / "usr/bin/runsc"
    sandbox = [
        "unshare",
        "-m",
        runsc,
        "--root",
        tmp_path / "state",
        "--network=none",
        "--ignore-cgroups",
        "do",
    ]
    if subprocess.run([*sandbox, "true"], capture_output=True).returncode:
        pytest.skip("gVisor cannot run here")
    path = f"LD_LIBRARY_PATH={stand_in_driver}:{stand_in_nvml}"
    result = working_torch.check("--ignore=compiler-mismatch", wrapper=[*sandbox, "env", path])
    assert (result.returncode, result.rules) == (0, [])
    assert {"the numbers are right", "a convolution"} <= {
        test["step"] for test in result.json["tests"] if test["outcome"] == "pass"
    }


def test_the_kernel_denies_a_device_file(cuda_torch, staged, stand_in_driver):
    nodes = "touch /dev/nvidia0 /dev/nvidiactl; chmod 0 /dev/nvidia*"
    wrapper = [*staged(nodes), "setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]
    assert check(cuda_torch, wrapper, stand_in_driver, FAKE_GPUS="").rules == ["devices-denied"]


def test_the_targets_of_a_real_rocm_library(amd):
    library = next(amd.glob("usr/lib/*/librocrand.so.1"))
    named = {
        name.decode() for name in re.findall(rb"hipv4-amdgcn-amd-amdhsa--(gfx\w+)", library.read_bytes())
    }
    assert "gfx90a" in named and set(gfx_targets([str(library)])) == named


@pytest.mark.parametrize(("number", "rules"), [(90010, []), (100301, ["rocm-gpu-unsupported"])])
def test_real_rocm_code_on_the_gpu_that_amds_tool_sees(staged, amd, tmp_path, number, rules):
    env = add_rocm_torch(Venv(tmp_path / "env"), [])
    shutil.copy(next(amd.glob("usr/lib/*/librocrand.so.1")), env.site / "torch/lib/libtorch_hip.so")
    wrapper = staged(KFD.format(number))
    listed = subprocess.check_output(
        [*wrapper, sys.executable, amd / "usr/bin/rocm_agent_enumerator"], text=True
    )
    result = check(env, wrapper)
    assert result.rules == rules
    assert not rules or f"no code for {listed.split()[-1]}." in result.words
