"""Which packages and parts give errors, which give notes, and how the report marks them."""

import pytest
from support.environments import doctor
from support.frameworks import add_cuda_wheels, add_cupy, add_torch
from support.imports import LOAD, absent_library, add_gpu_package, add_python_package, marks

pytestmark = pytest.mark.usefixtures("no_host_toolkit")

BROKEN = "raise KeyError('colour')"


def test_an_unused_dependency_gives_notes_until_it_is_named(env):
    add_gpu_package(env, "server", "", ["back_end"])
    add_gpu_package(env, "back_end", BROKEN)
    result = env.check("--build")
    assert result.rules == []
    assert [(one["name"], one["counts"]) for one in result.json["packages"]] == [
        ("back-end", False),
        ("server", True),
    ]
    assert env.check("--build", CUDADOCTOR_FOR="back_end").rules == ["live-test-failed"]

    add_gpu_package(env, "server", "import back_end", ["back_end"])
    [finding] = env.check("--build").roots
    assert (finding["subject"], finding["severity"]) == ("back-end", "error")


@pytest.mark.parametrize(
    ("library", "rules"), [("libavutil.so.99", []), ("libnuma.so.99", ["library-missing"])]
)
def test_a_dependency_may_lack_only_media_libraries(env, library, rules):
    add_gpu_package(env, "part", LOAD + "load('libops.so')", libops={"links": [absent_library(env, library)]})
    add_python_package(env, "application", "", ["part"])
    assert env.check("--build").rules == rules


def test_the_side_uses_of_a_dependency_are_notes(env):
    add_cupy(env)
    add_cuda_wheels(env, without=["cufft"])
    assert env.quick().rules == ["library-missing"]
    add_python_package(env, "spectra", "", ["cupy-cuda12x"])
    assert env.quick().rules == []
    assert env.quick("--for", "cupy-cuda12x").rules == ["library-missing"]


def test_a_binary_for_one_architecture_is_a_note(env):
    files = [
        env.library("quant/_C.so", gpu_code=[["sm_80"]]),
        env.library("quant/_C_fast.so", gpu_code=[["sm_90a"]] * 50),
    ]
    env.record("quant", "1.0", files)
    assert env.quick("--gpu", "A100").rules == []
    assert env.quick("--gpu", "T4").rules == ["gpu-unsupported"]
    assert env.quick("--gpu", "A100", "--for", "quant").rules == ["gpu-unsupported"]


def test_a_rule_or_a_family_can_be_ignored_for_one_package(env):
    for name in ("first", "second", "third"):
        add_gpu_package(env, name, BROKEN)
    result = env.check("--build", "--ignore", "live-test-failed:First", "--ignore", "unexplained:third")
    assert [finding["subject"] for finding in result.roots] == ["second"]
    assert [check["subject"] for check in result.json["checks"] if check["rule"] == "live-test-failed"] == [
        "second"
    ]


def test_a_misspelt_option_names_its_fault(env):
    add_gpu_package(env, "kernels")
    misspelt, unfinished = env.quick("--for", "kernel"), env.quick("--ignore", "unexplained:")
    assert (misspelt.returncode, unfinished.returncode) == (2, 2)
    assert "did you mean kernels?" in misspelt.stderr
    assert "a package's name must follow" in unfinished.stderr


def test_the_marks_say_how_far_each_package_was_tested(env):
    add_gpu_package(env, "compiled", LOAD + "load('libkernels.so')")
    add_python_package(env, "pure", "", ["numba-cuda"])
    assert marks(env.quick()) == {"compiled": "files only", "pure": "not examined"}
    report = doctor("check", "--env", env.prefix, "--build").stdout
    assert "imported  ✓ compiled 1.0  ✓ pure 1.0" in report


def test_a_big_stack_fits_a_screen(env):
    names = [f"part{number}" for number in range(30)]
    add_gpu_package(env, "server", "", names)
    for name in names:
        add_gpu_package(env, name, f"import absent_{name}")
    result = doctor("check", "--env", env.prefix, "--build")
    assert result.returncode == 0
    assert len(result.stdout.splitlines()) < 24
    assert "more notes" in result.stdout


