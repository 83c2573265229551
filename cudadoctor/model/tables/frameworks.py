"""What a file of `rules/frameworks` says about a package.

A path is a glob under site-packages, or under the prefix if it starts with {prefix}/. `versions` holds an
entry to those releases of the package. CONTRIBUTING.md has an example.
"""

from typing import Literal

from cudadoctor.model.facts.frameworks import Backend, Role
from cudadoctor.model.facts.packages import Manager
from cudadoctor.model.facts.toolchains import Purpose
from cudadoctor.model.values import Entry, Severity, VersionText, Visible, satisfies


class BuildMarker(Entry, frozen=True):
    """Evidence of a build's backend. A pattern's first group is the CUDA or ROCm version."""

    backend: Backend
    file: str | None = None  # a glob under site-packages, or under the prefix if it starts with {prefix}/
    pattern: str | None = None  # looked for in that file, or else matched with the installed packages' names
    conda_build: str | None = None  # looked for in the build strings of its conda packages
    version: VersionText | None = None  # where the pattern has no group
    versions: str = ""
    role: Role | None = None


class SonameRecord(Entry, frozen=True):
    """A file of the build that gives the versions in the names of the libraries that it opens."""

    file: str
    pattern: str  # with {component}. Its group is what follows `.so.`


class Load(Entry, frozen=True):
    """Something that the package loads or looks for. They are listed in the order of loading."""

    files: tuple[str, ...] = ()  # its own binaries: globs, with {major} for its CUDA major
    components: tuple[str, ...] = ()
    names: tuple[str, ...] = ()  # where the component's usual name does not hold; a|b are alternatives
    search: str = "loader"  # an order from rules/cuda/searches.yaml, or from the file's own `searches`
    opened_by: str | None = None  # the binary whose RPATH and RUNPATH apply
    # A preload that finds nothing is no fault. `rescue` happens only if the next files would not load.
    preload: Literal["always", "rescue"] | None = None
    optional: bool = False  # going without is fine; a wrong copy, or a variable that leads nowhere, is not
    severity: Severity = "error"  # of going without
    purpose: str = "the import"  # what it serves, for the report
    side_use: bool = False  # going without is a note where the package only came as a dependency
    any_major: bool = False  # a copy from another CUDA major serves as well
    gpus: str = ""  # bounds on the compute capabilities that it is used for
    falls_back: bool = False  # a variable that names no program is passed over
    versions: str = ""
    manager: Manager | None = None
    only_with: dict[str, str] = {}  # noqa: RUF012 - the versions of earlier components that make it necessary

    @property
    def is_side_use(self) -> bool:
        return self.side_use or self.severity != "error"


class CodeStep(Entry, frozen=True):
    """A few lines of Python that follow the import. They can read `device`, which is `cuda` or `cpu`."""

    name: str
    run: str
    # gpu: only with a GPU. any: without one too, on the CPU. load: it loads files, and computes nothing.
    needs: Literal["gpu", "any", "load"] = "gpu"
    if_unmet: str | None = None  # it runs only where the bounds on this package are broken
    asked_by: Purpose | None = None  # or where --for names this
    versions: str = ""


class BinaryPerCuda(Entry, frozen=True):
    """The package ships one binary for each CUDA release, and picks by its framework's."""

    file: str  # with {digits}, such as 124 for CUDA 12.4
    variable: str  # forces the digits
    nearest: str  # the package's versions that fall back on another minor of the same major


class KnownFault(Entry, frozen=True):
    """A dependency's version that the metadata allows and the code does not."""

    versions: str
    package: str
    needs: str
    reason: str
    severity: Severity = "error"  # `info` becomes an error where --for names the package
    source: str | None = None  # where the dependency can be had, if the usual index has only a placeholder


class Build(Entry, frozen=True):
    """A GPU build that can be installed."""

    cuda: VersionText
    install: tuple[str, ...]  # with {version}
    available: str = ""  # the versions of the package that have this build
    versions: tuple[VersionText, ...] = ()  # the ones to move to, where the installed one has not
    manager: Manager = "pip"
    index: str | None = None
    architectures: tuple[int, ...] = ()  # its cubins; empty where it compiles at run time or is not known
    machines: tuple[str, ...] = ()
    platforms: tuple[str, ...] = ()
    # For conda. Where this matches the installed build string, only such rows count, so the channel stays.
    in_place_of: str | None = None
    channel: str | None = None  # a further one that holds its dependencies
    removes: tuple[str, ...] = ()  # packages that rule it out


