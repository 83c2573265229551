"""`explain` on logs of several lines. The lines are from public reports; their causes are model-labelled."""
# ruff: noqa: E501  (log lines stay whole)

import pytest
from support.environments import doctor

from cudadoctor.catalog import load_rules
from cudadoctor.catalog.on_demand import load_messages
from cudadoctor.report.explain import next_step
from cudadoctor.views.explain import explain_log

RULES, MESSAGES = load_rules(), load_messages()
NO_DEVICE = "failed call to cuInit: CUDA_ERROR_NO_DEVICE: no CUDA-capable device is detected"
NCCL_FAILED = "NCCL error in: NCCLUtils.hpp:275, unhandled cuda error\nncclUnhandledCudaError: Call failed."
BUILD_FAILED = "RuntimeError: Error compiling objects for extension"
COMPILE_FAILED = "torch._dynamo.exc.BackendCompilerFailed: backend='inductor' raised:"


def explained(*lines):
    return explain_log(["\n".join(lines).encode()], RULES, MESSAGES)


@pytest.mark.parametrize(
    ("general", "specific", "family"),
    [
        (NO_DEVICE, "kernel version 384.130.0 does not match DSO version 375.66.0", "driver-not-ready"),
        (NO_DEVICE, "kernel driver does not appear to be running on this host", "driver-not-ready"),
        (NO_DEVICE, "CUDA driver is a stub library", "driver-wrong-library"),
        (NCCL_FAILED, "Cuda failure 'system not yet initialized'", "driver-not-ready"),
        (
            "ncclSystemError: System call failed",
            "failed to extend /dev/shm/nccl-x to 9637892 bytes",
            "host-limit",
        ),
        (
            "Cannot dlopen some GPU libraries.",
            "libcuda.so.1: cannot open shared object file",
            "driver-not-ready",
        ),
        (
            "Could not find cuda drivers on your machine",
            "Loaded runtime CuDNN library: 8.1.0",
            "library-shadowed",
        ),
        ("Could not load this library: _C.so", "version `GLIBC_2.32' not found", "system-too-old"),
        ("RuntimeError: Failed to infer device type", "Driver/library version mismatch", "driver-not-ready"),
        ("CUBLAS_STATUS_NOT_INITIALIZED", "no kernel image is available for execution", "gpu-unsupported"),
        (
            "Could not load library libcudnn_cnn_train.so.8.",
            "libcudnn_cnn_train.so.8: undefined symbol: _ZTIN10cask_cudnn14BaseKernelInfoE",
            "library-shadowed",
        ),
    ],
)
def test_the_most_specific_line_leads_wherever_it_stands(general, specific, family):
    for lines in ((general, specific), (specific, general)):
        first = explained(*lines).causes[0]
        assert (first.family, first.line) == (family, specific)


@pytest.mark.parametrize(
    ("line", "family"),
    [
        (
            "custom_cuda_layers.h:12:10: fatal error: curand_kernel.h: No such file or directory",
            "compiler-missing",
        ),
        ("fatal error: thrust/complex.h: No such file or directory", "compiler-missing"),
        ("python_headers.h:12:10: fatal error: Python.h: No such file or directory", "compiler-missing"),
        ("/usr/bin/ld: cannot find -lcurand: No such file or directory", "compiler-missing"),
        ("MissingCUDAException: CUDA_HOME does not exist, unable to compile CUDA op(s)", "compiler-missing"),
        (
            '-- Could NOT find CUDAToolkit (missing: CUDA_CUDART) (found version "12.3.52")',
            "compiler-missing",
        ),
        ("RuntimeError: Ninja is required to load C++ extensions", "compiler-missing"),
        ("gcc: fatal error: cannot execute 'cc1plus': execvp: No such file or directory", "compiler-missing"),
        ("nvcc fatal   : Cannot find compiler 'cl.exe' in PATH", "compiler-missing"),
        ("    arch_list[-1] += '+PTX'", "compiler-missing"),
        (
            "Installed CUDA version 12.2 does not match the version torch was compiled with 11.7",
            "compiler-mismatch",
        ),
        ("std_function.h:435:145: error: parameter packs not expanded with ‘...’:", "compiler-mismatch"),
        ('/usr/include/stdlib.h(141): error: identifier "_Float32" is undefined', "compiler-mismatch"),
        (
            'exception specification is incompatible with that of previous function "cospi"',
            "compiler-mismatch",
        ),
        ("#error C++20 or later compatible compiler is required to use ATen.", "compiler-mismatch"),
        ("RuntimeError: FlashAttention is only supported on CUDA 11.6 and above.", "compiler-mismatch"),
        ("ValueError: Unknown CUDA arch (10.1) or GPU not supported", "gpu-unsupported"),
        ("c++: fatal error: Killed signal terminated program cc1plus", "host-limit"),
        (
            "File \"/tmp/pip-build-env-x/build_meta.py\"\nModuleNotFoundError: No module named 'torch'",
            "package-mismatch",
        ),
        ("kernel.cu(3): error: expected a semicolon", "unexplained"),
    ],
)
def test_a_failed_build_gets_its_cause_and_the_test_build(line, family):
    explanation = explained(line, BUILD_FAILED)
    assert explanation.causes[0].family == family
    assert next_step(explanation)[1] == "cudadoctor check --for extensions"


