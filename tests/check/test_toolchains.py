"""--for extensions and the packages that compile, on staged toolkits. tests/real_stacks has real ones."""

import json
import shutil
import subprocess

import pytest
from msgspec.structs import replace
from support.binaries import cuda_tool, program
from support.environments import TRIGGERED, clean_variables, doctor
from support.frameworks import add_torch
from support.toolchains import add_compiler_wheels, add_torch_13, host_programs, whole_toolkit, write

from cudadoctor.discover import sysroot
from cudadoctor.discover.host import limits
from cudadoctor.model.actions import MakeLinks
from cudadoctor.model.facts.environment import Project
from cudadoctor.model.options import Options
from cudadoctor.report.steps import description
from cudadoctor.workflows import check as workflow


class Outcome:
    def __init__(self, diagnosis):
        TRIGGERED.update(check.rule for check in diagnosis.checks if check.outcome == "fail")
        self.diagnosis, self.faults = diagnosis, (*diagnosis.errors, *diagnosis.warnings)
        self.rules = [finding.rule for finding in self.faults]
        self.notes = {one.rule: one.message for one in diagnosis.roots if one.severity == "info"}
        self.steps = workflow.plan(diagnosis).steps
        automatic = [step for step in self.steps if step.safety != "manual"]
        self.variables = [(step.variable.name, step.variable.value) for step in automatic if step.variable]
        links = [step.action.links for step in automatic if isinstance(step.action, MakeLinks)]
        self.links = {link.path: link.target for folder in links for link in folder}
        self.installs = [word for step in automatic if step.packages for word in step.packages.requirements]

    @property
    def words(self):
        return "\n".join([self.faults[0].message, *self.faults[0].evidence])


@pytest.fixture
def programs(tmp_path):
    return host_programs(tmp_path / "programs")


@pytest.fixture
def examine(env, programs, tmp_path, monkeypatch):
    monkeypatch.setattr(sysroot, "ROOT", str(tmp_path / "machine"))
    env.record("setuptools", "80.0", [])

    def run(*check_for, quick=True, driver=None, gpu=(), **variables):
        options = Options(
            env=str(env.prefix), build=True, quick=quick, check_for=check_for, driver=driver, gpu=gpu
        )
        return Outcome(workflow.check(options, shell=clean_variables(**{"PATH": programs} | variables)))

    return run


def test_a_whole_toolkit_of_another_minor_is_healthy(torch_env, examine, tmp_path):
    result = examine("Extensions", gpu=("H100", "A100"), CUDA_HOME=whole_toolkit(tmp_path / "cuda", "12.9"))
    assert result.rules == []
    assert 'set TORCH_CUDA_ARCH_LIST="8.0;9.0" and MAX_JOBS=' in result.notes["build-settings"]
    assert result.notes["nvcc-missing"].startswith("CMake finds no nvcc")


def test_without_the_option_no_compiler_is_asked_for(torch_env, examine):
    result = examine()
    assert (result.rules, result.diagnosis.facts.toolchains) == ([], ())


def test_cuda_12_gets_a_command_and_then_its_toolkit(torch_env, examine):
    result = examine("extensions")
    assert result.rules == ["nvcc-missing"] and result.faults[0].severity == "error"
    (advice,) = result.steps
    assert advice.safety == "manual" and {"cuda-nvcc-impl", "cuda-version=12.4"} <= set(advice.command)

    root = torch_env.prefix / "cuda-toolkit"
    assert str(root) in advice.command
    whole_toolkit(root, "12.4", include="targets/x86_64-linux/include", lib="lib")
    variables = dict(examine("extensions").variables)
    assert variables["CUDA_HOME"] == str(root)
    assert variables["CPATH"] == f"{root}/targets/x86_64-linux/include"


def test_cuda_13_gets_wheels_links_and_variables(env, examine):
    root = add_torch_13(env)
    result = examine("extensions")
    assert result.installs == ["cuda-toolkit[crt,nvcc,nvvm]==13.0.*"]
    assert result.links[f"{root}/lib/libcudart.so"] == "libcudart.so.13" and f"{root}/lib64" in result.links
    assert dict(result.variables) == {
        "CUDA_HOME": str(root),
        "CUDACXX": f"{root}/bin/nvcc",
        "CUDAToolkit_ROOT": str(root),
    }


