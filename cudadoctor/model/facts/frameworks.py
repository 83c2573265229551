"""Installed packages that use a GPU, or could, and what their live tests showed."""

from __future__ import annotations

import re
from typing import Literal

from cudadoctor.model.facts.cpp_runtime import CppRuntime
from cudadoctor.model.facts.driver import OUT_OF_MEMORY, UNAVAILABLE
from cudadoctor.model.facts.gpu_code import GpuCode
from cudadoctor.model.facts.libraries import NeededFile, SearchDir, UndefinedSymbols
from cudadoctor.model.facts.packages import Package, Requirement
from cudadoctor.model.values import Outcome, Record, Unknown, VersionText, Visible, satisfies

BlameKind = Literal[
    "mismatch",
    "missing module",
    "missing extra",
    "missing binary",
    "other builds",
    "variable",
    "activation",
    "driver call",
]


class Blame(Record, frozen=True):
    """Whom a failed step leads to, by who owns its frames and modules. Only a `kind` names a cause."""

    # `mismatch`, `missing module`, `missing extra`, `missing binary`, `other builds`, `variable`,
    # `activation` or `driver call`, where known
    kind: Visible[BlameKind | None] = None
    package: Visible[Package | None] = None  # The package whose code failed
    other: Visible[Package | None] = None  # The package that it disagrees with, or whose file it misses
    bounds: Visible[str | None] = None  # What the first declares of the other, where that is not met
    module: Visible[str | None] = None  # The module that is missing
    extra: Visible[str | None] = None  # The package's own extra that brings `supplier`
    variable: Visible[str | None] = None  # A variable without which the import works
    place: Visible[str | None] = None  # The file and line that failed
    through: Visible[tuple[str, ...]] = ()  # The other frameworks whose files took part
    supplier: Visible[str | None] = None  # The package to install for that module, where that is known
    likely: Visible[str] = ""  # Bounds on `other` or `supplier` within which it should work
    base: Visible[Package | None] = None  # The framework for whose release the package has no binary
    built_for: Visible[tuple[str, ...]] = ()  # The releases of `base` that the package has binaries for

    @property
    def packages(self) -> frozenset[str]:
        return frozenset(package.name for package in (self.package, self.other, self.base) if package)

    def may_be_due_to(self, requirement: Requirement) -> bool:
        if requirement.installed is None:
            return self.kind == "missing module"
        return requirement.name in self.packages


class Hidden(Record, frozen=True):
    """An installed package that Python does not import, since it finds something else first."""

    package: Visible[Package]  # The environment's own
    path: Visible[str]  # What Python finds first
    needed_by: Visible[tuple[str, ...]]  # The frameworks that need the package
    # The copy that wins. Absent for a file or folder in the current one
    hider: Visible[Package | None] = None
    through: Visible[SearchDir | None] = None  # The entry of `sys.path` that holds that copy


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
# A library of the wrong release fails to start in the same words as one with no room. XLA logs the room.
_BYTES_FREE = re.compile(r"Memory usage: (\d{1,15}) bytes free")
_ROOM_TO_START = 256 << 20
_EXCERPT_LINES = 6


def tells_of_a_busy_gpu(error: str) -> bool:
    return bool(_BUSY_WORDS.search(error))


class TestStep(Record, frozen=True):
    """One step of a live test."""

    name: Visible[str]  # Such as `import torch`
    outcome: Visible[Outcome]  # `pass`, `fail`, `skip` or `unknown`
    detail: Visible[str] = ""  # The error, or why it was skipped
    code: Visible[int | None] = None  # The CUDA error code
    gpu: Visible[int | None] = None  # For the kernel test, the index of the GPU
    output: Visible[str] = ""  # After a failure, the end of what the process printed
    on_gpu: Visible[bool | None] = None  # The step used a GPU. Absent where it was skipped
    blame: Visible[Blame | None] = None  # After a failure, whom its frames and modules lead to
    side_use: Visible[bool] = False  # Its failure is a note, unless `--for` names the package
    timed_out: bool = False  # it was stopped at its time limit
    breaks: Visible[tuple[str, ...]] = ()  # The packages that need this one, and fail to import in its files

    @property
    def passed(self) -> Visible[bool | Unknown]:
        """Whether it passed. Unknown where it could not be judged here, as for lack of a GPU."""
        return Unknown(self.detail) if self.outcome == "unknown" else self.outcome == "pass"

    @property
    def failed(self) -> bool:
        """Whether it shows a fault of the package's main use."""
        return self.outcome == "fail" and not (self.busy or self.side_use)

    @property
    def busy(self) -> Visible[bool]:
        """Whether it used a GPU, and failed because that is full or taken."""
        said = tells_of_a_busy_gpu(self.detail) or _BUSY_LINES.search(self.output)
        had_no_room = any(int(free) < _ROOM_TO_START for free in _BYTES_FREE.findall(self.output))
        return bool(self.on_gpu and (self.code in _BUSY_CODES or said or had_no_room))

    @property
    def summary(self) -> Visible[str]:
        """The first line of `detail`."""
        return self.detail.partition("\n")[0]

    @property
    def excerpt(self) -> Visible[str]:
        """The error's first lines. Where there are few, as after a crash, also the last that were printed."""
        lines = self.detail.splitlines()[:_EXCERPT_LINES]
        if len(lines) < 2:
            lines += self.output.splitlines()[-_EXCERPT_LINES:]
        return "\n".join(lines)


