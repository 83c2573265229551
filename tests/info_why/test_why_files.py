import pytest
from support.binaries import shared_library
from support.environments import doctor
from support.questions import ask, search_of
from support.snapshots import stored_file

from cudadoctor.catalog import load_cuda_tables
from cudadoctor.catalog.on_demand import load_survey_tables
from cudadoctor.errors import DoctorError
from cudadoctor.views.why import cleaned, component_named


def held(search):
    """Each step that holds a copy, and whether it wins."""
    return [(stop["via"], stop["winner"] is not None) for stop in search["stops"] if stop["copies"]]


def test_the_order_is_the_packages_own(torch_env, old_toolkit):
    answer = ask(torch_env, "why", "nvjitlink", LD_LIBRARY_PATH=old_toolkit)
    torch = search_of(answer, "torch")
    assert held(torch)[:2] == [("LD_LIBRARY_PATH", True), ("RUNPATH", False)]
    assert torch["needed_by"].endswith("libcusparse.so.12")
    assert held(search_of(answer, "cuda-pathfinder"))[:2] == [
        ("site-packages", True),
        ("LD_LIBRARY_PATH", False),
    ]


def test_rpath_beats_the_variable_and_links_are_one_copy(torch_env, tmp_path):
    real = shared_library(tmp_path / "real/libnccl.so.2.14.3", soname="libnccl.so.2")
    for name in ("libnccl.so", "libnccl.so.2"):
        (real.parent / name).symlink_to(real.name)
    (tmp_path / "link").symlink_to(real.parent)
    torch = search_of(ask(torch_env, "why", "libnccl.so.2", LD_LIBRARY_PATH=tmp_path / "link"), "torch")
    assert held(torch)[:2] == [("RPATH", True), ("LD_LIBRARY_PATH", False)]
    [loser] = next(stop["copies"] for stop in torch["stops"] if stop["via"] == "LD_LIBRARY_PATH")
    assert loser["version"] == "2.14.3"


def test_a_preload_comes_before_the_search(torch_env, old_toolkit):
    answer = ask(torch_env, "why", "nvjitlink", "--quick", LD_PRELOAD=old_toolkit / "libnvJitLink.so.12")
    assert held(search_of(answer, "torch"))[:2] == [("LD_PRELOAD", True), ("RUNPATH", False)]


def test_a_stale_variable_ends_numbas_search(env, tmp_path):
    env.record("numba", "0.68.1", [env.write("numba/__init__.py"), env.write("numba/cuda/__init__.py")])
    env.real_wheel("nvidia-cuda-nvcc-cu12")
    text = doctor("why", "libdevice", "--env", env.prefix, CUDA_HOME=tmp_path / "gone").stdout
    numba, _, pathfinder = text.partition("cuda-pathfinder would look in")
    assert f"CUDA_HOME={tmp_path}/gone ends the search, and that folder does not exist" in numba
    assert "wins" not in numba and "pip package nvidia-cuda-nvcc-cu12" in pathfinder


@pytest.mark.parametrize("first", range(4))
def test_our_order_agrees_with_pathfinders_found_via(env, tmp_path, first):
    layouts = [
        ("site-packages", env.site / "cutensor/lib", {}),
        ("conda", tmp_path / "conda/lib", {"CONDA_PREFIX": tmp_path / "conda"}),
        ("system-search", tmp_path / "path", {"LD_LIBRARY_PATH": tmp_path / "path"}),
        ("CUDA_PATH", tmp_path / "home/lib64", {"CUDA_HOME": tmp_path / "home"}),
    ][first:]
    files = [shared_library(folder / "libcutensor.so.2") for _, folder, _ in layouts]
    env.library("nvidia/cublas/lib/libcublasLt.so.12")  # which it loads first
    variables = {name: value for *_, more in layouts for name, value in more.items()}
    for words in ((), ("--quick",)):  # cuda-pathfinder itself, then our tables
        winner = search_of(ask(env, "why", "cutensor", *words, **variables), "cuda-pathfinder")["winner"]
        assert (winner["via"], winner["path"]) == (layouts[0][0], str(files[0]))


