"""A mismatch that began with a later install."""

import os
import shutil
import time

import pytest
from msgspec.structs import replace
from support.environments import doctor
from support.frameworks import add_torch, add_torch_addon

from cudadoctor.discover.environment.install_runs import find_install_runs
from cudadoctor.distributions.locks.records import Target
from cudadoctor.distributions.metadata import read_distributions

pytestmark = pytest.mark.usefixtures("no_host_toolkit")
HOUR, DAY = 3600, 86400


def date(site, seconds_ago, *names):
    for name in names or ["*"]:
        for folder in site.glob(f"{name}-*.dist-info"):
            os.utime(folder, (time.time() - seconds_ago,) * 2)


def runs_in(prefix, site):
    environment = replace(Target("linux-64", "3.12").environment(str(prefix)), site_packages=(str(site),))
    return find_install_runs(read_distributions(str(prefix), [str(site)]), environment)


@pytest.fixture
def upgraded(env):
    add_torch(env, "2.6.0")
    add_torch_addon(env, "torchvision", "0.20.1", requires=["torch==2.5.1"])
    env.write("torchvision/version.py", "__version__ = '0.20.1+cu124'")
    env.record("trainer", "1.0", [], ["helper"])
    env.record("helper", "1.0", [], ["torch==2.6.0"])
    date(env.site, 3 * DAY)
    date(env.site, 2.5 * HOUR, "torch", "trainer", "helper")
    return env


def test_the_later_install_is_named_and_a_snapshot_says_the_same(upgraded, tmp_path):
    (finding,) = upgraded.quick().roots
    assert finding["evidence"][-3:] == [
        "what changed: torch 2.6.0 came in with trainer 1.0, 2 hours ago; "
        "torchvision 0.20.1 was installed before it",
        "to go back: cudadoctor fix --keep torch==2.5.1",
        "to go forward: cudadoctor fix",
    ]
    snapshot = tmp_path / "snapshot.json"
    snapshot.write_text(doctor("snapshot", "--env", upgraded.prefix, "--build", "--quick").stdout)
    (replayed,) = doctor("check", "--from", snapshot, "--format", "json").roots
    assert replayed["evidence"] == finding["evidence"]


def test_a_dependency_that_fix_takes_back_can_be_kept(env):
    add_torch(env, "2.2.2")
    env.record("numpy", "2.1.0", [env.write("numpy/__init__.py")])
    env.write("numpy-2.1.0.dist-info/INSTALLER", "pip\n")
    env.write("numpy-2.1.0.dist-info/REQUESTED")
    env.record("plots", "1.0", [], ["numpy"])
    date(env.site, 3 * DAY)
    date(env.site, 0, "numpy", "plots")
    (finding,) = env.quick().roots
    assert finding["evidence"][-3:] == [
        "what changed: numpy 2.1.0 came in just now; torch 2.2.2 was installed before it",
        'to go back: cudadoctor fix --keep "numpy<2"',
        "to go forward: cudadoctor fix --keep numpy==2.1.0",
    ]


def test_a_pair_from_one_run_gets_no_story(upgraded):
    date(upgraded.site, 2.5 * HOUR + 200, "torchvision")
    (finding,) = upgraded.quick().roots
    assert "what changed" not in str(finding["evidence"])


@pytest.mark.parametrize(
    ("others", "torch"),
    [(300, 0), (3 * DAY, -DAY), (time.time() - 1, time.time() - DAY)],
    ids=["close", "future", "made-up"],
)
def test_times_that_are_close_in_the_future_or_made_up_prove_nothing(upgraded, others, torch):
    date(upgraded.site, others)
    date(upgraded.site, torch, "torch")
    assert runs_in(upgraded.prefix, upgraded.site) == ()


def test_a_copy_counts_as_one_run_and_a_later_install_as_another(upgraded, tmp_path):
    os.utime(upgraded.site.parent, (time.time() - 3 * DAY,) * 2)
    site = shutil.copytree(upgraded.site.parent, tmp_path / "copy") / upgraded.site.name
    assert runs_in(tmp_path, site) == ()
    date(site, -5, "helper")
    assert [arrival.name for arrival in runs_in(tmp_path, site)[-1].arrivals] == ["helper"]


def test_condas_history_tells_runs_apart_and_what_they_replaced(tmp_path):
    prefix = tmp_path / "conda"
    (prefix / "conda-meta").mkdir(parents=True)
    for name in ("old-2.0", "numpy-2.1", "plots-1.0"):
        (prefix / "conda-meta" / f"{name}-0.json").write_text("{}")
    (prefix / "conda-meta/history").write_text(
        "==> 2024-05-01 10:00:00 <==\n+defaults::old-2.0-0\n+defaults::numpy-1.26-0\n"
        "==> 2024-05-01 10:01:00 <==\n-defaults::old-2.0-0\n+https://c.example/main/noarch::old-2.0-0\n"
        "-defaults::numpy-1.26-0\n+defaults::numpy-2.1-0\n+defaults::plots-1.0-0\n"
        "# update specs: ['defaults::plots>=1']\n"
    )
    first, second = runs_in(prefix, prefix / "conda-meta/none")
    assert [arrival.name for arrival in first.arrivals] == ["old"]
    assert [(each.name, each.requested, each.replaced) for each in second.arrivals] == [
        ("numpy", False, "1.26"),
        ("plots", True, None),
    ]
