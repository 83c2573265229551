"""JAX and TensorFlow, which open NVIDIA's libraries as they start and check their versions."""

import shutil

import pytest
from support.binaries import cuda_tool, nvcc
from support.environments import Venv, clean_variables, doctor
from support.frameworks import add_cudnn, add_jax, add_tensorflow, add_xla_wheels, cudnn_files

from cudadoctor.model.options import Options
from cudadoctor.workflows import check as workflow

pytestmark = pytest.mark.usefixtures("no_host_toolkit")


@pytest.fixture(scope="module")
def wheels(tmp_path_factory):
    env = Venv(tmp_path_factory.mktemp("wheels") / "env")
    add_xla_wheels(env)
    return env.site


@pytest.fixture
def xla_env(env, wheels):
    """Every wheel but cuDNN."""
    shutil.copytree(wheels, env.site, dirs_exist_ok=True)
    return env


@pytest.fixture(scope="module")
def jax_env(tmp_path_factory, wheels):
    """Healthy, and shared: a test must not change it. Its cuDNN has no code for Volta."""
    env = Venv(tmp_path_factory.mktemp("jax") / "env")
    shutil.copytree(wheels, env.site, dirs_exist_ok=True)
    add_cudnn(env, "9.12.0", code=[["sm_75", "sm_80", "sm_90"]])
    add_jax(env)
    return env


