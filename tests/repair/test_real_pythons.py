"""Repairs that need more than tiny packages: an old pip, and a conda environment with a real Python."""

import shutil
import sys

import pytest
from msgspec.structs import replace
from repair_harness import PYTHON, RepairTarget, described, fingerprint, make_venv, packages, run
from uv import find_uv_bin

from cudadoctor.model.facts.environment import Installer

pytestmark = pytest.mark.tools


@pytest.fixture(scope="session")
def pips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pips")
    for version in ("22.0.2", "24.3.1"):
        run(sys.executable, "-m", "pip", "download", "--dest", folder, f"pip=={version}")
    return folder


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="that pip does not start on this Python")
def test_a_pip_with_no_dry_run(tmp_path, pips, monkeypatch):
    patient = make_venv(tmp_path / "env", "uv")
    patient.install("--find-links", pips, "pip==22.0.2", "numbers-lib==1.0")
    environment = patient.environment
    patient = RepairTarget(replace(environment, pip=Installer("pip", (environment.python, "-m", "pip"))))
    monkeypatch.setenv("PIP_FIND_LINKS", str(pips))
    before = fingerprint(patient.prefix)
    outcome = patient.fix(packages("install", "compiler"))
    assert patient.versions() == {"numbers-lib": "1.0", "compiler": "1.0"}, outcome.reason
    patient.undo()
    assert fingerprint(patient.prefix) == before


def test_conda_and_pip_packages_in_one_repair(tmp_path):
    prefix = tmp_path / "env"
    run(
        "micromamba",
        "create",
        "--yes",
        "--prefix",
        prefix,
        "--channel",
        "conda-forge",
        f"python={PYTHON}",
        "six",
    )
    installers = {"conda": Installer("micromamba", ("micromamba",)), "pip": Installer("uv", (find_uv_bin(),))}
    patient = RepairTarget(described(prefix, "conda", channels=("conda-forge",), **installers))
    patient.install("blas")
    before = fingerprint(prefix)
    outcome = patient.fix(
        packages("remove", "blas"),
        packages("remove", "six", manager="conda"),
        packages("install", "pygments", manager="conda"),
        packages("install", "compiler"),
    )
    assert outcome.state == "repaired", outcome.reason
    assert (prefix / "bin/pygmentize").exists() and (patient.site / "compiler").exists()
    assert patient.undo().state == "restored"
    assert fingerprint(prefix) == before
    shutil.rmtree(tmp_path)
