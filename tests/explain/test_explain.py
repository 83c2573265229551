"""`explain`: the messages are lines that libraries print; their families are model-labelled."""

import html
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.environments import doctor

from cudadoctor.catalog import load_rules
from cudadoctor.catalog.on_demand import load_messages
from cudadoctor.views.explain import explain_log
from cudadoctor.views.explain_log import needed_words

RULES, MESSAGES = load_rules(), load_messages()
FIRST_FAMILY = {
    "library-missing": [
        "OSError: libcusparse.so.11: cannot open shared object file: No such file or directory",
        "Could not load dynamic library 'libcudart.so.11.0'; dlerror: libcudart.so.11.0: cannot open shared object",
        "Could not load library libcudnn_ops_infer.so.8. Error: libcudnn_ops_infer.so.8: cannot open shared object",
        "Could not locate cudnn_ops64_9.dll. Please make sure it is in your library path!",
        "RuntimeError: Library cublas64_12.dll is not found or cannot be loaded",
        'DynamicLibNotFoundError: Failure finding "libcufft.so": No such file',
        "ValueError: libcublas.so.*[0-9] not found in the system path ['/srv']",
        "Cannot dlopen some GPU libraries. Please make sure the missing libraries mentioned above are installed",
        "ImportError: libnccl.so.2: cannot open shared object file",
        "ImportError: libnppicc.so.12: cannot open shared object file",
        "Invalid handle. Cannot load symbol cudnnCreateTensorDescriptor",
        "Failed to create CUDAExecutionProvider. Require cuDNN 9.* and CUDA 12.*",
    ],
    "compiler-missing": [
        "NvvmSupportError: libNVVM cannot be found. Do `conda install cudatoolkit`",
        "RuntimeError: Missing libdevice file",
        "libdevice not found at ./libdevice.10.bc",
        "nvrtc: error: failed to open libnvrtc-builtins.so.12.1.",
        "RuntimeError: Failed to find C compiler. Please specify via CC environment variable.",
        "OSError: CUDA_HOME environment variable is not set. Please set it to your CUDA install root.",
        "FileNotFoundError: [Errno 2] No such file or directory: '/usr/local/cuda-11.8/bin/nvcc'",
        "FileNotFoundError: [Errno 2] No such file or directory: '/opt/cuda/nvvm/libdevice/libdevice.10.bc'",
        "/bin/sh: 1: nvcc: not found",
        "fatal error: cuda_runtime.h: No such file or directory",
        "XlaRuntimeError: NOT_FOUND: Couldn't find a suitable version of ptxas",
        "/usr/bin/ld: cannot find -lcuda: No such file or directory",
    ],
    "compiler-mismatch": [
        "The detected CUDA version (11.8) mismatches the version that was used to compile PyTorch (12.1).",
        "#error -- unsupported GNU version! gcc versions later than 12 are not supported!",
    ],
    "package-mismatch": [
        "undefined symbol: _ZN2at4_ops5zeros4callEN3c108ArrayRefINS2_6SymIntEEE",
        "undefined symbol: _ZNK5torch8autograd4Node4nameB5cxx11Ev",
        "RuntimeError: Detected that PyTorch and torchvision were compiled with different CUDA major versions.",
        "AttributeError: module 'numpy' has no attribute 'row_stack'",
        "ImportError: Numba needs NumPy 2.2 or less. Got NumPy 2.3.",
        "JAX plugin jax_cuda12_plugin version 0.4.35 is installed, but it is not compatible with the installed jaxlib",
        "WARNING[XFORMERS]: xFormers can't load C++/CUDA extensions.",
    ],
    "wrong-build": [
        "An NVIDIA GPU may be present on this machine, but a CUDA-enabled jaxlib is not installed.",
        "Specified provider 'CUDAExecutionProvider' is not in available provider names.",
        "ValueError: This CTranslate2 package was not compiled with CUDA support",
        "RuntimeError: Not compiled with GPU support",
    ],
    "library-shadowed": [
        "libcublas.so.11: undefined symbol: cublasLtGetStatusString, version libcublasLt.so.11",
        "libcublas.so.11: symbol cublasLtHSHMatmulAlgoInit version libcublasLt.so.11 not defined in file",
        "libtorch_cuda.so: undefined symbol: ncclCommWindowDeregister",
        "cuDNN version incompatibility: PyTorch was compiled against (9, 8, 0) but found runtime version (9, 1, 0)",
    ],
    "gpu-unsupported": [
        "cupy_backends.cuda.api.driver.CUDADriverError: CUDA_ERROR_NO_BINARY_FOR_GPU",
        "nvrtc: error: invalid value for --gpu-architecture (-arch)",
        "Found GPU0 Tesla P100 which is of cuda capability 6.0.",
        "CUDA failure 209",
    ],
    "driver-too-old": [
        "The NVIDIA driver on your system is too old (found version 11040).",
        "cudaGetDeviceCount returned 35",
        "CUDA error: the provided PTX was compiled with an unsupported toolchain.",
        "nvidia-container-cli: requirement error: unsatisfied condition: cuda>=12.6, please update your driver",
    ],
    "driver-wrong-library": [
        "cudaErrorCompatNotSupportedOnDevice",
        "error 34",
        "CUDA driver is a stub library",
    ],
    "driver-not-ready": [
        "failed call to cuInit: CUDA_ERROR_UNKNOWN: unknown error",
        "pynvml.NVMLError_LibRmVersionMismatch: RM has detected an NVML/RM version mismatch.",
        "NVML_ERROR_DRIVER_NOT_LOADED",
        "nvmlInit returned 9",
        "OSError: libnvidia-ml.so.1: cannot open shared object file: No such file or directory",
        'could not select device driver "" with capabilities: [[gpu]]',
        "CUDA error: all CUDA-capable devices are busy or unavailable",
    ],
    "gpu-hidden": [
        "RuntimeError: No CUDA GPUs are available",
        "cudaErrorNoDevice",
        "CUDA error: invalid device ordinal",
    ],
    "system-too-old": ["/lib64/libstdc++.so.6: version `GLIBCXX_3.4.30' not found (required by /srv/x.so)"],
    "package-damaged": ["ImportError: /srv/nvidia/cublas/lib/libcublasLt.so.12: file too short"],
    "harmless": [
        "successful NUMA node read from SysFS had negative value (-1), but there must be at least one NUMA node",
        "/sbin/ldconfig.real: /usr/lib/wsl/lib/libcuda.so.1 is not a symbolic link",
        "The NVIDIA driver's CUDA version is 12.2 which is older than the ptxas CUDA version (12.4.131).",
        "Could not load dynamic library 'libnvinfer.so.7'; dlerror: libnvinfer.so.7: cannot open shared object file",
    ],
    None: [
        "ImportError: libGL.so.1: cannot open shared object file: No such file or directory",
        "ImportError: libcurl.so.4: cannot open shared object file: No such file or directory",
        "ImportError: /srv/_ssl.so: undefined symbol: SSL_get_ex_data",
        "ImportError: cannot import name 'Mapping' from 'collections'",
        "ModuleNotFoundError: No module named 'requests'",
        "HTTP error 404 while fetching the document",
        "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 20.00 MiB",
        "RuntimeError: CUDA error: device-side assert triggered",
        "epoch 3 on cuda:0, error 0.35, accuracy 100",
        "execute returned 100",
        "OSError: [Errno 19] No such device",
    ],
}