@pytest.fixture(scope="module")
def old_cudnn(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cudnn")
    cudnn_files(folder, "9.1.0")
    return folder


def add_torch_with_cudnn(env, cuda, folder, requires=()):
    env.write("torch/__init__.py")
    env.write("torch/version.py", f"cuda = {cuda!r}\n")
    env.library("torch/lib/libtorch_global_deps.so", links=[folder / "libcudnn.so.9"], rpath=folder)
    env.record("torch", "2.9.1", [path for path in env.site.glob("torch/**/*") if path.is_file()], requires)


def test_a_variable_puts_jax_on_the_cpu(jax_env):
    result = jax_env.quick(JAX_PLATFORMS="cpu")
    assert (result.returncode, result.rules) == (0, ["jax-on-cpu"])
    assert "JAX_PLATFORMS: cpu" in result.words
    assert jax_env.quick(JAX_PLATFORMS="cuda,cpu").rules == []


def test_a_plug_in_that_is_behind_moves_with_the_part_that_it_pins(xla_env):
    add_cudnn(xla_env, "9.12.0")
    add_jax(xla_env)
    shutil.rmtree(xla_env.site / "jax_cuda12_plugin-0.12.1.dist-info")
    xla_env.record("jax-cuda12-plugin", "0.11.2", [], ["jax-cuda12-pjrt==0.11.2"])
    xla_env.record("jax-cuda12-pjrt", "0.11.2", [])
    diagnosis = workflow.check(Options(str(xla_env.prefix), build=True, quick=True), shell=clean_variables())
    (change,) = workflow.plan(diagnosis).package_changes
    assert change.requirements == ("jax-cuda12-plugin==0.12.1",)
    assert change.moves == ("jax-cuda12-plugin", "jax-cuda12-pjrt")


def test_a_cudnn_that_dropped_the_gpu(jax_env):
    result = jax_env.quick("--gpu", "V100")
    assert result.rules == ["library-lacks-gpu"]
    assert "libcudnn_ops.so.9: has code for sm_75 sm_80 sm_90" in result.words
    assert jax_env.quick("--gpu", "A100").rules == []


def test_a_variable_puts_an_old_ptxas_first(xla_env, tmp_path):
    add_jax(xla_env)
    add_cudnn(xla_env, "9.12.0")
    cuda_tool(tmp_path / "old/bin/ptxas", "12.4")
    result = xla_env.quick("--gpu", "B200", CUDA_ROOT=tmp_path / "old")
    assert result.rules == ["ptxas-predates-gpu"]
    assert "ptxas 12.4" in result.words and "CUDA_ROOT" in result.words
    assert xla_env.quick("--gpu", "H100", CUDA_ROOT=tmp_path / "old").rules == []


def test_xla_passes_over_a_ptxas_before_11_8(jax_env, tmp_path):
    cuda_tool(tmp_path / "old/bin/ptxas", "11.7")
    assert jax_env.quick("--gpu", "H100", CUDA_ROOT=tmp_path / "old").rules == []


@pytest.mark.parametrize("add", [add_jax, add_tensorflow])
def test_xla_takes_ptxas_from_its_flag_then_path_then_cuda_home(xla_env, tmp_path, add):
    add(xla_env)
    (xla_env.site / "nvidia/cuda_nvcc/bin/ptxas").unlink()
    flag, path, home = (cuda_tool(tmp_path / name / "bin/ptxas", "12.9") for name in ("flag", "path", "home"))

    def winner(**variables):
        words = ("why", "ptxas", "--env", xla_env.prefix, "--quick", "--format", "json")
        result = doctor(*words, PATH=f"{path.parent}:/usr/bin", CUDA_HOME=home.parents[1], **variables)
        return result.json["searches"][0]["winner"]["path"]

    assert winner(XLA_FLAGS=f"--xla_gpu_cuda_data_dir={flag.parents[1]}") == str(flag)
    assert winner() == str(path)


def test_a_cudnn_wheel_older_than_jax_asks_for(xla_env):
    add_jax(xla_env)
    add_cudnn(xla_env, "9.1.0")
    result = xla_env.quick()
    assert result.rules == ["library-too-old"]
    assert "needs cuDNN 9.8 or newer, but gets 9.1.0" in result.words


def test_an_old_cudnn_on_the_path_beats_tensorflows_wheel(xla_env, old_cudnn):
    add_tensorflow(xla_env)
    add_cudnn(xla_env, "9.12.0")
    assert xla_env.quick().rules == []
    result = xla_env.quick(LD_LIBRARY_PATH=old_cudnn)
    assert result.rules == ["older-library-wins"]
    assert "needs: 9.8 or newer" in result.words and str(old_cudnn) in result.words


def test_torch_imported_first_hands_tensorflow_its_bundled_cudnn(xla_env, old_cudnn):
    bundled = shutil.copytree(old_cudnn, xla_env.site / "torch/lib", symlinks=True)
    add_torch_with_cudnn(xla_env, "12.1", bundled)
    add_tensorflow(xla_env)
    add_cudnn(xla_env, "9.12.0")
    result = xla_env.quick()
    assert (result.returncode, result.rules) == (0, ["import-order-matters"])
    assert "tensorflow 2.22.0 fails if torch 2.9.1 is imported first" in result.words


def test_frameworks_of_two_majors_cannot_share_cudnn(xla_env, old_cudnn, tmp_path):
    shared = shutil.copytree(old_cudnn, xla_env.site / "nvidia/cudnn/lib", symlinks=True)
    xla_env.record("nvidia-cudnn-cu13", "9.1.0", list(shared.iterdir()))
    add_torch_with_cudnn(xla_env, "13.0", shared, requires=["nvidia-cudnn-cu13"])
    add_tensorflow(xla_env)
    add_cudnn(xla_env, "9.12.0")
    result = xla_env.quick(CUDA_HOME=nvcc(tmp_path / "cuda-13", "13.0"))
    assert result.rules == ["majors-share-a-folder"]
    assert "torch 2.9.1 (CUDA 13) and tensorflow 2.22.0 (CUDA 12)" in result.words


def test_a_flag_that_xla_has_dropped_is_put_down_to_its_variable(env):
    add_jax(env)
    add_xla_wheels(env)
    env.write("jax/__init__.py", "import jaxlib.xla_client")
    env.write("jaxlib/xla_client.py", "import os\nCompileOptions = os.abort")
    result = env.check("--build", XLA_FLAGS="--xla_gone=true")
    assert "while XLA_FLAGS is set" in result.words