class FrameworkSpec(Entry, frozen=True):
    name: str
    source: str  # the releases and files that these facts were read in
    module: str  # its name for `import`
    packages: tuple[str, ...]  # patterns for pip's names
    conda: tuple[str, ...] = ()
    # For an environment.yml. conda packages that bring it at their own version, and those that only choose
    # its build. The version of a `cuda` switch is CUDA's.
    conda_metapackages: dict[str, Backend] = {}  # noqa: RUF012
    conda_switches: dict[str, Backend] = {}  # noqa: RUF012
    unless: str | None = None  # a package that takes over from this one
    role: Role = "gpu"
    # Its usual build has CUDA inside, so a CPU framework beside it is still a fault.
    carries_cuda: bool = False
    extends: str | None = None  # for an add-on, the framework that it is compiled against
    imports: str | None = None  # a framework that it imports first, where that is installed
    imports_unless: str | None = None  # text in its __init__.py that shows that it no longer does
    extended_through: str | None = None  # matches the libraries that its add-ons link
    clients: int = 0  # packages that call it are imported too. One that calls several follows the lowest
    symbols: str | None = None  # matches the names that it exports to them
    probe: str | None = None  # its script in probes/frameworks; without one, it is only imported
    steps: tuple[CodeStep, ...] = ()  # in place of a script
    optional_files: tuple[str, ...] = ()  # its own binaries that it tries, and works without
    files: tuple[str, ...] = ()  # what it cannot do without, in the releases that record it
    build: tuple[BuildMarker, ...] = ()  # the first that matches tells its backend and CUDA
    plain_release: Backend | None = None  # of a locked release that has no local label, whatever its version
    cuda_from: tuple[str, ...] = ()  # components whose version decides, where no build does
    loads: tuple[Load, ...] = ()  # where none has `files`, its binaries are inferred
    sonames: tuple[SonameRecord, ...] = ()
    variant: BinaryPerCuda | None = None
    # The oldest version of a component that will do; `declared` takes it from the package's metadata.
    minimums: dict[str, str] = {}  # noqa: RUF012
    code: tuple[str, ...] = ()  # binaries that hold its kernels
    compiler: str | None = None  # or the component that compiles them as it runs
    caps_architecture: bool = False  # for a GPU above its compiler's highest architecture, it takes that one
    # Its search goes on past a compiler that is older than this
    skips_compiler_before: Visible[VersionText | None] = None
    ptx_from: str | None = None  # the component that writes its PTX
    ptx_when: Visible[str | None] = None  # A variable that makes it hand PTX to the driver
    opens_unversioned_driver: bool = False
    tight: dict[str, Severity] = {}  # noqa: RUF012 - the dependencies whose declared bounds matter
    in_step: dict[str, str] = {}  # noqa: RUF012 - companions that must have the version of another package
    in_step_versions: str = ""  # the releases that insist on that
    known_faults: tuple[KnownFault, ...] = ()
    companions: tuple[str, ...] = ()  # patterns for packages that are part of it, such as plug-ins
    builds: tuple[Build, ...] = ()  # what a repair can install; `make builds` checks them
    pythons: dict[str, str] = {}  # noqa: RUF012 - its versions, and the Pythons that they run on
    pairs: dict[str, str] = {}  # noqa: RUF012 - an add-on's version for each series of its framework
    libraries_from: str | None = None  # a pip requirement to install in place of single CUDA wheels
    ignores_wheels: Visible[bool] = False  # It never uses NVIDIA's wheels
    bundles_compiler: Visible[bool] = False  # Its compiler comes inside it
    preloads_libraries: bool = False  # a package that imports it can count on CUDA's libraries being loaded
    variables: str | None = None  # matches the variables that steer it
    wheels_only: str | None = None  # matches its packages that indexes hold only as wheels

    @property
    def says_what_it_loads(self) -> bool:
        """Whether its file lists that. Otherwise it is inferred from its binaries."""
        return bool(self.probe) or any(load.files for load in self.loads)

    def runs_on(self, version: str, python: str) -> bool:
        bounds = (pythons for versions, pythons in self.pythons.items() if satisfies(version, versions))
        return all(satisfies(python, pythons) for pythons in bounds)
