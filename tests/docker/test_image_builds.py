"""Real image builds on real packages. With no GPU, a library "works" when it compiles a kernel."""

import os
import re
import shutil

import pytest
from image_materials import BASE, CONDA_BASE, conda_packages, make_base, make_extension
from images import EXAMPLES, find_engine

pytestmark = pytest.mark.docker

MEGABYTE = 10**6
TARGET = "--driver 550 --gpu A100"
CHECK = f"RUN cudadoctor check --build {TARGET}"
NUMBA_WORKS = (
    "import math; from numba import cuda, float32\n"
    "def kernel(x): x[0] = math.sin(x[0])\n"
    "assert '.target sm_80' in cuda.compile_ptx(kernel, (float32[:],), cc=(8, 0))[0]"
)
CUPY_WORKS = (
    "from cupy_backends.cuda.libs import nvrtc\n"
    "program = nvrtc.createProgram('__global__ void k(float* x) { *x = 1; }', 'k.cu', [], [])\n"
    "nvrtc.compileProgram(program, ['-arch=sm_80']); assert nvrtc.getCUBIN(program)"
)
WITH_DOCTOR = (EXAMPLES / "pip.Dockerfile").read_text().partition("ENV VIRTUAL_ENV")[0]
LOSE_LIBDEVICE = "RUN find /opt/venv -name '*.bc' -delete"


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    if os.geteuid() != 0 or not all(map(shutil.which, ("debootstrap", "micromamba", "g++"))):
        pytest.skip("the images are made by root, with debootstrap, micromamba and g++")
    folder = tmp_path_factory.mktemp("images")
    found = find_engine(folder) or pytest.skip("there is no Docker engine and no buildah")
    yield found
    found.prune()
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def base(engine, pytestconfig):
    make_base(pytestconfig.cache.mkdir("base-image"), engine.context)
    image = engine.build(BASE).require_image()
    (engine.context / "base.tar").unlink()
    return image


@pytest.fixture(scope="class")
def class_images(engine, base):
    yield
    engine.prune(keep=1)


@pytest.fixture(autouse=True)
def own_images(engine, class_images):
    before = len(engine.images)
    yield
    engine.prune(keep=before)


@pytest.fixture(scope="class")
def toolkit(engine):
    """CUDA 12.4, as a vendor's base image would hold it."""
    parts = ("cuda-nvcc-impl", "cuda-cudart-dev", "cuda-driver-dev", "cuda-nvrtc")
    yield conda_packages(engine.context / "toolkit", "cuda-version=12.4", *parts)
    shutil.rmtree(engine.context / "toolkit")


@pytest.fixture(scope="class")
def good(engine, base, class_images):
    build = engine.build(example("pip"), BASE=base)
    assert "no error" in build.words and "warning" not in build.words
    return build.require_image()


@pytest.fixture(scope="class")
def conda(engine, base, class_images):
    shutil.copy(shutil.which("micromamba"), engine.context)
    return engine.build(on(base, CONDA_BASE)).require_image()


@pytest.fixture(scope="class")
def bare(engine, base, class_images):
    cupy = "RUN pip install -q --no-cache-dir --break-system-packages cupy-cuda13x==13.6.0\n"
    return engine.build(WITH_DOCTOR + cupy, BASE=base).require_image()


@pytest.fixture(scope="class")
def hopper(engine, base, toolkit, class_images):
    make_extension(toolkit, 90, engine.context)
    install = "RUN --mount=target=/context pip install -q --break-system-packages /context/blur-*.whl\n"
    return engine.build(WITH_DOCTOR + install, BASE=base).require_image()


def example(name):
    return (EXAMPLES / f"{name}.Dockerfile").read_text()


def on(image, *lines):
    return "\n".join([f"FROM {image}", *lines, ""])


def assert_stops_at_check(build, *causes):
    assert "cudadoctor check" in (build.stopped_at or ""), build.log[-4000:]
    for cause in causes:
        assert re.search(cause, build.words), cause


def assert_runs(engine, image, code):
    result = engine.run(image, "python3", "-c", code)
    assert result.returncode == 0, result.stdout


def printed_repair(engine, image, options):
    result = engine.run(image, "cudadoctor", "fix", "--dry-run", "--format=dockerfile", *options.split())
    assert result.returncode == 0, result.stdout
    return result.stdout


