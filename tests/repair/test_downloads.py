"""A makers' wheel is downloaded once, with its progress shown, whichever installer then takes it."""

import io
import sys

import pytest
from support.indexes import publish, serving
from tiny_torch import doctor

from cudadoctor.model.repairs import Progress
from cudadoctor.report.prompts import Prompts

WHEEL = "/whl/cu124/torch/torch-2.5.1%2Bcu124-py3-none-any.whl"


def torch_for(index, label, cuda):
    files = {"torch/version.py": f"cuda = {cuda!r}\nhip = None\n"}
    publish(index, "torch", f"2.5.1+{label}", files, offers=["metadata", "hash"])


@pytest.fixture
def fix(patient, tmp_path, monkeypatch):
    torch_for(tmp_path / "whl/cpu", "cpu", None)
    torch_for(tmp_path / "whl/cu124", "cu124", "12.4")
    patient.install("--no-deps", *map(str, tmp_path.glob("whl/cpu/torch/*.whl")))
    # As if an index had given it.
    next(patient.prefix.glob("lib/*/*/torch-*/direct_url.json")).unlink()
    monkeypatch.setenv("CUDA_HOME", str(tmp_path / "home"))
    with serving(tmp_path) as server:
        options = ["--env", str(patient.prefix), "--quick", "--driver", "570", "--gpu", "A100", "--yes"]
        options += ["--mirror", f"https://download.pytorch.org={server.address}"]
        yield lambda **expected: (doctor("fix", *options, **expected), server.asked.count(WHEEL))


def test_the_rehearsal_and_the_repair_share_one_download(fix, patient):
    result, downloads = fix()
    assert (patient.versions()["torch"], downloads) == ("2.5.1+cu124", 1)
    assert result.stderr.count("Downloading torch 2.5.1+cu124") == 1
    assert not list(patient.prefix.rglob("torch*.whl")) + list(patient.prefix.rglob("direct_url.json"))


@pytest.mark.parametrize("patient", ["pip"], indirect=True)
def test_a_wheel_with_another_hash_is_not_installed(fix, patient, tmp_path):
    with next(tmp_path.glob("whl/cu124/torch/*.whl")).open("ab") as wheel:
        wheel.write(b"\0")
    fix(status=1)
    assert patient.versions()["torch"] == "2.5.1+cpu"


def test_the_bar_shows_how_far_it_is_and_ends_with_the_download(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", screen := Terminal())
    prompts = Prompts(True, "text")
    for done in (0, 10**9, 25 * 10**8):
        prompts.progress(Progress("downloading", "torch 2.5.1+cu124", number=done, total=25 * 10**8))
    assert "Downloading torch 2.5.1+cu124 (2.5 GB)" in screen.getvalue()
    assert "0.0/2.5 GB" in screen.getvalue() and sys.stderr is screen
