"""Installed packages that use a GPU, or could."""

from __future__ import annotations

import re
from typing import Literal

from cudadoctor.model.facts.driver import OUT_OF_MEMORY, UNAVAILABLE
from cudadoctor.model.facts.gpu_code import GpuCode
from cudadoctor.model.facts.imports import Blame
from cudadoctor.model.facts.libraries import NeededFile, SearchDir, UndefinedSymbols
from cudadoctor.model.facts.packages import Package, Requirement
from cudadoctor.model.values import Outcome, Record, Unknown, VersionText, satisfies

# any: it has no GPU binary of its own. other: it reaches a GPU in another way, such as OpenCL.
Backend = Literal["cuda", "rocm", "cpu", "any", "other", "unknown"]
# gpu: installed for the GPU. either: one build serves CPU users too. incidental: mostly a dependency.
# client: it only calls a framework from Python.
Role = Literal["gpu", "either", "incidental", "client"]
Examined = Literal["ran on the GPU", "imported", "import failed", "files only", "lock only", "not examined"]

_BUSY_CODES = (OUT_OF_MEMORY, UNAVAILABLE)
_BUSY_WORDS = re.compile(
    r"out.?of.?memory|busy or unavailable|DEVICES?_?UNAVAILABLE|"
    r"MemoryAllocation|ALLOC_FAILED|RESOURCE_EXHAUSTED",
    re.I,
)
# XLA and onnxruntime only log the reason. A log holds much else, so there only CUDA's own words count.
_BUSY_LINES = re.compile(r"CUDA_ERROR_(OUT_OF_MEMORY|DEVICE_UNAVAILABLE)|busy or unavailable|CUDA failure 2:")
_EXCERPT_LINES = 6


class TestStep(Record, frozen=True):
    """One step of a live test."""

    name: str
    outcome: Outcome
    detail: str = ""  # the error, or why it was skipped
    code: int | None = None  # the CUDA error code
    gpu: int | None = None
    output: str = ""  # the end of what the process printed, after a failure
    on_gpu: bool | None = None  # it used a GPU; None where it was skipped
    blame: Blame | None = None
    side_use: bool = False  # its failure is a note, unless --for names the package

    @property
    def passed(self) -> bool | Unknown:
        return Unknown(self.detail) if self.outcome == "unknown" else self.outcome == "pass"

    @property
    def failed(self) -> bool:
        """It shows a fault of the package's main use."""
        return self.outcome == "fail" and not (self.busy or self.side_use)

    @property
    def busy(self) -> bool:
        """It failed only because the GPU is full or another process holds it."""
        said = _BUSY_WORDS.search(self.detail) or _BUSY_LINES.search(self.output)
        return bool(self.on_gpu and (self.code in _BUSY_CODES or said))

    @property
    def summary(self) -> str:
        return self.detail.partition("\n")[0]

    @property
    def excerpt(self) -> str:
        """The error's first lines. Where there are few, as after a crash, also the last that were printed."""
        lines = self.detail.splitlines()[:_EXCERPT_LINES]
        if len(lines) < 2:
            lines += self.output.splitlines()[-_EXCERPT_LINES:]
        return "\n".join(lines)


class ChosenBinary(Record, frozen=True):
    """The binary that a package with one for each CUDA release will ask for."""

    file: str
    exists: bool
    available: tuple[VersionText, ...]
    forced_by: str | None = None  # a variable


class Framework(Record, frozen=True):
    name: str
    package: Package
    module: str
    backend: Backend
    role: Role = "gpu"
    known: bool = True  # it has a file in rules/frameworks
    cuda: VersionText | None = None  # what it is built for: 12.4, or only 12
    rocm: VersionText | None = None
    build_evidence: str | None = None  # the record that gave the backend
    extends: str | None = None  # the framework that this add-on is built against
    variants: tuple[str, ...] = ()  # every installed package that supplies the module
    displaces: Package | None = None  # the environment's own copy, where one from outside is imported
    imported_through: SearchDir | None = None  # and the entry of sys.path that lets it
    choice: ChosenBinary | None = None
    needs: tuple[NeededFile, ...] = ()
    unbound: tuple[UndefinedSymbols, ...] = ()
    compiler: str | None = None  # the component that compiles its kernels for the GPU at run time
    ptx_from: str | None = None  # the component whose PTX goes to the driver uncompiled
    opens_unversioned_driver: bool = False  # it tries libcuda.so before libcuda.so.1
    binaries: tuple[str, ...] = ()  # its own files that it cannot do without
    code: tuple[GpuCode, ...] = ()
    gfx: tuple[str, ...] = ()  # the AMD GPUs that its binaries have code for; empty where unknown
    requirements: tuple[Requirement, ...] = ()
    steps: tuple[TestStep, ...] = ()  # of its live test
    carries_cuda: bool = False  # its one build has CUDA inside, so it does not show that a GPU is wanted
    inferred: bool = False  # no file says which of its binaries it loads
    uncompiled: bool = False  # it should have binaries, and was installed without any
    loaded_by_others: bool = False  # another package's import loaded it, or failed in it

    @property
    def version(self) -> VersionText:
        return self.package.version

    @property
    def label(self) -> str:
        return f"{self.package.name if self.name not in self.package.name else self.name} {self.version}"

    @property
    def failed(self) -> bool:
        return any(step.failed for step in self.steps)

    @property
    def examined(self) -> Examined:
        """How far the check got with it. The first step of a live test is the import."""
        if self.package.line:
            return "lock only"
        if any(step.on_gpu and step.outcome == "pass" for step in self.steps):
            return "ran on the GPU"
        if self.steps and self.steps[0].outcome in ("pass", "fail"):
            return "imported" if self.steps[0].outcome == "pass" else "import failed"
        return (
            "files only"
            if self.needs or self.binaries or self.code or self.build_evidence
            else "not examined"
        )

    def compiler_for(self, capability: VersionText) -> NeededFile | None:
        compilers = (need for need in self.needs if self.compiler and need.component == self.compiler)
        return next((need for need in compilers if satisfies(capability, need.gpus)), None)

    def need(self, component: str) -> NeededFile | None:
        return next((need for need in self.needs if need.component == component), None)