def causes(*chunks):
    return explain_log(chunks, RULES, MESSAGES).causes


@pytest.mark.parametrize(
    ("family", "line"), [(f, line) for f, lines in FIRST_FAMILY.items() for line in lines]
)
def test_the_likeliest_family_comes_first(family, line):
    assert next((cause.family for cause in causes(line.encode())), None) == family


def test_every_error_is_known_by_name_and_by_number():
    for api, table in MESSAGES.names.items():
        for code, names in table.items():
            for text in (*names, f"{api} error {code}"):
                assert [(e.api, e.code) for e in explain_log([text.encode()], (), MESSAGES).errors][:1] == [
                    (api, code)
                ]


def test_error_codes_name_real_rules():
    assert {rule for code in MESSAGES.codes for rule in code.rules} <= {rule.id for rule in RULES}


CLEAN = "Traceback\nImportError: libcufft.so.11: cannot open shared object file\nCUDA error 35\n"


@pytest.mark.parametrize(
    "log",
    [
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("libcufft", "\x1b[1;31mlibcufft\x1b[0m").replace("35", "\x1b[31m35").encode(),
        CLEAN.replace("\n", "\n2026-01-02T03:04:05.678Z [rank3]: ").encode(),
        b"\xff\xfe\x80" + CLEAN.encode() + b"\xc3",
        CLEAN.encode("utf-16"),
        CLEAN.upper().encode(),
        b"x" * 3_000_000 + CLEAN.encode().replace(b"\n", b" "),
    ],
    ids=["crlf", "colour", "prefixes", "invalid-bytes", "utf-16", "upper-case", "one-long-line"],
)
def test_a_messy_log_gives_the_causes_of_a_clean_one(log):
    assert [cause.rule for cause in causes(log)] == [cause.rule for cause in causes(CLEAN.encode())] != []


