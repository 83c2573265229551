"""Repairs of real wheels in an embedded Python, which nothing activates, from the bundle alone."""

import pytest
from wine import install, windows_path

pytestmark = pytest.mark.windows

HOST = ("--driver", "570", "--gpu", "A100")
# The first is how CTranslate2 asks for it, and the second how Python code does.
OPENS_CUBLAS = """
import ctranslate2, ctypes
assert ctypes.windll.kernel32.LoadLibraryA(b"cublas64_12.dll")
ctypes.CDLL("cublas64_12.dll")
"""
COMPILES = """
import cupy
from cupy_backends.cuda.libs import nvrtc
program = nvrtc.createProgram("__global__ void k(float* x) { *x = 1; }", "k.cu", [], [])
nvrtc.compileProgram(program, ["-arch=sm_80"])
assert nvrtc.getCUBIN(program)
"""


def names_in(prefix):
    return {path.name for path in (*prefix.iterdir(), *(prefix / "Lib/site-packages").iterdir())}


def succeeds(result):
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_ctranslate2_reaches_cublas_also_after_a_move_until_it_is_undone(wine):
    prefix = wine.portable("transcriber")
    install(prefix / "Lib/site-packages", "ctranslate2==4.9.4", "nvidia-cublas-cu12")
    before = names_in(prefix)
    assert "AssertionError" in wine.run(prefix / "python.exe", "-Bsc", OPENS_CUBLAS).stderr
    assert "Repaired and verified" in succeeds(wine.bundled(prefix, "fix", "--yes", "--quick", *HOST))
    succeeds(wine.run(prefix / "python.exe", "-Bsc", OPENS_CUBLAS))

    prefix = prefix.parent.rename(wine.folder / "moved é") / prefix.name
    succeeds(wine.run(prefix / "python.exe", "-Bsc", OPENS_CUBLAS))
    assert wine.bundled(prefix, "check", "--quick", "--format", "json", *HOST).rules == []
    succeeds(wine.bundled(prefix, "undo", "--yes"))
    assert "AssertionError" in wine.run(prefix / "python.exe", "-Bsc", OPENS_CUBLAS).stderr
    assert names_in(prefix) == before

    # Without `import site`, Python runs no .pth file.
    next(prefix.glob("*._pth")).write_text("Lib\nDLLs\n.\nLib\\site-packages\n")
    result = wine.bundled(prefix, "fix", "--yes", "--quick", *HOST)
    assert result.returncode == 1 and "import site" in " ".join(result.stdout.split()), result.stdout
    assert "Repaired" not in result.stdout and not list(prefix.glob("Lib/site-packages/00-*"))


def test_cupy_13_which_ignores_path_gets_nvrtc_from_the_printed_script(wine):
    prefix = wine.portable("simulator")
    install(prefix / "Lib/site-packages", "cupy-cuda12x==13.6.0", "nvidia-cuda-nvrtc-cu12==12.9.86")
    assert "nvrtc64_120_0.dll" in wine.run(prefix / "python.exe", "-Bsc", COMPILES).stderr
    # cuBLAS and its like are 2 GB.
    words = ("--quick", "--ignore", "library-missing", *HOST)
    script = wine.folder / "repair.bat"
    script.write_text(
        succeeds(wine.bundled(prefix, "fix", "--dry-run", "--format", "shell", *words)), newline="\r\n"
    )
    succeeds(wine.run("cmd", "/c", windows_path(script)))
    succeeds(wine.run(prefix / "python.exe", "-Bsc", COMPILES))
    assert wine.bundled(prefix, "check", "--format", "json", *words).rules == []
