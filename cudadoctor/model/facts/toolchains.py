"""What a build of CUDA code would use: its nvcc, its host compiler, and the files that they need."""

from __future__ import annotations

from typing import Literal

from cudadoctor.model.facts.frameworks import TestStep
from cudadoctor.model.facts.libraries import DeadEnd, LocatedFile
from cudadoctor.model.values import Record, Severity, VersionText, Visible, major_of, minor_series, release

Purpose = Literal["extensions", "torch.compile"]  # what --for can name, besides packages
BuildFileKind = Literal["headers", "library", "tool", "package"]
BuildSupplier = Literal["cuda", "driver", "system", "python"]

# Before CUDA 13, headers of another minor still compile.
_MINORS_MATTER_FROM = 13


def releases_clash(headers: VersionText | None, nvcc: VersionText | None) -> bool:
    if not (headers and nvcc):
        return False
    if (major_of(nvcc) or 0) >= _MINORS_MATTER_FROM:
        return minor_series(headers) != minor_series(nvcc)
    return major_of(headers) != major_of(nvcc)


class BuildFile(Record, frozen=True):
    """A header, a library to link, a program or a Python package that a build needs."""

    name: Visible[str]  # As the build asks for it, such as `cusparse.h`, `libcudart.so` or `ninja`
    title: Visible[str]  # What people call it
    kind: Visible[BuildFileKind]  # `headers`, `library`, `tool` or `package`
    supplier: Visible[BuildSupplier] = "cuda"  # Where it comes from: `cuda`, `driver`, `system` or `python`
    found: Visible[LocatedFile | None] = None  # The copy that the build gets
    spare: Visible[LocatedFile | None] = None  # A copy that would do, though the build does not find it
    same_release: Visible[bool] = False  # It must be of nvcc's release
    looked_in: Visible[tuple[str, ...]] = ()  # The folders that the build searches for it

    @property
    def flag(self) -> Visible[str | None]:
        """The linker's flag for a library, such as `-lcudart`."""
        if self.name.endswith(".lib"):
            return self.name
        return "-l" + self.name.removeprefix("lib").removesuffix(".so") if self.kind == "library" else None

    def clashes_with(self, nvcc: LocatedFile | None) -> bool:
        return bool(
            self.same_release and self.found and nvcc and releases_clash(self.found.version, nvcc.version)
        )


class Msvc(Record, frozen=True):
    """Microsoft's compiler, against an nvcc. A bound is absent where it was not read, or a flag lifts it."""

    compiler: Visible[LocatedFile]  # Its `cl.exe`, with its toolset's version, such as 14.44.35207
    nvcc: VersionText
    oldest: Visible[VersionText | None] = None  # The oldest toolset that nvcc takes
    newest: Visible[VersionText | None] = None  # And the newest
    oldest_cuda: Visible[VersionText | None] = None  # The oldest nvcc that the toolset's library takes
    better: Visible[LocatedFile | None] = None  # Another installed toolset's compiler, which fits

    @property
    def fits(self) -> Visible[bool]:
        """Whether every bound holds."""
        own = release(self.compiler.version)[:2]
        is_taken = release(self.oldest) <= own <= (release(self.newest) or own)
        return is_taken and release(self.nvcc) >= release(self.oldest_cuda)


