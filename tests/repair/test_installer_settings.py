"""The user's settings for pip, uv and conda: honoured, overridden or refused. Each run carries many."""

import hashlib
import itertools
import os
import shutil
from pathlib import Path
from urllib.request import url2pathname

import msgspec
import pytest
from repair_harness import RepairTarget, described, fingerprint, make_venv, packages, run, variable
from support.indexes import publish, publish_conda

from cudadoctor.apply.installers.base import may_break_system_packages
from cudadoctor.distributions.settings import pip_settings, uv_file_settings
from cudadoctor.errors import DoctorError
from cudadoctor.model.facts.environment import Installer


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return str(path)


def folder_of(address):
    return Path(url2pathname(address.removeprefix("file://")))


def links_in(prefix):
    return [path for path in prefix.rglob("*") if path.is_symlink() and not path.exists()]


@pytest.fixture
def settings(monkeypatch, tmp_path):
    """Lets the installers read files, though not this machine's, and sets variables."""
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    monkeypatch.setenv("XDG_CONFIG_DIRS", str(tmp_path / "system"))
    write(tmp_path / "system/uv/uv.toml", "")

    def change(**variables):
        for name, value in variables.items():
            monkeypatch.delenv(name, raising=False) if value is None else monkeypatch.setenv(name, str(value))

    return change


def test_pips_files_and_variables_rank_as_they_do_for_pip(settings, tmp_path):
    environment = described(tmp_path / "env", "venv")
    write(tmp_path / "system/pip/pip.conf", "[global]\nretries=1\nproxy=system\n[install]\ntimeout=1")
    write(tmp_path / "home/.config/pip/pip.conf", "[global]\nretries=2\ntimeout=2\npre=1\n[list]\nuser=1")
    write(tmp_path / "env/pip.conf", "[global]\nproxy=\nFind_Links=\n  a\n  b")
    settings(PIP_CONFIG_FILE=None, PIP_INDEX_URL=None, PIP_PYPI_URL="mine", PIP_RETRIES="")
    found = pip_settings(environment, os.environ)
    assert [found.get(name) for name in ("retries", "timeout", "proxy", "user")] == ["2", "1", None, None]
    assert (found["find-links"].split(), found["index-url"]) == (["a", "b"], "mine")

    settings(PIP_CONFIG_FILE=write(tmp_path / "named", "[global]\nbreak-system-packages=true"))
    assert "pre" not in pip_settings(environment, os.environ)
    assert may_break_system_packages(environment)
    settings(PIP_CONFIG_FILE=write(tmp_path / "named", "index-url = https://me:secret@host"))
    with pytest.raises(DoctorError, match="named are not valid") as refusal:
        pip_settings(environment, os.environ)
    assert "secret" not in str(refusal.value)


def test_pip_keeps_to_the_users_sources_and_to_the_environment(settings, tmp_path, indexes):
    patient, elsewhere = make_venv(tmp_path / "env", "pip"), tmp_path / "elsewhere"
    aims = "".join(f"{name} = {elsewhere}\n" for name in ("target", "root", "python", "report"))
    switches = [
        "user",
        "upgrade",
        "force-reinstall",
        "ignore-installed",
        "no-deps",
        "dry-run",
        "quiet",
        "isolated",
    ]
    text = f"[global]\n{aims}use-deprecated = legacy-resolver\nplatform = win_amd64\n"
    text += f"[install]\nindex-url = {indexes[0]}\ncompile = false\n" + " = 1\n".join([*switches, ""])
    text += f"constraint = {write(tmp_path / 'constraints.txt', 'numbers-lib<2')}\n"
    settings(
        PIP_CONFIG_FILE=write(tmp_path / "pip.conf", text),
        PIP_INDEX_URL=None,
        PIP_EXTRA_INDEX_URL="",
        PIP_PREFIX=elsewhere,
        PIP_REQUIREMENT=write(tmp_path / "more.txt", "blas"),
    )
    outcome = patient.fix(packages("install", "compiler"))
    assert patient.versions() == {"numbers-lib": "1.0", "compiler": "1.0"}, outcome.reason
    assert not elsewhere.exists()
    assert not list(patient.site.glob("compiler/__pycache__"))


