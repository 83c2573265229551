"""Which build a plan asks for, by machine, Python and conda channel."""

import shutil
from pathlib import Path

import pytest
from msgspec.structs import replace
from repair_harness import RepairTarget, described, fingerprint, run
from support.indexes import publish_conda

from cudadoctor.catalog import load_cuda_tables
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.driver import Driver, Gpu
from cudadoctor.model.facts.environment import Installer
from cudadoctor.model.facts.frameworks import Framework
from cudadoctor.model.facts.host import Host
from cudadoctor.model.facts.packages import Package
from cudadoctor.repair.planner.builds import swap_build
from cudadoctor.repair.planner.components import provide
from cudadoctor.repair.planner.goals import Draft
from cudadoctor.repair.planner.steps import steps_of

TABLES = load_cuda_tables("linux")
VENV = described(Path("/env"), "venv", pip=Installer("pip", ("pip",)))
CONDA = described(Path("/env"), "conda", conda=Installer("conda", ("conda",)), channels=("pytorch",))
GH200, GB200, A100 = "9.0", "10.0", "8.0"


def steps(framework, environment, cuda, capability, packages=(), parent=None):
    driver = Driver(cuda=cuda, gpus=(Gpu(0, "GPU", capability),))
    frameworks = (framework, parent) if parent else (framework,)
    installed = (*(one.package for one in frameworks), *packages)
    facts = Facts(environment, Host("Linux"), driver, packages=installed, frameworks=frameworks)
    draft = Draft()
    for change in swap_build(framework, (), facts, TABLES):
        draft.add(change, [("fault", "subject")])
    return steps_of(draft, facts)


def wheel_for(name, version, cuda, capability, built_for=None, **environment):
    """What is asked for in place of that release, or None."""
    package = Package(name, version, "pip", VENV.site_packages[0])
    framework = Framework(
        name.removesuffix("-gpu"), package, name, "cuda" if built_for else "cpu", cuda=built_for
    )
    change = steps(framework, replace(VENV, **environment), cuda, capability)[-1].packages
    return change and change.requirements[0]


def test_a_cpu_build_with_no_table_gets_condas_cuda_build():
    package = Package("booster", "3.3", "conda", "/env", "py311_0")
    [step] = steps(Framework("booster", package, "booster", "cpu"), CONDA, "12.4", A100)
    assert set(step.packages.requirements) == {"booster=*=*cuda*", "cuda-version=12"}


@pytest.mark.parametrize(
    ("name", "option"),
    [
        ("vllm", "--extra-index-url"),
        ("flash-attn", "--extra-index-url"),
        ("never-heard-of", "--extra-index-url"),
        ("torchvision", "--index-url"),
        ("xformers", "--index-url"),  # PyPI has another CUDA's build under the same version
    ],
)
def test_pip_keeps_the_users_index_for_an_addon_that_the_makers_index_lacks(name, option):
    site = VENV.site_packages[0]
    torch = Framework("torch", Package("torch", "2.7.1+cu126", "pip", site), "torch", "cuda", cuda="12.6")
    addon = Framework(name, Package(name, "0.1", "pip", site), name, "cuda", extends="torch")
    [step] = steps(addon, VENV, "12.6", A100, parent=torch)
    assert f" {option} https://download.pytorch.org/whl/cu126 " in " ".join(step.command)


def conda_torch(version, build):
    return Framework("torch", Package("pytorch", version, "conda", "/env", build), "torch", "cpu")


@pytest.mark.parametrize(
    ("version", "cuda", "capability", "wanted"),
    [
        ("2.6.0", "12.8", GH200, "torch==2.6.0+cu126"),
        ("2.7.1", "12.8", GH200, "torch==2.7.1+cu128"),
        ("2.8.0", "12.8", GH200, "torch==2.8.0+cu129"),
        ("2.8.0", "12.8", GB200, "torch==2.8.0+cu129"),
        ("2.10.0", "12.8", GB200, "torch==2.10.0+cu128"),
        ("2.14.1", "12.8", GB200, "torch==2.11.0+cu128"),
        ("2.14.1", "12.8", A100, "torch==2.14.1+cu126"),
        ("2.16.0", "13.0", GH200, "torch==2.16.0"),
    ],
)
def test_torch_for_an_arm_server(version, cuda, capability, wanted):
    assert wheel_for("torch", version, cuda, capability, machine="aarch64") == wanted