class TestPipExample:
    def test_the_good_image_builds_with_no_tools_and_works(self, engine, good):
        tools = "import shutil; assert not any(map(shutil.which, 'cc gcc readelf nm nvidia-smi'.split()))"
        typed = "import glob; assert glob.glob('/opt/cudadoctor/lib/*/site-packages/cudadoctor/py.typed')"
        assert_runs(engine, good, f"{tools}\n{typed}\n{NUMBA_WORKS}")

    def test_check_adds_under_a_megabyte_and_says_what_the_image_needs(self, engine, good):
        build = engine.build(on(good, "RUN cudadoctor check --build"))
        added = engine.size(build.require_image()) - engine.size(good)
        print(f"check added {added} bytes")
        assert 0 <= added < MEGABYTE
        assert "needs driver 525 or newer" in build.words

    def test_without_build_the_report_says_to_add_it(self, engine, good):
        assert_stops_at_check(engine.build(on(good, "RUN cudadoctor check")), "image build.* add --build")

    def test_a_target_that_is_too_old(self, engine, good):
        build = engine.build(on(good, "RUN cudadoctor check --build --driver 470"))
        assert_stops_at_check(build, r"stops at CUDA 11\.4", r"\[driver-too-old\]")

    def test_libdevice_lost_in_a_clean_up_as_a_user_with_no_home(self, engine, good):
        build = engine.build(on(good, LOSE_LIBDEVICE, "USER 54321", "ENV HOME=/nowhere", CHECK))
        assert_stops_at_check(build, r"libdevice\.10\.bc", "1 error")

    def test_fix_brings_it_back_and_adds_no_more_than_the_package(self, engine, good):
        reinstall = "RUN pip install -q --no-cache-dir --no-deps --force-reinstall $(pip freeze | grep nvcc)"
        by_pip = engine.size(engine.build(on(good, LOSE_LIBDEVICE, reinstall)).require_image())
        engine.prune(keep=len(engine.images) - 1)
        build = engine.build(on(good, LOSE_LIBDEVICE, f"RUN cudadoctor fix --yes --image {TARGET}", CHECK))
        by_fix = engine.size(build.require_image())
        print(f"fix added {by_fix - engine.size(good)} bytes, and pip alone {by_pip - engine.size(good)}")
        assert by_fix - by_pip < MEGABYTE / 10
        no_state = "import os; assert not os.path.exists('/opt/venv/.cudadoctor/journal')"
        assert_runs(engine, build.image, f"{no_state}\n{NUMBA_WORKS}")


class TestExtensionExample:
    def test_a_package_compiles_in_an_image_with_no_toolkit(self, engine, base):
        tools = "RUN apt-get update && apt-get install -y --no-install-recommends g++ python3-dev"
        with_compiler = engine.build(on(base, tools)).require_image()
        imports = 'RUN python -c "import torch, diso._C; print(diso._C.CUDMCFloat)"\n'
        build = engine.build(example("extension") + imports, BASE=with_compiler)
        assert build.require_image() and "<class 'diso._C.CUDMCFloat'>" in build.log


class TestMultiStageExample:
    def test_it_builds_as_nobody_and_leaves_cudadoctor_out(self, engine, base):
        image = engine.build(example("multi-stage"), BASE=base).require_image()
        absent = "import glob, os; assert os.getuid() and not glob.glob('/opt/cudadoctor/*')"
        assert_runs(engine, image, f"{absent}\n{NUMBA_WORKS}")

    def test_libraries_left_behind_by_the_copy(self, engine, base):
        """The first stage has them in a folder of its own, as a devel image has."""
        moved = '"numpy<2.5" && mv /opt/venv/lib/*/site-packages/nvidia/cuda_nvrtc /usr/local/cuda'
        build = engine.build(example("multi-stage").replace('"numpy<2.5"', moved), BASE=base)
        assert_stops_at_check(build, r"libnvrtc\.so\.12", "1 error")


