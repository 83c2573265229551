import pytest
from support.binaries import shared_library


@pytest.mark.parametrize(
    ("file", "variables", "option"),
    [
        ("/.dockerenv", {}, "--gpus all"),
        ("/run/.containerenv", {}, "--device nvidia.com/gpu=all"),
        ("/.singularity.d/runscript", {}, "--nv"),
        ("/.dockerenv", {"KUBERNETES_SERVICE_HOST": "cluster.invalid"}, "nvidia.com/gpu: 1"),
    ],
)
def test_a_container_without_the_gpu(machine, file, variables, option):
    machine.module().write(file)
    verdict = machine.check(**variables)
    assert verdict.is_only("container-without-gpu", option)
    assert option in verdict.advice and not verdict.automatic


def test_an_image_with_libraries_and_no_devices(machine):
    machine.module().driver().write("/.dockerenv")
    assert machine.check(FAKE_GPUS="", FAKE_NVML="").is_only("container-without-gpu", "no /dev/nvidia*")


def test_void_is_what_cdi_sets_in_a_working_container(machine):
    machine.healthy().write("/.dockerenv")
    assert machine.check(NVIDIA_VISIBLE_DEVICES="void", NVIDIA_DRIVER_CAPABILITIES="utility").rules == []


def test_a_cpu_container_on_a_gpu_host_is_silent(machine, cpu_torch):
    machine.module().write("/.dockerenv")
    assert machine.check(cpu_torch).rules == []


def test_a_container_without_the_compute_capability(machine):
    machine.module().nodes().driver(cuda=False).write("/.dockerenv")
    verdict = machine.check(NVIDIA_DRIVER_CAPABILITIES="utility")
    assert verdict.is_only("container-without-compute", "NVIDIA_DRIVER_CAPABILITIES: utility")


def test_a_build_step_is_told_to_say_so(machine):
    machine.module().write("/.dockerenv")
    machine.write(
        "/proc/self/mountinfo", "9 8 8:1 /docker/buildkit/executor/resolv.conf /etc/resolv.conf ro\n"
    )
    verdict = machine.check()
    assert verdict.is_only("driver-missing") and verdict.advice.endswith("add --build.")


def test_a_login_node(machine):
    machine.write("/bin/sbatch").chmod(0o755)
    verdict = machine.check()
    assert verdict.is_only("cluster-login-node") and "srun --gpus=1" in verdict.advice
    assert machine.check(gpu=("A100",)).rules == []


def test_a_job_that_asked_for_no_gpu(machine, cpu_torch):
    machine.module().driver().nodes("nvidiactl", "nvidia-uvm").nodes("nvidia0", denied=True)
    job = {"SLURM_JOB_ID": "4711", "FAKE_GPUS": "", "FAKE_NVML": ""}
    assert machine.check(**job).is_only("cluster-job-without-gpu", "4711")
    assert machine.check(cpu_torch, **job).rules == []


def test_a_job_on_a_cluster_that_schedules_no_gpus(machine):
    assert machine.healthy().check(SLURM_JOB_ID="4711").rules == []


def test_a_module_that_shadows_the_wheels(machine):
    folder = machine.root / "apps/cuda/12.1/lib64"
    shared_library(
        folder / "libnvJitLink.so.12.1.105", soname="libnvJitLink.so.12", defines=["__nvJitLinkCreate_12_1"]
    )
    (folder / "libnvJitLink.so.12").symlink_to("libnvJitLink.so.12.1.105")
    modules = {"LOADEDMODULES": "gcc/12:cuda/12.1", "gpu": ("A100",)}
    assert machine.check(**modules, LD_LIBRARY_PATH=folder).is_only("library-shadowed", "module: cuda/12.1")
    assert machine.check(**modules).rules == []
