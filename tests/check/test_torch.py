"""torch's faults, on a miniature with the real links and search tags, judged by the real loader."""

import json
import subprocess

import pytest
from support.binaries import nvcc, shared_library
from support.environments import Venv, doctor
from support.frameworks import add_torch, add_torch_addon

pytestmark = pytest.mark.usefixtures("no_host_toolkit")


def old_linker(folder):
    return shared_library(folder / "libnvJitLink.so.12", defines=["__nvJitLinkCreate_12_1"])


def test_a_healthy_torch_is_silent_and_its_import_agrees(torch_env):
    result = torch_env.check("--build")
    assert (result.returncode, result.json["status"], result.rules) == (0, "ok", [])
    assert {"subject": "torch", "step": "import torch", "outcome": "pass"}.items() <= result.json["tests"][
        1
    ].items()


def test_an_old_library_on_the_path_is_the_one_cause(torch_env, tmp_path):
    old = old_linker(tmp_path / "old")
    path = f"/opt/mpi/lib:{old.parent}"
    result = torch_env.check("--build", LD_LIBRARY_PATH=path)
    assert (result.returncode, result.rules) == (1, ["library-shadowed"])
    assert all(
        word in result.words
        for word in (str(old), "LD_LIBRARY_PATH", "__nvJitLinkCreate_12_4", "version 12.1")
    )
    assert [f["caused_by"] for f in result.json["findings"] if f["rule"] == "live-test-failed"] == [
        "library-shadowed"
    ]
    assert torch_env.plan(LD_LIBRARY_PATH=path).descriptions == [f"Drop {old.parent} from LD_LIBRARY_PATH"]


def test_an_entry_that_serves_something_else_stays(torch_env, tmp_path):
    old = old_linker(tmp_path / "old")
    shared_library(old.parent / "libmpi.so.40")
    own = torch_env.site / "nvidia/nvjitlink/lib"
    assert torch_env.plan(LD_LIBRARY_PATH=old.parent).descriptions == [f"Put {own} first on LD_LIBRARY_PATH"]
    assert torch_env.quick(LD_LIBRARY_PATH=f"{own}:{old.parent}").rules == []


def test_a_users_preload_wins_over_rpath(torch_env, tmp_path):
    old = shared_library(tmp_path / "libnccl.so.2")
    result = torch_env.quick(LD_PRELOAD=old)
    assert result.rules == ["library-shadowed"] and "LD_PRELOAD" in result.words
    assert torch_env.plan(LD_PRELOAD=old).descriptions == [f"Drop {old} from LD_PRELOAD"]


def test_a_copy_that_loses_to_rpath_or_is_newer_is_no_fault(torch_env, tmp_path):
    shared_library(tmp_path / "lib/libnccl.so.2")
    newer = [f"__nvJitLinkCreate_12_{minor}" for minor in range(10)] + [f"pad{n}" for n in range(200)]
    shared_library(tmp_path / "lib/libnvJitLink.so.12", defines=newer)
    assert torch_env.quick(LD_LIBRARY_PATH=tmp_path / "lib").rules == []


@pytest.mark.parametrize("name", ["with space", "dollar$ORIGIN", "naïve"])
def test_the_loader_is_asked_whatever_the_path(tmp_path, name):
    env = Venv(tmp_path / name)
    add_torch(env)
    assert env.quick().rules == []
    assert env.quick(LD_LIBRARY_PATH=old_linker(tmp_path / "old").parent).rules == ["library-shadowed"]


def test_an_overwritten_library_is_removed_then_reinstalled(torch_env):
    torch_env.nvidia_wheel("nvidia-nccl-cu11", "2.14.3", "nvidia/nccl/lib/libnccl.so.2")
    result = torch_env.check("--build")
    assert result.rules == ["overwritten-package"]
    assert "nvidia-nccl-cu11 2.14.3 overwrote the files of nvidia-nccl-cu12 2.21.5" in result.words
    plan = torch_env.plan()
    assert plan.descriptions == ["Remove nvidia-nccl-cu11", "Reinstall nvidia-nccl-cu12==2.21.5"]
    assert [step["safety"] for step in plan.json["steps"]] == ["unsafe", "safe"]