class TestCondaExample:
    def test_it_builds_and_works_and_fix_leaves_no_package_cache(self, engine, conda):
        good = engine.build(example("conda"), BASE=conda).require_image()
        assert_runs(engine, good, NUMBA_WORKS)
        lose = "RUN find /opt/env -name '*.bc' -delete && ! cudadoctor check --build --quick"
        fixed = engine.build(on(good, lose, f"RUN cudadoctor fix --yes --image {TARGET}")).require_image()
        print(f"fix added {engine.size(fixed) - engine.size(good)} bytes")
        caches = "glob('/opt/conda/pkgs/cuda*') + glob('/root/.*/pkgs/cuda*')"
        no_cache = f"from glob import glob; assert not {caches}"
        assert_runs(engine, fixed, f"{no_cache}\n{NUMBA_WORKS}")

    def test_a_cpu_build_chosen_because_the_build_saw_no_gpu(self, engine, conda):
        blind = example("conda").replace("CONDA_OVERRIDE_CUDA=12.4 ", "")
        build = engine.build(re.sub(r"numba-cuda [\w -]+", "onnxruntime ", blind), BASE=conda)
        assert_stops_at_check(build, "onnxruntime .* is a CPU-only build")


class TestCupy:
    """CuPy 13 in the image's own Python. cuBLAS and its like, 2 GB, are left out and ignored."""

    OPTIONS = "--driver 580 --gpu A100 --ignore library-missing"
    CHECK = f"RUN cudadoctor check --build {OPTIONS}"
    FIX = f"RUN cudadoctor fix --yes --image {OPTIONS}"
    ALLOW = "ENV PIP_BREAK_SYSTEM_PACKAGES=1"

    def test_a_base_of_another_cuda_major(self, engine, bare, toolkit):
        base = (
            "COPY toolkit/targets/x86_64-linux/lib /usr/local/cuda/lib64",
            "ENV LD_LIBRARY_PATH=/usr/local/cuda/lib64",
        )
        build = engine.build(on(bare, *base, self.CHECK))
        assert_stops_at_check(build, r"libnvrtc\.so\.13", r"/usr/local/cuda/lib64/libnvrtc\.so\.12")

    def test_fix_respects_pep_668(self, engine, bare):
        build = engine.build(on(bare, self.FIX))
        assert "cudadoctor fix" in build.stopped_at
        assert "PEP 668" in build.words

    def test_fix_needs_no_env_line_for_its_libraries(self, engine, bare):
        assert engine.run(bare, "python3", "-c", CUPY_WORKS).returncode != 0
        build = engine.build(on(bare, self.ALLOW, self.FIX, self.CHECK))
        assert_runs(engine, build.require_image(), CUPY_WORKS)

    def test_the_printed_lines_work_when_pasted(self, engine, bare):
        lines = printed_repair(engine, bare, self.OPTIONS)
        build = engine.build(on(bare, self.ALLOW, lines, self.CHECK))
        assert_runs(engine, build.require_image(), CUPY_WORKS)


class TestExtension:
    def test_compiled_for_other_gpus_than_the_target(self, engine, hopper):
        build = engine.build(on(hopper, "RUN cudadoctor check --gpu H100", CHECK))
        assert_stops_at_check(build, r"blur 1\.0 holds no code for A100", "has code for sm_90")
        assert "A100" in build.stopped_at

    def test_with_no_target_its_gpus_are_named(self, engine, hopper):
        result = engine.run(hopper, "cudadoctor", "check", "--build")
        assert result.returncode == 0
        assert "blur 1.0 has code for sm_90." in result.stdout

    def test_a_stub_on_the_search_path_until_the_lines_are_pasted(self, engine, hopper):
        stub = (
            "COPY toolkit/targets/x86_64-linux/lib/stubs/libcuda.so /opt/stubs/libcuda.so.1",
            "ENV LD_LIBRARY_PATH=/opt/stubs:/opt/kept",
        )
        image = engine.build(on(hopper, *stub)).require_image()
        check = "RUN cudadoctor check --build"
        assert_stops_at_check(engine.build(on(image, check)), "link-time stub", "/opt/stubs/libcuda.so.1")
        mended = engine.build(on(image, printed_repair(engine, image, "--build"), check)).require_image()
        assert_runs(engine, mended, "import os; assert os.environ['LD_LIBRARY_PATH'] == '/opt/kept'")

    def test_a_real_libcuda_is_only_a_note(self, engine, hopper):
        conda_packages(engine.context / "driver", "cuda-compat=13.2")
        baked = ("COPY driver/cuda-compat/libcuda.so* /usr/local/lib/", "RUN ldconfig")
        build = engine.build(on(hopper, *baked, "RUN cudadoctor check --build"))
        assert build.image
        assert "[driver-in-image]" in build.words
