"""What rules/cuda/toolchains.yaml says about builds."""

from cudadoctor.model.facts.toolchains import BuildFileKind, BuildSupplier, Purpose
from cudadoctor.model.values import Entry, Severity


class BuildFileSpec(Entry, frozen=True):
    kind: BuildFileKind
    title: str | None = None
    supplier: BuildSupplier = "cuda"
    component: str | None = None  # its wheels are that component's
    wheel: str | None = None  # or else this one, from CUDA 13 on
    extra: str | None = None
    conda: str | None = None
    same_release: bool = False
    for_nvcc: bool = False
    only_in_wheels: str | None = None  # its folder in their toolkit; any other nvcc comes with it


class InFile(Entry, frozen=True):
    """Text in one of the package's own files."""

    file: str
    pattern: str
    unless: str | None = None  # a variable that turns it off


class Recipe(Entry, frozen=True):
    """One way of building."""

    name: str
    activity: str
    needs: tuple[str, ...]
    host_compiler: str
    framework: str | None = None
    title: str = ""  # where it has no framework
    asked_by: Purpose | None = None  # without it, the recipe holds wherever its framework is installed
    only_if: InFile | None = None
    # Unless --for asks for it: how bad it is to lack a fitting nvcc, and to lack another file.
    severity: Severity = "error"
    file_severity: Severity = "error"
    prebuilt: tuple[str, ...] = ()  # with one of these files, the package works without compiling
    counts_beside: tuple[str, ...] = ()  # it is a note beside a framework's own way, unless one is installed
    nvcc: str = "nvcc"
    search: str | None = None  # for nvcc; a recipe without one uses none
    pointers: dict[str, str] = {}  # noqa: RUF012 - the variables that lead that search to a toolkit
    includes: tuple[str, ...] = ()
    libraries: tuple[str, ...] = ()
    minors: InFile | None = None  # lists the CUDA releases that may differ between nvcc and the framework
    architectures: str | None = None  # the variable that names the GPUs to build for
    jobs: str | None = None  # and the one that limits parallel jobs
    probe: str | None = None  # its script in probes/builds


class ToolchainTable(Entry, frozen=True):
    files: dict[str, BuildFileSpec]
    recipes: tuple[Recipe, ...]
    includes: tuple[str, ...]
    libraries: tuple[str, ...]
    nvcc_includes: tuple[str, ...]
    flags: tuple[str, ...]
    gcc_limit: str
    any_gcc_flag: str
    msvc_limits: str
    cuda_of_msvc: str
    any_cuda_flag: str
    errors: str
    lacking_header: str
    lacking_library: str
    wheel_links: tuple[str, ...]
    links_folder: str
    toolkit_folder: str
    conda_from: int
    bare_nvcc: str
    gigabytes_per_job: int

    def recipe(self, name: str) -> Recipe | None:
        return next((recipe for recipe in self.recipes if recipe.name == name), None)
