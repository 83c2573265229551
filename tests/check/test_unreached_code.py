"""Faults that a package's own import does not show: in its compiled module, beside a GPU, or only printed."""

import pytest
from support.environments import EXTENSION
from support.frameworks import TORCH_SOURCE
from support.imports import CODE, LOAD, NEEDS_CUDA, add_gpu_package, add_python_package

pytestmark = pytest.mark.usefixtures("no_host_toolkit")

REFUSES = """
extern void *PyExc_ImportError; void PyErr_SetString(void *, const char *);
void *PyInit_core(void) { PyErr_SetString(PyExc_ImportError, "type not registered"); return 0; }
"""
NO_GPU = """
import sys
cuda = sys.modules["torch.cuda"] = types.ModuleType("cuda")
cuda.is_available = lambda: False
"""
GATE = """
import functools, os, torch
@functools.lru_cache
def has_gpu():
    return torch.cuda.is_available() and not os.environ.get("NO_KERNELS")
"""


def add_lazy_package(env, ops, requires=()):
    files = [env.library(f"lazy/core{EXTENSION}", gpu_code=CODE, source=REFUSES)]
    env.record(
        "lazy", "1.0", [*files, env.write("lazy/__init__.py"), env.write("lazy/ops.py", ops)], requires
    )


@pytest.mark.parametrize(
    ("ops", "rules"),
    [
        ("from . import core", ["live-test-failed"]),
        ("import an_optional_framework\nfrom . import core", []),
        ("def later():\n    from . import core", []),
    ],
)
def test_the_compiled_module_is_reached_as_the_package_reaches_it(env, ops, rules):
    add_lazy_package(env, ops)
    assert env.check("--build").rules == rules


def test_a_rival_over_a_required_package_is_the_cause(env):
    add_lazy_package(env, "import base\nimport lazy.core", ["base-cu126"])
    module = env.write("base/__init__.py")
    env.record("base-cu126", "1.0", [module, env.library("base/libbase.so", gpu_code=CODE)])
    env.record("base", "1.0", [module, env.library("base/libbase.so")])
    assert env.check("--build").rules == env.quick().rules == ["overwritten-package"]


@pytest.mark.parametrize(
    ("source", "is_fault"),
    [
        ("if torch.cuda.is_available():\n    from sibling.ops import tune", True),
        ("if not has_gpu():\n    pass\nelse:\n    from .kernels import fast", True),
        ("USE_GPU = has_gpu()\nif USE_GPU:\n    from sibling import dropped", True),
        ("if has_gpu():\n    from sibling import beside_a_gpu", False),
        ("if has_gpu() and torch.__name__ == 'old':\n    import sibling.ops", False),
        ("if has_gpu():\n    try:\n        import sibling.ops\n    except ImportError:\n        pass", False),
    ],
)
def test_code_that_runs_only_beside_a_gpu_is_read(torch_env, source, is_fault):
    torch_env.write("torch/__init__.py", TORCH_SOURCE + NO_GPU)
    add_python_package(torch_env, "sibling", "if False:\n    beside_a_gpu = 1", NEEDS_CUDA)
    kernels = "raise_at_once = 1 / 0\nfrom sibling.ops import tune"
    add_python_package(torch_env, "quant", GATE + source, NEEDS_CUDA, kernels=kernels)
    result = torch_env.check("--build")
    assert result.rules == ["import-mismatch"] * is_fault
    if is_fault:
        assert "quant 1.0 does not work with sibling 1.0" in result.words
        assert torch_env.check("--build", NO_KERNELS="1").rules == ["import-mismatch"] * (
            "has_gpu" not in source
        )


@pytest.mark.parametrize(
    ("line", "rules"),
    [
        ("error: no entry point for cuDeviceGetUuid (CUDA error 1)", ["driver-call-failed"]),
        ("cuDeviceGetCount failed: CUDA_ERROR_NO_DEVICE", []),
        ("cuCtxCreate failed: out of memory", []),
        ("Unable to register cuDNN factory: error", []),
    ],
)
def test_a_failed_driver_call_that_is_only_printed(env, stand_in_driver, line, rules):
    printing = f"import sys\nctypes.CDLL('libcuda.so.1')\nprint({line!r}, file=sys.stderr)"
    add_gpu_package(env, "physics", LOAD + printing)
    assert env.check("--build", LD_LIBRARY_PATH=stand_in_driver).rules == rules


@pytest.mark.parametrize(
    ("line", "rules"), [("from torch import gone", ["import-mismatch"]), ("import extra", [])]
)
def test_the_module_that_a_lazy_client_rests_on_is_imported(torch_env, line, rules):
    users = dict.fromkeys("abcd", "from .base import Model")
    add_python_package(torch_env, "models", "", ["torch"], base=f"import torch\n{line}", **users)
    assert torch_env.check("--build").rules == rules


def test_a_package_that_goes_on_without_its_gpu_extra(env):
    source = LOAD + "try: import pool\nexcept ImportError: pass\nelse: load('libkernels.so')"
    add_gpu_package(env, "ranker", source, ["pool-cu12>=2; extra == 'gpu'"])
    env.nvidia_wheel(NEEDS_CUDA[0], "12.4", "nvidia/cuda_runtime/lib/libcudart.so.12")
    [finding] = env.check("--build").roots
    assert finding["steps"][0]["description"] == "Install pool-cu12>=2"


@pytest.mark.parametrize(("line", "rules"), [("import sibling.ops", ["import-mismatch"]), ("1 / 0", [])])
def test_an_import_that_stops_for_want_of_a_gpu_is_taken_further(torch_env, line, rules):
    torch_env.write("torch/__init__.py", TORCH_SOURCE + NO_GPU)
    add_python_package(torch_env, "sibling")
    source = f"import torch\nassert torch.cuda.is_available(), 'no GPU'\n{line}"
    add_python_package(torch_env, "quant", source, NEEDS_CUDA)
    assert torch_env.check("--build").rules == rules
