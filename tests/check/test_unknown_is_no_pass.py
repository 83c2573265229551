"""What could not be told is `unknown`, and what was never tried is never excused."""

import pytest
from support.binaries import program, shared_library
from support.environments import doctor
from support.frameworks import add_torch

pytestmark = pytest.mark.usefixtures("no_host_toolkit")


def outcome(result, rule):
    [check] = [check for check in result.json["checks"] if check["rule"] == rule]
    return check["outcome"]


def test_an_nvcc_that_does_not_tell_its_version(torch_env, tmp_path):
    program(tmp_path / "cuda/bin/nvcc", "nothing of use")
    result = torch_env.quick(CUDA_HOME=tmp_path / "cuda")
    assert (outcome(result, "nvcc-other-major"), result.rules) == ("unknown", [])


def test_gpu_code_that_cannot_be_read(env):
    add_torch(env, code=[["sm_80"]])
    assert outcome(env.quick("--gpu", "A100"), "gpu-unsupported") == "pass"
    binary = env.site / "torch/lib/libtorch_cuda.so"
    content = binary.read_bytes()
    entry = content.index(b"\x50\xed\x55\xba") + 16
    binary.write_bytes(content[: entry + 4] + bytes(4) + content[entry + 8 :])  # a header of no length
    result = env.quick("--gpu", "A100")
    assert (outcome(result, "gpu-unsupported"), result.rules) == ("unknown", [])


def test_a_build_whose_backend_cannot_be_read(torch_env):
    torch_env.write("torch/version.py", "")
    assert outcome(torch_env.quick(), "cpu-build") == "unknown"


def test_parts_of_a_library_whose_versions_cannot_be_read(env, tmp_path):
    add_torch(env)
    parts = [shared_library(tmp_path / name / f"lib{name}.so.12") for name in ("cublasLt", "cublas")]
    env.library("torch/lib/libtorch_global_deps.so", links=parts)
    result = env.quick(LD_LIBRARY_PATH=":".join(str(part.parent) for part in parts))
    assert (outcome(result, "library-split"), result.rules) == ("unknown", [])


@pytest.mark.parametrize("where", [["--build"], []])
def test_an_import_that_is_out_of_memory_is_no_busy_gpu(torch_env, stand_in_driver, where):
    torch_env.write("torch/__init__.py", 'raise ImportError("libtorch_cuda.so: out of memory")' + " " * 400)
    result = torch_env.check(*where, LD_LIBRARY_PATH=stand_in_driver)
    assert (result.returncode, result.rules) == (1, ["live-test-failed"])


def test_a_step_on_the_gpu_that_is_out_of_memory_is(torch_env, stand_in_driver):
    source = (torch_env.site / "torch/__init__.py").read_text()
    torch_env.write(
        "torch/__init__.py", source + "def ones(*_, **__): raise RuntimeError('CUDA out of memory')"
    )
    result = torch_env.check(LD_LIBRARY_PATH=stand_in_driver)
    assert (result.returncode, result.rules) == (0, ["gpu-busy"])


def test_a_driver_older_than_the_tables_gets_no_invented_version(torch_env):
    result = torch_env.quick("--driver", "390")
    assert result.rules == ["driver-too-old"]
    assert "stops before CUDA 11.0" in result.words and "390 (CUDA older than 11.0)" in result.words
    assert {step["safety"] for step in torch_env.plan("--driver", "390").json["steps"]} == {"manual"}
    assert "10.2" not in doctor("check", "--env", torch_env.prefix, "--quick", "--driver", "390").stdout


def test_a_driver_newer_than_the_tables_is_unknown_and_says_why(torch_env):
    result = torch_env.quick("--driver", "990")
    [check] = [check for check in result.json["checks"] if check["rule"] == "driver-too-old"]
    assert check["reason"] == "the driver's CUDA version could not be read, or is not in cudadoctor's tables"


def test_a_probe_whose_answer_is_garbled_leaves_the_check_incomplete(torch_env):
    garble = "import sys; open(sys.orig_argv[-1], 'a').write(' ' * 9999 + 'noise\\n')"
    torch_env.write("torch/__init__.py", (torch_env.site / "torch/__init__.py").read_text() + garble)
    result = torch_env.check("--build")
    assert result.returncode == 3
    assert "cannot be read" in result.json["incomplete"][0]