def test_uv_keeps_to_the_users_sources_and_to_the_environment(settings, uv_patient, tmp_path, monkeypatch):
    uv_patient.install("numbers-lib==1.0")
    root, elsewhere = tmp_path / "project", tmp_path / "elsewhere"
    for version in ("1.0", "2.0", "3.0"):
        publish(root / "index", "extra", version, requires=["numbers-lib", "helper>=9"])
        publish(root / "index", "helper", version)
    write(
        root / "pyproject.toml",
        f"""[tool.uv]
        workspace = {{members = ["parts/*"]}}
        index = [{{name = "ours", url = "index"}}]
        constraint-dependencies = ["helper<3"]
        upgrade = true
        no-cache = true
        link-mode = "symlink"
        pip = {{target = "{elsewhere}", no-deps = true, python-platform = "windows", group = ["dev"]}}""",
    )
    write(root / "parts/one/pyproject.toml", '[project]\nname = "one"\nversion = "1"\n[tool.uv]')
    write(
        tmp_path / "home/.config/uv/uv.toml",
        f'reinstall = true\n[pip]\nprefix = "{elsewhere}"\nextra = ["x"]',
    )
    monkeypatch.chdir(root / "parts/one")
    settings(
        UV_NO_CONFIG=None,
        UV_CONSTRAINT=write(tmp_path / "constraints.txt", "extra<3"),
        UV_OVERRIDE=write(tmp_path / "overrides.txt", "helper>=1"),
        UV_COMPILE_BYTECODE=1,
        UV_SYSTEM_PYTHON=1,
        UV_MANAGED_PYTHON=1,
        UV_PYTHON=elsewhere,
    )
    outcome = uv_patient.fix(packages("install", "extra"))
    assert uv_patient.versions() == {"numbers-lib": "1.0", "extra": "2.0", "helper": "2.0"}, outcome.reason
    assert [move.name for move in outcome.moves] == ["extra", "helper"]
    assert list(uv_patient.site.glob("extra/__pycache__/*.pyc"))
    assert not elsewhere.exists()
    assert not links_in(uv_patient.prefix)


def test_uv_adds_the_plans_index_to_the_users(settings, uv_patient, indexes, tmp_path):
    uv_patient.install("engine==1.0+cpu", "numbers-lib==1.0")
    (tmp_path / "empty").mkdir()
    settings(UV_INDEX=indexes[0], UV_DEFAULT_INDEX=(tmp_path / "empty").as_uri())
    settings(UV_OVERRIDE=write(tmp_path / "overrides.txt", "numbers-lib>=1"))
    swap = packages("install", "engine==1.0", moves=("engine",), index=indexes[1])
    outcome = uv_patient.fix(swap, packages("reinstall", "numbers-lib==1.0"))
    assert uv_patient.versions() == {"engine": "1.0+cu126", "numbers-lib": "1.0", "comm-cu12": "1.0"}, outcome


def test_uvs_files_rank_as_they_do_for_uv(settings, tmp_path):
    write(tmp_path / "system/uv/uv.toml", 'find-links = ["wheels"]\noffline = true\n[pip]\nsystem = true')
    write(tmp_path / "uv.toml", 'find-links = ["https://host/wheels"]\noffline = false')
    write(tmp_path / "pyproject.toml", "[tool.uv]\nupgrade = true")
    assert uv_file_settings(os.environ) == {}
    settings(UV_NO_CONFIG=None)
    links = ["https://host/wheels", str(tmp_path / "system/uv/wheels")]
    assert uv_file_settings(os.environ) == {"find-links": links, "offline": False, "pip": {"system": True}}
    settings(UV_CONFIG_FILE=write(tmp_path / "named.toml", "upgrade = true"))
    assert uv_file_settings(os.environ) == {"upgrade": True}


@pytest.mark.parametrize(("installer", "is_right"), [*itertools.product(["uv", "pip"], [True, False])])
def test_the_hashes_of_a_constraints_file_are_checked(settings, indexes, tmp_path, installer, is_right):
    patient = make_venv(tmp_path / "env", installer)
    [wheel] = folder_of(indexes[0]).glob("blas/*.whl")
    digest = hashlib.sha256(wheel.read_bytes() if is_right else b"").hexdigest()
    constraints = write(tmp_path / "constraints.txt", f"blas==1.0 --hash=sha256:{digest}")
    settings(PIP_CONSTRAINT=constraints, UV_CONSTRAINT=constraints, PIP_REQUIRE_HASHES=1, UV_REQUIRE_HASHES=1)
    outcome = patient.fix(packages("install", "blas"))
    assert patient.versions() == ({"blas": "1.0"} if is_right else {}), outcome.reason
    assert is_right or "hash" in outcome.reason.lower()


def hashed(address, name, version):
    [wheel] = folder_of(address).glob(f"{name}/*-{version}-*.whl")
    return f"{name}=={version} \\\n    --hash=sha256:{hashlib.sha256(wheel.read_bytes()).hexdigest()}\n"


