"""Windows' cards, its Visual C++ runtime, MSVC and Triton, on a staged machine."""

import hashlib
import io
import tarfile
import zipfile

import pytest
import zstandard
from pe_files import dll
from staged_windows import NEW_MUTEX, OLD_MUTEX, StagedWindows, runtime

from cudadoctor.apply.installers.python_files import files_of
from cudadoctor.apply.system.failures import RepairError
from cudadoctor.distributions.startup_hook import hook_files
from cudadoctor.model.actions import AddHeaders
from cudadoctor.model.facts.driver import Driver, DriverLibrary
from cudadoctor.model.facts.host import Card
from cudadoctor.model.facts.libraries import LocatedFile

INTEL = Card("Intel", "VEN_8086&DEV_9A49", "igfx", "Intel(R) Iris(R) Xe Graphics")
AMD = Card("AMD", "VEN_1002&DEV_744C", "amdkmdag", "AMD Radeon RX 7900 XTX")
REFUSING = Driver(DriverLibrary("nvcuda.dll", LocatedFile("nvcuda.dll"), "real"), init_error=100)


def nvidia(driver=None, problem=None):
    return Card("NVIDIA", "VEN_10DE&DEV_2684", driver, "3D Video Controller", problem)


@pytest.fixture
def windows(tmp_path, monkeypatch):
    return StagedWindows(tmp_path.resolve(), monkeypatch)


def errors(*rules):
    return [(rule, "error") for rule in rules]


@pytest.mark.parametrize(
    ("cards", "driver", "rule", "words"),
    [
        ([INTEL, nvidia(problem=28)], None, "driver-missing-on-windows", "VEN_10DE&DEV_2684"),
        ([nvidia("BasicDisplay")], None, "driver-missing-on-windows", "BasicDisplay"),
        ([nvidia("nvlddmkm", 22)], REFUSING, "gpu-stopped-by-windows", "Enable it"),
        ([nvidia("nvlddmkm", 43)], REFUSING, "gpu-stopped-by-windows", "code 43"),
        ([nvidia("nvlddmkm")], REFUSING, "driver-refuses", "cuInit"),
        ([INTEL], None, "no-nvidia-card", "Iris"),
        ([INTEL], REFUSING, "no-nvidia-card", "laptop"),
        ([AMD, INTEL], None, "cuda-build-on-amd", "7900"),
    ],
)
def test_the_cards_tell_why_there_is_no_cuda(windows, cards, driver, rule, words):
    windows.add_torch()
    verdict = windows.check(cards=cards, driver=driver)
    assert verdict.faults == errors(rule)
    assert words in verdict.said + verdict.advice


def test_a_cpu_torch_is_a_fault_only_beside_an_nvidia_card(windows):
    windows.add_torch(cuda=None)
    assert windows.check(cards=[INTEL]).faults == []
    assert sorted(windows.check(cards=[nvidia()]).faults) == errors("cpu-build", "driver-missing-on-windows")


def test_a_part_of_the_runtime_is_missing(windows):
    windows.add_torch({"MSVCP140.dll": NEW_MUTEX, "VCRUNTIME140_THREADS.dll": []})
    verdict = windows.check()
    assert verdict.faults == errors("cpp-runtime-missing")
    assert "vcruntime140_threads.dll" in verdict.said and "vc_redist" in verdict.advice


@pytest.mark.parametrize(
    ("imports", "minor", "works"),
    [(NEW_MUTEX, 29, False), (NEW_MUTEX, 38, True), (OLD_MUTEX, 29, True), (["_Newer"], 40, False)],
)
def test_an_older_runtime_counts_only_where_the_imports_show_it(windows, imports, minor, works):
    windows.add_torch({"MSVCP140.dll": imports})
    runtime(windows.system / "msvcp140.dll", minor)
    verdict = windows.check()
    assert verdict.faults == ([] if works else errors("cpp-runtime-too-old"))
    assert works or ("vc_redist" in verdict.advice and "Rename" not in verdict.advice)


def test_an_old_runtime_beside_python_wins(windows):
    windows.add_torch()
    old = runtime(windows.prefix / "msvcp140.dll", 29)
    verdict = windows.check()
    assert verdict.faults == errors("cpp-runtime-too-old")
    assert f"loads: {old}" in verdict.said and f"would do: {windows.system}" in verdict.said
    [step] = verdict.steps
    [(path, content)] = files_of(step.action, windows.prefix).items()
    path.write_bytes(content)
    assert (str(path), windows.check().faults) == (old, [])


def test_one_old_runtime_is_one_finding(windows):
    windows.add_torch()
    windows.add_triton()
    windows.write("../../Include/Python.h")
    dll(windows.site / "triton/_C/libtriton.pyd", {"MSVCP140.dll": NEW_MUTEX}, linker=(14, 44))
    runtime(windows.system / "msvcp140.dll", 29)
    assert windows.check("torch.compile").faults == errors("cpp-runtime-too-old")


@pytest.mark.parametrize(
    ("minor", "faults"), [(26, [("cpp-runtime-of-another-package", "warning")]), (40, [])]
)
def test_an_old_runtime_in_another_package(windows, minor, faults):
    windows.add_torch()
    windows.record("PyQt5-Qt5", "5.15.2", [runtime(windows.site / "PyQt5/Qt5/bin/msvcp140.dll", minor)])
    verdict = windows.check()
    assert verdict.faults == faults
    assert not faults or "if PyQt5 is imported first" in verdict.said
    for step in filter(lambda step: step.hook, verdict.steps):
        for path, text in hook_files(windows.environment, step.hook).items():
            windows.write(path, text)
    assert windows.check().faults == []