def test_in_a_project_the_links_and_variables_wait_for_its_tool(env, examine):
    add_torch_13(env)
    diagnosis = examine("extensions").diagnosis
    folder = str(env.prefix.parent)
    environment = replace(
        diagnosis.facts.environment, project=Project("uv", folder, f"{folder}/pyproject.toml")
    )
    plan = workflow.plan(replace(diagnosis, facts=replace(diagnosis.facts, environment=environment)))
    assert plan.automatic == () and "add" in plan.steps[0].command
    assert description(plan.steps[-1]).startswith("Then run `cudadoctor fix`")


@pytest.mark.parametrize(
    ("nvcc", "nvvm", "named", "extras"),
    [
        ("13.5", "13.5", "cuda_runtime.h of CUDA 13.0", "crt,nvcc,nvvm"),
        ("13.0", "13.5", "NVVM of CUDA 13.5", "nvvm"),
    ],
)
def test_wheels_of_two_releases_are_brought_to_the_runtimes(env, examine, nvcc, nvvm, named, extras):
    add_torch_13(env)
    result = examine("extensions", CUDA_HOME=add_compiler_wheels(env, nvcc, nvvm))
    assert result.rules == ["nvcc-other-headers"] and named in result.words
    assert result.installs == [f"cuda-toolkit[{extras}]==13.0.*"]


def test_wheels_that_lack_only_the_link_get_no_install(env, examine):
    add_torch_13(env)
    root = add_compiler_wheels(env, "13.0")
    result = examine("extensions", CUDA_HOME=root)
    assert result.rules == ["build-lacks-library"] and "-lcudart" in result.words
    assert not result.installs and f"{root}/lib/libcudart.so" in result.links


def test_a_small_toolkit_borrows_the_wheels_headers(torch_env, examine, tmp_path):
    root = whole_toolkit(tmp_path / "cuda", "12.4", without=["cusparse.h"])
    assert [step.safety for step in examine("extensions", CUDA_HOME=root).steps] == ["manual"]

    folder = write(torch_env.site / "nvidia/cusparse/include/cusparse.h").parent
    result = examine("extensions", CUDA_HOME=root)
    assert result.rules == ["build-lacks-header"] and "cusparse.h" in result.faults[0].message
    assert ("CPATH", str(folder)) in result.variables
    assert examine("extensions", CUDA_HOME=root, CPATH=folder).rules == []
    assert examine("extensions", CUDA_HOME=root, CFLAGS=f"-O2 -isystem {folder}").rules == []


@pytest.mark.parametrize(("version", "rule"), [("13.0", "nvcc-other-major"), (None, "nvcc-missing")])
def test_a_fitting_toolkit_on_the_machine_is_used(torch_env, examine, tmp_path, version, rule):
    whole_toolkit(tmp_path / "machine/usr/local/cuda-12.9", "12.9")
    best = whole_toolkit(tmp_path / "machine/usr/local/cuda-12.4", "12.4")
    if version:
        whole_toolkit(tmp_path / "other", version)
    result = examine("extensions", CUDA_HOME=tmp_path / "other")
    assert result.rules == [rule]
    assert ("CUDA_HOME", str(best)) in result.variables and not result.installs


def test_a_wrapper_on_path_hides_its_toolkit_from_torch(torch_env, examine, programs, tmp_path):
    root = whole_toolkit(tmp_path / "cuda", "12.4")
    program(programs / "nvcc", f"#$ _HERE_={root}/bin\nCuda compilation tools, release 12.4, V12.4.131")
    program(root / "bin/nvcc", "Cuda compilation tools, release 12.4, V12.4.131")
    result = examine("extensions")
    assert result.rules == ["build-lacks-header"] and result.variables == [("CUDA_HOME", str(root))]


def test_gcc_past_the_toolkits_own_limit(torch_env, examine, programs, tmp_path):
    root = whole_toolkit(tmp_path / "cuda", "12.4", gcc_limit=5)
    result = examine("extensions", CUDA_HOME=root)
    assert result.rules == ["gcc-too-new"] and not result.variables
    assert examine("extensions", CUDA_HOME=root, NVCC_APPEND_FLAGS="-allow-unsupported-compiler").rules == []

    older = [program(programs / name, "5.5.0") for name in ("gcc-5", "g++-5")]
    assert dict(examine("extensions", CUDA_HOME=root).variables)["CXX"] == str(older[1])
    assert examine("extensions", CUDA_HOME=root, CC="ccache gcc-5 -m64").rules == []


