"""Builds with real sdists, a real index and real hooks. The backend and nvcc only stand in for compilers."""

import _thread
import json
import os
import platform
import shutil
import subprocess
import sys
import tarfile
import threading
import time
import zipfile
from pathlib import Path

import pytest
from msgspec.structs import replace
from support.binaries import cuda_tool, program, shared_library
from support.environments import Venv
from support.indexes import publish
from support.toolchains import whole_toolkit, write
from uv import find_uv_bin

from cudadoctor.apply.system.workspace import lock_environment
from cudadoctor.catalog import load_cuda_tables
from cudadoctor.distributions.metadata import pip_distributions
from cudadoctor.distributions.requirements import Dependency
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.driver import Driver, Gpu
from cudadoctor.model.facts.environment import Environment, Installer
from cudadoctor.model.facts.frameworks import Framework
from cudadoctor.model.facts.host import Host
from cudadoctor.model.facts.libraries import Toolkit
from cudadoctor.model.facts.packages import FROM_AN_INDEXES_SOURCE, Package
from cudadoctor.repair.compiling import BuildFailedError, build_wheel, source_of
from cudadoctor.repair.compiling.failures import diagnosis_of
from cudadoctor.repair.compiling.target import target_for
from cudadoctor.repair.compiling.variables import settings_for

MANIFEST = '[build-system]\nrequires = {}\nbuild-backend = "backend"\nbackend-path = ["."]\n'
BACKEND = """
import json, os, sys, zipfile
def build_wheel(folder, *_):
    seen = dict(os.environ, headers=os.listdir(os.environ["CUDA_HOME"] + "/include"))
    {act}
    name = "twice-1.0-py3-none-any.whl"
    with zipfile.ZipFile(os.path.join(folder, name), "w") as wheel:
        wheel.write("built.so", "twice.so")
        wheel.writestr("seen.json", json.dumps(seen))
        wheel.write("PKG-INFO", "twice-1.0.dist-info/METADATA")
        wheel.writestr("twice-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: false\\n")
        wheel.writestr("twice-1.0.dist-info/RECORD", "")
    return name
"""
# It makes a toolkit, or a gcc, in the folder after --prefix.
MICROMAMBA = """#!/bin/sh
echo "$@" >> {calls}
while [ "$1" != --prefix ]; do shift; done
cp -r {toolkit} "$2"; exit {status}
"""


class Lab:
    def __init__(self, folder, monkeypatch):
        self.folder, self.index, self.lines = folder, folder / "index", []
        self.env = Venv(folder / "my env")
        self.state = self.env.prefix / ".cudadoctor"
        self.toolkit = whole_toolkit(folder / "cuda", "12.4")
        self.index.mkdir()
        self.bin = folder / "bin"
        self.bin.mkdir()
        for name in ("gcc", "as", "ld", "git", "cp", "sleep", "basename", "sed", "uname"):
            (self.bin / name).symlink_to(shutil.which(name))
        program(self.bin / "g++", "")
        self.micromamba()
        monkeypatch.setenv("PATH", str(self.bin))
        monkeypatch.setenv("UV_DEFAULT_INDEX", self.index.as_uri())
        monkeypatch.setenv("PIP_INDEX_URL", self.index.as_uri())
        environment = Environment(
            str(self.env.prefix), str(self.env.python), platform.python_version(), "venv", "--env", "linux",
            "x86_64", (str(self.env.site),), pip=Installer("uv", (find_uv_bin(),)),
        )  # fmt: skip
        toolkits = (Toolkit(str(self.toolkit), "system", "12.4", str(self.toolkit / "bin/nvcc")),)
        self.facts = Facts(environment, Host("Linux"), driver("12.8", "8.0"), toolkits=toolkits)

    def micromamba(self, status=0):
        text = MICROMAMBA.format(calls=self.folder / "calls", toolkit=self.toolkit, status=status)
        write(self.bin / "micromamba", text).chmod(0o755)

    @property
    def fetched(self):
        return (self.folder / "calls").read_text().splitlines() if (self.folder / "calls").exists() else []

    def source(self, act="", requires=(), code=("sm_80",), kernel="__global__ void twice() {}"):
        tree = self.folder / "twice-1.0"
        write(tree / "pyproject.toml", MANIFEST.format(json.dumps(list(requires))))
        write(tree / "backend.py", BACKEND.format(act=act))
        write(tree / "PKG-INFO", "Metadata-Version: 2.1\nName: twice\nVersion: 1.0\n")
        write(tree / "twice.cpp", kernel)
        shared_library(tree / "built.so", gpu_code=[list(code)] if code else ())
        write(self.index / "twice/index.html", '<a href="twice-1.0.tar.gz">twice-1.0.tar.gz</a>')
        with tarfile.open(self.index / "twice/twice-1.0.tar.gz", "w:gz") as archive:
            archive.add(tree, tree.name)
        return tree

    def add_torch(self, version):
        self.env.write("torch.py", f"VERSION = {version!r}")
        self.facts = replace(self.facts, frameworks=(torch(version),))

    def build(self, wanted="twice"):
        with lock_environment(self.env.prefix, print) as workspace:
            return build_wheel(Dependency(wanted), self.facts, workspace, self.lines.append)

    def failure(self, wanted="twice"):
        with pytest.raises(BuildFailedError) as raised:
            self.build(wanted)
        assert not list(self.state.glob("wheels/*")) and not (self.state / "scratch").exists()
        return str(raised.value)

    def source_once_installed(self, wheel):
        command = [find_uv_bin(), "pip", "install", "-q", "-p", self.env.python, f"twice @ {wheel.as_uri()}"]
        subprocess.run(command, check=True)
        return source_of(pip_distributions(str(self.env.site))[0].package, self.facts)


