"""An application's embedded Python, with nothing but the bundle."""

from contextlib import contextmanager

import pytest
from small_torch import publish_torch
from support.indexes import serving
from wine import install, windows_path

pytestmark = pytest.mark.windows

A100 = ("--quick", "--driver", "570", "--gpu", "A100")
RTX_5090 = ("--quick", "--driver", "570", "--gpu", "RTX 5090")


@pytest.fixture
def web(wine, tmp_path):
    publish_torch(tmp_path, {"torch/lib/loadable.dll": (wine.base / "python3.dll").read_bytes()})
    with serving(tmp_path) as server:
        server.mirror = ("--mirror", f"https://download.pytorch.org={server.address}")
        server.variables = dict.fromkeys(("PIP_INDEX_URL", "UV_DEFAULT_INDEX"), f"{server.address}/simple")
        yield server


def installed(prefix):
    return {
        record.stem for record in prefix.glob("Lib/site-packages/*.dist-info") if "pip" not in record.stem
    }


def test_pypis_torch_is_named_and_sent_to_pytorchs_index(wine):
    prefix = wine.portable("real wheels")
    site = prefix / "Lib/site-packages"
    install(site, "--no-deps", "torch==2.5.1", "torchvision==0.20.1", "torchaudio==2.5.1")
    # The bundle must use its own copy, though a .pth file has imported this one.
    (site / "msgspec.py").touch()
    (site / "early.pth").write_text("import msgspec\n")
    result = wine.bundled(prefix, "check", *A100, "--format", "json")
    assert (result.returncode, result.rules) == (1, ["cpu-build"])
    [step] = result.roots[0]["steps"]
    assert "https://download.pytorch.org/whl/cu124" in step["command"]
    wanted = [word.partition("=")[0] for word in step["command"] if "==" in word]
    assert sorted(wanted) == ["torch", "torchaudio", "torchvision"]


def test_pip_swaps_the_cpu_build_in_one_rehearsed_step(wine, web):
    prefix = wine.portable("with pip é")
    site = prefix / "Lib/site-packages"
    install(site, "pip")
    install(site, "--default-index", f"{web.address}/simple", "torchvision==0.20.1", "bystander==1.0")
    note = f"open({windows_path(site / 'started.txt')!a}, 'a')"
    (site / "note.pth").write_text(f"import sys; print(len(sys.prefix), file={note}, flush=True)")
    before = installed(prefix)
    result = wine.bundled(prefix, "fix", "--yes", *A100, *web.mirror, **web.variables)
    assert result.returncode == 0, result.stdout + result.stderr
    assert all(text in result.stderr for text in ("Rehearsing", "Downloading torch 2.5.1+cu124", "[1/1]"))
    assert "because" not in result.stderr  # as a rehearsal with no copy says
    assert installed(prefix) == {"torch-2.5.1+cu124", "torchvision-0.20.1+cu124", "bystander-1.0"}
    # What fits within Windows' 260 characters must fit in the rehearsal too.
    assert max(map(int, (site / "started.txt").read_text().split())) == len(windows_path(prefix))
    assert {path.name for path in prefix.parent.iterdir()} == {"python_embeded", "run.bat"}
    assert wine.bundled(prefix, "undo", "--yes").returncode == 0
    assert installed(prefix) == before


def test_install_takes_the_cuda_builds(wine, web):
    prefix = wine.portable("empty")
    result = wine.bundled(
        prefix, "install", "torchvision==0.20.1", "--yes", *A100, *web.mirror, **web.variables
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert installed(prefix) == {"torch-2.5.1+cu124", "torchvision-0.20.1+cu124", "bystander-2.0"}


@contextmanager
def running(wine, prefix, library):
    """An application that has loaded the DLL. Gives the words that name it."""
    code = "import ctypes, os, sys; ctypes.CDLL(sys.argv[1]); print(os.getpid(), flush=True); input()"
    with wine.started(prefix / "python.exe", "-c", code, library) as application:
        yield f"process {int(application.stdout.readline())} (python.exe -c"


def test_an_old_build_on_a_new_card_moves_with_no_pip_once_the_application_is_closed(wine, web):
    prefix = wine.portable("bare")
    site = prefix / "Lib/site-packages"
    indexes = ("--index", f"{web.address}/whl/cu124", "--default-index", f"{web.address}/simple")
    install(site, *indexes, "torchvision", "bystander==1.0")
    before, library = installed(prefix), site / "torch/lib/loadable.dll"
    fix = ("fix", "--yes", *RTX_5090, *web.mirror)
    with running(wine, prefix, library) as process:
        refused = wine.bundled(prefix, *fix, **web.variables)
    assert refused.returncode == 2 and process in refused.stderr, refused.stdout + refused.stderr
    assert installed(prefix) == before

    result = wine.bundled(prefix, *fix, **web.variables)
    assert result.returncode == 0, result.stdout + result.stderr
    with running(wine, prefix, library) as process:
        refused = wine.bundled(prefix, "undo", "--yes")
    assert refused.returncode == 1 and process in refused.stdout, refused.stdout + refused.stderr
    assert installed(prefix) == {"torch-2.7.1+cu128", "torchvision-0.22.1+cu128", "bystander-1.0"}
