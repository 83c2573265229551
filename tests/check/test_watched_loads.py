"""What an import was seen to load, or to try in vain, outranks what its files suggest."""

import pytest
from support.frameworks import add_torch_addon
from support.imports import LOAD, SWALLOW, absent_library, add_gpu_package, add_python_package, marks

from cudadoctor.discover.loader.glibc_log import failed_loads

pytestmark = pytest.mark.usefixtures("no_host_toolkit")

LARGE = {"defines": [f"f{n}" for n in range(400)]}


def test_a_missing_system_library_is_named(env):
    numa = absent_library(env, "libnuma-of-ours.so.1")
    add_gpu_package(env, "kernels", LOAD + "load('libops.so')", libops={"links": [numa]})
    result = env.check("--build")
    assert result.rules == ["library-missing"]
    assert "kernels 1.0 cannot find libnuma-of-ours.so.1" in result.words
    assert marks(result) == {"kernels": "import failed"}
    assert env.quick().rules == []


def test_a_cuda_library_that_the_package_looks_for_by_itself_is_named(env):
    add_gpu_package(env, "engine", "raise RuntimeError('the search for libcudnn gave nothing')")
    result = env.check("--build")
    assert result.rules == ["library-missing"]
    assert "engine 1.0 cannot find cuDNN" in result.words


def test_an_extension_that_fails_behind_a_warning_is_an_error(torch_env):
    add_torch_addon(torch_env, "attention", calls="_ZN3c105Error4thenEv")
    torch_env.write("attention/__init__.py", SWALLOW + "attempt('_C.so')")
    result = torch_env.check("--build")
    assert (result.rules, result.returncode) == (["addon-abi-mismatch"], 1)
    assert marks(result) == {"torch": "imported", "attention": "imported"}


def test_siblings_other_vendors_and_untouched_files_raise_no_alarm(env):
    absent = {"links": [absent_library(env, "libabsent.so.7")]}
    tries = SWALLOW + "for name in ('libcodec7.so', 'libcodec6.so', 'libcodec_hip.so'): attempt(name)"
    add_gpu_package(env, "codec", tries, libcodec7=absent | LARGE, libcodec6={}, libcodec_hip=absent)
    cublas = {"links": [absent_library(env, "libcublas.so.11")]}
    add_gpu_package(env, "lazy", LOAD + "load('libcore.so')", libcore={}, libextra=cublas | LARGE)
    result = env.check("--build")
    assert result.rules == []
    assert result.note("library-missing") == "lazy 1.0 cannot find cuBLAS."
    assert env.check("--build", "--for", "Lazy").rules == ["library-missing"]


def test_of_failing_siblings_the_one_that_got_furthest_is_the_cause(torch_env):
    c10, media = torch_env.site / "torch/lib/libc10.so", absent_library(torch_env, "libmedia.so.7")
    source = SWALLOW + "attempt('libcodec7.so'); attempt('libcodec6.so'); raise RuntimeError('no decoder')"
    outdated = {"links": [c10], "calls": ["_ZN3c105Error4thenEv"]}
    add_gpu_package(torch_env, "codec", source, libcodec7={"links": [c10, media]}, libcodec6=outdated)
    assert torch_env.check("--build").rules == ["addon-abi-mismatch"]


def test_a_symbol_leads_to_the_package_whose_library_lacks_it(env, tmp_path):
    table = env.library("libtable/libtable.so", defines=["_ZN5table4joinEv"])
    env.record("libtable", "2.0", [table])
    options = {"links": [table], "calls": ["_ZN5table4sortEv"], "runpath": "$ORIGIN/../libtable"}
    add_gpu_package(env, "frames", LOAD + "load('libframes.so')", libframes=options)
    result = env.check("--build")
    assert result.rules == ["extension-lacks-symbol"]
    assert "libtable 2.0" in result.words

    older = tmp_path / "older"
    older.mkdir()
    table.rename(older / table.name)
    env.record("libtable", "3.0", [env.library("libtable/libtable.so", defines=["_ZN5table4sortEv"])])
    shadowed = env.check("--build", LD_LIBRARY_PATH="older", cwd=tmp_path)
    assert shadowed.rules == ["library-shadowed"]
    assert str(older) in shadowed.words


def test_a_deleted_file_is_damage_in_whichever_package(env):
    table = env.library("libtable/libtable.so")
    env.record("libtable", "2.0", [table])
    options = {"links": [table], "runpath": "$ORIGIN/../libtable"}
    add_gpu_package(env, "frames", LOAD + "load('libframes.so')", libframes=options)
    add_python_package(env, "helper", "from . import part", part="")
    add_gpu_package(env, "solver", "import helper.part")
    add_gpu_package(env, "quiet", SWALLOW + "attempt('libops.so')", libops={}, libother={})
    env.write("helper/__init__.py")
    for name in ("libtable/libtable.so", "helper/part.py", "quiet/libops.so"):
        (env.site / name).unlink()
    result = env.check("--build")
    assert result.rules == ["damaged-package"] * 3
    assert {finding["subject"] for finding in result.roots} == {"frames", "solver", "quiet"}


def test_an_import_that_only_lacks_the_driver_is_unknown(env):
    driver = absent_library(env, "libnvidia-absent.so.1")
    add_gpu_package(env, "linked", LOAD + "load('libops.so')", libops={"links": [driver]})
    add_gpu_package(env, "asking", "raise RuntimeError('No NVIDIA GPU was found')")
    result = env.check("--build")
    assert (result.rules, result.returncode) == ([], 0)
    assert marks(result) == {"linked": "files only", "asking": "files only"}
    unknown = [check for check in result.json["checks"] if check["outcome"] == "unknown"]
    assert {check["subject"] for check in unknown} == {"linked", "asking"}


def test_the_log_gives_each_failure_its_reason():
    lines = [
        "file=libprobed.so [0];  dynamically loaded by /a/python [0]",
        "file=/p/late.so [0];  dynamically loaded by /a/python [0]",
        "file=/p/late.so [0];  generating link map",
        "file=libx.so.1 [0];  needed by /p/late.so [0]",
        "file=/p/late.so [0];  destroying link map",
        "file=/p/old.so [0];  dynamically loaded by /a/python [0]",
        "file=/p/old.so [0];  generating link map",
        "/l/libc.so.6: error: version lookup error: version `G_9' not found (required by /p/old.so) (fatal)",
        "file=/p/old.so [0];  destroying link map",
        "file=/p/late.so [0];  dynamically loaded by /a/python [0]",
        "opening file=/p/late.so [0]; direct_opencount=1",
    ]
    probed, old = failed_loads("".join(f"     12:\t{line}\n" for line in lines))
    assert (probed.name, probed.path) == ("libprobed.so", None)
    assert (old.path, old.requester, old.missing) == ("/p/old.so", "/p/old.so", None)
    assert "G_9" in old.message
