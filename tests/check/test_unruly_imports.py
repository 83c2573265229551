"""An import that misbehaves costs that one package, and leaves nothing behind."""

import os
import time
from pathlib import Path

import pytest
from support.frameworks import add_torch_addon
from support.imports import add_gpu_package, marks
from support.isolation import wrapper_for

import cudadoctor
from cudadoctor.discover.live import importer

pytestmark = pytest.mark.usefixtures("no_host_toolkit")

UNRULY = {
    "crashing": "import os\nos.abort()",
    "exiting": "import sys\nsys.exit('bye')",
    "vanishing": "import os\nos._exit(0)",
    "prompting": "input('Accept the licence?')",
    "flooding": "import os\nwhile True: os.write(1, b'x' * 2**20)",
}
DAEMON = """
import os, time
if os.fork() == 0:
    os.setsid()
    open({path!r}, 'w').write(str(os.getpid()))
    time.sleep(300)
time.sleep(300)
"""


def add_addons(env, sources):
    for name, source in sources.items():
        add_torch_addon(env, name)
        env.write(f"{name}/__init__.py", source)


def is_running(pid):
    stat = Path(f"/proc/{pid}/stat")
    return stat.exists() and stat.read_text().rpartition(") ")[2][0] != "Z"


def test_the_rest_of_its_process_is_still_tested(torch_env):
    add_addons(torch_env, UNRULY | {"working": ""})
    result = torch_env.check("--build")
    assert marks(result) == dict.fromkeys(UNRULY, "import failed") | {
        "torch": "imported",
        "working": "imported",
    }
    evidence = {finding["subject"]: "\n".join(finding["evidence"]) for finding in result.roots}
    assert evidence.keys() == UNRULY.keys()
    assert "crashed" in evidence["crashing"]
    assert "printed more than" in evidence["flooding"]


def test_a_hang_ends_with_all_that_it_started(torch_env, tmp_path, monkeypatch):
    add_addons(torch_env, {"hanging": DAEMON.format(path=str(tmp_path / "pid")), "working": ""})
    monkeypatch.setattr(importer, "SECONDS", 3)
    [error] = cudadoctor.check(torch_env.prefix, build=True).errors
    assert (error.subject, error.evidence[0]) == ("hanging", "import hanging did not return within 3 s")
    pid = int((tmp_path / "pid").read_text())
    for _ in range(100):
        if is_running(pid):
            time.sleep(0.05)
    assert not is_running(pid)


def test_an_add_on_gets_no_tick_where_its_framework_cannot_be_imported(torch_env):
    add_addons(torch_env, {"working": ""})
    torch_env.write("torch/__init__.py", "raise KeyError('colour')")
    report = str(cudadoctor.check(torch_env.prefix, build=True))
    assert "import failed  ✗ torch 2.5.1\nfiles read     - working 1.0 (not tried)" in report


def test_what_one_package_leaves_in_the_process_is_no_fault_of_the_next(torch_env):
    add_addons(
        torch_env, {"patching": "import torch\ndel torch.backends", "working": "import torch\ntorch.backends"}
    )
    assert torch_env.check("--build").rules == []


def test_an_import_changes_no_folder_of_the_users(env, tmp_path):
    home, project = tmp_path / "home", tmp_path / "project"
    for folder in (home, project):
        folder.mkdir()
    caching = "import os\nos.makedirs(os.path.expanduser('~/.cache/kernels'))\nos.mkdir('compiled')"
    add_gpu_package(env, "caching", caching)
    add_gpu_package(env, "building", "open(__file__ + '.built', 'w')")
    add_gpu_package(env, "fetching", "import socket\nsocket.getaddrinfo('weights.invalid', 443)")
    add_gpu_package(env, "linking", "import os\nos.system('echo ldconfig -p')\nos.system('echo ldconfig /x')")
    before = sorted(env.site.rglob("*"))
    result = env.check("--build", HOME=home, cwd=project, wrapper=wrapper_for("none", home))
    assert (result.rules, marks(result)["caching"]) == ([], "imported")
    assert (os.listdir(home), os.listdir(project), sorted(env.site.rglob("*"))) == ([], [], before)
    reasons = {check["subject"]: check["reason"] for check in result.json["checks"] if "reason" in check}
    assert "lets no import run ldconfig" in reasons["linking"]
    assert "lets no import change" in reasons["building"]
    assert "lets no import use the network" in reasons["fetching"]


def test_a_quick_check_runs_no_import(env, tmp_path):
    add_gpu_package(env, "kernels", f"open({str(tmp_path / 'ran')!r}, 'w')")
    env.quick()
    assert not (tmp_path / "ran").exists()
    env.check("--build")
    assert (tmp_path / "ran").exists()