def test_an_intruder_that_lost_is_a_warning_and_is_removed_as_a_leftover(env):
    env.nvidia_wheel("nvidia-nccl-cu11", "2.14.3", "nvidia/nccl/lib/libnccl.so.2")
    add_torch(env)
    assert (env.quick().returncode, env.quick().rules) == (0, ["overlapping-packages"])
    assert env.quick("--strict").returncode == 1
    assert env.plan().descriptions == ["Remove nvidia-nccl-cu11", "Reinstall nvidia-nccl-cu12==2.21.5"]


def test_an_intruder_that_something_requires_gets_only_advice(env):
    env.nvidia_wheel("nvidia-nccl-cu11", "2.14.3", "nvidia/nccl/lib/libnccl.so.2")
    env.record("trainer", "1.0", [env.write("trainer.py")], ["nvidia-nccl-cu11"])
    add_torch(env)
    assert {step["safety"] for step in env.plan().json["steps"]} == {"manual"}


@pytest.mark.parametrize(("keep", "state"), [(None, "gone"), (0, "empty"), (3000, "cut short")])
@pytest.mark.parametrize("file", ["nvidia/nccl/lib/libnccl.so.2", "torch/lib/libtorch_cuda.so"])
def test_a_damaged_file_names_its_package(torch_env, file, keep, state):
    path = torch_env.site / file
    content = path.read_bytes()
    path.unlink()
    if keep is not None:
        path.write_bytes(content[:keep])
    result = torch_env.check("--build")
    assert result.rules == ["damaged-package"]
    assert state in result.words and file in result.words
    assert torch_env.plan().descriptions == [
        f"Reinstall {'nvidia-nccl-cu12==2.21.5' if 'nccl' in file else 'torch==2.5.1'}"
    ]


def test_a_stripped_library_and_a_deleted_unused_one_are_silent(torch_env):
    subprocess.run(["strip", torch_env.site / "nvidia/nccl/lib/libnccl.so.2"], check=True)
    torch_env.nvidia_wheel("nvidia-cufft-cu12", "11.2.1.3", "nvidia/cufft/lib/libcufft.so.11").unlink()
    assert torch_env.quick().rules == []


def test_many_damaged_packages_are_one_finding(torch_env):
    for path in torch_env.site.glob("nvidia/*/lib/*"):
        path.unlink()
    assert torch_env.quick().rules == ["damaged-package"]


def test_an_uninstalled_library_comes_back_at_torchs_own_pin(torch_env):
    (torch_env.site / "nvidia/nccl/lib/libnccl.so.2").unlink()
    (torch_env.site / "nvidia_nccl_cu12-2.21.5.dist-info").rename(torch_env.prefix / "gone")
    assert torch_env.quick().rules == ["library-missing"]
    assert torch_env.plan().descriptions == ["Install nvidia-nccl-cu12==2.21.5"]


def test_an_ignored_fault_takes_its_failed_import_with_it(torch_env, tmp_path):
    old = old_linker(tmp_path / "old")
    assert torch_env.check("--build", "--ignore", "library-shadowed", LD_LIBRARY_PATH=old.parent).rules == []


def test_a_library_too_old_for_its_caller_is_upgraded(torch_env):
    path = "nvidia/nvjitlink/lib/libnvJitLink.so.12"
    (torch_env.site / "nvidia_nvjitlink_cu12-12.4.127.dist-info").rename(torch_env.prefix / "gone")
    torch_env.nvidia_wheel("nvidia-nvjitlink-cu12", "12.1.105", path, defines=["__nvJitLinkCreate_12_1"])
    assert torch_env.quick().rules == ["library-lacks-symbol"]
    assert torch_env.plan().descriptions == ["Install nvidia-nvjitlink-cu12>12.1.105,<13"]


def test_two_names_of_one_file_are_both_resolved(torch_env):
    """As conda's libblas.so.3 and liblapack.so.3 are links to MKL."""
    names = [torch_env.library(f"torch/lib/{name}.so.3") for name in ("libblas", "liblapack")]
    torch_env.library(
        "torch/lib/libc10.so", links=names, rpath="$ORIGIN", defines=[f"f{n}" for n in range(99)]
    )
    for name in names:
        name.unlink()
        name.symlink_to(torch_env.library("torch/lib/libmkl_rt.so.2"))
    assert torch_env.check("--build").rules == []