@pytest.mark.parametrize(
    ("name", "version", "cuda", "built_for", "on_x86", "on_arm"),
    [
        ("onnxruntime-gpu", "1.32.0", "12.8", "13", "onnxruntime-gpu[cuda,cudnn]==1.26.0", None),
        ("onnxruntime", "1.28.0", "13.0", None, *(f"onnxruntime-gpu[cuda,cudnn]==1.{n}.0" for n in (28, 29))),
        ("ctranslate2", "4.9.4", "11.8", "12", "ctranslate2==3.24.0", None),
        ("xgboost", "3.0.5", "12.8", None, "xgboost==3.0.5", "xgboost==3.2.0"),
        ("jax", "0.4.38", "12.8", None, "jax[cuda12]==0.4.38", "jax[cuda12]==0.4.30"),
        ("tensorflow", "2.15.0", "12.8", None, "tensorflow[and-cuda]==2.15.1", None),
        ("tensorflow", "2.22.0", "12.8", None, "tensorflow[and-cuda]==2.22.0", None),
    ],
)
def test_only_a_machine_with_a_gpu_wheel_is_offered_one(name, version, cuda, built_for, on_x86, on_arm):
    wheels = [
        wheel_for(name, version, cuda, GH200, built_for, machine=machine, python_version="3.11")
        for machine in ("x86_64", "aarch64")
    ]
    assert wheels == [on_x86, on_arm]


@pytest.mark.parametrize(
    ("version", "cuda", "capability", "wanted"),
    [
        ("2.11.0", "12.8", A100, "torch==2.11.0+cu128"),
        ("2.11.0", "12.6", A100, "torch==2.11.0+cu126"),
        ("2.11.0", "13.0", "7.0", "torch==2.11.0+cu126"),
        ("2.7.1", "11.8", A100, "torch==2.7.1+cu118"),
    ],
)
def test_the_same_version_comes_in_the_newest_line_that_fits(version, cuda, capability, wanted):
    assert wheel_for("torch", version, cuda, capability, "13.0") == wanted


def test_a_cpu_release_with_no_gpu_namesake_gets_the_nearest():
    wanted = wheel_for("onnxruntime", "1.23.1", "12.8", A100, python_version="3.11")
    assert wanted == "onnxruntime-gpu[cuda,cudnn]==1.23.2"


@pytest.mark.parametrize(("python", "wanted"), [("3.14", "torch==2.10.0"), ("3.15", None)])
def test_another_release_must_have_a_wheel_for_the_python(python, wanted):
    assert wheel_for("torch", "2.16.0", "12.8", A100, "13.2", python_version=python) == wanted


@pytest.mark.parametrize(
    ("build", "cuda", "capability", "words"),
    [
        ("cpu_mkl_py311_h1_0", "12.4", A100, "pytorch=2.5.1=cuda12*"),
        ("py3.11_cpu_0", "12.4", A100, "--channel nvidia pytorch=2.5.1=py3*_cuda12* pytorch-cuda=12 "),
        ("py3.11_cpu_0", "11.8", A100, "--channel nvidia pytorch=2.5.1=py3*_cuda11.8* pytorch-cuda=11.8 "),
    ],
)
def test_a_conda_build_stays_with_its_channel(build, cuda, capability, words):
    (step,) = steps(conda_torch("2.5.1", build), CONDA, cuda, capability)
    assert f"--channel pytorch {words}" in " ".join(step.command)


def test_the_pytorch_channel_has_no_build_for_blackwell():
    (step,) = steps(conda_torch("2.5.1", "py3.11_cpu_0"), CONDA, "12.8", GB200)
    assert (step.safety, step.command) == ("manual", None)


