"""A second copy of a library wins, though no symbol is missing."""

import pytest
from support.binaries import shared_library
from support.frameworks import add_cuda_wheels, add_cupy

pytestmark = pytest.mark.usefixtures("no_host_toolkit")
LINKER = "libnvJitLink.so.12"


def test_an_empty_file_on_the_path_stops_the_loader(torch_env, tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib" / LINKER).touch()
    result = torch_env.quick(LD_LIBRARY_PATH=tmp_path / "lib")
    assert result.rules == ["library-unloadable"]
    assert str(tmp_path / "lib" / LINKER) in result.words and "cannot be loaded" in result.words


def test_an_entry_after_a_semicolon_is_an_entry(torch_env, old_toolkit):
    path = f"/mine;{old_toolkit}"
    result = torch_env.quick(LD_LIBRARY_PATH=path)
    assert result.rules == ["library-shadowed"] and "LD_LIBRARY_PATH" in result.words
    assert torch_env.plan(LD_LIBRARY_PATH=path).descriptions == (
        torch_env.plan(LD_LIBRARY_PATH=f"/mine:{old_toolkit}").descriptions
    )


def test_an_older_copy_with_every_symbol_is_a_warning(torch_env, tmp_path):
    old = shared_library(
        tmp_path / "lib/libnccl.so.2.19.3", soname="libnccl.so.2", defines=["ncclCommRegister"]
    )
    result = torch_env.quick(LD_PRELOAD=old)
    assert (result.returncode, result.rules) == (0, ["library-displaced"])
    assert "older NCCL through LD_PRELOAD" in result.words


def test_a_leftover_wheel_of_another_major_has_the_same_file_name(env):
    add_cupy(env, major=13)
    add_cuda_wheels(env, major=13, without=("curand",))
    env.nvidia_wheel("nvidia-curand-cu12", "10.3.5.147", "nvidia/curand/lib/libcurand.so.10")
    result = env.quick()
    assert (result.returncode, result.rules) == (0, ["leftover-library-wins"])
    assert "cuRAND of CUDA 12 under the same file name" in result.words