@pytest.mark.parametrize(
    ("version", "lacking", "line", "rule"),
    [
        ("13.0", None, "CUDA (13.0) mismatches the version that was used to compile", "nvcc-other-major"),
        ("12.4", "include/cusparse.h", "fatal error: cusparse.h: No such file", "build-lacks-header"),
    ],
)
def test_a_failed_builds_log_is_confirmed_by_the_toolchain(
    torch_env, programs, tmp_path, version, lacking, line, rule
):
    torch_env.record("setuptools", "80.0", [])
    root = whole_toolkit(tmp_path / "cuda", version)
    if lacking:
        (root / lacking).unlink()
    result = doctor(
        "explain", "--env", torch_env.prefix, "--format", "json", line, CUDA_HOME=root, PATH=programs
    )
    report = json.loads(result.stdout)
    causes = {one["rule"]: one["confirmed"] for one in report["causes"]}
    assert next(iter(causes.items())) == (rule, True)
    assert report["next_step"].endswith(f"fix --dry-run --for extensions --env {torch_env.prefix}")


def test_the_systems_own_parts_are_named(torch_env, examine, programs, tmp_path):
    (programs / "c++").unlink()
    write(tmp_path / "machine/usr/bin/apt-get")
    shutil.rmtree(next(torch_env.site.glob("setuptools-*")))
    result = examine("extensions", CUDA_HOME=whole_toolkit(tmp_path / "cuda", "12.4"))
    assert result.rules == ["build-lacks-tool", "build-lacks-package"]
    assert result.installs == ["setuptools>=1"]
    assert description(result.steps[-1]).endswith("apt-get install g++")


@pytest.mark.parametrize(
    ("listed", "rules"),
    [
        ("8.0;9.0a", []),
        ("8.0+PTX", []),
        ("Ampere Hopper", []),
        ("7.5 8.6", ["build-omits-gpu"]),
        ("9.0;12.0", ["nvcc-lacks-gpu"]),
    ],
)
def test_the_list_of_architectures(torch_env, examine, tmp_path, listed, rules):
    root = whole_toolkit(tmp_path / "cuda", "12.4")
    assert examine("extensions", gpu=("H100",), CUDA_HOME=root, TORCH_CUDA_ARCH_LIST=listed).rules == rules


def test_cmake_counts_without_torch_and_ignores_cuda_home(examine, tmp_path):
    root = whole_toolkit(tmp_path / "cuda", "13.0")
    result = examine("extensions", CUDA_HOME=root)
    assert result.rules == ["nvcc-missing"] and ("CUDACXX", f"{root}/bin/nvcc") in result.variables

    result = examine("extensions", gpu=("H100",), CUDACXX=root / "bin/nvcc")
    assert result.rules == [] and result.diagnosis.status == "ok"
    assert 'CUDAARCHS="90"' in result.notes["build-settings"]
    assert examine("extensions", driver="550", CUDA_PATH=root).rules == ["nvcc-newer-than-driver"]


def failing_nvcc(root, says):
    version = cuda_tool(root / "bin/nvcc", "12.4").read_text().splitlines()[1]
    write(root / "bin/nvcc", f"#!/bin/sh\n[ $1 = --version ] && {version} && exit\necho '{says}'\nexit 1\n")


@pytest.mark.parametrize(
    ("says", "rule", "named"),
    [
        ("k.cu:1:10: fatal error: crt/mma.h: No such file or directory", "build-lacks-header", "crt/mma.h"),
        ("/usr/bin/ld: cannot find -lcudadevrt", "build-lacks-library", "libcudadevrt.so"),
        (
            "mathcalls.h(79): error: exception specification is incompatible",
            "build-failed",
            "mathcalls.h(79)",
        ),
    ],
)
def test_a_real_failure_outranks_the_files(examine, tmp_path, says, rule, named):
    root = whole_toolkit(tmp_path / "cuda", "12.4")
    failing_nvcc(root, says)
    assert examine("extensions", CUDA_PATH=root).rules == []
    result = examine("extensions", quick=False, CUDA_PATH=root)
    assert result.rules == [rule] and named in result.words


