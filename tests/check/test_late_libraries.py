"""The installed build says which libraries it opens as it runs, and what it is built for."""

import pytest
from support.binaries import shared_library
from support.frameworks import add_xla_wheels
from support.imports import LOAD, absent_library

from cudadoctor.binaries.reader import binary_reader

pytestmark = pytest.mark.usefixtures("no_host_toolkit")
KERNELS = [["sm_80"]]


def texts(*names):
    return "".join(f'const char *text{number} = "{name}";' for number, name in enumerate(names))


def add_cudnn_9(env):
    env.nvidia_wheel("nvidia-cudnn-cu12", "9.1.0", "nvidia/cudnn/lib/libcudnn.so.9")


def add_engine(env, *names, requires=(), python="", **options):
    binary = env.library("engine/libengine.so", source=texts(*names), **options)
    env.record("engine", "1.0", [binary, env.write("engine/__init__.py", python)], requires)


def test_only_a_whole_text_is_a_name(tmp_path):
    source = texts(
        "libcudnn.so.8", "/opt/lib/libcufft.so.%d", "cannot load libcublas.so.11", "libnccl.so: gone"
    )
    path = shared_library(tmp_path / "libx.so", source=source)
    assert binary_reader("linux").library_names(str(path)) == {"libcudnn.so.8", "libcufft.so.%d"}


def test_an_old_jax_gets_the_cudnn_that_it_was_built_against(env):
    add_xla_wheels(env)
    add_cudnn_9(env)
    folders = ":".join(map(str, env.site.glob("nvidia/*/lib")))
    env.record("jax", "0.4.23", [env.write("jax/__init__.py")], ["nvidia-cudnn-cu12>=8.9; extra == 'cuda12'"])
    plugins = [env.library(f"jax_cuda12_plugin/_{name}.so", rpath=folders) for name in ("versions", "solver")]
    env.record("jax-cuda12-plugin", "0.4.23", plugins)
    assert env.plan().descriptions == ["Install nvidia-cudnn-cu12>=8.9,==8.*"]


@pytest.mark.parametrize(
    ("version", "cusolver", "advice"),
    [("2.4.0", 10, "No wheel has libcusolver.so.10"), ("2.9.0", 11, "nvidia-cudnn-cu11==8.*")],
)
def test_an_old_tensorflow_is_offered_no_extra_that_it_lacks(env, version, cusolver, advice):
    macros = {"CUDA": "11.0", "CUSOLVER": cusolver, "CUDNN": 8}
    header = "".join(f'#define TF_{name}_VERSION "{value}"\n' for name, value in macros.items())
    files = [
        env.write("tensorflow/__init__.py"),
        env.write("tensorflow/include/third_party/gpus/cuda/cuda_config.h", header),
        env.library("tensorflow/libtensorflow_framework.so.2"),
    ]
    env.record("tensorflow", version, files)
    words = " ".join(env.plan().descriptions)
    assert advice in words
    assert "and-cuda" not in words


@pytest.mark.parametrize("code", [KERNELS, ()])
def test_an_unlisted_package_needs_the_version_that_it_names(env, code):
    add_cudnn_9(env)
    add_engine(env, "libcudnn.so.8", gpu_code=code)
    assert env.plan().descriptions[0] == "Install nvidia-cudnn-cu12==8.*"


@pytest.mark.parametrize(
    ("names", "code"),
    [
        (["libcublas.so.11", "libcublas.so.12", "libcudnn.so.8", "libcudnn.so", "libnccl.so.2"], KERNELS),
        (["libcublas.so.12"], ()),
    ],
)
def test_alternatives_and_options_raise_no_alarm(env, names, code):
    add_engine(env, *names, gpu_code=code)
    assert env.quick("--build").rules == []


def test_a_wheel_that_the_package_loads_first_is_found(env):
    add_engine(env, "libcublas.so.12", gpu_code=KERNELS, python="from cuda import pathfinder")
    env.nvidia_wheel("nvidia-cublas-cu12", "12.4.5.8", "nvidia/cublas/lib/libcublas.so.12")
    assert env.quick("--build").rules == []


