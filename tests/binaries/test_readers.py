"""The ELF, fatbin and loader-output readers, against pyelftools and against damaged input."""

import importlib.metadata
import io
import subprocess

import pytest
from elftools.elf.elffile import ELFFile
from hypothesis import given, settings
from hypothesis import strategies as st
from support.binaries import fatbin, shared_library

from cudadoctor.binaries.elf import exported_symbols, parse_elf, read_elf
from cudadoctor.binaries.fatbin import parse_fatbins, read_gpu_code
from cudadoctor.binaries.shared_object import Malformed
from cudadoctor.catalog import load_cuda_tables
from cudadoctor.discover.host.target import parse_driver, parse_gpu
from cudadoctor.discover.loader.glibc import parse_trace
from cudadoctor.errors import DoctorError
from cudadoctor.model.facts.gpu_code import Image

KNOWLEDGE = load_cuda_tables("linux")


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    path = tmp_path_factory.mktemp("elf") / "libsample.so.1"
    code = [["sm_80", "sm_90a", "compute_90:8.4"]] * 2 + [["sm_100f"]]
    return shared_library(
        path, defines=["ours"], calls=["theirs"], rpath="$ORIGIN/" + "x" * 400, gpu_code=code
    )


def test_elf_tags_and_symbols_agree_with_pyelftools(sample):
    wheel = importlib.metadata.distribution("nvidia-cuda-nvrtc-cu12")
    for path in (sample, wheel.locate_file("nvidia/cuda_nvrtc/lib/libnvrtc.so.12")):
        ours = read_elf(str(path))
        with open(path, "rb") as file:
            elf = ELFFile(file)
            tags = list(elf.get_section_by_name(".dynamic").iter_tags())
            symbols = [s for s in elf.get_section_by_name(".dynsym").iter_symbols() if s.name]
        for name in ("needed", "rpath", "runpath"):
            assert list(getattr(ours, name)) == [
                p for t in tags if hasattr(t, name) for p in getattr(t, name).split(":")
            ]
        assert exported_symbols(str(path)) == {s.name for s in symbols if s["st_shndx"] != "SHN_UNDEF"}


def test_fatbin_containers_are_counted(sample):
    groups = {
        tuple(image.label for image in group.images): group.count
        for group in read_gpu_code(str(sample)).containers
    }
    assert groups == {("sm_80", "compute_90", "sm_90a"): 2, ("sm_100f",): 1}


@pytest.mark.parametrize(
    ("image", "runs", "fails"),
    [
        (Image(86), [86, 89], [80, 90, 87]),
        (Image(120), [121], [100]),
        (Image(100), [103], [110, 120]),
        (Image(90, "a"), [90], [100]),
        (Image(100, "f", "8.8"), [103], [120]),
        (Image(80, "", "8.0"), [80, 87, 120], [75]),
    ],
)
def test_which_gpus_an_image_serves(image, runs, fails):
    assert [gpu for gpu in runs + fails if image.runs_on(gpu, isolated=[87, 110])] == runs


@pytest.mark.parametrize(
    "target", ["90", "90a", "100", "100a", "100f", "101f", "103f", "120a", "120f", "121f"]
)
def test_the_suffixes_mean_what_ptxas_makes_of_them(target, tmp_path):
    ptxas = importlib.metadata.distribution("nvidia-cuda-nvcc-cu12").locate_file("nvidia/cuda_nvcc/bin/ptxas")
    (tmp_path / "k.ptx").write_text(
        f".version 8.8\n.target sm_{target}\n.address_size 64\n.entry k(){{ret;}}\n"
    )
    suffix = target.lstrip("0123456789")
    image, gpus = Image(int(target.removesuffix(suffix)), suffix, "8.8"), (90, 100, 101, 103, 120, 121)

    def compiles_for(gpu):
        command = [ptxas, f"-arch=sm_{gpu}{suffix}", "k.ptx"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == 0

    isolated = KNOWLEDGE.isolated_architectures("12.9")
    assert [gpu for gpu in gpus if image.runs_on(gpu, isolated=isolated)] == list(filter(compiles_for, gpus))


def mutated(data, content):
    content = bytearray(content[: data.draw(st.integers(0, len(content)) | st.just(len(content)))])
    for _ in range(data.draw(st.integers(0, 8)) if content else 0):
        anywhere, in_headers = (st.integers(0, min(len(content), end) - 1) for end in (len(content), 700))
        content[data.draw(anywhere | in_headers)] = data.draw(st.integers(0, 255))
    return io.BytesIO(content)


@settings(max_examples=300)
@given(st.data())
def test_a_damaged_elf_file_is_read_or_refused(sample, data):
    try:
        assert parse_elf(mutated(data, sample.read_bytes())).complete in (True, False)
    except Malformed as error:
        assert str(error)


@settings(max_examples=300)
@given(st.data())
def test_a_damaged_fatbin_is_read_or_refused(data):
    content = fatbin(["sm_80", "compute_80:8.4"]) * 3
    try:
        assert sum(group.count for group in parse_fatbins(mutated(data, content), 0, len(content))) <= 3
    except Malformed as error:
        assert str(error)


def test_loader_output():
    trace = parse_trace(
        "\tlinux-vdso.so.1 (0x00007ffd)\n\t/a b/libx.so (0x00007f00)\n"
        "\tlibc.so.6 => /lib/libc.so.6 (0x00007f01)\n"
        "\tlibgone.so.1 => not found\n"
        "python: /lib/libc.so.6: version `GLIBC_2.99' not found (required by /a b/libx.so)\n"
        "undefined symbol: f, version V1\t(/a b/libx.so)\n"
    )
    assert trace.loaded["libc.so.6"] == "/lib/libc.so.6" and "libgone.so.1" not in trace.loaded
    assert trace.symbols == [("/a b/libx.so", "f")]
    assert trace.versions == [("/a b/libx.so", "GLIBC_2.99", "/lib/libc.so.6")]


@pytest.mark.parametrize(
    ("text", "cuda"),
    [
        ("535", "12.2"),
        ("r535", "12.2"),
        (" 535.104.05 ", "12.2"),
        ("CUDA12.2", "12.2"),
        ("561.17", "12.6"),
        ("700", None),
    ],
)
def test_driver_spellings(text, cuda):
    assert parse_driver(text, KNOWLEDGE).cuda == cuda


@pytest.mark.parametrize(
    ("text", "capability"),
    [
        *[
            (text, "8.9")
            for text in ("sm_89", "8.9", "SM89", "l4", "RTX 4090", "rtx4070ti", "RTX 6000 Ada Generation")
        ],
        ("NVIDIA A100-SXM4-80GB", "8.0"),
        ("A10", "8.6"),
        ("sm_120", "12.0"),
        ("Quadro RTX 5000", "7.5"),
        ("Jetson Orin Nano", "8.7"),
    ],
)
def test_gpu_spellings(text, capability):
    assert parse_gpu(text, 0, KNOWLEDGE).capability == capability


@given(st.text(max_size=20) | st.text("0123456789.rRsm_ cuda", max_size=10))
def test_any_target_is_understood_or_refused(text):
    for parse in (lambda: parse_driver(text, KNOWLEDGE), lambda: parse_gpu(text, 0, KNOWLEDGE)):
        try:
            assert parse()
        except DoctorError as error:
            assert str(error).startswith(("--driver", "--gpu"))