def test_a_missing_symbol_version_is_a_system_too_old(torch_env, tmp_path):
    script = tmp_path / "versions"
    libstdcxx = tmp_path / "system/libstdc++.so.6"

    def build(version):
        script.write_text(f"{version} {{ global: *; }};")
        shared_library(libstdcxx, defines=["throw_it"], links=[f"-Wl,--version-script={script}"])

    build("GLIBCXX_3.4.99")
    torch_env.library(
        "torch/lib/libc10.so", calls=["throw_it"], links=[libstdcxx], defines=[f"f{n}" for n in range(99)]
    )
    build("GLIBCXX_3.4.19")
    result = torch_env.check("--build", LD_LIBRARY_PATH=libstdcxx.parent)
    assert result.rules == ["system-too-old"]
    assert "GLIBCXX_3.4.99" in result.words


@pytest.mark.parametrize(
    ("target", "rules"),
    [
        (("--driver", "535.104.05", "--gpu", "sm_89"), []),
        (("--driver", "470", "--gpu", "A100"), ["driver-too-old"]),
        (("--gpu", "RTX 5090"), ["gpu-unsupported"]),
        (("--gpu", "B200"), ["gpu-unsupported"]),  # one container in eleven has sm_100a
        (("--gpu", "P100", "--gpu", "H100"), ["gpu-unsupported"]),
        (("--driver", "999"), []),
    ],
)
def test_a_declared_target(torch_env, target, rules):
    assert torch_env.quick(*target).rules == rules


@pytest.mark.parametrize(("driver", "rules"), [("550", ["ptx-newer-than-driver"]), ("575", [])])
def test_ptx_serves_a_newer_gpu_if_the_driver_reads_it(env, driver, rules):
    add_torch(env, code=[["sm_75", "compute_75:8.8"]])
    assert env.quick("--driver", driver, "--gpu", "H100").rules == rules


@pytest.mark.parametrize(
    ("version", "cuda", "target", "requirement"),
    [
        ("2.13.0+cpu", None, (), "torch===2.13.0"),
        ("2.13.0+cpu", None, ("--driver", "550"), "torch==2.13.0+cu126"),
        ("2.15.0+cpu", None, ("--driver", "550"), "torch===2.10.0"),
        ("2.16.0", "13.2", ("--driver", "550"), "torch==2.10.0"),
        ("2.16.0", "13.2", ("--driver", "580", "--gpu", "P100"), "torch==2.7.1"),
        ("2.5.1", "12.4", ("--driver", "580", "--gpu", "RTX 5090"), "torch==2.8.0"),
        ("2.5.1", "12.4", ("--driver", "470"), "torch==2.5.1+cu118"),
    ],
)
def test_the_build_suits_the_driver_and_the_gpu(env, version, cuda, target, requirement):
    add_torch(env, version, cuda)
    (install,) = [command for command in env.plan(*target).commands if " install " in command]
    assert install.endswith(f" {requirement}")
    assert (f"/whl/{requirement.partition('+')[2]} " in install) == ("+" in requirement)


def test_a_cpu_build_is_silent_where_no_gpu_is_meant(env):
    add_torch(env, cuda=None)
    assert (env.check().returncode, env.check().rules) == (0, [])


def test_a_vendors_build_is_never_replaced(env):
    add_torch(env, "2.5.0a0+e000cf0ad9.nv24.10")
    assert {step["safety"] for step in env.plan("--gpu", "RTX 5090").json["steps"]} == {"manual"}


def test_an_addon_is_found_by_what_it_links(torch_env):
    add_torch_addon(torch_env, "my_kernels", gpu_code=[["sm_80"]])
    assert torch_env.quick("--gpu", "A100").rules == []
    roots = torch_env.quick("--gpu", "H100").roots
    assert [(f["rule"], f["subject"]) for f in roots] == [("gpu-unsupported", "my-kernels")]


def test_an_addon_of_another_torch_moves_and_torch_stays(torch_env):
    add_torch_addon(torch_env, "flash_attn", calls="_ZN3c105ErrorC2ENS_14SourceLocationESs")
    add_torch_addon(torch_env, "torchvision", "0.23.0", calls="_ZN2at4_ops3nms", requires=["torch==2.8.0"])
    torch_env.write("torchvision/version.py", "__version__ = '0.23.0+cu128'")
    assert torch_env.quick().rules == ["addon-abi-mismatch"] * 2
    (step,) = torch_env.plan().descriptions
    assert "Install torchvision==0.20.*" in step
    assert "Move flash-attn to a release that works with torch 2.5.1" in step