class ChosenBinary(Record, frozen=True):
    """The binary that a package with one for each CUDA release will ask for."""

    file: Visible[str]  # The file that the package will ask for
    exists: Visible[bool]  # It has that file
    available: Visible[tuple[VersionText, ...]]  # The CUDA releases that it has files for
    forced_by: Visible[str | None] = None  # A variable that forces the choice


class OtherBuild(Record, frozen=True):
    """What a build with no way to CUDA is for."""

    built_for: Visible[str]  # Such as `OpenCL`, `Vulkan` or `the CPU alone`
    evidence: Visible[str]  # What in its binaries shows that


class Framework(Record, frozen=True):
    name: Visible[str]  # Such as `torch` or `cupy`
    package: Visible[Package]  # The package that supplies it
    module: Visible[str]  # What it is imported as
    backend: Visible[Backend]  # What it is built for: `cuda`, `rocm`, `cpu`, `other`, `any` or `unknown`
    role: Visible[Role] = "gpu"  # `gpu`, `either`, `incidental` or `client`, as in a framework's file
    known: Visible[bool] = True  # It has a file in `rules/frameworks`
    cuda: Visible[VersionText | None] = None  # The CUDA that it is built for: 12.4, or only 12
    rocm: Visible[VersionText | None] = None  # The ROCm that it is built for
    build_evidence: Visible[str | None] = None  # The file or package that gave the backend
    extends: Visible[str | None] = None  # For an add-on, the name of its framework
    variants: Visible[tuple[str, ...]] = ()  # Every installed package that supplies the module
    # The environment's own copy, where one from outside is imported
    displaces: Visible[Package | None] = None
    # The entry of `sys.path` that lets the outside copy win
    imported_through: Visible[SearchDir | None] = None
    # For a package with one binary for each CUDA release, the one that it picks
    choice: Visible[ChosenBinary | None] = None
    needs: Visible[tuple[NeededFile, ...]] = ()  # The files that it links or opens
    unbound: Visible[tuple[UndefinedSymbols, ...]] = ()  # The symbols that its binaries lack
    compiler: Visible[str | None] = None  # The component that compiles its kernels as it runs
    ptx_from: Visible[str | None] = None  # The component whose PTX goes to the driver uncompiled
    opens_unversioned_driver: Visible[bool] = False  # It tries `libcuda.so` before `libcuda.so.1`
    binaries: Visible[tuple[str, ...]] = ()  # Its own files that it cannot do without
    code: Visible[tuple[GpuCode, ...]] = ()  # Its binaries that hold GPU code
    gfx: Visible[tuple[str, ...]] = ()  # The AMD targets that it has code for; empty where unknown
    # The requirements that matter, and any that is not met
    requirements: Visible[tuple[Requirement, ...]] = ()
    steps: Visible[tuple[TestStep, ...]] = ()  # The steps of its live test
    carries_cuda: bool = False  # its one build has CUDA inside, so it does not show that a GPU is wanted
    inferred: Visible[bool] = False  # No file says which of its binaries it loads
    # Where `--for` names it, and its binaries show that it has no CUDA
    other_build: Visible[OtherBuild | None] = None
    uncompiled: Visible[bool] = False  # It should have binaries, and was installed without any
    loaded_by_others: bool = False  # another package's import loaded it, or failed in it
    cpp_runtime: Visible[CppRuntime | None] = None  # On Windows, the Visual C++ runtime that its DLLs get
    used_by: Visible[tuple[str, ...]] = ()  # For a port to Windows, the installed packages that need it

    @property
    def version(self) -> Visible[VersionText]:
        """Its package's version."""
        return self.package.version

    @property
    def label(self) -> Visible[str]:
        """Its name and version."""
        return f"{self.package.name if self.name not in self.package.name else self.name} {self.version}"

    @property
    def failed(self) -> Visible[bool]:
        """Whether its live test failed, and not for a busy GPU."""
        return any(step.failed for step in self.steps)

    @property
    def breaks(self) -> Visible[tuple[str, ...]]:
        """The other packages that cannot be imported, since this one cannot."""
        return self.steps[0].breaks if self.steps else ()

    @property
    def examined(self) -> Visible[Examined]:
        """How far the check got with it: `ran on the GPU`, `imported`, `import failed`, `files only`, `lock
        only` or `not examined`.
        """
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