class Toolchain(Record, frozen=True):
    name: Visible[str]  # Its recipe in `rules/cuda/toolchains.yaml`, such as `extensions` or `cmake`
    title: Visible[str]  # Who builds, such as `torch 2.5.1` or `CMake`
    activity: Visible[str]  # What it does, such as `building extensions`
    framework: str | None = None
    severity: Severity = "error"  # how bad it is to lack a fitting nvcc
    file_severity: Severity = "error"  # and to lack another file
    uses_nvcc: Visible[bool] = True  # It compiles with nvcc
    cuda: Visible[VersionText | None] = None  # The CUDA release of its framework. Absent where any will do
    nvcc: Visible[LocatedFile | None] = None  # The nvcc that it gets
    root: Visible[str | None] = None  # The toolkit in which it looks for headers and libraries
    looked_in: Visible[tuple[str, ...]] = ()  # Where it looked for nvcc in vain
    dead_end: Visible[DeadEnd | None] = None  # A variable that ends that search at a place without nvcc
    refuses_minor: Visible[bool] = False  # The package's own code turns down this nvcc's minor release
    # The compiler that nvcc calls. It has a version only if it is gcc
    host_compiler: Visible[LocatedFile | None] = None
    # The newest gcc that its nvcc takes. Absent where a flag lifts the limit
    gcc_limit: Visible[int | None] = None
    # An installed gcc within the limit, where the host compiler is past it
    older_gcc: Visible[LocatedFile | None] = None
    older_gxx: Visible[LocatedFile | None] = None  # The g++ that goes with it
    msvc: Visible[Msvc | None] = None  # On Windows, the host compiler, where its version is known
    files: tuple[BuildFile, ...] = ()
    linked: tuple[str, ...] = ()  # the links that the wheels' toolkit has already
    capabilities: Visible[tuple[str, ...]] = ()  # The compute capabilities that it builds for
    beyond_nvcc: Visible[tuple[str, ...]] = ()  # Those of them that its nvcc does not know
    # The variable that names them, such as `TORCH_CUDA_ARCH_LIST`
    architectures_variable: Visible[str | None] = None
    architectures_set: Visible[str | None] = None  # That variable's value
    left_out: Visible[tuple[str, ...]] = ()  # The GPUs that this value gives no code
    settings: Visible[tuple[str, ...]] = ()  # `NAME=value`, to build for the GPUs and within the memory
    resources: Visible[str | None] = None  # The processors and the memory that those allow for
    steps: tuple[TestStep, ...] = ()  # of a real build
    alternatives: tuple[Toolchain, ...] = ()  # the same build with each other nvcc on the machine

    @property
    def subject(self) -> str:
        return self.framework or self.title

    @property
    def built(self) -> Visible[bool]:
        """Whether a real build worked, which outranks what the files suggest."""
        return bool(self.steps) and all(step.outcome == "pass" for step in self.steps)

    @property
    def failure(self) -> Visible[TestStep | None]:
        """The step at which a real build failed."""
        return next((step for step in self.steps if step.outcome == "fail"), None)

    @property
    def other_major(self) -> Visible[bool]:
        """Whether its nvcc is known to be for another CUDA major than its framework."""
        own, wanted = self.nvcc and self.nvcc.cuda_major, major_of(self.cuda)
        return bool(own and wanted and own != wanted)

    @property
    def has_compiler(self) -> Visible[bool]:
        """Whether it has an nvcc that its framework takes, or needs none."""
        return not self.uses_nvcc or bool(self.nvcc and not self.other_major and not self.refuses_minor)

    @property
    def gcc_too_new(self) -> Visible[bool]:
        """Whether the host compiler is a gcc past `gcc_limit`."""
        gcc = major_of(self.host_compiler.version) if self.host_compiler else None
        return bool(gcc and self.gcc_limit and gcc > self.gcc_limit)

    @property
    def lacking(self) -> tuple[BuildFile, ...]:
        """The files of CUDA and of the driver that the build does not find."""
        return tuple(file for file in self.files if file.supplier in ("cuda", "driver") and not file.found)

    @property
    def can_serve(self) -> bool:
        """Whether this nvcc would do, with links and variables at most."""
        is_mixed = any(file.clashes_with(self.nvcc) for file in self.files)
        fits = self.has_compiler and not is_mixed and not self.beyond_nvcc
        return fits and all(file.spare for file in self.lacking)

    @property
    def looks_sound(self) -> bool:
        return self.can_serve and not self.gcc_too_new and all(file.found for file in self.files)

    @property
    def could_use(self) -> Visible[str | None]:
        """Another nvcc on this machine that would do."""
        return next((other.nvcc.label for other in self.alternatives if other.nvcc and other.can_serve), None)