def test_hashed_constraints_let_through_a_swap_a_reinstall_and_their_dependencies(
    settings, indexes, tmp_path
):
    patient = make_venv(tmp_path / "env", "pip", separate=True)
    patient.install("engine==1.0+cpu", "numbers-lib==1.0")
    write(tmp_path / "pins/inner.txt", hashed(indexes[0], "comm-cu12", "1.0") + "    # via engine\n")
    text = (
        hashed(indexes[1], "engine", "1.0+cu126")
        + "-c inner.txt\n"
        + hashed(indexes[0], "numbers-lib", "1.0")
    )
    settings(PIP_CONSTRAINT=write(tmp_path / "pins/outer.txt", text))
    swap = packages("install", "engine==1.0", moves=("engine",), index=indexes[1])
    outcome = patient.fix(swap, packages("reinstall", "numbers-lib==1.0"))
    assert patient.versions() == {"engine": "1.0+cu126", "numbers-lib": "1.0", "comm-cu12": "1.0"}, (
        outcome.reason
    )
    assert "hash" in patient.fix(packages("install", "blas")).reason  # which they do not list


def test_a_uv_that_takes_only_double_equals_beside_hashes(settings, uv_patient, indexes, tmp_path):
    script = f'''#!/bin/sh
    ours=${{UV_CONSTRAINT%% *}}
    if echo "$@" | cat - "${{ours#file://}}" | grep ===; then exit 2; fi
    exec "{uv_patient.environment.pip.command[0]}" "$@"'''
    os.chmod(write(tmp_path / "old-uv", script), 0o755)
    old = Installer("uv", (str(tmp_path / "old-uv"),))
    patient = RepairTarget(msgspec.structs.replace(uv_patient.environment, pip=old))
    settings(UV_CONSTRAINT=write(tmp_path / "c.txt", hashed(indexes[0], "blas", "1.0")), UV_REQUIRE_HASHES=1)
    outcome = patient.fix(packages("install", "blas"))
    assert patient.versions() == {"blas": "1.0"}, outcome.reason


def test_a_setting_that_forbids_the_plan_is_named_before_any_step(settings, patient):
    steps = variable("set", "A", "1"), packages("install", "blas")
    before = fingerprint(patient.prefix)
    settings(PIP_REQUIRE_HASHES=1, UV_REQUIRE_HASHES=1)
    with pytest.raises(DoctorError, match="require-hashes"):
        patient.fix(*steps)
    if patient.environment.pip.name == "pip":
        settings(PIP_REQUIRE_VIRTUALENV="true")
        with pytest.raises(DoctorError, match="require-virtualenv"):
            RepairTarget(msgspec.structs.replace(patient.environment, kind="system")).fix(*steps)
    assert fingerprint(patient.prefix) == before


@pytest.mark.tools
@pytest.mark.parametrize("name", ["micromamba", "mamba", "conda"])
def test_conda_keeps_to_the_users_pins_and_to_the_environment(request, settings, tmp_path, name):
    program = shutil.which(name) or str(request.getfixturevalue("tools") / name)
    channel, prefix, elsewhere = tmp_path / "channel", tmp_path / "env", tmp_path / "elsewhere"
    for version in ("1.0", "2.0", "3.0"):
        publish_conda(channel, "numbers", version)
        publish_conda(channel, "helper", version)
        publish_conda(channel, "engine", version, depends=["helper", "numbers"])
    settings(
        CONDA_CHANNELS=channel.as_uri(), CONDA_PKGS_DIRS=tmp_path / "cache", CONDA_NUMBER_CHANNEL_NOTICES=0
    )
    run(program, "create", "--yes", "-p", prefix, "numbers=1.0")
    write(prefix / "conda-meta/history", "==> 2026-01-01 00:00:00 <==\n# cmd: create\n")
    write(prefix / "conda-meta/pinned", "engine <3\n")
    switches = ["always_softlink", "dry_run", "download_only", "force_reinstall", "quiet"]
    text = "pinned_packages: [helper <2]\nupdate_modifier: update_all\ndeps_modifier: no_deps\n"
    text += f"target_prefix_override: {elsewhere}\nsubdir: win-64\n" + ": true\n".join([*switches, ""])
    write(tmp_path / "home/.condarc", text)
    settings(MAMBA_DRY_RUN="true", MAMBA_DOWNLOAD_ONLY="true", MAMBA_TARGET_PREFIX=elsewhere)
    settings(MAMBA_RELOCATE_PREFIX=elsewhere, CONDA_SOFTLINK="true", CONDA_SELF_UPDATE="true")
    patient = RepairTarget(described(prefix, "conda", conda=Installer(name, (program,))))
    step = packages("install", "engine", manager="conda")

    write(prefix / "conda-meta/frozen", "")
    with pytest.raises(DoctorError, match="conda-meta/frozen"):
        patient.fix(step)
    (prefix / "conda-meta/frozen").unlink()
    outcome = patient.fix(step, image=True)
    assert patient.versions() == {"numbers": "1.0 0", "helper": "1.0 0", "engine": "2.0 0"}, outcome.reason
    assert not elsewhere.exists()
    assert not links_in(prefix)