def test_a_package_that_carries_cuda_inside_does_not_excuse_a_cpu_framework(env):
    add_torch(env, cuda=None)
    env.record("xgboost", "3.0.0", [env.library("xgboost/lib/libxgboost.so", gpu_code=[["sm_80"]])])
    assert [(finding["rule"], finding["subject"]) for finding in env.quick().roots] == [
        ("cpu-build", "torch")
    ]


def test_an_add_on_without_its_framework_has_one_fault(env):
    binary = env.library("torchvision/_C.so", links=[absent_library(env, "libc10.so")], gpu_code=[["sm_80"]])
    env.record(
        "torchvision",
        "0.20.1",
        [
            binary,
            env.write("torchvision/__init__.py", "import torch"),
            env.write("torchvision/version.py", "+cu124"),
        ],
        ["torch"],
    )
    assert env.check("--build").rules == ["dependency-missing"]


def test_the_wheels_that_a_package_is_split_into_count_as_one(env):
    add_python_package(env, "transfer", "import transfer_cu12", ["transfer-cu12"])
    add_gpu_package(env, "transfer_cu12", BROKEN)
    env.record("loader", "1.0", [env.library("loader/io.so", source='const char name[] = "libcudart.so";')])
    assert marks(env.check("--build")) == {"transfer": "import failed", "loader": "not examined"}


def test_a_cpu_build_on_top_does_not_move_the_gpu_build_to_its_version(env):
    env.record("xgboost", "3.1.2", [env.library("xgboost/lib/libxgboost.so", gpu_code=[["sm_80"]])])
    env.record(
        "xgboost-cpu", "2.1.3", [env.write("xgboost/lib/libxgboost.so", "not compiled with GPU support")]
    )
    assert env.plan().descriptions == ["Remove xgboost-cpu", "Install xgboost==3.1.2"]


def test_a_dependency_counts_where_the_users_package_fails_in_it(env):
    add_python_package(env, "numpy", version="2.1.0")
    add_python_package(env, "numba", "raise ImportError('Numba needs NumPy 2.0')", ["numpy<2.1"])
    add_gpu_package(env, "kernels")
    add_python_package(env, "audio", "def later():\n    import numba", ["numba"])
    assert env.check("--build").rules == []

    add_python_package(env, "middle", "import numba", ["numba"])
    add_python_package(env, "simulator", "import middle", ["middle"])
    result = env.check("--build")
    assert (result.rules, result.returncode) == (["dependency-mismatch"], 1)
    assert "fails with it: simulator 1.0" in result.words


@pytest.mark.parametrize(("recorded_last", "rules"), [("1.26.4", []), ("2.1.0", ["dependency-mismatch"])])
def test_of_two_records_the_one_whose_files_are_on_disk_counts(env, recorded_last, rules):
    for version in sorted(["1.26.4", "2.1.0"], key=recorded_last.__eq__):
        add_python_package(env, "numpy", f"version = {version!r}", version=version)
    add_gpu_package(env, "kernels", "", ["numpy<2"])
    result = env.quick()
    assert result.rules == rules
    assert not rules or "written over: pip's numpy 1.26.4" in result.words


def test_kernels_for_newer_gpus_are_a_note_where_another_package_serves_this_one(env):
    binary = env.library("newest/_C.so", gpu_code=[["sm_90a", "sm_100a"]])
    env.record("newest", "1.0", [binary, env.write("newest/__init__.py")])
    add_python_package(env, "server", "", ["newest", "general"])
    assert env.quick("--gpu", "A100").rules == ["gpu-unsupported"]
    add_gpu_package(env, "general")
    assert env.quick("--gpu", "A100").rules == []
    assert env.quick("--gpu", "A100", "--for", "newest").rules == ["gpu-unsupported"]
    assert len(env.quick("--gpu", "T4").rules) == 2


def test_whatever_a_stray_copy_lacks_comes_of_its_being_there(env, tmp_path):
    outside = tmp_path / "outside"
    add_cupy(env, "13.6.0", major=13)
    outside.mkdir()
    for path in env.site.glob("cupy*"):
        path.rename(outside / path.name)
    add_cupy(env)
    add_cuda_wheels(env)
    result = env.quick(PYTHONPATH=outside)
    assert (result.rules, result.roots[0]["severity"]) == (["package-shadowed"], "error")
