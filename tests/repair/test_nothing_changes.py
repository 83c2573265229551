"""`check` and a rehearsal leave every file as it was, whatever the packages' code writes."""

import itertools
import json
import random
import subprocess
import sys

import msgspec
import pytest
from repair_harness import described, fingerprint, make_venv, run
from support.binaries import shared_library
from support.indexes import publish
from support.isolation import KINDS, wrapper_for

from cudadoctor.model.facts.environment import Installer, Project

NATIVE = """
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>
void append(char *path) { write(open(path, O_WRONLY | O_APPEND), "x", 1); }
void create(char *path) { char name[4096]; sprintf(name, "%s.new", path); creat(name, 0644); }
void empty(char *path) { creat(path, 0644); }
void erase(char *path) { unlink(path); }
void move(char *path) { char name[4096]; sprintf(name, "%s.old", path); rename(path, name); }
"""
ACTS = {
    "python": [
        "open(path, 'a').write('x')",
        "open(path + '.new', 'w')",
        "os.truncate(path, 0)",
        "os.chmod(path, 0o600)",
        "os.rename(path, 'taken')",
        "os.unlink('file', dir_fd=os.open(os.path.dirname(path), os.O_RDONLY))",
        "shutil.rmtree(os.path.dirname(path))",
    ],
    "native": [
        f"native.{name}(os.fsencode(path))" for name in ("append", "create", "empty", "erase", "move")
    ],
    "child": [
        f"subprocess.run(['sh', '-c', {script!r}, path])"
        for script in ('echo x >> "$0"', 'mkdir "$0.new"', 'rm -r "${0%/*}"', 'mv "$0" "$0.old"')
    ],
}
PLACES = {
    "package": "os.path.dirname(__file__)",
    "home": "os.path.expanduser('~/.tune_gpu')",
    "project": "os.environ['PROJECT']",
}
HEAD = """
import contextlib, ctypes, os, shutil, subprocess
native = ctypes.CDLL(os.path.join(os.path.dirname(__file__), "libnative.so"))
"""
TRIAL = """
import sys
import msgspec
from cudadoctor.apply.projects.mirror import make_mirror
from cudadoctor.apply.system.workspace import lock_environment
from cudadoctor.model.facts.environment import Environment

environment = msgspec.json.decode(sys.argv[1], type=Environment)
with lock_environment(environment.prefix, print) as workspace:
    mirror = make_mirror(environment.project, workspace)
    trial = workspace.for_trial(environment, mirror.folder)
    trial.run("sh", ["sh", "-ec", sys.argv[2], str(mirror.folder)], {})
"""


def writes(kind, seed):
    """Every act in every place, in a seeded order. With no isolation, fewer are held."""
    chosen = [
        (place, act)
        for place, means in itertools.product(PLACES, ACTS)
        if kind != "none" or means == "python" or place == "home"
        for act in ACTS[means]
    ]
    random.Random(seed).shuffle(chosen)
    return chosen


def source_of(chosen):
    lines = [HEAD]
    for number, (place, act) in enumerate(chosen):
        lines.append(f"path = os.path.join({PLACES[place]}, 'data{number}', 'file')")
        lines.append(f"with contextlib.suppress(OSError): {act}")
    return "\n".join(lines)


def doctor(wrapper, *words):
    command = [*wrapper, sys.executable, "-m", "cudadoctor", *words, "--build", "--format", "json"]
    return json.loads(subprocess.run(command, capture_output=True).stdout)


@pytest.fixture
def project(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    for name, value in {"PROJECT": tmp_path / "project", "CUDA_HOME": tmp_path / "home"}.items():
        monkeypatch.setenv(name, str(value))
    return tmp_path / "project"


@pytest.mark.parametrize(("seed", "kind"), list(enumerate(KINDS)))
def test_packages_that_write_at_import(tmp_path, project, monkeypatch, seed, kind):
    wrapper, index, chosen = wrapper_for(kind, project), tmp_path / "index", writes(kind, seed)
    monkeypatch.setenv("UV_DEFAULT_INDEX", index.as_uri())
    data = [f"data{number}/file" for number in range(len(chosen))]
    # This runs only once the rehearsal has mended the import, so it is the copy's links that it writes to.
    in_the_copy = "\nfrom helper import old\nnative.append(os.fsencode(__file__))\n"
    files = {f"tune_gpu/{name}": "as it was" for name in data} | {
        "tune_gpu/__init__.py": source_of(chosen) + in_the_copy,
        "tune_gpu/libnative.so": shared_library(tmp_path / "libnative.so", source=NATIVE).read_bytes(),
    }
    publish(index, "tune-gpu", "1.0", files, ["helper"])
    publish(index, "helper", "1.0", {"helper/__init__.py": "old = 1"})
    publish(index, "helper", "2.0")
    patient = make_venv(tmp_path / "env", "uv")
    patient.install("--link-mode=hardlink", "tune-gpu")
    monkeypatch.setenv("VIRTUAL_ENV", str(patient.prefix))
    for folder, name in itertools.product((project, tmp_path / "home/.tune_gpu"), data):
        (folder / name).parent.mkdir(parents=True)
        (folder / name).write_text("as it was")
    [cached] = (tmp_path / "cache").glob("archive*/*/tune_gpu")

    def state():
        return [fingerprint(folder) for folder in (patient.prefix, tmp_path / "home", project, cached)]

    before = state()
    assert [finding["rule"] for finding in doctor(wrapper, "check")["findings"] if finding["steps"]] == [
        "import-mismatch"
    ]
    assert state() == before
    plan = doctor(wrapper, "fix", "--dry-run", "--online")
    assert ([(move["name"], move["new"]) for move in plan["moves"]], plan["tried"]) == (
        [("helper", "1.0")],
        [],
    )
    assert state() == before


@pytest.mark.parametrize("kind", KINDS)
def test_a_build_back_end_writes_only_in_the_mirror(tmp_path, project, kind):
    for name in ("project/src/sim/_version.py", "library/built.txt"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text("as it was")
    (project / "pyproject.toml").write_text('library = { path = "../library" }')
    (tmp_path / "env").mkdir()
    own = Project("uv", str(project), str(project / "pyproject.toml"))
    environment = described(tmp_path / "env", "venv", pip=Installer("uv", ("uv",)), project=own)
    script = 'cd "$0"; echo 2 > src/sim/_version.py; mkdir src/sim.egg-info; echo 2 > ../library/built.txt'
    before = [fingerprint(folder) for folder in (project, tmp_path / "library")]
    run(
        *wrapper_for(kind, project),
        sys.executable,
        "-c",
        TRIAL,
        msgspec.json.encode(environment).decode(),
        script,
    )
    assert [fingerprint(folder) for folder in (project, tmp_path / "library")] == before
