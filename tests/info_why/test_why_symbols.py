import importlib.metadata
import subprocess

import pytest
from elftools.elf.elffile import ELFFile
from support.binaries import shared_library
from support.environments import doctor
from support.frameworks import add_cuda_wheels, add_cupy, add_torch_addon
from support.questions import ask

from cudadoctor.binaries.elf import mention_of
from cudadoctor.binaries.shared_object import Mention
from cudadoctor.catalog.on_demand import load_survey_tables


def verdicts(exporters):
    return {exporter["copy"]["path"]: exporter["exports"] for exporter in exporters}


def versioned(path, version):
    script = path.parent / "versions"
    path.parent.mkdir(parents=True, exist_ok=True)
    script.write_text(f"{version} {{ global: do_work; }};")
    return shared_library(path, defines=["do_work"], links=[f"-Wl,--version-script={script}"])


def test_the_copy_that_will_load_lacks_it(torch_env, old_toolkit):
    answer = ask(torch_env, "why", "__nvJitLinkCreate_12_4", LD_LIBRARY_PATH=old_toolkit)
    old, own = old_toolkit / "libnvJitLink.so.12", torch_env.site / "nvidia/nvjitlink/lib/libnvJitLink.so.12"
    assert verdicts(answer["exporters"]).items() >= {str(old): False, str(own): True}.items()
    [user] = answer["users"]
    assert (user["who"], user["loads"]["path"], user["gets"]) == ("torch", str(old), False)
    assert ask(torch_env, "why", "__nvJitLinkCreate_12_4")["users"][0]["gets"]


def test_a_mangled_name(torch_env):
    add_torch_addon(torch_env, "fits")
    add_torch_addon(torch_env, "stale", calls="_ZN3c105Error4thenEv")
    [fits], [stale] = (ask(torch_env, "why", f"_ZN3c105Error{n}Ev")["users"] for n in ("3now", "4then"))
    assert (fits["who"], fits["gets"], fits["loads"]["owner"]["name"]) == ("fits", True, "torch")
    assert (stale["who"], stale["gets"]) == ("stale", False)
    assert [user["who"] for user in ask(torch_env, "why", "ncclCommRegister")["users"]] == ["torch"]


def test_a_package_that_looks_its_calls_up(env):
    add_cupy(env)
    add_cuda_wheels(env, without=["nvrtc"])
    env.real_wheel("nvidia-cuda-nvrtc-cu12")
    [user] = ask(env, "why", "nvrtcGetCUBIN")["users"]
    assert (user["who"], user["binaries"], user["gets"]) == ("cupy", [], True)
    assert "The nearest names are nvrtcGetCUBIN" in doctor("why", "nvrtcGetCUBN", "--env", env.prefix).stdout


def test_a_symbol_version_must_match(env, tmp_path):
    wanted = versioned(env.site / "plain/libwork.so", "WORK_2.0")
    user = env.library("plain/user.so", calls=["do_work"], links=[wanted], runpath="$ORIGIN")
    env.record("plain", "1.0", [wanted, user])
    old = versioned(tmp_path / "old/libwork.so", "WORK_1.0")
    assert mention_of("do_work", str(user)) == Mention(imports=("WORK_2.0",))
    for name in ("do_work@WORK_2.0", "WORK_2.0"):
        assert ask(env, "why", name)["users"][0]["gets"]
        [shadowed] = ask(env, "why", name, LD_LIBRARY_PATH=old.parent)["users"]
        assert (shadowed["gets"], shadowed["loads"]["path"]) == (False, str(old))


def test_symbol_versions_agree_with_pyelftools():
    path = importlib.metadata.distribution("nvidia-nvjitlink-cu12").locate_file(
        "nvidia/nvjitlink/lib/libnvJitLink.so.12"
    )
    with open(path, "rb") as file:
        elf = ELFFile(file)
        indexes, defined, needed = (elf.get_section_by_name(f".gnu.version{end}") for end in ("", "_d", "_r"))
        for number, symbol in enumerate(elf.get_section_by_name(".dynsym").iter_symbols()):
            index = indexes.get_symbol(number)["ndx"]
            if (
                isinstance(index, int)
                and symbol["st_shndx"] != "SHN_ABS"
                and symbol["st_info"]["bind"] != "STB_WEAK"
            ):
                mention = mention_of(symbol.name, str(path))
                if symbol["st_shndx"] == "SHN_UNDEF":
                    assert needed.get_version(index)[1].name in mention.imports
                else:
                    assert next(defined.get_version(index)[1]).name in mention.exports


def test_a_damaged_file_never_raises(tmp_path):
    data = versioned(tmp_path / "libwork.so", "WORK_1.0").read_bytes()
    for at in (*range(0, 1400, 3), *range(len(data) - 1900, len(data), 5)):
        (tmp_path / "damaged.so").write_bytes(data[:at] + b"\xff" + data[at + 1 :])
        assert isinstance(mention_of("do_work", str(tmp_path / "damaged.so")), Mention)


@pytest.mark.parametrize(
    ("call", "name", "library"),
    [
        ("cusparseSpGEMM_compute", "hipsparseSpGEMM_compute", "hipSPARSE"),
        ("cublasSgemm_v2_64", "hipblasSgemm_64", "hipBLAS"),
        ("cublasLtMatmul", "hipblasLtMatmul", "hipBLASLt"),
        ("nvrtcGetCUBIN", "hiprtcGetBitcode", "hipRTC"),
        ("cuLinkCreate_v2", "hiprtcLinkCreate", "hipRTC"),
        ("cudaMallocHost", "hipHostMalloc", "the HIP runtime"),
        ("ncclAllReduce", "ncclAllReduce", "RCCL"),
    ],
)
def test_hip_counterparts(call, name, library):
    found, holder = load_survey_tables().hip_counterpart(call)
    assert (found, holder.title) == (name, library)


@pytest.mark.parametrize("call", ["cudnnCreate", "cuFileRead", "__nvJitLinkComplete_12_4", "cupti"])
def test_calls_with_no_counterpart(call):
    assert load_survey_tables().hip_counterpart(call) is None


def test_whether_an_installed_rocm_has_the_call(env, tmp_path):
    library = shared_library(tmp_path / "rocm/lib/libhipsparse.so.1", defines=["hipsparseCreate"])
    for call, has in (("cusparseCreate", True), ("cusparseSpGEMM_compute", False)):
        assert (
            verdicts(ask(env, "why", call, ROCM_PATH=tmp_path / "rocm")["hip"]["exporters"])[str(library)]
            == has
        )


@pytest.mark.stacks
def test_debians_hipsparse(env, tmp_path):
    subprocess.run(["apt-get", "download", "libhipsparse0"], cwd=tmp_path, check=True)
    subprocess.run(["dpkg", "-x", *tmp_path.glob("*.deb"), tmp_path], check=True)
    [library] = tmp_path.glob("usr/lib/*/libhipsparse.so.*.*")
    exported = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True).split()
    for call, has in (("SpGEMM_compute", True), ("SpMMOp_createPlan", False)):
        hip = ask(env, "why", f"cusparse{call}", LD_LIBRARY_PATH=library.parent)["hip"]
        assert verdicts(hip["exporters"])[str(library)] == (f"hipsparse{call}" in exported) == has
