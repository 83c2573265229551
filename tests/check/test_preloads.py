"""A repair fits the way that a library arrives: preloaded, on the path, or both, and under any name."""

import os
import subprocess

import pytest
from support.binaries import shared_library
from support.environments import doctor
from support.frameworks import add_torch_addon

pytestmark = pytest.mark.usefixtures("no_host_toolkit")
LINKER = "libnvJitLink.so.12"


def drops(variable, *entries):
    return [f"Drop {entry} from {variable}" for entry in entries]


def test_every_spelling_goes_from_both_variables_and_activation_mends_the_shell(
    torch_env, old_toolkit, toolkit, tmp_path
):
    (tmp_path / "link").symlink_to(old_toolkit)
    (old_toolkit / LINKER).rename(old_toolkit / f"{LINKER}.1.105")
    (old_toolkit / LINKER).symlink_to(f"{LINKER}.1.105")
    files = [f"{old_toolkit}/{LINKER}.1.105", LINKER, f"./link/{LINKER}"]
    folders = [f"{old_toolkit}/", "link", str(old_toolkit)]
    variables = {
        "LD_PRELOAD": f"libm.so.6 {files[0]} {files[1]}:{files[2]}:{files[0]}",
        "LD_LIBRARY_PATH": ":".join([*folders, "/keep", folders[0]]),
    }
    words = ("fix", "--yes", "--build", "--quick", "--format", "json", "--env", torch_env.prefix)
    result = doctor(*words, cwd=tmp_path, HOME=tmp_path, CUDA_HOME=toolkit, **variables)
    assert result.descriptions == [*drops("LD_PRELOAD", *files), *drops("LD_LIBRARY_PATH", *folders)]
    assert (result.returncode, result.json["remaining"]) == (0, [])

    show = 'echo "$LD_PRELOAD $LD_LIBRARY_PATH"'
    script = f". env/bin/activate; {show}; LD_PRELOAD=$LD_PRELOAD:libdl.so.2; deactivate; {show}"
    shown = subprocess.check_output(["/bin/sh", "-c", script], cwd=tmp_path, env=variables, text=True)
    active, afterwards = shown.splitlines()
    assert active == "libm.so.6 /keep"
    assert {*files, "libm.so.6", "libdl.so.2"} == set(afterwards.split()[0].split(":"))


def test_a_folder_that_loses_to_rpath_stays_on_the_path(torch_env, tmp_path):
    old = shared_library(tmp_path / "lib/my-build.so", soname="libnccl.so.2")
    plan = torch_env.plan(LD_PRELOAD=old.name, LD_LIBRARY_PATH=old.parent)
    assert plan.descriptions == drops("LD_PRELOAD", old.name)


def test_a_library_that_a_preload_brings_along(torch_env, old_toolkit):
    tool = shared_library(old_toolkit / "libtool.so", links=[old_toolkit / LINKER], rpath="$ORIGIN")
    assert torch_env.plan(LD_PRELOAD=tool).descriptions == drops("LD_PRELOAD", tool)


def test_a_new_package_would_lose_to_the_preload(torch_env, old_toolkit):
    (torch_env.site / "nvidia/nvjitlink/lib" / LINKER).unlink()
    for file in torch_env.site.glob("nvidia_nvjitlink*/*"):
        file.unlink()
    next(torch_env.site.glob("nvidia_nvjitlink*")).rmdir()
    install, *rest = torch_env.plan(LD_PRELOAD=old_toolkit / LINKER).descriptions
    assert "nvjitlink" in install and rest == drops("LD_PRELOAD", old_toolkit / LINKER)


def test_a_preloaded_system_library_that_is_older_than_the_environments(torch_env, tmp_path):
    def library(path, version):
        (tmp_path / "versions").write_text(f"{version} {{ global: *; }};")
        script = f"-Wl,--version-script={tmp_path}/versions"
        return shared_library(path, defines=["newer"], links=[script])

    own = library(torch_env.site / "runtime/libstdc++.so.6", "GLIBCXX_3.4.32")
    torch_env.record("runtime", "14", [own])
    options = {"calls": ["newer"], "links": [own], "runpath": "$ORIGIN/../../runtime"}
    torch_env.library("torch/lib/libc10.so", **options)
    old = library(tmp_path / "old/libstdc++.so.6", "GLIBCXX_3.4.20")
    plan = torch_env.plan("--ignore", "package-damaged", LD_PRELOAD=old)
    assert plan.descriptions == drops("LD_PRELOAD", old)


def test_a_preloaded_stub_of_the_driver(torch_env, tmp_path):
    stub = shared_library(tmp_path / "stubs/libcuda.so", soname="libcuda.so.1")
    plan = torch_env.plan(LD_PRELOAD=f"{stub} libcuda.so", LD_LIBRARY_PATH=stub.parent)
    assert plan.descriptions == drops("LD_PRELOAD", stub, "libcuda.so")


def test_the_systems_preload_file_is_left_to_its_owner(torch_env, old_toolkit, toolkit, tmp_path):
    (tmp_path / "etc").mkdir()
    (tmp_path / "etc/ld.so.preload").write_text(f"# a comment\n{old_toolkit / LINKER}\n")
    # Only this command sees the file.
    mount = 'mount -t overlay none -o "lowerdir=$0:/etc" /etc && exec "$@"'
    private = ["unshare", "-m" if os.geteuid() == 0 else "-Urm", "sh", "-c", mount, str(tmp_path / "etc")]
    if subprocess.run([*private, "true"], capture_output=True).returncode:
        pytest.skip("no private mounts here")
    words = ("fix", "--dry-run", "--build", "--quick", "--format", "json", "--env", torch_env.prefix)
    steps = doctor(*words, wrapper=private, CUDA_HOME=toolkit).json["steps"]
    assert {step["safety"] for step in steps} == {"manual"}
    assert f"Take {old_toolkit / LINKER} out of /etc/ld.so.preload" in steps[0]["description"]


def test_an_add_on_is_not_blamed_for_a_preloaded_library_of_another_torch(torch_env, tmp_path):
    add_torch_addon(torch_env, "torchvision", "0.20.1")
    torch_env.write("torchvision/version.py", "+cu124")
    old = shared_library(tmp_path / "old-torch/libc10.so")
    assert torch_env.quick(LD_PRELOAD=old).rules == ["library-shadowed"]
    assert torch_env.plan(LD_PRELOAD=old).descriptions == drops("LD_PRELOAD", old)