@pytest.mark.parametrize(
    ("name", "origin", "has_command"),
    [
        ("flash_attn", '{"archive_info": {}}', True),
        ("private_kernels", '{"archive_info": {}}', False),
        ("flash_attn", '{"dir_info": {}}', False),
    ],
)
def test_an_addon_that_no_index_built_gets_the_command_to_compile_it(torch_env, name, origin, has_command):
    record = add_torch_addon(torch_env, name, "2.8.3", calls="_ZN3c105ErrorC2ENS_14SourceLocationESs")
    (record / "WHEEL").write_text("Tag: cp311-cp311-linux_x86_64\n")
    if origin:
        (record / "direct_url.json").write_text(origin)
    (step,) = torch_env.plan().json["steps"]
    assert step["safety"] == "manual" and "Get a build for torch 2.5.1" in step["description"]
    words = ["--no-build-isolation", "--no-deps", "--no-binary=flash-attn", "flash-attn==2.8.3"]
    assert (step["command"] or [])[-4:] == (words if has_command else [])


RELEASES = "https://github.com/Dao-AILab/flash-attention/releases/download/v2.8.3"
RELEASE_FILE = "flash_attn-2.8.3%2Bcu12torch2.4cxx11abiFALSE-cp311-cp311-linux_x86_64.whl"


@pytest.mark.parametrize(
    ("name", "version", "address", "safety"),
    [
        ("flash_attn", "2.8.3", None, "unsafe"),
        ("flash_attn", "2.8.3", f"{RELEASES}/{RELEASE_FILE}", "unsafe"),
        ("flash_attn", "2.8.3", f"file:///srv/mirror/{RELEASE_FILE}", "unsafe"),
        (
            "flash_attn",
            "2.8.3",
            "file:///w/flash_attn-2.8.3+cu124torch2.4-cp311-cp311-linux_x86_64.whl",
            "manual",
        ),
        ("torch_scatter", "2.1.2+pt24cu124", None, "unsafe"),
        ("torch_scatter", "2.1.2+nv24.10", None, "manual"),
        ("twice", "1.0", "{kept}/from_an_index/twice-1.0-cp311-cp311-linux_x86_64.whl", "unsafe"),
        ("twice", "1.0", "{kept}/from_git/twice-1.0-cp311-cp311-linux_x86_64.whl", "manual"),
    ],
)
def test_an_addon_that_can_be_had_again_is_searched_for(torch_env, name, version, address, safety):
    record = add_torch_addon(torch_env, name, version, calls="_ZN3c105ErrorC2ENS_14SourceLocationESs")
    (record / "WHEEL").write_text("Tag: cp311-cp311-linux_x86_64\n")
    kept = record.parents[3] / ".cudadoctor/wheels"
    for folder, source in (("from_an_index", None), ("from_git", "git+file:///srv/twice")):
        (kept / folder).mkdir(parents=True)
        (kept / folder / "build.json").write_text(json.dumps({"address": source}))
    if address:
        origin = {"url": address.format(kept=kept.as_uri()), "archive_info": {}}
        (record / "direct_url.json").write_text(json.dumps(origin))
    (step,) = torch_env.plan().json["steps"]
    assert step["safety"] == safety
    assert ("to a release that works with torch 2.5.1" in step["description"]) == (safety == "unsafe")
    assert safety == "manual" or "--no-build-isolation" in step["command"]


def test_a_torch_from_pythonpath_is_named(torch_env, tmp_path):
    other = Venv(tmp_path / "other")
    add_torch(other, "2.4.0")
    assert torch_env.quick(PYTHONPATH=other.site).rules == ["package-shadowed"]
    assert torch_env.plan(PYTHONPATH=other.site).descriptions == [f"Drop {other.site} from PYTHONPATH"]


def test_cuda_home(torch_env, tmp_path, toolkit):
    on_path = {"PATH": f"{toolkit}/bin:/usr/bin:/bin"}
    stale = torch_env.plan(CUDA_HOME="/gone/cuda-11.8", **on_path)
    assert stale.descriptions == [f"Set CUDA_HOME to {toolkit}"]
    other = torch_env.quick(CUDA_HOME=nvcc(tmp_path / "cuda-13", "13.0"))
    assert (other.returncode, other.rules) == (0, ["nvcc-other-major"])