@pytest.mark.parametrize(
    ("line", "family"),
    [
        ("/usr/bin/ld: cannot find -lcuda", "compiler-missing"),
        ("main.c:5:10: fatal error: Python.h: No such file or directory", "compiler-missing"),
        (
            "InvalidCxxCompiler: No working C++ compiler found in torch._inductor.config.cpp.cxx",
            "compiler-missing",
        ),
        ("ImportError: cannot import name 'triton_key' from 'triton.compiler.compiler'", "package-mismatch"),
        ("ptxas fatal   : Value 'sm_121a' is not defined for option 'gpu-name'", "compiler-mismatch"),
    ],
)
def test_a_failed_torch_compile_leads_to_the_test_of_that(line, family):
    explanation = explained(COMPILE_FAILED, line)
    assert explanation.causes[0].family == family
    assert next_step(explanation)[1] == "cudadoctor check --for torch.compile"


@pytest.mark.parametrize(
    ("line", "family"),
    [
        ("RuntimeError: DataLoader worker (pid 325) is killed by signal: Bus error.", "host-limit"),
        ("RuntimeError: unable to write to file </torch_3377_1311053497_0>: No space left", "host-limit"),
        (
            "Unexpected error from cudaGetDeviceCount(). Did you run some? Error 2: out of memory",
            "host-limit",
        ),
        ("ImportError: libtorch_cuda.so: failed to map segment from shared object", "host-limit"),
        ("Bfloat16 is only supported on GPUs with compute capability of at least 8.0.", "gpu-unsupported"),
        (
            "ptxas x.ptx, line 91; error   : Feature '.bf16' requires .target sm_80 or higher",
            "gpu-unsupported",
        ),
        ("LightGBMError: GPU Tree Learner was not enabled in this build.", "wrong-build"),
        ("AttributeError: module 'faiss' has no attribute 'StandardGpuResources'", "wrong-build"),
        ("The third-party dynamic library (cudnn64_7.dll) that Paddle depends on is not", "library-missing"),
        ("RuntimeError: GET was unable to find an engine to execute this computation", "library-shadowed"),
        (
            "NCCL INFO NET/Plugin : Plugin load returned 17 : libnccl-net.so: cannot open shared object",
            "harmless",
        ),
        ("fatal error: curl/curl.h: No such file or directory", None),
        ("/usr/bin/ld: cannot find -lcurses", None),
        ("java.lang.OutOfMemoryError: Java heap space", None),
    ],
)
def test_other_lines_of_public_reports(line, family):
    explanation = explained(line)
    assert next((cause.family for cause in explanation.causes), None) == family
    assert explanation.advice == ()


@pytest.mark.parametrize(
    ("log", "fault"),
    [
        ("torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 20.00 MiB", "out-of-gpu-memory"),
        ("XlaRuntimeError: RESOURCE_EXHAUSTED: Out of memory while trying to allocate", "out-of-gpu-memory"),
        (f"{NCCL_FAILED}\nLast error:\nCuda failure 2 'out of memory'", "out-of-gpu-memory"),
        ("Unable to register cuDNN factory\nOOM when allocating tensor with shape[9]", "out-of-gpu-memory"),
        (
            "block: [0,0,0], thread: [1,0,0] Assertion `t >= 0` failed.\nCUBLAS_STATUS_EXECUTION_FAILED",
            "device-side-assert",
        ),
        ("RuntimeError: CUDA error: an illegal memory access was encountered", "illegal-address"),
        ("CUDA_ERROR_MISALIGNED_ADDRESS", "illegal-address"),
        (
            '--> 284     raise RuntimeError(\n    289     raise AssertionError("Torch not compiled with CUDA enabled")\n'
            "RuntimeError: Cannot re-initialize CUDA in forked subprocess.",
            "cuda-after-fork",
        ),
        (
            "Caught RuntimeError in DataLoader worker process 0.\nCUDA error: initialization error",
            "cuda-in-worker",
        ),
        (
            "Expected all tensors to be on the same device, but found at least two devices",
            "tensors-on-two-devices",
        ),
        ("Duplicate GPU detected : rank 1 and rank 0 both on CUDA device 10", "ranks-share-a-gpu"),
    ],
)
def test_a_fault_of_the_program_gets_advice_and_no_cause(log, fault):
    explanation = explained(log)
    assert (explanation.causes, explanation.advice[0].fault) == ((), fault)
    assert next_step(explanation)[0].startswith("The environment is not at fault. ")


def test_a_fault_of_the_environment_is_not_hidden_by_one_of_the_program():
    explanation = explained("libcudnn.so.9: cannot open shared object file", "CUDA out of memory.")
    assert explanation.causes[0].family == "library-missing" and explanation.advice
    assert "not at fault" not in next_step(explanation)[0]


def test_signs_name_real_rules():
    known = {rule.id for rule in RULES}
    assert [sign.rules for sign in MESSAGES.signs if sign.rules and known.isdisjoint(sign.rules)] == []
    assert known.isdisjoint(sign.id for sign in MESSAGES.signs)
    assert all(bool(sign.id) == bool(sign.family) == bool(sign.why) for sign in MESSAGES.signs)


@pytest.mark.parametrize(
    ("text", "step"),
    [
        ("KeyError: 'learning_rate'", "cudadoctor run --diagnose"),
        ("CUDA out of memory.", "smaller batch"),
        ("CUDA error 400", "CUDA_LAUNCH_BLOCKING=1"),
        ("Unable to register cuDNN factory", "cudadoctor check"),
        ("cannot find -lcudart", "cudadoctor check --for extensions"),
    ],
)
def test_text_and_json_end_with_the_next_step(text, step, torch_env):
    words = ("explain", "--env", torch_env.prefix, "--build", text)
    assert step in doctor(*words, "--format", "json").json["next_step"]
    assert step in " ".join(doctor(*words).stdout.split())
