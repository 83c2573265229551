"""A conda environment that is not active gets the variables that its scripts would set."""

import pytest
from support.binaries import shared_library
from support.conda_prefix import add_conda_package, make_conda_prefix
from support.environments import check, doctor

import cudadoctor
from cudadoctor.discover.environment import activation


@pytest.fixture
def prefix(tmp_path):
    return make_conda_prefix(tmp_path / "science")


@pytest.mark.parametrize(
    ("script", "ending"), [("exit 7", "ended with status 7"), ("exit 0", "ended the shell"), ("false", None)]
)
def test_a_script_that_ends_the_shell_is_a_gap(prefix, script, ending):
    (prefix / "etc/conda/activate.d/ours.sh").write_text(script)
    result = doctor("check", "--env", prefix, "--quick", "--format", "json")
    assert result.returncode == (3 if ending else 0)
    assert [ending in gap for gap in result.json["incomplete"]] == ([True] if ending else [])
    assert bool(doctor("run", "--env", prefix, "--", "true").stderr) == bool(ending)


def test_a_script_that_hangs_is_a_gap(prefix, monkeypatch):
    (prefix / "etc/conda/activate.d/ours.sh").write_text("sleep 60")
    monkeypatch.setattr(activation, "SECONDS", 0.5)
    [gap] = cudadoctor.check(prefix, quick=True).incomplete
    assert "did not return in time" in gap


def test_a_package_that_needs_activation_is_a_fault_where_the_shell_would_start_it_without(prefix):
    add_conda_package(
        prefix, "arrays", {"arrays/__init__.py": "import os\nos.environ['CONDA_PREFIX']"}, ["cuda-version"]
    )
    on_path = f"{prefix / 'bin'}:/usr/bin:/bin"
    assert check(prefix, "--build", PATH=on_path).rules == ["not-activated"]
    assert check(prefix, "--build", PATH=on_path, CONDA_PREFIX=prefix).rules == []
    from_outside = check(prefix, "--build")
    assert from_outside.rules == []
    assert "has not activated it" in from_outside.note("not-activated")


def test_a_variable_that_leads_away_from_the_plug_ins_is_named(prefix, tmp_path):
    add_conda_package(prefix, "openmm", {"openmm/__init__.py": "", "openmm/_openmm.so": ""})
    shared_library(prefix / "lib/plugins/libOpenMMCUDA.so", source='char name[] = "libnvrtc.so.12";')

    assert (
        check(prefix, "--build", "--quick", OPENMM_PLUGIN_DIR=f"{tmp_path}:{prefix}/lib/plugins").rules == []
    )
    result = check(prefix, "--build", "--quick", OPENMM_PLUGIN_DIR=tmp_path)
    assert result.rules == ["variable-hides-plugin"]
    assert f'OPENMM_PLUGIN_DIR="{tmp_path}"' in result.words


@pytest.mark.parametrize(("build", "rules"), [("cpu_py311h0_0", ["cpu-build"]), ("py311h0_0_cpu", [])])
def test_condas_cpu_variant_of_an_unlisted_package_is_named(tmp_path, build, rules):
    prefix = make_conda_prefix(tmp_path / "env")
    add_conda_package(prefix, "particles", {"particles/__init__.py": ""}, build=build)
    assert check(prefix, "--build", "--quick").rules == rules