QUOTING = "Unable to register cuDNN factory: Attempting to register factory for plugin cuDNN when one has already been registered\nAttributeError: module 'numpy' has no attribute 'row_stack'\n"
TYPESET = QUOTING.replace(" '", " ‘").replace("'", "’").replace(" ", "\u00a0")


@pytest.mark.parametrize(
    "log",
    [
        TYPESET.encode(),
        TYPESET.encode("utf-16"),
        TYPESET.encode("cp1252"),
        QUOTING.replace(" ", "\u202f\u200b ").encode(),
        json.dumps({"log": QUOTING}).replace("'", r"\u0027").encode(),
        json.dumps({"log": json.dumps({"message": TYPESET})}).encode(),
        json.dumps([QUOTING.replace("numpy", "\x1b[0;31mnumpy\x1b[0m")]).encode(),
        repr(QUOTING + '"').encode(),
        html.escape(QUOTING).encode(),
        QUOTING.replace("numpy", "\x1b]8;;file:///a\x1b\\numpy\x1b]8;;\x1b\\").encode(),
    ],
    ids=["typeset", "utf-16", "cp1252", "thin", "json", "json-twice", "notebook", "repr", "html", "link"],
)
def test_escapes_and_typography_make_no_difference(log):
    assert [cause.rule for cause in causes(log)] == [cause.rule for cause in causes(QUOTING.encode())]
    assert {cause.family for cause in causes(log)} == {"package-mismatch", "harmless"}


@pytest.mark.parametrize("path", [r"C:\temp\nvrtc64_120_0.dll", r"torch\lib\nvrtc64_120_0.dll"])
def test_a_windows_path_holds_no_escape(path):
    line = f"CUDA error 35 in {path}"
    assert causes(line.encode())[0].line == line


@pytest.mark.parametrize("padding", [0, 60, 3580])
def test_a_line_loses_its_secrets_before_it_is_cut(padding):
    line = f"{'x' * padding} https://bob:{'S3CRET' * 9}@host/x {'y' * 500} CUDA error 35"
    assert "CRET" not in causes(line.encode())[0].line


@given(st.integers(0, len(CLEAN)))
def test_where_the_input_is_cut_into_chunks_does_not_matter(cut):
    assert causes(CLEAN[:cut].encode(), CLEAN[cut:].encode()) == causes(CLEAN.encode())


@given(st.data())
def test_the_word_looked_for_first_is_in_every_match(data):
    pattern = data.draw(st.sampled_from([s for rule in RULES for s in rule.symptoms if "(?" not in s]))
    match = data.draw(st.from_regex(re.compile(pattern), fullmatch=True))
    assert any(word in match for word in needed_words(pattern))


def test_what_the_environment_confirms_comes_first(torch_env, tmp_path):
    (torch_env.site / "nvidia/nccl/lib/libnccl.so.2").unlink()
    words = ("explain", "--env", torch_env.prefix, "--build")
    line = "ImportError: libnccl.so.2: cannot open shared object file"
    first, *others = doctor(*words, "--format", "json", stdin=line).json["causes"]
    assert (first["rule"], first["confirmed"]) == ("damaged-package", True)
    assert others and not any(cause["confirmed"] for cause in others)
    assert "nvidia-nccl-cu12" in doctor(*words, line).stdout


def test_a_rule_id_gives_its_page():
    assert "A driver runs builds of its own CUDA major" in doctor("explain", "Driver-Too-Old").stdout