@pytest.mark.parametrize(
    ("source", "rule", "installs"),
    [
        ("import pkg_resources", "import-mismatch", ["setuptools<82"]),
        ("from setuptools import packaging", "import-mismatch", ["setuptools!=82.0"]),
        ("import packaging", "import-lacks-module", ["packaging"]),
        ("raise KeyError('colour')", "build-failed", []),
    ],
)
def test_a_python_error_in_the_trial_is_blamed_as_an_imports(
    torch_env, examine, tmp_path, source, rule, installs
):
    shutil.rmtree(next(torch_env.site.glob("setuptools-*")))
    torch_env.record("setuptools", "82.0", [torch_env.write("setuptools/__init__.py", "setup = None")])
    files = [torch_env.write("torch/utils/cpp_extension.py", source)]
    with open(next(torch_env.site.glob("torch-*/RECORD")), "a") as record:
        record.writelines(f"\n{file.relative_to(torch_env.site)},,\n" for file in files)
    result = examine("extensions", quick=False, CUDA_HOME=whole_toolkit(tmp_path / "cuda", "12.4"))
    assert (result.rules, result.installs) == ([rule], installs)
    assert "compiler's first error" not in description(result.steps[0])


def test_a_real_build_outranks_the_files(examine, tmp_path):
    root = whole_toolkit(tmp_path / "cuda", "12.4", without=["cublas_v2.h"])
    assert examine("extensions", CUDA_PATH=root).rules == ["build-lacks-header"]
    assert examine("extensions", quick=False, CUDA_PATH=root).rules == []


def add_deepspeed(env, builder=""):
    files = [env.write("deepspeed/__init__.py"), env.write("deepspeed/ops/op_builder/builder.py", builder)]
    env.record("deepspeed", "0.15.1", files, ["torch"])


def test_deepspeed_brings_its_checks(torch_env, examine, tmp_path):
    add_deepspeed(torch_env)
    (fault,) = examine().faults
    assert (fault.rule, fault.subject, fault.severity) == ("nvcc-missing", "deepspeed", "warning")
    assert examine(CUDA_HOME=whole_toolkit(tmp_path / "newer", "13.0")).rules == ["nvcc-other-major"]

    small = whole_toolkit(tmp_path / "cuda", "12.4", without=["curand_kernel.h"])
    assert examine(CUDA_HOME=small).rules == []
    assert examine("deepspeed", CUDA_HOME=small).rules == ["build-lacks-header"]

    torch_env.library("deepspeed/ops/adam/fused_adam_op.so")
    assert examine().rules == []


def test_deepspeeds_own_list_of_minors_is_read(torch_env, examine, tmp_path):
    add_deepspeed(torch_env, '\ncuda_minor_mismatch_ok = {\n    12: ["12.0", "12.4", "12.5"],\n}\n')
    assert examine(CUDA_HOME=whole_toolkit(tmp_path / "listed", "12.5")).rules == []
    newer = whole_toolkit(tmp_path / "newer", "12.8")
    assert examine(CUDA_HOME=newer).rules == ["nvcc-other-major"]
    assert examine(CUDA_HOME=newer, DS_SKIP_CUDA_CHECK=1).rules == []


def test_flashinfer_counts_only_where_it_was_asked_for(torch_env, examine):
    torch_env.record("flashinfer-python", "0.7.8", [torch_env.write("flashinfer/__init__.py")], ["torch"])
    assert [(one.rule, one.severity) for one in examine().faults] == [("nvcc-missing", "error")]
    torch_env.record("server", "1.0", [torch_env.write("server.py")], ["flashinfer-python"])
    assert examine().rules == []


def add_triton(env, version, links="cuda", tools=(("ptxas", "12.4"),)):
    files = [
        env.write("triton/__init__.py"),
        env.write("triton/backends/nvidia/driver.py", f"libraries = ['{links}']\n"),
        *(cuda_tool(env.site / "triton/backends/nvidia/bin" / name, cuda) for name, cuda in tools),
    ]
    env.record("triton", version, files)


