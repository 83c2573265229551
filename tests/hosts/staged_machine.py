"""A machine in a folder: its /proc, /sys and /dev, its driver's libraries, and its variables."""

import os
import shutil
import struct
import sys
from pathlib import Path

from support.binaries import shared_library
from support.environments import TRIGGERED
from support.frameworks import add_torch

from cudadoctor.model.options import Options
from cudadoctor.report.steps import description
from cudadoctor.workflows import check as workflow

VERSION = "570.86.15"
NVIDIA, AMD = "0x10de", "0x1002"


class Verdict:
    def __init__(self, diagnosis):
        self.diagnosis = diagnosis
        self.roots = [finding for finding in diagnosis.roots if finding.severity != "info"]
        self.rules = [finding.rule for finding in self.roots]
        self.notes = [finding.rule for finding in diagnosis.roots if finding.severity == "info"]
        self.failed_checks = {check.rule for check in diagnosis.checks if check.outcome == "fail"}
        self.steps = workflow.plan(diagnosis).steps
        self.automatic = [description(step) for step in self.steps if step.safety != "manual"]
        self.advice = "\n".join(description(step) for step in self.steps)

    @property
    def gpus_that_ran(self):
        steps = [step for test in self.diagnosis.facts.kernel_tests for step in test.steps]
        return [step.gpu for step in steps if (step.name, step.outcome) == ("the numbers are right", "pass")]

    def is_only(self, rule, *words, severity="error"):
        """One root cause, which says these words."""
        assert [(f.rule, f.severity) for f in self.roots] == [(rule, severity)], self.roots
        said = "\n".join([self.roots[0].message, *self.roots[0].evidence])
        assert [word for word in words if word not in said] == [], said
        assert "unknown" not in self.advice
        return True


class Machine:
    def __init__(self, root, env, libraries, monkeypatch):
        self.root, self.env, self._libraries, self._monkeypatch = root, env, libraries, monkeypatch
        self._path, self._cards, self._denied = [], 0, set()
        (root / "bin").mkdir()
        (root / "bin/uv").symlink_to(Path(sys.executable).with_name("uv"))  # so that repairs can be planned
        access = os.access
        # Root may open anything, so a mode alone would deny nothing.
        monkeypatch.setattr(
            os, "access", lambda p, *a, **k: str(p) not in self._denied and access(p, *a, **k)
        )

    def write(self, path, text=""):
        file = self.root / path.lstrip("/")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        return file

    def card(self, vendor=NVIDIA, driver=None, kind="0x030200"):
        self._cards += 1
        folder = f"/sys/bus/pci/devices/0000:{self._cards:02x}:00.0"
        self.write(f"{folder}/vendor", f"{vendor}\n")
        link = self.write(f"{folder}/class", f"{kind}\n").with_name("driver")
        if driver:
            link.symlink_to(f"../../drivers/{driver}")
        return self

    def module(self, version=VERSION):
        line = (
            f"NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  {version}  Release Build  (builder@b1)"
        )
        self.write("/proc/driver/nvidia/version", f"{line}\nGCC version:  gcc version 12.3.0\n")
        return self.card(driver="nvidia")

    def nodes(self, *names, denied=False, mode=0o666):
        for name in names or ("nvidia0", "nvidiactl", "nvidia-uvm"):
            node = self.write(f"/dev/{name}")
            node.chmod(mode)
            self._denied |= {str(node)} if denied else set()
        return self

    def driver(self, folder="/driver", *, version=None, cuda=True, nvml=True, on_path=True):
        folder = self.root / folder.lstrip("/")
        folder.mkdir(parents=True, exist_ok=True)
        if cuda:
            shutil.copy(self._libraries["cuda"], folder / f"libcuda.so.{version or 1}")
        if cuda and version:
            (folder / "libcuda.so.1").symlink_to(f"libcuda.so.{version}")
        if nvml:
            shutil.copy(self._libraries["nvml"], folder / "libnvidia-ml.so.1")
        self._path += [str(folder)] * on_path
        return self

    def healthy(self):
        return self.module().nodes().driver()

    def amd_gpu(self, *targets):
        self.write(
            "/sys/class/kfd/kfd/topology/nodes/0/properties", "cpu_cores_count 16\ngfx_target_version 0\n"
        )
        for node, target in enumerate(targets, 1):
            text = f"simd_count 192\ngfx_target_version {target}\nvendor_id 4098\n"
            self.write(f"/sys/class/kfd/kfd/topology/nodes/{node}/properties", text)
            self.card(AMD, "amdgpu", "0x030000")
        return self

    def check(self, env=None, gpu=(), quick=True, driver=None, timeout=None, **variables):
        with self._monkeypatch.context() as patch:
            paths = {"PATH": self.root / "bin", "LD_LIBRARY_PATH": os.pathsep.join(self._path)}
            for name, value in (paths | variables).items():
                patch.setenv(name, str(value))

            prefix = str((env or self.env).prefix)
            options = Options(env=prefix, quick=quick, gpu=gpu, driver=driver, timeout=timeout)
            verdict = Verdict(workflow.check(options))
        TRIGGERED.update(verdict.failed_checks)
        return verdict


def offload_bundle(targets):
    names = [b"host-x86_64-unknown-linux--", *(b"hipv4-amdgcn-amd-amdhsa--" + t.encode() for t in targets)]
    entries = b"".join(struct.pack("<QQQ", 4096, 0, len(name)) + name for name in names)
    return b"__CLANG_OFFLOAD_BUNDLE__" + struct.pack("<Q", len(names)) + entries


def hip_library(path, content):
    data = ",".join(map(str, content))
    return shared_library(
        Path(path), source=f'const unsigned char code[] __attribute__((section(".hip_fatbin"))) = {{{data}}};'
    )


def add_rocm_torch(env, targets):
    add_torch(env, "2.9.1+rocm6.4", cuda=None)
    env.write("torch/version.py", "cuda: Optional[str] = None\nhip: Optional[str] = '6.4.43484'\n")
    hip_library(env.site / "torch/lib/libtorch_hip.so", offload_bundle(targets))
    env.record("torch", "2.9.1+rocm6.4", [path for path in env.site.glob("torch/**/*") if path.is_file()])
    return env