def test_a_project_gets_its_own_tools_command(tmp_path):
    env = Venv(tmp_path / "project/.venv")
    add_torch(env, "2.13.0", cuda=None)
    (tmp_path / "project/uv.lock").touch()
    plan, project = env.plan(), f"--project {tmp_path}/project"
    assert {step["safety"] for step in plan.json["steps"]} == {"manual"}
    assert plan.commands == [
        f"uv add {project} --frozen torch==2.13.0",
        f"uv sync {project} --no-default-groups",
    ]


def test_wheels_on_pythonpath_are_preloaded_ahead_of_the_environments_own(env, tmp_path):
    add_torch(env, "2.16.0")
    other = Venv(tmp_path / "other")
    other.nvidia_wheel("nvidia-nccl-cu12", "2.14.3", "nvidia/nccl/lib/libnccl.so.2")
    assert env.quick(PYTHONPATH=other.site).rules == ["library-shadowed"]
    assert env.plan(PYTHONPATH=other.site).descriptions == [f"Drop {other.site} from PYTHONPATH"]


@pytest.mark.parametrize(
    ("version", "wheel", "file", "rules"),
    [
        ("2.6.0", "nvidia-cusparselt-cu12", "cusparselt/lib/libcusparseLt.so.0", []),
        ("2.8.0", "nvidia-cusparselt-cu12", "nvidia/cusparselt/lib/libcusparseLt.so.0", []),
        ("2.14.1", "nvidia-curand-cu12", "nvidia/curand/lib/libcurand.so.10", []),
        ("2.15.0", "nvidia-curand-cu12", "nvidia/curand/lib/libcurand.so.10", ["library-unreachable"]),
    ],
)
def test_the_wheels_that_torch_preloads_where_no_rpath_leads_to_them(env, version, wheel, file, rules):
    add_torch(env, version)
    env.library("torch/lib/libtorch_global_deps.so", links=[env.nvidia_wheel(wheel, "1.0", file)])
    assert env.quick().rules == rules


@pytest.mark.usefixtures("no_host_toolkit")
@pytest.mark.parametrize(("triton_source", "status"), [("key = 1", 0), ("", 1)])
def test_another_triton_than_the_pinned_one_is_an_error_only_if_it_fails(torch_env, triton_source, status):
    metadata = torch_env.site / "torch-2.5.1.dist-info/METADATA"
    metadata.write_text(metadata.read_text().replace("\n\n", "\nRequires-Dist: triton==3.1.0\n\n"))
    torch_env.record("triton", "3.3.0", [torch_env.write("triton/__init__.py", triton_source)])
    torch_env.write("torch/_inductor/__init__.py", "from . import codecache")
    torch_env.write("torch/_inductor/compile_fx.py")
    source = "class CacheBase:\n    def get_system():\n        from triton import key\n"
    torch_env.write("torch/_inductor/codecache.py", source)
    result = torch_env.check("--build")
    assert result.returncode == status
    assert not status or "triton" in result.words


def test_the_users_own_modules_outlive_their_entry_of_pythonpath(
    torch_env, tmp_path, no_host_toolkit, toolkit
):
    other = Venv(tmp_path / "other")
    add_torch(other, "2.4.0")
    other.write("mylab.py", "WHO = 'mine'")
    (step,) = torch_env.plan(PYTHONPATH=other.site).descriptions
    assert step == f"Drop {other.site} from PYTHONPATH, so that mylab can no longer be imported"

    folder = other.site.rename(tmp_path / "my lïb's")
    words = ("--yes", "--env", torch_env.prefix)
    fixed = doctor("fix", "--build", "--quick", *words, PYTHONPATH=folder, CUDA_HOME=toolkit, HOME=tmp_path)
    assert fixed.returncode == 0 and "Keep mylab importable" in fixed.stdout
    script = "import importlib.metadata as m, mylab; print(mylab.WHO, m.version('torch'))"
    found = subprocess.run(
        [torch_env.python, "-c", script], capture_output=True, text=True, env={"LANG": "C"}
    )
    assert found.stdout.split() == ["mine", "2.5.1"], found.stderr
    assert doctor("undo", *words).returncode == 0 and not list(torch_env.site.glob("*.pth"))


@pytest.mark.parametrize(
    ("version", "rules"), [("2.5.1+cu124", ["build-predates-gpu"]), ("2.5.1a0+git1", [])]
)
def test_a_makers_build_whose_code_cannot_be_read_is_judged_by_its_cuda(env, version, rules):
    add_torch(env, version, code=None)
    assert env.quick("--driver", "580", "--gpu", "RTX 5090").rules == rules