def test_the_driver_gets_a_link_that_a_linker_finds_and_undo_removes(
    torch_env, stand_in_driver, programs, tmp_path
):
    add_triton(torch_env, "3.1.0")
    driver = tmp_path / "driver"
    driver.mkdir()
    shutil.copy(stand_in_driver / "libcuda.so.1", driver)
    variables = {"LD_LIBRARY_PATH": driver, "CUDA_HOME": whole_toolkit(tmp_path / "cuda", "12.4")}
    if subprocess.check_output(["gcc", "-print-file-name=libcuda.so"]).startswith(b"/"):
        pytest.skip("this host's own driver can be linked")
    assert torch_env.quick(**variables).rules == []
    assert torch_env.quick("--for", "torch.compile", **variables).rules == ["driver-link-missing"]

    before, options = sorted(torch_env.prefix.rglob("*")), ("--env", torch_env.prefix)
    repair = ("fix", *options, "--build", "--quick", "--for", "torch.compile")
    linking = ["gcc", "-shared", "-x", "c", "/dev/null", "-lcuda", "-o", str(tmp_path / "linked.so")]
    assert doctor(*repair, "--yes", **variables).returncode == 0
    assert doctor("run", *options, "--", *linking).returncode == 0
    assert doctor("undo", *options, "--yes").returncode == 0
    assert sorted(torch_env.prefix.rglob("*")) == before
    assert doctor("run", *options, "--", *linking).returncode == 1

    script = doctor(*repair, "--dry-run", "--format", "shell", **variables).stdout
    subprocess.run(["sh", "-c", f"{script}\n{' '.join(linking)}"], check=True)


def test_a_triton_that_links_by_the_versioned_name_needs_no_link(torch_env, examine, stand_in_driver):
    add_triton(torch_env, "3.9.0", links="libcuda.so.1")
    assert examine("torch.compile", LD_LIBRARY_PATH=stand_in_driver).diagnosis.facts.toolchains == ()


@pytest.mark.parametrize(
    ("version", "gpu", "variable", "rules"),
    [
        ("3.9.0", "V100", None, []),
        ("3.9.0", "H100", "TRITON_PTXAS_PATH", []),
        ("3.9.0", "H100", "TRITON_PTXAS_BLACKWELL_PATH", ["ptxas-predates-gpu"]),
        ("3.6.0", "H100", "TRITON_PTXAS_PATH", ["ptxas-predates-gpu"]),
    ],
)
def test_triton_picks_its_ptxas_by_the_gpu(torch_env, examine, tmp_path, version, gpu, variable, rules):
    add_triton(torch_env, version, tools=[("ptxas", "12.9"), ("ptxas-blackwell", "13.4")])
    variables = {variable: cuda_tool(tmp_path / "old/ptxas", "11.7")} if variable else {}
    result = examine("torch.compile", gpu=(gpu,), **variables)
    assert result.rules == rules and result.variables == [(variable, "")] * len(rules)


def test_triton_passes_over_a_ptxas_that_is_gone(torch_env, examine):
    add_triton(torch_env, "3.1.0")
    assert examine("torch.compile", TRITON_PTXAS_PATH="/gone/ptxas").rules == []


def test_torch_compile_needs_the_triton_that_torch_declares(env, examine):
    metadata = add_torch(env) / "METADATA"
    metadata.write_text(
        metadata.read_text().replace("Version: 2.5.1", "Version: 2.5.1\nRequires-Dist: triton==3.1.0")
    )
    assert examine().rules == []
    result = examine("torch.compile")
    assert (result.rules, result.installs) == (["dependency-missing"], ["triton==3.1.0"])


@pytest.mark.parametrize(
    ("name", "said"), [("torch.compile", "torch is not installed"), ("extension", "did you mean extensions?")]
)
def test_a_purpose_that_cannot_be_examined(env, name, said):
    result = doctor("check", "--env", env.prefix, "--quick", "--for", name)
    assert result.returncode == 2 and said in result.stderr


def test_a_job_has_less_memory_than_its_machine(tmp_path, monkeypatch):
    monkeypatch.setattr(sysroot, "ROOT", str(tmp_path))
    write(tmp_path / "proc/meminfo", f"MemAvailable:   {500 << 20} kB\n")
    assert limits.gigabytes() == 500
    write(tmp_path / "proc/self/cgroup", "0::/slurm/job_1/step_0\n")
    write(tmp_path / "sys/fs/cgroup/slurm/job_1/step_0/memory.max", "max\n")
    write(tmp_path / "sys/fs/cgroup/slurm/job_1/memory.max", f"{32 << 30}\n")
    assert limits.gigabytes() == 32