@pytest.fixture
def pytorch_channel(tmp_path, monkeypatch):
    """The names, build strings and dependencies of the pytorch and nvidia channels, in local folders."""
    # By address, since a bare name would lead to the real channel.
    channels = tuple((tmp_path / name).as_uri() for name in ("pytorch", "nvidia"))
    monkeypatch.setenv("CONDA_CHANNELS", channels[0])
    monkeypatch.setenv("MAMBA_OFFLINE", "true")
    monkeypatch.setenv("CONDA_PKGS_DIRS", str(tmp_path / "cache"))
    channel = tmp_path / "pytorch"
    publish_conda(channel, "cpuonly", "2.0", depends=["pytorch-mutex 1.0 cpu"])
    for kind in ("cpu", "cuda"):
        publish_conda(channel, "pytorch-mutex", "1.0", kind)
    publish_conda(channel, "pytorch", "2.5.1", "py3.11_cpu_0", depends=["pytorch-mutex 1.0 cpu"])
    publish_conda(channel, "torchvision", "0.20.1", "py311_cpu", depends=["pytorch 2.5.1"])
    for cuda in ("11.8", "12.4"):
        depends = ["pytorch-mutex 1.0 cuda", f"pytorch-cuda {cuda}.*"]
        publish_conda(tmp_path / "nvidia", "cuda-runtime", cuda)
        publish_conda(channel, "pytorch-cuda", cuda, depends=[f"cuda-runtime {cuda}.*"])
        publish_conda(channel, "pytorch", "2.5.1", f"py3.11_cuda{cuda}_cudnn9.1.0_0", depends=depends)
        publish_conda(channel, "torchvision", "0.20.1", f"py311_cu{cuda.replace('.', '')}", depends=depends)
    program, prefix = shutil.which("micromamba"), tmp_path / "env"
    run(program, "create", "--yes", "-p", prefix, "-c", channels[0], "pytorch", "torchvision", "cpuonly")
    installer = Installer("micromamba", (program,))
    return RepairTarget(described(prefix, "conda", conda=installer, channels=channels))


@pytest.mark.tools
def test_a_cpu_torch_of_the_pytorch_channel_is_swapped_with_its_addon(pytorch_channel):
    environment, before = pytorch_channel.environment, fingerprint(pytorch_channel.prefix)
    torch = conda_torch("2.5.1", "py3.11_cpu_0")
    others = [Package(name, "1", "conda", environment.prefix) for name in ("cpuonly", "pytorch-mutex")]
    swap = steps(torch, environment, "12.4", A100, others)
    assert [(step.packages.action, step.packages.index) for step in swap] == [
        ("remove", None),
        ("install", None),
    ]
    outcome = pytorch_channel.fix(*swap)
    assert outcome.state == "repaired", outcome.reason
    vision = Package("torchvision", "0.20.1", "conda", environment.prefix, "py311_cpu")
    addon = Framework("torchvision", vision, "torchvision", "cpu", extends="torch")
    outcome = pytorch_channel.fix(*steps(addon, environment, "12.4", A100, parent=torch))
    assert outcome.state == "repaired", outcome.reason
    assert pytorch_channel.versions() == {
        "cuda-runtime": "12.4 0",
        "pytorch": "2.5.1 py3.11_cuda12.4_cudnn9.1.0_0",
        "pytorch-cuda": "12.4 0",
        "pytorch-mutex": "1.0 cuda",
        "torchvision": "0.20.1 py311_cu124",
    }
    assert [pytorch_channel.undo().state for _ in range(2)] == ["restored", "restored"]
    assert fingerprint(pytorch_channel.prefix) == before


def test_an_extra_is_asked_only_of_releases_that_have_it():
    numba = Framework("numba", Package("numba", "0.58.0", "pip", ""), "numba", "cuda")
    facts = Facts(VENV, Host("Linux"), Driver(), packages=(numba.package,), frameworks=(numba,))
    [install] = provide(TABLES.components["nvvm"], numba, facts, TABLES)
    assert install.wanted == "numba-cuda[cu12]>=0.14"