def test_pathfinder_does_not_see_the_doctors_own_wheels(env):
    winner = search_of(ask(env, "why", "nvjitlink"), "cuda-pathfinder")["winner"]
    assert winner is None or winner["via"] != "site-packages"


def test_a_library_that_is_no_part_of_cuda(torch_env):
    answer = ask(torch_env, "why", "c10")
    assert (answer["title"], search_of(answer, "torch")["winner"]["owner"]["name"]) == ("libc10.so", "torch")


def test_the_driver(torch_env, stand_in_driver):
    answer = ask(torch_env, "why", "libcuda", "--build", LD_LIBRARY_PATH=stand_in_driver)
    assert search_of(answer, "torch")["winner"]["path"] == str(stand_in_driver / "libcuda.so.1")


def test_a_tool(env, tmp_path):
    nvcc = tmp_path / "toolkit/bin/nvcc"
    nvcc.parent.mkdir(parents=True)
    nvcc.write_text("#!/bin/sh\necho 'Cuda compilation tools, release 11.8, V11.8.89'\n")
    nvcc.chmod(0o755)
    winner = search_of(ask(env, "why", "NVCC", PATH=f"{nvcc.parent}:/usr/bin:/bin"), "the shell")["winner"]
    assert (winner["path"], winner["version"]) == (str(nvcc), "11.8.89")


def test_from_a_snapshot_and_for_one_part_of_cudnn(tmp_path):
    file = stored_file("torch-healthy", tmp_path)
    for name, wanted in (("cudnn", "libcudnn.so.9"), ("libcudnn_ops.so.9", "libcudnn_ops.so.9")):
        answer = doctor("why", name, "--from", file, "--format", "json").json
        assert [s["file"] for s in answer["searches"] if s["who"] == "torch"] == [wanted]
    refused = doctor("why", "ncclCommRegister", "--from", file)
    assert refused.returncode == 2 and "no symbols" in refused.stderr


@pytest.mark.parametrize(
    ("typed", "component"),
    [
        ("cuBLAS", "cublas"),
        ("CUBLASLT", "cublasLt"),
        ("libcublas", "cublas"),
        (" '/usr/lib/libcudnn.so.8':\r\n", "cudnn"),
        ("libnvjitlink.so.12", "nvjitlink"),
        ("libdevice.10.bc", "libdevice"),
        ("cuda_runtime.h", "headers"),
        ("cudnn_ops", "cudnn"),
        ("cudnnCreate", None),
        ("cublasSgemm_v2", None),
    ],
)
def test_names_as_people_type_them(typed, component):
    named = component_named(cleaned(typed), load_cuda_tables("linux"))
    assert (named and named[0].name) == component


def test_an_unknown_name_gets_the_nearest(env):
    result = doctor("why", "cublass", "--env", env.prefix)
    assert result.returncode == 2 and "the nearest names are cublas" in result.stderr


@pytest.mark.parametrize(
    ("name", "hint"), [(" ", "give the name"), ("x" * 5000, "4096")], ids=["empty", "long"]
)
def test_what_can_be_no_name(name, hint):
    with pytest.raises(DoctorError, match=hint):
        cleaned(name)


def test_the_tables_name_only_what_exists():
    from cuda.pathfinder._dynamic_libs.lib_descriptor import LIB_DESCRIPTORS

    survey, tables = load_survey_tables(), load_cuda_tables("linux")
    on_demand = [name for entry in survey.on_demand for name in entry.components]
    assert {*survey.components, *survey.pathfinder, *on_demand} <= set(tables.components)
    assert all(
        entry.search in tables.searches and tables.framework(entry.framework) for entry in survey.on_demand
    )
    libraries = {
        theirs for ours, theirs in survey.pathfinder.items() if tables.components[ours].kind == "library"
    }
    assert libraries <= set(LIB_DESCRIPTORS)