@pytest.fixture
def lab(tmp_path, monkeypatch):
    for name in ("CC", "CXX", "MAX_JOBS", "TORCH_CUDA_ARCH_LIST", "CMAKE_ARGS"):
        monkeypatch.delenv(name, raising=False)
    return Lab(tmp_path, monkeypatch)


def driver(cuda, *capabilities):
    return Driver(cuda=cuda, gpus=tuple(Gpu(0, "GPU", capability) for capability in capabilities))


def torch(version="2.5.1", cuda="12.4"):
    return Framework(
        "torch", Package("torch", version, "pip", ""), "torch", "cuda" if cuda else "cpu", cuda=cuda
    )


def seen_by(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return json.loads(archive.read("seen.json"))


def test_it_builds_against_the_installed_framework_and_again_once_that_moves(lab):
    publish(lab.index, "helper", "1.0", requires=["torch"])
    lab.source("import torch, helper; seen['torch'] = torch.VERSION", requires=["torch==9", "helper"])
    lab.add_torch("2.5.1")
    lab.env.write("nvidia/cudnn/include/cudnn.h")
    libraries = lab.env.write("nvidia/cudnn/lib/libcudnn.so.9").parent
    before = sorted(lab.env.site.rglob("*"))

    wheel = lab.build()
    seen = seen_by(wheel)
    assert wheel.parent.parent == lab.state / "wheels" and sorted(lab.env.site.rglob("*")) == before
    assert (seen["torch"], seen["TORCH_CUDA_ARCH_LIST"], seen["FORCE_CUDA"]) == ("2.5.1", "8.0", "1")
    assert {"cuda_runtime.h", "cudnn.h"} <= set(seen["headers"])
    assert f"'-Wl,-rpath,{libraries}'" in seen["LDFLAGS"] and not lab.fetched
    assert lab.lines[-1].startswith("twice: compiling for sm_80 with CUDA 12.4") and "so far" in lab.lines[-1]

    assert lab.build("twice==1.0") == wheel and "compiled before" in lab.lines[-1]
    lab.add_torch("2.6.0")
    assert seen_by(lab.build())["torch"] == "2.6.0"
    assert lab.source_once_installed(wheel) == "twice==1.0"


def test_a_repository_is_built_again_from_the_same_commit(lab):
    tree = lab.source()
    git = ["git", "-C", tree, "-c", "user.name=A", "-c", "user.email=a@example.com"]
    for words in (["init", "-qb", "main"], ["add", "."], ["commit", "-qm", "First"]):
        subprocess.run([*git, *words], check=True)
    commit = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
    wheel = lab.build(f"twice @ git+{tree.as_uri()}@main")
    assert lab.source_once_installed(wheel) == f"twice @ git+{tree.as_uri()}@{commit}"


def test_a_users_folder_is_left_as_it_is(lab):
    tree = lab.source("open('litter', 'w').close(); assert not os.path.exists('build/temp.linux-x86_64')")
    write(tree / "build/temp.linux-x86_64/stale.o")
    wheel = lab.build(f"twice @ {tree.as_uri()}")
    assert not (tree / "litter").exists() and lab.source_once_installed(wheel) is None


@pytest.mark.parametrize(
    ("origin", "reason", "expected"),
    [
        (None, None, None),
        (None, FROM_AN_INDEXES_SOURCE, "twice==1.0"),
        ({"url": "file:///src", "dir_info": {"editable": True}}, None, None),
        ({"url": "file:///wheels/twice-1.0-py3-none-any.whl", "archive_info": {}}, None, None),
        (
            {"url": "ssh://git@example.com/a.git", "vcs_info": {"vcs": "git", "commit_id": "abc"},
             "subdirectory": "b"},
            None,
            "twice @ git+ssh://git@example.com/a.git@abc#subdirectory=b",
        ),
    ],
)  # fmt: skip
def test_what_an_installed_package_can_be_compiled_from(lab, origin, reason, expected):
    record = lab.env.record("twice", "1.0", [])
    if origin:
        write(record / "direct_url.json", json.dumps(origin))
    package = Package("twice", "1.0", "pip", str(lab.env.site), irreplaceable=reason)
    assert source_of(package, lab.facts) == expected


def test_a_toolkit_is_fetched_once_where_the_hosts_is_of_another_major(lab):
    other = cuda_tool(lab.folder / "13/bin/nvcc", "13.0")
    environment = replace(lab.facts.environment, pip=Installer("pip", ("pip",)))
    lab.facts = replace(
        lab.facts, environment=environment, toolkits=(Toolkit("13", "PATH", "13.0", str(other)),)
    )
    lab.add_torch("2.5.1")
    lab.source(requires=["torch"], kernel="#include <cufft.h>\n__global__ void twice() {}")

    lab.micromamba(status=1)
    assert "the CUDA 12.4 compiler could not be had from conda-forge" in lab.failure()
    assert not list(lab.state.glob("toolkits/*"))

    lab.micromamba()
    assert seen_by(lab.build())["CUDACXX"].startswith(str(lab.state / "toolkits"))
    assert lab.fetched[1].endswith("libcufft-dev cuda-version>=12.0,<=12.4")
    lab.source(requires=["torch"])
    lab.build()
    assert len(lab.fetched) == 2


def test_an_older_gcc_serves_where_nvcc_refuses_the_usual_one(lab):
    refusing = '#!/bin/sh\necho "release 12.4"\ncase "$2" in */g++) exit 1;; esac\n'
    write(lab.toolkit / "bin/nvcc", refusing)
    older = [program(lab.bin / name, "") for name in ("gcc-12", "g++-12")]
    lab.source()
    assert seen_by(lab.build())["CUDAHOSTCXX"] == str(older[1]) and not lab.fetched


def test_without_a_way_to_conda_forge_it_says_what_to_install(lab, monkeypatch):
    monkeypatch.setitem(sys.modules, "rattler", None)
    (lab.bin / "micromamba").unlink()
    lab.facts = replace(lab.facts, toolkits=())
    lab.source()
    assert "there is no micromamba, mamba or conda on PATH" in lab.failure()


def test_what_cannot_be_compiled_gets_one_line_before_any_toolkit(lab):
    lab.facts = replace(lab.facts, toolkits=())
    publish(lab.index, "only-wheels", "1.0")
    lab.source(kernel="int main() {}")
    for wanted in ("unknown", "twice==2", "only-wheels"):
        assert lab.failure(wanted) == f"the index has no source of {wanted} to compile."
    assert lab.failure() == "the source of twice has no CUDA code to compile."
    assert not lab.fetched


@pytest.mark.parametrize(("code", "cause"), [((), "left CUDA out"), (("sm_75",), "made only sm_75")])
def test_a_wheel_with_no_code_for_the_gpu_is_a_failure(lab, code, cause):
    lab.source(code=code)
    said = lab.failure()
    assert "has no GPU code for sm_80" in said and cause in said


def test_a_failure_quotes_the_first_error_and_keeps_a_log_without_passwords(lab):
    printed = "nvcc -Werror all\\nhttps://me:hunter2secret@example.com\\ntwice.cu(3): error: no member x"
    lab.source(f"print('{printed}'); raise RuntimeError('Error compiling objects for extension')")
    said, log = lab.failure().splitlines(), lab.state / "logs/twice.log"
    assert said[1] == "First error: twice.cu(3): error: no member x" and said[3] == f"Log: {log}"
    assert "RuntimeError" in log.read_text() and "hunter2secret" not in log.read_text()


@pytest.mark.parametrize(
    ("log", "error", "cause"),
    [
        ("c++: fatal error: Killed signal terminated program cc1plus", "c++: fatal error", "out of memory"),
        ("a.cpp:1:10: fatal error: THC/THC.h: No such file\nerror: command failed", "a.cpp:1:10",
         "torch|framework"),
        ("-- Found\nCMake Error at CMakeLists.txt:3 (message):\n  No Eigen\n",
         "CMake Error at CMakeLists.txt:3 (message): No Eigen", "CMake"),
        ('Traceback:\n    raise ValueError("a")\nValueError: a', "ValueError: a", "build script"),
    ],
)  # fmt: skip
def test_a_logs_first_error_and_its_cause(log, error, cause):
    first, why = diagnosis_of(log).splitlines()
    assert first.startswith(f"First error: {error}") and any(word in why for word in cause.split("|"))


def test_an_interrupt_ends_the_compilers_and_leaves_nothing(lab, monkeypatch):
    monkeypatch.setattr("cudadoctor.repair.compiling.progress.SECONDS_BETWEEN", 0.05)
    sleeper = lab.bin / "sleep"
    lab.source(
        f"import subprocess as s; c = s.Popen([{str(sleeper)!r}, '60']); print('[3/12] nvcc'); c.wait()"
    )

    def interrupt():
        for _ in range(1000):
            if any("3/12" in line for line in lab.lines):
                return _thread.interrupt_main()
            time.sleep(0.05)
        return None

    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        lab.build()
    assert not [
        path for path in Path("/proc").glob("[0-9]*/cmdline") if os.fsencode(sleeper) in _content(path)
    ]
    assert not lab.state.exists()


def _content(path):
    try:
        return path.read_bytes()
    except OSError:
        return b""


def target(machine, framework=None, name=None, packages=()):
    environment = Environment("/e", "/e/bin/python", "3.12.1", "venv", "--env", "linux", "x86_64")
    facts = Facts(
        environment, Host("Linux"), machine, packages=packages, frameworks=(framework,) if framework else ()
    )
    return target_for("twice", name, facts, load_cuda_tables("linux"))


@pytest.mark.parametrize(
    ("machine", "framework", "wheel", "cuda"),
    [
        (driver("13.0", "8.0"), torch(), None, "12.4"),
        (driver("13.0", "10.3"), torch(cuda="12.8"), None, "12.9"),
        (driver("12.2", "8.0"), None, None, "12.2"),
        (driver("13.0", "8.0"), None, None, "13.0"),
        (driver("13.0", "6.1"), None, None, "12.9"),
        (driver("13.0", "8.0"), None, "12.6.77", "12.6"),
    ],
)
def test_the_cuda_release(machine, framework, wheel, cuda):
    packages = (Package("nvidia-cuda-runtime-cu12", wheel, "pip", ""),) if wheel else ()
    assert target(machine, framework, framework and "torch", packages).cuda == cuda


@pytest.mark.parametrize(
    ("machine", "framework", "said"),
    [
        (driver("12.8"), torch(), "Name one with --gpu"),
        (driver("12.8", "8.0"), None, "cudadoctor install torch"),
        (driver("12.8", "8.0"), torch(cuda=None), "not built for CUDA"),
        (driver("13.0", "6.1"), torch(cuda="13.0"), "no toolkit of CUDA 13"),
    ],
)
def test_a_target_that_cannot_be_compiled_for(machine, framework, said, monkeypatch):
    monkeypatch.delenv("TORCH_CUDA_ARCH_LIST", raising=False)
    with pytest.raises(BuildFailedError, match=said):
        target(machine, framework, "torch")


def test_switches_and_the_users_own_settings(monkeypatch):
    monkeypatch.setenv("TORCH_CUDA_ARCH_LIST", "8.6;8.9 12.0+PTX")
    monkeypatch.setenv("CMAKE_ARGS", "-DMINE=1")
    chosen = target(driver("12.8"))
    options = "-DCMAKE_CUDA_ARCHITECTURES=86;89;120 -DGGML_CUDA=on -DMINE=1"
    assert settings_for("llama-cpp-python", chosen, 2)["CMAKE_ARGS"] == options
    assert settings_for("flash-attn", chosen, 2)["FLASH_ATTN_CUDA_ARCHS"] == "80;120"