def test_tritons_headers_matter_as_it_is_used(windows):
    windows.add_torch()
    windows.add_triton()
    verdict = windows.check()
    assert verdict.faults == [] and "compiler-missing" in verdict.notes
    assert windows.check("torch.compile").faults == errors("compiler-missing")
    windows.record("sageattention", "1.0.6", [windows.write("sageattention/__init__.py")])
    verdict = windows.check()
    assert verdict.faults == errors("compiler-missing") and "used by: sageattention" in verdict.said
    assert "include and libs of Python 3.12, from https://conda.anaconda.org" in verdict.advice
    windows.write("../../Include/Python.h")
    assert windows.check().faults == []


def test_headers_come_only_from_the_pinned_package(tmp_path):
    (tmp_path / "Python.h").write_text("header")
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name in ("include/Python.h", "libs/python312.lib", "python.exe"):
            archive.add(tmp_path / "Python.h", name)
    package = tmp_path / "python.conda"
    with zipfile.ZipFile(package, "w") as outer:
        outer.writestr("pkg-python.tar.zst", zstandard.compress(packed.getvalue()))
    checksum = hashlib.sha256(package.read_bytes()).hexdigest()
    files = files_of(AddHeaders("3.12", package.as_uri(), checksum), tmp_path)
    assert files == {tmp_path / "include/Python.h": b"header", tmp_path / "libs/python312.lib": b"header"}
    with pytest.raises(RepairError, match="another checksum"):
        files_of(AddHeaders("3.12", package.as_uri(), "0" * 64), tmp_path)
    with pytest.raises(RepairError, match="Copy the folders"):
        files_of(AddHeaders("3.12", (tmp_path / "gone").as_uri(), checksum), tmp_path)


def test_triton_is_paired_with_torch(windows):
    windows.add_torch()
    windows.write("../../Include/Python.h")
    assert windows.check().notes == ["image-driver"]
    verdict = windows.check("torch.compile")
    assert verdict.faults == errors("dependency-missing") and "triton-windows==3.5.*" in verdict.advice
    windows.add_triton("3.2.0.post21")
    assert "dependency-mismatch" in windows.check().notes
    assert windows.check("torch.compile").faults == errors("dependency-mismatch")
    assert windows.check("torch.compile", gpu=("7.5",)).faults == []


class Tools:
    """CUDA 12.1's bounds, with toolsets that a script lists as vswhere does."""

    def __init__(self, windows):
        self.windows, self.studio = windows, windows.root / "Visual Studio"
        windows.add_torch(cuda="12.1")
        windows.record("setuptools", "80.0", [windows.write("setuptools/__init__.py")])
        toolkit = windows.root / "Programs/NVIDIA GPU Computing Toolkit/CUDA/v12.1"
        headers = ("cuda_runtime.h", "cublas_v2.h", "cusparse.h", "cusolverDn.h", "../lib/x64/cudart.lib")
        for path in (*(toolkit / "include" / name for name in headers), windows.prefix / "Include/Python.h"):
            windows.write(path)
        windows.write(toolkit / "include/crt/host_config.h", "#if _MSC_VER < 1910 || _MSC_VER >= 1940\n")
        windows.write(toolkit / "bin/nvcc.exe", "#!/bin/sh\necho 'release 12.1, V12.1.105'").chmod(0o755)
        vswhere = windows.root / "Programs/Microsoft Visual Studio/Installer/vswhere.exe"
        windows.write(vswhere, f"#!/bin/sh\nprintf '%s\\r\\n' '{self.studio}'").chmod(0o755)
        windows.variables |= dict.fromkeys(
            ("PROGRAMFILES", "PROGRAMFILES(X86)"), str(windows.root / "Programs")
        )

    def add(self, version, cuda="11.6"):
        folder = self.studio / "VC/Tools/MSVC" / version
        self.windows.write(
            folder / "include/yvals_core.h", f"Unexpected compiler version, expected CUDA {cuda} or"
        )
        self.windows.write(
            self.studio / "VC/Auxiliary/Build/Microsoft.VCToolsVersion.default.txt", f"{version}\r\n"
        )
        compiler = self.windows.write(folder / "bin/Hostx64/x64/cl.exe")
        compiler.chmod(0o755)
        return compiler


def test_msvc_against_nvcc(windows):
    tools = Tools(windows)
    verdict = windows.check("extensions")
    assert verdict.faults == errors("build-lacks-tool") and "Build Tools" in verdict.advice
    fitting = tools.add("14.38.33130")
    assert windows.check("extensions").faults == []

    tools.add("14.44.35207", cuda="12.4")
    verdict = windows.check("extensions")
    assert verdict.faults == errors("msvc-unsupported")
    assert "MSVC 14.10 to 14.39" in verdict.said and "nvcc 12.4 or newer" in verdict.said
    assert [step.command[-1] for step in verdict.steps] == ["-vcvars_ver=14.38"], verdict.advice
    assert windows.check().faults == []

    windows.variables["NVCC_APPEND_FLAGS"] = "-allow-unsupported-compiler"
    assert windows.check("extensions").faults == errors("msvc-unsupported")  # the library still refuses
    windows.variables |= {"PATH": str(fitting.parent), "VSCMD_ARG_TGT_ARCH": "x64"}
    assert windows.check("extensions").faults == []
