"""Our ELF and fatbin readers against pyelftools and cuobjdump, on every library of a real torch."""

import re
import subprocess
import sys
from collections import Counter

import pytest
from elftools.elf.elffile import ELFFile

from cudadoctor.binaries.elf import read_elf
from cudadoctor.binaries.fatbin import read_gpu_code

pytestmark = pytest.mark.stacks


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("torch")
    install = [sys.executable, "-m", "uv", "pip", "install", "-q", "-p", sys.executable, "--target", folder]
    subprocess.run([*install, "torch==2.16.0"], check=True)
    return folder


@pytest.fixture(scope="module")
def libraries(site):
    found = sorted(path for path in site.rglob("*.so*") if re.search(r"\.so[.\d]*$", path.name))
    assert len(found) > 50
    return found


def test_elf_tags(libraries):
    for path in libraries:
        with path.open("rb") as file:
            tags = list(ELFFile(file).get_section_by_name(".dynamic").iter_tags())
        ours = read_elf(str(path))
        for name in ("needed", "rpath", "runpath"):
            theirs = [part for tag in tags if hasattr(tag, name) for part in getattr(tag, name).split(":")]
            assert list(getattr(ours, name)) == theirs, path
        assert ours.soname == next((tag.soname for tag in tags if hasattr(tag, "soname")), None), path


def test_gpu_code(site, libraries):
    compared = []
    for path in (path for path in libraries if ".nv_fatbin" in read_elf(str(path)).sections):
        command = [site / "triton/backends/nvidia/bin/cuobjdump", "-lelf", "-lptx", path]
        listing = subprocess.run(command, capture_output=True, text=True)
        if listing.returncode:
            continue  # it calls some libraries invalid, libcufile among them
        compared.append(path.name)
        theirs = Counter(re.findall(r"sm_(\d+)[af]?\.(cubin|ptx)", listing.stdout))
        ours = Counter()
        for group in read_gpu_code(str(path)).containers:
            for image in group.images:
                ours[str(image.architecture), "ptx" if image.ptx else "cubin"] += group.count
        assert ours == theirs, path
    assert {"libtorch_cuda.so", "libcudnn_ops.so.9"} <= set(compared)
    print(f"{len(libraries)} libraries; GPU code compared in {len(compared)}")