def test_a_bundled_cudnn_needs_its_parts(env):
    cudnn = env.library("engine.libs/libcudnn-463fd6d5.so.8.9.7")
    binary = env.library("engine/libengine.so", links=[cudnn], rpath=cudnn.parent, gpu_code=KERNELS)
    env.record("engine", "1.0", [binary, cudnn])
    assert "libcudnn_ops_infer.so.8: not found" in env.quick("--build").words


@pytest.mark.parametrize(
    ("text", "python", "built_for"),
    [
        ("libvulkan.so.1", "", "Vulkan"),
        ("plain", "", "the CPU alone"),
        ("Not compiled with GPU support", "import torch", "the CPU alone"),
        ("plain", "import cupy", None),
        ("libcuda.so.1", "", None),
    ],
)
def test_a_build_with_no_cuda_is_named_under_for(env, text, python, built_for):
    add_engine(env, text, python=python)
    result = env.quick("--build", "--for", "engine")
    assert result.rules == (["no-cuda-build"] if built_for else [])
    assert not built_for or f"built for {built_for}" in result.words


def test_a_package_on_top_of_opencl_is_named_only_under_for(env):
    loader = env.library("opencl.libs/libOpenCL.so.1")
    env.record("opencl", "1.0", [env.library("opencl/_cl.so", links=[loader], rpath=loader.parent)])
    env.record("solver", "1.0", [env.write("solver/__init__.py")], ["opencl"])
    assert env.quick("--build").rules == []
    assert "built for OpenCL" in env.quick("--build", "--for", "solver").words


def test_the_only_gpu_package_is_judged_unasked(env):
    env.record("lightgbm", "3.3.5", [env.library("lightgbm/lib_lightgbm.so", source=texts("plain"))])
    assert env.quick("--build").rules == ["no-cuda-build"]
    add_engine(env, gpu_code=KERNELS)
    assert env.quick("--build").rules == []


@pytest.mark.parametrize(
    ("library", "wheel"), [("libcutensornet.so.2", "cutensornet-cu12"), ("libnppicc.so.12", "[npp]==12")]
)
def test_a_further_library_of_nvidias_is_supplied(env, library, wheel):
    add_engine(env, gpu_code=KERNELS, links=[absent_library(env, library)])
    assert wheel in env.plan().descriptions[0]


def test_a_back_end_is_loaded_by_the_package_whose_name_it_extends(env):
    blas = env.nvidia_wheel("nvidia-cublas-cu12", "12.4.5.8", "nvidia/cublas/lib/libcublas.so.12")
    binary = env.library("waves_cuda/kernels.so", links=[blas], gpu_code=KERNELS)
    env.record("waves-cuda12x", "1.0", [binary], ["waves==1.0"])
    for source, rules in (("", ["library-unreachable"]), ("import_module('nvidia')", [])):
        env.record("waves", "1.0", [env.write("waves/backends.py", source)])
        assert env.quick("--build").rules == rules


def test_a_package_reaches_cuda_through_the_library_of_a_dependency(env):
    core = env.library("jit/libjit.so", source=texts("libcuda.so"), defines=["jit_var_scatter"])
    env.record("jit", "2.0", [core])
    binary = env.library("sweep/core.so", links=[core], rpath=core.parent, calls=["jit_var_new_scatter"])
    env.record("sweep", "1.0", [binary, env.write("sweep/__init__.py", LOAD + "load('core.so')")], ["jit"])
    assert env.check("--build").rules == ["extension-lacks-symbol"]


def test_a_build_for_the_cuda_that_is_installed_beats_wheels_that_would_overwrite_it(env):
    env.nvidia_wheel("nvidia-cublas-cu12", "12.4.5.8", "nvidia/cublas/lib/libcublas.so.12")
    add_engine(env, gpu_code=KERNELS, links=[absent_library(env, "libcublas.so.11")])
    assert "engine" in env.plan().commands[0]
